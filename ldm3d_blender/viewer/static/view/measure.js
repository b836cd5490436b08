// Measuring: two points on the world's surfaces give a length.

import { CylinderGeometry, Group, Mesh, MeshBasicMaterial, Object3D, Raycaster, SphereGeometry } from "three";
import { toggle } from "../overlay/controls.js";
import { focus } from "../overlay/focus.js";

const YELLOW = new MeshBasicMaterial({ color: 0xffd21f, transparent: true, depthTest: false, depthWrite: false });
// Radii for each metre from the head, so that they look the same at any distance.
const [DOT, LINE] = [0.009, 0.003];
const METRES_PER_INCH = 0.0254;

const [button, reading] = [document.querySelector("#measure"), document.querySelector("#reading")];

export class Measure extends Group {
  isOn = false;
  /** The pin that bears the length, once there are two points. */
  pins = [];
  #stage;
  #start = null;
  #dots = [0, 1].map(() => new Mesh(new SphereGeometry(DOT), YELLOW));
  #line = new Mesh(new CylinderGeometry(LINE, LINE).rotateX(Math.PI / 2), YELLOW);

  constructor(stage) {
    super();
    this.#stage = stage;
    toggle(button, (pressed) => {
      this.turn(pressed);
      if (pressed) focus();
    });
  }

  get isOffered() {
    return !button.hidden;
  }

  offer(isOffered) {
    button.hidden = !isOffered;
    if (!isOffered && this.isOn) this.turn(false);
  }

  /** Also forgets the points. */
  turn(isOn) {
    [this.isOn, this.#start] = [isOn, null];
    button.setAttribute("aria-pressed", isOn);
    document.body.classList.toggle("measuring", isOn);
    this.#show([], isOn ? "Choose two points to measure between" : "");
  }

  /** Takes the point where `ray` first meets the stop as the next end. */
  mark({ origin, direction }) {
    const { stop, visitor } = this.#stage;
    const [hit] = new Raycaster(origin, direction).intersectObjects(stop.solids, false);
    if (!hit || hit.point.distanceTo(stop.eye) > stop.sky) {
      reading.textContent = "That is too far away to measure";
      return;
    }
    const [start, end] = [this.#start, hit.point];
    const dot = this.#dots[start ? 1 : 0];
    dot.position.copy(end);
    dot.scale.setScalar(end.distanceTo(visitor.head));
    this.#start = start ? null : end;
    if (!start) return this.#show([dot], "Now the other end");
    const [length, middle] = [start.distanceTo(end), new Object3D()];
    const away = middle.position.lerpVectors(start, end, 0.5).distanceTo(visitor.head);
    this.#line.position.copy(middle.position);
    this.#line.scale.set(away, away, length);
    this.#line.lookAt(end);
    const name = inWords(length, stop.isToScale);
    this.#show([...this.#dots, this.#line], name, [{ kind: "length", name, node: middle }]);
  }

  #show(parts, words, pins = []) {
    this.clear();
    for (const part of parts) this.add(part);
    [reading.textContent, this.pins] = [words, pins];
    this.#stage.updatePins();
  }
}

function inWords(metres, isToScale) {
  const inches = Math.round(metres / METRES_PER_INCH);
  const feet = navigator.language === "en-US" ? ` (${Math.floor(inches / 12)}′ ${inches % 12}″)` : "";
  return `${isToScale ? metres.toFixed(2) : `about ${metres.toFixed(1)}`} m${feet}`;
}
