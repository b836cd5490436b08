// Looking and moving without a headset: by mouse, keys or touch.

import { MathUtils, Raycaster, Vector2, Vector3 } from "three";
import { watchGestures } from "./gestures.js";
import { Motion } from "./motion.js";

const METRES_PER_SECOND = 1.2;
// The share of the way to a tapped place, or of a flick's speed, that is left after one second.
const EASING = 0.003;
const [STILL_METRES_PER_SECOND, STILL_PIXELS_PER_SECOND] = [0.002, 5];
// Degrees from top to bottom. An upright phone gets more, or it would see a narrow slot.
const [FIELD_OF_VIEW, UPRIGHT_FIELD_OF_VIEW] = [70, 95];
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
  ArrowLeft: [-1, 0, 0],
  ArrowDown: [0, 0, 1],
  ArrowRight: [1, 0, 0],
};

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
      tap: (x, y) => this.#walkToward(x, y),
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
    camera.fov = MathUtils.lerp(UPRIGHT_FIELD_OF_VIEW, FIELD_OF_VIEW, MathUtils.smoothstep(camera.aspect, 0.5, 1.2));
    camera.zoom = this.#zoom = MathUtils.clamp(zoom, LEAST_ZOOM, MOST_ZOOM);
    camera.updateProjectionMatrix();
    this.#stage.redraw();
  }

  /** Level and unzoomed, unless the motion sensors hold the head. */
  resetView() {
    this.#flick = 0;
    if (!this.#motion.isOn) this.#visitor.level();
    this.fitLens(1);
  }

  update(seconds) {
    if (this.#motion.update(this.#visitor)) this.#stage.redraw();
    if (Math.abs(this.#flick) > STILL_PIXELS_PER_SECOND) this.#look((this.#flick *= EASING ** seconds) * seconds, 0);
    const { stop, isTravelling } = this.#stage;
    const { head, heading } = this.#visitor;
    const step = new Vector3();
    for (const code of this.#held) step.add(new Vector3(...STEPS[code]));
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
    this.#visitor.turn(right * radiansPerPixel);
    if (!this.#motion.isOn) this.#visitor.tilt(down * radiansPerPixel);
    this.#stage.redraw();
  }

  #walkToward(x, y) {
    const caster = new Raycaster();
    caster.setFromCamera(new Vector2((2 * x) / innerWidth - 1, 1 - (2 * y) / innerHeight), this.#visitor.camera);
    if (caster.ray.direction.y < 0) this.#goal = this.#stage.stop?.area.landing(caster.ray);
  }

  #recentre() {
    const { stop, isTravelling } = this.#stage;
    if (!stop || isTravelling) return;
    this.#goal = null;
    this.resetView();
    this.#visitor.face(stop.heading);
    this.#visitor.moveTo(stop.eye);
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.code in STEPS) this.#held.add(event.code);
    if (event.code === "KeyR") this.#recentre();
  }
}
