// The words over the picture. What comes from the GLB is only ever set as text.

/** `state` is "loading", "ready" or "error". */
export function showStatus(state, text = "") {
  document.body.dataset.state = state;
  document.querySelector("#status").textContent = text;
}

export function showCaption(title, prompt) {
  document.title = title || "360° world";
  document.querySelector("#title").textContent = title;
  document.querySelector("#prompt").textContent = prompt === title ? "" : prompt;
  document.querySelector("header").hidden = !title && !prompt;
}
