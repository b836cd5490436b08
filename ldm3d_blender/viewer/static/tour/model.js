// One loaded GLB: its objects, links, notes, sounds and animations.

import { AnimationMixer, LoadingManager } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { LIVE, Problem } from "../notice.js";
import { unpacker } from "./packing.js";

// Godot's suffixes for shapes that are never drawn.
const COLLIDER = /[-_](conv)?colonly(\.\d+)?$/i;
const COMPRESSION = /draco|meshopt|ktx2/i;

export class Model {
  static async read(bytes) {
    // Left to itself the loader only logs a picture that it cannot decode, and draws white.
    let incomplete = false;
    const manager = new LoadingManager(undefined, undefined, () => (incomplete = true));
    const gltf = await new GLTFLoader(manager).register(unpacker).parseAsync(bytes, "").catch((error) => {
      console.warn(error);
      if (COMPRESSION.test(error.message)) throw unreadable("it is compressed", " without Draco, meshopt or KTX2");
      throw unreadable("it is damaged");
    });
    if (incomplete) throw unreadable("a picture in it is missing, damaged or too large for this device");
    if (!gltf.scene) throw unreadable("it holds no scene");
    const sounds = collect(gltf.scene, (node) => node.userData.ldm3d_sound).map(async (node) => {
      const sound = node.userData.ldm3d_sound;
      return { ...sound, node, bytes: await gltf.parser.getDependency("bufferView", sound.bufferView) };
    });
    return new Model(gltf.scene, gltf.animations, await Promise.all(sounds));
  }

  constructor(root, clips, sounds) {
    const isCollider = ({ userData }) => userData.ldm3d_collider || COLLIDER.test(userData.name ?? "");
    for (const node of collect(root, isCollider)) node.removeFromParent();
    root.updateMatrixWorld(true);
    // Their bounds are those of the rest pose.
    for (const mesh of collect(root, (node) => node.isSkinnedMesh)) mesh.frustumCulled = false;

    this.root = root;
    this.sounds = sounds;
    this.links = collect(root, (node) => node.userData.ldm3d_link).map((node) => ({
      ...node.userData.ldm3d_link,
      node,
    }));
    this.notes = collect(root, (node) => node.userData.ldm3d_note).map((node) => ({
      ...node.userData.ldm3d_note,
      node,
    }));
    this.needsLight = collect(root, (node) => node.material?.isMeshStandardMaterial).length > 0;
    const values = collect(root, (node) => node.material).flatMap((node) => Object.values(node.material));
    this.textures = new Set(values.filter((value) => value?.isTexture));
    this.mixer = clips.length ? new AnimationMixer(root) : null;
    // A GLB from elsewhere may have several clips for one node, which would blend.
    const taken = new Set();
    for (const clip of clips) {
      if (clip.tracks.some(({ name }) => taken.has(name))) continue;
      for (const { name } of clip.tracks) taken.add(name);
      this.mixer.clipAction(clip).play();
    }
    // A track is named "node.property", and the loader leaves no dot in a node's name.
    this.animatedNames = new Set(clips.flatMap((clip) => clip.tracks.map(({ name }) => name.split(".")[0])));
  }

  /** The meshes that stay where they are. */
  fixedMeshes(node = this.root) {
    if (this.animatedNames.has(node.name || node.uuid)) return [];
    const own = node.isMesh && !node.isSkinnedMesh && !node.isInstancedMesh ? [node] : [];
    return own.concat(node.children.flatMap((child) => this.fixedMeshes(child)));
  }

  /** All but the materials, which once drawn need `disposeMaterials`. */
  dispose() {
    for (const texture of this.textures) {
      texture.dispose();
      texture.image.close?.();
    }
    this.root.traverse((node) => {
      for (const part of [node.geometry, node.skeleton]) part?.dispose();
      if (node.isInstancedMesh) node.dispose();
    });
    this.root.removeFromParent();
  }

  disposeMaterials() {
    this.root.traverse((node) => node.material?.dispose());
  }
}

export function collect(root, test) {
  const found = [];
  root.traverse((node) => test(node) && found.push(node));
  return found;
}

function unreadable(reason, how = "") {
  const remedy = LIVE ? `Export it again${how}.` : "Try again, or tell the site's owner.";
  return new Problem(`This ${LIVE ? "GLB" : "place"} cannot be shown: ${reason}. ${remedy}`);
}
