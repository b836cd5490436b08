// Looking and moving without a headset.

import { Euler, MathUtils, Vector3 } from "three";

const METRES_PER_SECOND = 1.2;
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

export class DesktopControls {
  #held = new Set();
  #offset = new Vector3();
  #gaze = new Euler(0, 0, 0, "YXZ");
  #pointer = null;

  constructor(canvas, camera, onChange) {
    this.camera = camera;
    this.onChange = onChange;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pointer = event;
    });
    canvas.addEventListener("pointermove", (event) => this.#drag(event));
    canvas.addEventListener("lostpointercapture", () => (this.#pointer = null));
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", (event) => this.#held.delete(event.code));
    addEventListener("blur", () => this.#held.clear());
  }

  /** Moves on by `seconds` and poses the camera, which starts `eyeHeight` above its parent. */
  update(seconds, eyeHeight) {
    const step = new Vector3();
    for (const code of this.#held) step.add(new Vector3(...STEPS[code]));
    if (step.lengthSq()) {
      this.#offset.add(step.setLength(METRES_PER_SECOND * seconds).applyAxisAngle(UP, this.#gaze.y));
      this.onChange();
    }
    this.camera.position.copy(this.#offset).addScaledVector(UP, eyeHeight);
    this.camera.quaternion.setFromEuler(this.#gaze);
  }

  #drag(event) {
    if (event.pointerId !== this.#pointer?.pointerId) return;
    const radiansPerPixel = MathUtils.degToRad(this.camera.fov) / innerHeight;
    const pitch = this.#gaze.x + (event.clientY - this.#pointer.clientY) * radiansPerPixel;
    this.#gaze.x = MathUtils.clamp(pitch, -Math.PI / 2, Math.PI / 2);
    this.#gaze.y += (event.clientX - this.#pointer.clientX) * radiansPerPixel;
    this.#pointer = event;
    this.onChange();
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.code in STEPS) this.#held.add(event.code);
    if (event.code === "KeyR") {
      this.#offset.set(0, 0, 0);
      this.#gaze.set(0, 0, 0);
      this.onChange();
    }
  }
}
