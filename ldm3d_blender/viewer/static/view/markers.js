// The markers of links on a screen: hyperlinks that follow their places in the picture.

import { Vector3 } from "three";
import { anchor } from "../overlay.js";

const layer = document.querySelector("#links");

export class Markers {
  #links = [];

  /** Each link is {id, name, node}. */
  set(links, onLink) {
    this.#links = links;
    layer.replaceChildren(...links.map(({ id, name }) => anchor(id, name, onLink)));
  }

  update(camera) {
    this.#links.forEach(({ node }, index) => {
      const { x, y, z } = node.getWorldPosition(new Vector3()).project(camera);
      const element = layer.children[index];
      element.hidden = !(Math.abs(z) < 1 && Math.abs(x) < 1.5 && Math.abs(y) < 1.5);
      element.style.translate = `${((1 + x) / 2) * innerWidth}px ${((1 - y) / 2) * innerHeight}px`;
    });
  }
}
