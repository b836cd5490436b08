// Finds in a stop's model where the visitor stands. Metres and radians; +Y is up, and heading 0 is along -Z.

import { Box3, Vector3 } from "three";
import { Area } from "./area.js";
import { collect } from "./model.js";

const EYE_HEIGHT = 1.6;
const HEAD_TRAVEL = 0.5;
// For a GLB with no world: the least width that counts as a room, and how far one may go in it.
const ROOM_WIDTH = 3;
const ROOM_TRAVEL = 5;

/**
 * `shared` is the model that shows at every stop, or null, and `direction` is the index's view for the stop.
 * In the result, `worldMeshes` carry the panorama, `floor` is a height, `reach` is the distance across
 * everything, and a view is {heading, pitch}.
 */
export function describeStop(model, shared, direction) {
  const models = shared ? [model, shared] : [model];
  const bounds = models.reduce((box, { root }) => box.expandByObject(root), new Box3());
  const [world] = collect(model.root, (node) => node.userData.ldm3d);
  const facts = world?.userData.ldm3d ?? {};
  const { eye, floor, travel, sky, isInside } = world ? inWorld(world) : nearModel(bounds);
  const worldMeshes = world ? collect(world, (node) => node.material?.isMeshBasicMaterial) : [];
  const solids = models.flatMap((each) => each.fixedMeshes());
  return {
    model,
    eye,
    floor,
    sky,
    solids,
    view: viewOf(new Vector3(...(direction ?? [0, 0, -1]))),
    hasChosenView: Boolean(facts.arrival),
    /** The view along a direction in the world's own space, if one is given. */
    viewAlong: (local) => (local && world ? viewOf(new Vector3(...local).transformDirection(world.matrixWorld)) : null),
    isToScale: facts.to_scale === true,
    area: new Area(eye, floor, travel, isInside ? solids : []),
    worldMeshes,
    panorama: worldMeshes.find((mesh) => mesh.material.userData.ldm3d_panorama)?.material.map?.image,
    needsLight: models.some((each) => each.needsLight),
    links: models.flatMap((each) => each.links),
    notes: models.flatMap((each) => each.notes),
    reach: bounds.expandByPoint(eye).getSize(new Vector3()).length(),
    title: String(facts.title ?? ""),
    prompt: String(facts.prompt ?? ""),
  };
}

export function headingOf(direction) {
  return Math.atan2(-direction.x, -direction.z);
}

function viewOf(direction) {
  return { heading: headingOf(direction), pitch: Math.asin(direction.normalize().y) };
}

function inWorld(world) {
  const positive = (value, otherwise) => (value > 0 ? Number(value) : otherwise);
  const facts = world.userData.ldm3d;
  const scales = world.getWorldScale(new Vector3()).toArray().map(Math.abs);
  return {
    eye: world.localToWorld(new Vector3(0, positive(facts.eye_height, EYE_HEIGHT), 0)),
    floor: world.getWorldPosition(new Vector3()).y,
    sky: positive(facts.sky_distance, Infinity) * Math.min(...scales),
    travel: positive(facts.head_travel, HEAD_TRAVEL) * Math.min(...scales),
    isInside: true,
  };
}

/** Inside a model that is large enough to be a place, and in front of any other. */
function nearModel(bounds) {
  const eye = new Vector3(0, EYE_HEIGHT, 0);
  const size = bounds.getSize(new Vector3());
  if (bounds.isEmpty() || (bounds.containsPoint(eye) && Math.min(size.x, size.z) > ROOM_WIDTH)) {
    return { eye, floor: 0, sky: Infinity, travel: ROOM_TRAVEL, isInside: true };
  }
  const centre = bounds.getCenter(new Vector3());
  const rise = Math.max(bounds.max.y - EYE_HEIGHT, EYE_HEIGHT - bounds.min.y);
  const distance = Math.max(size.x, 2 * rise);
  eye.set(centre.x, EYE_HEIGHT, bounds.max.z + distance);
  return { eye, floor: 0, sky: Infinity, travel: 2 * distance + size.z, isInside: false };
}
