// The tour's branding and the stop's name. The caption has one line for each, and opens a card with the rest.

import { showCard } from "./card.js";

const set = (selector, properties) => Object.assign(document.querySelector(selector), properties);
let [about, stop] = [{}, {}];

document.querySelector("#caption").addEventListener("click", () => showCard(aboutCard()));

/** {title, description, contact, logo, accent}, each optional. */
export function showBrand(given) {
  about = given;
  const accent = about.accent ?? "#ffffff";
  const [red, green, blue] = accent.match(/\w\w/g).map((pair) => (parseInt(pair, 16) / 255) ** 2.2);
  const isLight = 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.2;
  document.body.style.setProperty("--accent", accent);
  document.body.style.setProperty("--on-accent", isLight ? "#16181c" : "#ffffff");
  set("#logo", about.logo ? { hidden: false, src: about.logo } : { hidden: true });
}

export function showCaption(name, prompt) {
  stop = { name, prompt: prompt === name ? "" : prompt };
  document.title = [name, about.title].filter(Boolean).join(" · ") || "360° world";
  set("#brand", { textContent: about.title ?? "" });
  set("#title", { textContent: name });
  set("#prompt", { textContent: stop.prompt });
  set("h1", { hidden: !Object.values(aboutCard()).some(Boolean) });
}

/** What the caption opens, as a card. */
export function aboutCard() {
  const text = [about.description, about.title && stop.prompt && stop.name, stop.prompt].filter(Boolean).join("\n\n");
  return { title: about.title || stop.name, text, logo: about.logo, contact: about.contact };
}
