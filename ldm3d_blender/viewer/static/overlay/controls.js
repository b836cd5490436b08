// The list of stops and the buttons over the picture. Words from the GLB are only ever set as text.

import { addressOf } from "../tour/trail.js";
import { focus } from "./focus.js";

export function showStops(stops, currentId, go) {
  const list = document.querySelector("nav");
  fillWithStops(list, stops, currentId, go);
  list.hidden = stops.length < 2;
  const current = list.querySelector("[aria-current]");
  // Not scrollIntoView, which also scrolls the page around an iframe.
  if (current) list.scrollLeft = current.offsetLeft + (current.offsetWidth - list.clientWidth) / 2;
}

/** Puts an anchor for each stop in `holder`, and keeps the focus there if it had it. */
export function fillWithStops(holder, stops, currentId, go) {
  const hadFocus = holder.contains(document.activeElement);
  holder.replaceChildren(...stops.map(({ id, name }) => anchor(id, name, () => go(id))));
  const current = holder.children[stops.findIndex(({ id }) => id === currentId)];
  current?.setAttribute("aria-current", "page");
  if (hadFocus) focus(current);
}

/** A real hyperlink, so that it can be copied or opened in a new tab. */
export function anchor(id, name, go) {
  const element = labelled("a", name, { href: addressOf(id), draggable: false });
  element.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go();
  });
  return element;
}

export function labelled(tag, words, properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(Object.assign(document.createElement("span"), { textContent: words, dir: "auto" }));
  return element;
}

/** Calls `onChange` with the button's new state whenever it is pressed. */
export function toggle(button, onChange) {
  button.addEventListener("click", () => {
    const pressed = button.getAttribute("aria-pressed") !== "true";
    button.setAttribute("aria-pressed", pressed);
    onChange(pressed);
  });
}

export function offerFullScreen() {
  const button = document.querySelector("#fullscreen");
  button.hidden = !document.fullscreenEnabled;
  button.addEventListener("click", () =>
    document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen(),
  );
}
