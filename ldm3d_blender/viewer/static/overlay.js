// The caption, the list of stops and the tools over the picture. Words from the GLB are only ever set as text.

export function showCaption(title, prompt) {
  document.title = title || "360° world";
  document.querySelector("#title").textContent = title;
  document.querySelector("#prompt").textContent = prompt === title ? "" : prompt;
  document.querySelector("hgroup").hidden = !title && !prompt;
}

export function showStops(stops, currentId, go) {
  const list = document.querySelector("nav");
  const hadFocus = list.contains(document.activeElement);
  list.replaceChildren(...stops.map(({ id, name }) => anchor(id, name, go)));
  list.hidden = stops.length < 2;
  document.body.dataset.stop = currentId;
  const current = list.children[stops.findIndex(({ id }) => id === currentId)];
  current?.setAttribute("aria-current", "page");
  current?.scrollIntoView({ inline: "center", block: "nearest" });
  if (hadFocus) current?.focus();
}

export function addressOf(id) {
  return id ? `#${encodeURIComponent(id)}` : location.pathname + location.search;
}

/** A real hyperlink, so that it can be copied or opened in a new tab. */
export function anchor(id, name, go) {
  const element = Object.assign(document.createElement("a"), { href: addressOf(id), draggable: false });
  element.append(Object.assign(document.createElement("span"), { textContent: name, dir: "auto" }));
  element.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(id);
  });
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
