// The card that shows a note, or what the tour says of itself. Words are only ever set as text.

import { focus } from "./focus.js";

const FOLLOWED = ["http:", "https:", "mailto:", "tel:"];
// What a contact line may hold: a web address, an email address, a telephone number.
const CONTACTS = /((?:https?:\/\/|www\.)\S*[\w/]|[\w.+-]+@[\w.-]*\w|[+(]?\d[\d ().-]{6,}\d)/;

const card = document.querySelector("#card");
document.querySelector("#close").addEventListener("click", closeCard);

/** {title, text, picture, logo, address, contact}, each optional. */
export function showCard({ title = "", text = "", picture, logo, address, contact = "" }) {
  card.querySelector("h2").textContent = title;
  card.querySelector("#text").textContent = text;
  const image = Object.assign(card.querySelector("img"), { hidden: !(picture ?? logo), className: logo ? "logo" : "" });
  if (picture ?? logo) image.src = picture ?? logo;
  const parts = address ? ["", address] : contact.split(CONTACTS);
  card.querySelector("#contact").replaceChildren(...parts.map((part, index) => (index % 2 ? hyperlink(part) : part)));
  Object.assign(card, { hidden: false, scrollTop: 0 });
  focus(card);
}

/** Returns whether it was open. */
export function closeCard() {
  return !card.hidden && (card.hidden = true);
}

/** Anything that would run a script or open a file stays plain words. */
function hyperlink(words) {
  const properties = { href: withScheme(words.trim()), textContent: words, target: "_blank", rel: "noopener" };
  const anchor = Object.assign(document.createElement("a"), properties);
  return FOLLOWED.includes(anchor.protocol) ? anchor : words;
}

function withScheme(words) {
  if (/^[a-z][a-z\d+-]*:/i.test(words)) return words;
  if (/^[+\d ().-]+$/.test(words)) return `tel:${words.replace("(0)", "").replace(/[^+\d]/g, "")}`;
  if (/^[^/\s]+@/.test(words)) return `mailto:${words}`;
  return /^[^/\s]+\./.test(words) ? `https://${words}` : "about:blank";
}
