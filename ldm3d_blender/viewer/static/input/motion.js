// Looking around by turning a phone or tablet.

import { Euler, MathUtils, Quaternion } from "three";
import { Problem, notice } from "../notice.js";
import { toggle } from "../overlay/controls.js";

const REFUSED = "This page may not read the motion sensors. Allow that in the browser's settings, or drag to look.";
// The sensors' zero is a device lying face up, whose back looks at the floor.
const FACE_UP = new Quaternion().setFromEuler(new Euler(-Math.PI / 2, 0, 0));

const button = document.querySelector("#motion");

export class Motion {
  #isWanted = false;
  #isOn = false;
  #orientation = null;

  constructor() {
    // A device without the sensors sends one event with no angles, or none. Safari sends none until asked.
    const isHandheld = matchMedia("(pointer: coarse)").matches;
    button.hidden = !(isHandheld && window.DeviceOrientationEvent?.requestPermission);
    addEventListener("deviceorientation", (event) => {
      button.hidden = !isHandheld || event.alpha === null;
      this.#orientation = event.alpha === null ? null : event;
    });
    toggle(button, async (pressed) => {
      this.#isWanted = pressed;
      const answer = pressed && (await DeviceOrientationEvent.requestPermission?.().catch(() => "denied"));
      if (answer !== "denied") return;
      button.click();
      notice.fail("motion", new Problem(REFUSED));
    });
  }

  /** Whether the sensors hold the visitor's head. */
  get isOn() {
    return this.#isOn;
  }

  /** Poses the visitor's head, keeping its heading as the sensors take over. Returns whether it moved. */
  update(visitor) {
    const wasOn = this.#isOn;
    this.#isOn = this.#isWanted && Boolean(this.#orientation);
    if (!this.#isOn) {
      if (wasOn) visitor.level();
      return wasOn;
    }
    const { heading } = visitor;
    const { alpha, beta, gamma } = this.#orientation;
    const angles = [beta, alpha, -gamma].map(MathUtils.degToRad);
    visitor.pose.quaternion.setFromEuler(new Euler(...angles, "YXZ")).multiply(FACE_UP);
    // An iPad's screen.orientation counts from landscape, and its sensors from portrait.
    visitor.pose.rotateZ(-MathUtils.degToRad(window.orientation ?? screen.orientation?.angle ?? 0));
    if (!wasOn) visitor.face(heading);
    return true;
  }
}
