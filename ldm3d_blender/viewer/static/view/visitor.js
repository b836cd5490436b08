// Where the visitor is and faces, on a screen or in a headset. Metres and radians, in the scene's axes.

import { Group, MathUtils, Object3D, PerspectiveCamera, Quaternion, Vector3 } from "three";
import { headingOf } from "../tour/stop.js";

// With 24 bits of depth, this tells apart surfaces 1 cm from each other at 90 m.
const NEAR = 0.05;

export class Visitor {
  /** The head's pose within the rig. A headset or a phone's sensors may set it. */
  pose = new Object3D();
  camera = new PerspectiveCamera(70, 1, NEAR);
  /** Its origin is that of the headset's floor. */
  rig = new Group().add(this.pose, this.camera);

  get head() {
    return this.pose.getWorldPosition(new Vector3());
  }

  get heading() {
    // From the right ear, which stays level when one looks straight up or down.
    const right = new Vector3(1, 0, 0).applyQuaternion(this.pose.getWorldQuaternion(new Quaternion()));
    return headingOf(new Vector3(right.z, 0, -right.x));
  }

  /** Lands the head, not the rig, on `point`. A headset then sets the head's height itself. */
  moveTo(point, floor = this.rig.position.y) {
    this.rig.position.add(point.clone().sub(this.head)).setY(floor);
    this.pose.position.y = point.y - floor;
  }

  /** To the left, about the head. */
  turn(angle) {
    const { head } = this;
    this.rig.rotation.y += angle;
    this.moveTo(head);
  }

  face(heading) {
    this.turn(heading - this.heading);
  }

  /** Looks up by `angle` more, for a head that no sensor holds. */
  tilt(angle) {
    this.pose.rotation.x = MathUtils.clamp(this.pose.rotation.x + angle, -Math.PI / 2, Math.PI / 2);
  }

  /** Looks at the horizon, and keeps the heading. */
  level() {
    const { heading } = this;
    this.pose.rotation.set(0, 0, 0);
    this.face(heading);
  }
}
