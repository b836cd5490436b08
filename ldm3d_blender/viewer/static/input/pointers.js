// Controllers, hands and gaze in VR: choosing signs, measuring, teleporting and snap turns.

import {
  CylinderGeometry,
  Group,
  InstancedMesh,
  Matrix4,
  Mesh,
  MeshBasicMaterial,
  QuadraticBezierCurve3,
  Ray,
  RingGeometry,
  SphereGeometry,
  Vector3,
} from "three";
import { notice } from "../notice.js";

const SNAP = Math.PI / 4;
// A stick counts as pushed past the first, and as let go under the second.
const [PUSHED, RELEASED] = [0.7, 0.3];
// The sine of how far down a select must point to mean the floor.
const LEAST_DIP = 0.15;
const [IDLE_BEAM_METRES, MEASURING_BEAM_METRES] = [0.3, 5];
const BEADS = 16;

const WHITE = new MeshBasicMaterial({ transparent: true, opacity: 0.85, depthTest: false, depthWrite: false });
const BEAM = new CylinderGeometry(0.001, 0.003, 1, 6).translate(0, 0.5, 0).rotateX(Math.PI / 2);

export class Pointers extends Group {
  #xr;
  #stage;
  // For each XRInputSource: {beam, isSelecting, stick}, where `stick` is null, "aim" or "turn".
  #states = new Map();
  #ring = new Mesh(new RingGeometry(0.13, 0.16, 48).rotateX(-Math.PI / 2), WHITE);
  #arc = new InstancedMesh(new SphereGeometry(0.007, 8, 6), WHITE, BEADS);

  constructor(xr, stage) {
    super();
    [this.#xr, this.#stage] = [xr, stage];
    this.#arc.frustumCulled = false;
    this.#ring.renderOrder = this.#arc.renderOrder = 4;
    this.add(this.#ring, this.#arc);
    xr.addEventListener("sessionstart", () => {
      const session = xr.getSession();
      session.addEventListener("selectstart", ({ inputSource }) => (this.#state(inputSource).isSelecting = true));
      session.addEventListener("selectend", ({ inputSource }) => (this.#state(inputSource).isSelecting = false));
      session.addEventListener("select", ({ frame, inputSource }) => this.#select(frame, inputSource));
    });
  }

  /** Reads the sticks and draws the pointers. Returns the signs that are pointed at. */
  update(frame) {
    const sources = [...frame.session.inputSources];
    for (const [source, { beam }] of this.#states) {
      if (sources.includes(source)) continue;
      beam.removeFromParent();
      this.#states.delete(source);
    }
    const aimed = new Set();
    this.#ring.visible = this.#arc.visible = false;
    for (const source of sources) {
      const [state, ray] = [this.#state(source), this.#ray(frame, source)];
      state.beam.visible = false;
      if (!ray) continue;
      this.#readStick(source, state, ray);
      const [hit, isMeasuring] = [this.#stage.signs.pick(ray), this.#stage.measure.isOn];
      if (state.stick === "aim" || (state.isSelecting && !hit && !isMeasuring && isAtFloor(ray))) {
        if (!this.#stage.isTravelling) this.#showLanding(ray);
        continue;
      }
      if (hit) aimed.add(hit.object);
      // A gaze starts between the eyes, where a beam would only be in the way.
      state.beam.visible = source.targetRayMode === "tracked-pointer";
      state.beam.position.copy(ray.origin);
      state.beam.lookAt(ray.at(1, new Vector3()));
      state.beam.scale.z = hit?.distance ?? (isMeasuring ? MEASURING_BEAM_METRES : IDLE_BEAM_METRES);
    }
    return aimed;
  }

  #state(source) {
    if (!this.#states.has(source)) {
      const beam = Object.assign(new Mesh(BEAM, WHITE), { renderOrder: 4 });
      this.#states.set(source, { beam, isSelecting: false, stick: null });
      this.add(beam);
    }
    return this.#states.get(source);
  }

  /** In the scene's axes, or null while the source is not tracked. */
  #ray(frame, source) {
    const pose = frame.getPose(source.targetRaySpace, this.#xr.getReferenceSpace());
    if (!pose) return null;
    const { rig } = this.#stage.visitor;
    rig.updateMatrixWorld();
    return new Ray().applyMatrix4(new Matrix4().fromArray(pose.transform.matrix).premultiply(rig.matrixWorld));
  }

  #select(frame, source) {
    const ray = this.#ray(frame, source);
    if (!ray || this.#stage.isTravelling) return;
    const { signs, measure, stop } = this.#stage;
    const hit = signs.pick(ray);
    if (hit) return hit.object.act(hit);
    if (notice.dismiss() || signs.close()) return;
    if (measure.isOn) measure.mark(ray);
    else if (isAtFloor(ray)) this.#stage.teleport(stop.area.landing(ray));
  }

  /** Meta's convention: forward aims, letting go jumps, and sideways turns once for each push. */
  #readStick(source, state, ray) {
    const [, , x = 0, y = 0] = Array.from(source.gamepad?.axes ?? [], (value) => value ?? 0);
    if (Math.hypot(x, y) < RELEASED) {
      if (state.stick === "aim") this.#stage.teleport(this.#stage.stop.area.landing(ray));
      state.stick = null;
    } else if (!state.stick && -y > PUSHED) {
      state.stick = "aim";
    } else if (!state.stick && Math.abs(x) > PUSHED) {
      state.stick = "turn";
      this.#stage.visitor.turn(-Math.sign(x) * SNAP);
    }
  }

  #showLanding(ray) {
    const { area, floor } = this.#stage.stop;
    const end = this.#ring.position.copy(area.landing(ray)).setY(floor);
    const curve = new QuadraticBezierCurve3(ray.origin, ray.at(ray.origin.distanceTo(end) / 2, new Vector3()), end);
    const points = curve.getPoints(BEADS - 1);
    points.forEach((point, index) => this.#arc.setMatrixAt(index, new Matrix4().setPosition(point)));
    this.#arc.instanceMatrix.needsUpdate = this.#ring.visible = this.#arc.visible = true;
  }
}

function isAtFloor(ray) {
  return ray.direction.y < -LEAST_DIP;
}
