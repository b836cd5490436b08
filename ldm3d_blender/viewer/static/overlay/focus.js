// Where the keyboard's focus goes, so that it is never lost.

const canvas = document.querySelector("canvas");
// The elements that have had the focus, the newest last.
let earlier = [];

/** A page in an iframe must neither take the focus from its host nor scroll it. */
export function focus(element = canvas) {
  if (document.hasFocus()) element?.focus({ preventScroll: true });
}

/** When what has the focus is hidden or removed, the focus returns to the last place that is still there. */
export function keepFocus() {
  const isThere = (element) => element.getClientRects().length > 0 && !element.classList.contains("away");
  addEventListener("focusin", ({ target }) => {
    if (target instanceof Element) earlier = [...earlier.filter((each) => each !== target).slice(-3), target];
  });
  new MutationObserver(() => {
    if (!earlier.length || isThere(earlier.at(-1))) return;
    earlier = earlier.filter(isThere);
    focus(earlier.at(-1));
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "class"] });
  // Walking by keys would otherwise ring the whole picture.
  addEventListener("keydown", ({ key }) => key === "Tab" && document.body.classList.add("tabbing"));
  addEventListener("pointerdown", () => document.body.classList.remove("tabbing"));
}
