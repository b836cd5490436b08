// Where a visitor's head may be: within the head travel, in sight of the eye, and clear of every surface.

import { Box3, Vector3 } from "three";

const CLEARANCE = 0.2;
// Surfaces are sampled closely enough that a head cannot pass between the samples.
const SPACING = CLEARANCE / 2;

export class Area {
  #eye;
  #floor;
  #travel;
  #obstacles;

  /** `floor` is a height, and `travel` a radius around `eye`, in metres. */
  constructor(eye, floor, travel, meshes) {
    [this.#eye, this.#floor, this.#travel] = [eye, floor, travel];
    this.#obstacles = sampleSurfaces(meshes, eye, travel + CLEARANCE);
  }

  /** As far toward `point` as a head gets from the eye, by a sphere cast. */
  clamp(point) {
    const direction = point.clone().sub(this.#eye);
    let distance = Math.min(direction.length(), this.#travel);
    direction.normalize();
    if (direction.y < 0) distance = Math.min(distance, (this.#floor + CLEARANCE - this.#eye.y) / direction.y);
    for (const obstacle of this.#obstacles) {
      const along = obstacle.dot(direction);
      const overlap = CLEARANCE ** 2 - obstacle.lengthSq() + along ** 2;
      if (along > 0 && overlap > 0) distance = Math.min(distance, along - Math.sqrt(overlap));
    }
    return direction.multiplyScalar(Math.max(distance, 0)).add(this.#eye);
  }

  /** Where the head goes for a `ray` that points at the floor. One that does not reach it gives a direction. */
  landing({ origin, direction }) {
    const level = direction.clone().setY(0);
    const farthest = (2 * this.#travel + origin.distanceTo(this.#eye)) / level.length();
    const toFloor = direction.y < 0 ? (this.#floor - origin.y) / direction.y : Infinity;
    return this.clamp(level.multiplyScalar(Math.min(toFloor, farthest)).add(origin).setY(this.#eye.y));
  }
}

/** Points on the triangles within `radius` of `centre`, relative to it: one for each cell of a voxel grid. */
function sampleSurfaces(meshes, centre, radius) {
  const near = new Box3().expandByPoint(new Vector3()).expandByScalar(radius);
  const cells = new Map();
  const side = 2 * Math.ceil(radius / SPACING) + 5;
  const cell = (value) => Math.round(value / SPACING);
  const box = new Box3();

  function add(a, b, c) {
    if (!box.makeEmpty().expandByPoint(a).expandByPoint(b).expandByPoint(c).intersectsBox(near)) return;
    const [ab, bc, ca] = [a.distanceTo(b), b.distanceTo(c), c.distanceTo(a)];
    const longest = Math.max(ab, bc, ca);
    if (!Number.isFinite(longest)) return;
    if (longest <= SPACING) {
      cells.set((cell(a.x) * side + cell(a.y)) * side + cell(a.z), a);
      return;
    }
    const [from, to, apex] = longest === ab ? [a, b, c] : longest === bc ? [b, c, a] : [c, a, b];
    const middle = from.clone().lerp(to, 0.5);
    add(from, middle, apex);
    add(middle, to, apex);
  }

  for (const { geometry, matrixWorld } of meshes) {
    const { position } = geometry.attributes;
    const points = Array.from({ length: position.count }, (_, index) =>
      new Vector3().fromBufferAttribute(position, index).applyMatrix4(matrixWorld).sub(centre),
    );
    const corner = (index) => points[geometry.index ? geometry.index.getX(index) : index];
    const count = (geometry.index ?? position).count;
    for (let first = 0; first + 2 < count; first += 3) add(corner(first), corner(first + 1), corner(first + 2));
  }
  return [...cells.values()];
}
