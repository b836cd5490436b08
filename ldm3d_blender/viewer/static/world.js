// Turns a GLB into what the stage shows. Metres; +Y is up and -Z is straight ahead.

import { Box3, LoadingManager, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const EYE_HEIGHT = 1.6;
// Godot's suffixes for shapes that are never drawn. The exporter's own collider has one too.
const COLLIDER = /[-_](conv)?colonly(\.\d+)?$/i;

/**
 * `shell` lists the meshes that carry the panorama, and is empty for a GLB from elsewhere.
 * A visitor starts at `home`, on the floor; `reach` is the distance across everything.
 */
export async function readWorld(bytes) {
  const root = await parse(bytes);
  const colliders = collect(root, (node) => COLLIDER.test(node.userData.name ?? ""));
  colliders.forEach((node) => node.removeFromParent());
  root.updateMatrixWorld(true);

  const [marked] = collect(root, (node) => node.userData.ldm3d);
  const facts = marked?.userData.ldm3d ?? {};
  const bounds = new Box3().setFromObject(root);
  const eyeHeight = facts.eye_height > 0 ? Number(facts.eye_height) : EYE_HEIGHT;
  const eye = marked ? marked.localToWorld(new Vector3(0, eyeHeight, 0)) : viewpoint(bounds);
  const shell = marked ? collect(marked, (node) => node.material?.isMeshBasicMaterial) : [];
  return {
    root,
    eye,
    home: marked ? marked.getWorldPosition(new Vector3()) : eye.clone().setY(0),
    shell,
    panorama: shell.find((mesh) => mesh.material.userData.ldm3d_panorama)?.material.map?.image,
    needsLight: collect(root, (node) => node.material?.isMeshStandardMaterial).length > 0,
    reach: bounds.clone().expandByPoint(eye).getSize(new Vector3()).length(),
    title: String(facts.title ?? ""),
    prompt: String(facts.prompt ?? ""),
  };
}

async function parse(bytes) {
  // Left to itself the loader only logs a picture that it cannot decode, and draws white.
  let incomplete = false;
  const manager = new LoadingManager(undefined, undefined, () => (incomplete = true));
  const { scene } = await new GLTFLoader(manager).parseAsync(bytes, "");
  if (incomplete) throw new Error("a texture is missing or damaged");
  if (!scene) throw new Error("it holds no scene");
  return scene;
}

/** Inside a model that is large enough to be a place, and in front of any other. */
function viewpoint(bounds) {
  const eye = new Vector3(0, EYE_HEIGHT, 0);
  const size = bounds.getSize(new Vector3());
  if (bounds.isEmpty() || (bounds.containsPoint(eye) && Math.min(size.x, size.z) > 3)) return eye;
  const centre = bounds.getCenter(new Vector3());
  const rise = Math.max(bounds.max.y - EYE_HEIGHT, EYE_HEIGHT - bounds.min.y);
  return eye.set(centre.x, EYE_HEIGHT, bounds.max.z + Math.max(size.x, 2 * rise));
}

function collect(root, test) {
  const found = [];
  root.traverse((node) => test(node) && found.push(node));
  return found;
}

export function texturesOf({ root }) {
  const values = collect(root, (node) => node.material).flatMap((node) => Object.values(node.material));
  return new Set(values.filter((value) => value?.isTexture));
}

/** A headset has no room for two 8K textures at once. */
export function disposeWorld(world) {
  for (const texture of texturesOf(world)) {
    texture.dispose();
    texture.image.close?.();
  }
  world.root.traverse((node) => {
    node.geometry?.dispose();
    node.material?.dispose();
  });
  world.root.removeFromParent();
}
