// Draws the world, on the page or in the headset.

import { Color, Group, NoToneMapping, PerspectiveCamera, Scene, WebGLRenderer } from "three";
import { DesktopControls } from "./controls.js";
import { offerVr } from "./headset.js";
import { captureLight } from "./lighting.js";
import { disposeWorld, texturesOf } from "./world.js";

// With 24 bits of depth, this tells apart surfaces 1 cm from each other at 90 m.
const NEAR = 0.05;
const LEAST_FAR = 1000;
const FIELD_OF_VIEW = 70;

export class Stage {
  #scene = new Scene();
  #camera = new PerspectiveCamera(FIELD_OF_VIEW, 1, NEAR, LEAST_FAR);
  // The headset's floor is this group's origin.
  #floor = new Group().add(this.#camera);
  #renderer;
  #controls;
  #world = null;
  #light = null;
  #nextFrame = [];
  #stale = true;
  #time = 0;

  constructor(canvas) {
    this.#renderer = new WebGLRenderer({ canvas, antialias: true });
    this.#renderer.toneMapping = NoToneMapping;
    this.#scene.background = new Color(0x16181c);
    this.#scene.add(this.#floor);
    this.#controls = new DesktopControls(canvas, this.#camera, () => (this.#stale = true));
    offerVr(this.#renderer.xr);
    addEventListener("resize", () => this.#fit());
    this.#renderer.xr.addEventListener("sessionend", () => this.#fit());
    // A headset may drop the context as it sleeps, and the captured light goes with it.
    canvas.addEventListener("webglcontextrestored", () => this.#nextFrame.push(() => this.#relight()));
    this.#fit();
    this.#renderer.setAnimationLoop((time) => this.#frame(time));
  }

  /** Replaces the world and leaves the visitor where they are. Resolves once it is in place. */
  show(world) {
    // A headset's framebuffer may only be touched during one of its frames.
    return new Promise((resolve) => this.#nextFrame.push(() => resolve(this.#replace(world))));
  }

  // Async only so that a failure here rejects `show`, and does not stop the animation loop.
  async #replace(world) {
    if (this.#world) disposeWorld(this.#world);
    this.#world = world;
    const anisotropy = this.#renderer.capabilities.getMaxAnisotropy();
    for (const texture of texturesOf(world)) texture.anisotropy = anisotropy;
    this.#scene.add(world.root);
    this.#floor.position.copy(world.home);
    this.#camera.far = Math.max(LEAST_FAR, 2 * world.reach);
    this.#camera.updateProjectionMatrix();
    this.#relight();
  }

  #relight() {
    this.#light?.dispose();
    const world = this.#world;
    this.#light = world?.needsLight ? captureLight(this.#renderer, world, NEAR, this.#camera.far) : null;
    this.#scene.environment = this.#light?.texture ?? null;
    this.#stale = true;
  }

  #fit() {
    if (this.#renderer.xr.isPresenting) return;
    this.#renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.#renderer.setSize(innerWidth, innerHeight, false);
    this.#camera.aspect = innerWidth / innerHeight;
    this.#camera.updateProjectionMatrix();
    this.#stale = true;
  }

  #frame(time) {
    const seconds = Math.min(Math.abs(time - this.#time) / 1000, 0.1);
    this.#time = time;
    for (const task of this.#nextFrame.splice(0)) task();
    const inVr = this.#renderer.xr.isPresenting;
    if (this.#world && !inVr) this.#controls.update(seconds, this.#world.eye.y - this.#world.home.y);
    // A still page draws nothing, and leaves the graphics card to Blender and the model.
    if (inVr || this.#stale) this.#renderer.render(this.#scene, this.#camera);
    this.#stale = false;
  }
}
