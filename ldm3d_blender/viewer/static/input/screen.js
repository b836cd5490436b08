// Looking and moving without a headset: by mouse, keys or touch.

import { MathUtils, Raycaster, Vector2, Vector3 } from "three";
import { closeCard } from "../overlay/card.js";
import { fieldOfView } from "../overlay/poster.js";
import { watchGestures } from "./gestures.js";
import { Motion } from "./motion.js";

const [METRES_PER_SECOND, RADIANS_PER_SECOND] = [1.2, 1.4];
// The share of the way to a tapped place, or of a flick's speed, that is left after one second.
const EASING = 0.003;
const [STILL_METRES_PER_SECOND, STILL_PIXELS_PER_SECOND] = [0.002, 5];
const [LEAST_ZOOM, MOST_ZOOM] = [0.75, 3];
const UP = new Vector3(0, 1, 0);
// By place on the keyboard, so that they lie together in every layout.
const STEPS = {
  KeyW: [0, 0, -1],
  KeyA: [-1, 0, 0],
  KeyS: [0, 0, 1],
  KeyD: [1, 0, 0],
  KeyQ: [0, -1, 0],
  KeyE: [0, 1, 0],
  ArrowUp: [0, 0, -1],
  ArrowDown: [0, 0, 1],
};
// To the left, and up.
const TURNS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], PageUp: [0, 1], PageDown: [0, -1] };
// A key that is let go before the next frame still turns the view by this many seconds' worth.
const SHORTEST_PRESS = 0.03;
const ZOOMS = { "+": 1.2, "=": 1.2, "-": 1 / 1.2 };

const recentreButton = document.querySelector("#recentre");

export class ScreenControls {
  #stage;
  #visitor;
  #motion = new Motion();
  #held = new Set();
  #goal = null;
  #flick = 0;
  #zoom = 1;

  constructor(canvas, stage) {
    [this.#stage, this.#visitor] = [stage, stage.visitor];
    watchGestures(canvas, document.querySelector("#links"), {
      drag: (right, down) => this.#look(right, down),
      flick: (speed) => (this.#flick = speed),
      zoom: (factor) => this.fitLens(this.#zoom * factor),
      tap: (x, y) => this.#choose(x, y),
    });
    recentreButton.addEventListener("click", () => this.#recentre());
    addEventListener("keydown", (event) => this.#press(event));
    for (const type of ["pointerup", "keyup"]) {
      addEventListener(type, () => stage.stop && document.querySelector("#hint").classList.add("known"));
    }
    addEventListener("keyup", (event) => this.#held.delete(event.code));
    addEventListener("blur", () => this.#held.clear());
  }

  fitLens(zoom = this.#zoom) {
    const { camera } = this.#visitor;
    camera.aspect = innerWidth / innerHeight;
    camera.fov = fieldOfView();
    camera.zoom = this.#zoom = MathUtils.clamp(zoom, LEAST_ZOOM, MOST_ZOOM);
    camera.updateProjectionMatrix();
    this.#stage.redraw();
  }

  /** Along `view` and unzoomed. */
  resetView(view) {
    this.#flick = 0;
    this.turnToward(view)(1);
    this.fitLens(1);
  }

  /** Returns a function that turns a fraction of the way to `view`, by the shorter side. */
  turnToward(view) {
    const [{ heading }, pitch] = [this.#visitor, this.#visitor.pose.rotation.x];
    const angle = MathUtils.euclideanModulo(view.heading - heading + Math.PI, 2 * Math.PI) - Math.PI;
    return (fraction) => {
      this.#visitor.face(heading + fraction * angle);
      if (!this.#motion.isOn) this.#visitor.pose.rotation.x = MathUtils.lerp(pitch, view.pitch, fraction);
    };
  }

  update(seconds) {
    if (this.#motion.update(this.#visitor)) this.#stage.redraw();
    if (Math.abs(this.#flick) > STILL_PIXELS_PER_SECOND) this.#look((this.#flick *= EASING ** seconds) * seconds, 0);
    const { stop, isTravelling } = this.#stage;
    const { head, heading } = this.#visitor;
    const step = new Vector3();
    for (const code of this.#held) {
      if (code in STEPS) step.add(new Vector3(...STEPS[code]));
      else this.#turnByKey(code, seconds);
    }
    if (isTravelling) {
      this.#goal = null;
    } else if (step.lengthSq()) {
      this.#goal = null;
      step.setLength(METRES_PER_SECOND * seconds).applyAxisAngle(UP, heading);
      const next = stop.area.clamp(head.clone().add(step));
      // This slides along a wall, but does not jump in front of something that hides the eye.
      if (next.distanceTo(head) < 2 * step.length()) this.#moveTo(next);
    } else if (this.#goal) {
      this.#moveTo(stop.area.clamp(this.#goal.clone().lerp(head, EASING ** seconds)));
      if (this.#visitor.head.distanceTo(head) < STILL_METRES_PER_SECOND * seconds) this.#goal = null;
    }
    recentreButton.hidden = isTravelling || (this.#visitor.head.distanceTo(stop.eye) < 0.01 && this.#zoom === 1);
  }

  #moveTo(point) {
    this.#visitor.moveTo(point);
    this.#stage.redraw();
  }

  #look(right, down) {
    const radiansPerPixel = MathUtils.degToRad(this.#visitor.camera.getEffectiveFOV()) / innerHeight;
    this.#turn(right * radiansPerPixel, down * radiansPerPixel);
  }

  #turnByKey(code, seconds) {
    this.#turn(...TURNS[code].map((sign) => (sign * RADIANS_PER_SECOND * seconds) / this.#zoom));
  }

  #turn(left, up) {
    this.#visitor.turn(left);
    if (!this.#motion.isOn) this.#visitor.tilt(up);
    this.#stage.redraw();
  }

  #choose(x, y) {
    const { stop, measure, isTravelling } = this.#stage;
    if (!stop || isTravelling || closeCard()) return;
    const caster = new Raycaster();
    caster.setFromCamera(new Vector2((2 * x) / innerWidth - 1, 1 - (2 * y) / innerHeight), this.#visitor.camera);
    if (measure.isOn) measure.mark(caster.ray);
    else if (caster.ray.direction.y < 0) this.#goal = stop.area.landing(caster.ray);
  }

  #recentre() {
    const { stop, isTravelling } = this.#stage;
    if (!stop || isTravelling) return;
    this.#goal = null;
    this.resetView(stop.view);
    this.#visitor.moveTo(stop.eye);
  }

  #press(event) {
    const { code, key, target, repeat } = event;
    // In a card the keys scroll.
    if (event.ctrlKey || event.metaKey || event.altKey || target.closest?.("#card")) return;
    if (code in STEPS || code in TURNS) {
      // Or they would scroll the page around an iframe.
      event.preventDefault();
      this.#held.add(code);
    }
    if (code in TURNS && !repeat) this.#turnByKey(code, SHORTEST_PRESS);
    if (key in ZOOMS) this.fitLens(this.#zoom * ZOOMS[key]);
    if (code === "KeyR") this.#recentre();
    if (key === "Enter" && target.localName === "canvas" && !repeat) this.#choose(innerWidth / 2, innerHeight / 2);
  }
}
