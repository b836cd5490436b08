// The floor plan, with its stops and the visitor. viewer/plan.py draws its picture.

import { fillWithStops, toggle } from "./controls.js";

const [figure, button] = [document.querySelector("#plan"), document.querySelector("#map")];
const [picture, visitor, holder] = figure.children;

export class Plan {
  /** {file, box: [left, top, width, height], stops: [{id, name, at: [x, z]}]} in metres, or undefined. */
  shown;
  picture = picture;
  // Open at first only where it leaves room for the view.
  #isWanted = innerWidth >= 700 && innerHeight >= 450;

  constructor() {
    button.setAttribute("aria-pressed", this.#isWanted);
    toggle(button, (pressed) => (figure.hidden = !(this.#isWanted = pressed)));
  }

  show(plan, currentId, go) {
    this.shown = plan;
    button.hidden = !plan;
    figure.hidden = !plan || !this.#isWanted;
    if (!plan) return;
    picture.src = plan.file;
    figure.style.setProperty("--shape", plan.box[2] / plan.box[3]);
    fillWithStops(holder, plan.stops, currentId, go);
    plan.stops.forEach(({ at }, index) => this.#put(holder.children[index], ...at));
  }

  update({ head, heading }) {
    if (!this.shown) return;
    this.#put(visitor, head.x, head.z);
    visitor.style.rotate = `${-heading}rad`;
  }

  /** A place on the floor, as shares of the picture's width and height. */
  shares(x, z) {
    const [left, top, width, height] = this.shown.box;
    return [(x - left) / width, (z - top) / height];
  }

  #put({ style }, x, z) {
    [style.left, style.top] = this.shares(x, z).map((share) => `${100 * share}%`);
  }
}
