// Pins on a screen: links, notes and a length, as elements that follow their places in the picture.

import { Vector3 } from "three";
import { showCard } from "../overlay/card.js";
import { anchor, labelled } from "../overlay/controls.js";
import { focus } from "../overlay/focus.js";

const layer = document.querySelector("#links");

export class Markers {
  #elements = new Map();
  #stage;

  constructor(stage) {
    this.#stage = stage;
  }

  /** Each pin is {kind, name, node}. Those that stay keep their elements, and so the focus. */
  set(pins) {
    const before = this.#elements;
    this.#elements = new Map(pins.map((pin) => [pin, before.get(pin) ?? layer.appendChild(this.#element(pin))]));
    for (const [pin, element] of before) if (!this.#elements.has(pin)) element.remove();
  }

  update(camera) {
    for (const [{ node }, element] of this.#elements) {
      const { x, y, z } = node.getWorldPosition(new Vector3()).project(camera);
      element.classList.toggle("away", !(Math.abs(z) < 1 && Math.abs(x) < 1.02 && Math.abs(y) < 1.02));
      element.style.translate = `${((1 + x) / 2) * innerWidth}px ${((1 - y) / 2) * innerHeight}px`;
    }
  }

  /** It is out of sight until `update` has placed it. The Tab key still finds it, and turns the view to it. */
  #element(pin) {
    const { kind, id, name, node } = pin;
    const follow = () => {
      focus();
      this.#stage.onLink(id, pin);
    };
    const element = kind === "link" ? anchor(id, name, follow) : labelled(kind === "note" ? "button" : "p", name);
    element.className = `${kind} away`;
    if (kind === "note") element.addEventListener("click", () => showCard(pin));
    element.addEventListener("focus", () => {
      if (!element.classList.contains("away")) return;
      element.classList.remove("away");
      this.#stage.lookAt(node.getWorldPosition(new Vector3()));
    });
    return element;
  }
}
