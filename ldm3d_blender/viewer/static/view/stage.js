// Draws the stop on the page or in the headset, and takes the visitor from one place to the next.

import { Color, MathUtils, NoToneMapping, Scene, WebGLRenderer } from "three";
import { Pointers } from "../input/pointers.js";
import { ScreenControls } from "../input/screen.js";
import { Session } from "../input/session.js";
import { Problem, notice } from "../notice.js";
import { closeCard } from "../overlay/card.js";
import { offerFullScreen } from "../overlay/controls.js";
import { Plan } from "../overlay/plan.js";
import { headingOf } from "../tour/stop.js";
import { captureLight } from "./lighting.js";
import { Markers } from "./markers.js";
import { Measure } from "./measure.js";
import { Signs } from "./signs.js";
import { Sound } from "./sound.js";
import { Veil } from "./veil.js";
import { Visitor } from "./visitor.js";

const LEAST_FAR = 1000;
const [FADE_SECONDS, BLINK_SECONDS, GLIDE_SECONDS] = [0.3, 0.12, 1.2];
// A slow frame, such as the one that uploads a stop, must not swallow the movement that follows it.
const LONGEST_STEP_SECONDS = 0.1;
const NO_WEBGL = "This browser cannot draw in 3D. Turn on its graphics acceleration, or try another browser.";
const CONTEXT_LOST = "The picture was lost, perhaps for lack of memory. Close other tabs, and try again.";

export class Stage {
  visitor = new Visitor();
  signs = new Signs(this);
  measure = new Measure(this);
  plan = new Plan();
  sound;
  /** What describeStop gave for the stop on show. */
  stop = null;
  /** While this is so, the controls leave the visitor's place alone. */
  isTravelling = false;
  /** Called with the id of a chosen stop, and the link that was chosen, if any. */
  onLink = null;

  #scene = new Scene();
  #veil = new Veil();
  #markers = new Markers(this);
  // The stop's links and notes, and the links that only a headset shows.
  #pins = [];
  #spares = [];
  #renderer;
  #session;
  #screen;
  #pointers;
  #shared = null;
  // During a glide: the stop that is being left, and how much of it still shows.
  #leaving = null;
  #lights = new Map();
  #tasks = new Set();
  #journey = Promise.resolve();
  #stale = true;
  #time = 0;

  constructor(canvas) {
    try {
      this.#renderer = new WebGLRenderer({ canvas, antialias: true });
    } catch {
      throw new Problem(NO_WEBGL);
    }
    const { xr } = this.#renderer;
    this.#renderer.toneMapping = NoToneMapping;
    this.#session = new Session(xr, this.visitor);
    this.#screen = new ScreenControls(canvas, this);
    this.#pointers = new Pointers(xr, this);
    this.sound = new Sound(this.visitor.camera, xr, () => this.redraw());
    this.#scene.background = new Color(0x16181c);
    this.#scene.add(this.visitor.rig, this.signs, this.measure, this.#pointers, this.#veil);
    offerFullScreen();
    addEventListener("keydown", ({ key }) => {
      if (key === "Escape") notice.isClosable ? notice.dismiss() : closeCard() || this.measure.turn(false);
    });
    addEventListener("resize", () => this.#fit());
    xr.addEventListener("sessionend", () => {
      this.visitor.moveTo(this.stop.area.clamp(this.visitor.head.setY(this.stop.eye.y)));
      this.#fit();
    });
    // A headset may drop the context as it sleeps, and the captured light goes with it.
    canvas.addEventListener("webglcontextlost", () =>
      notice.fail("context", new Problem(CONTEXT_LOST), () => location.reload()),
    );
    canvas.addEventListener("webglcontextrestored", () => {
      notice.clear("context");
      this.#animate(0, () => this.stop && this.#light(this.stop));
    });
    this.#fit();
    this.#renderer.setAnimationLoop((time, frame) => this.#frame(time, frame));
  }

  redraw() {
    this.#stale = true;
  }

  /**
   * Replaces the stop, and the `shared` model if that is another. Resolves on arrival. `how` is "fade",
   * "glide" between stops in their true places, or "update" for a new export of the same stop. With no `view`,
   * the visitor keeps their own.
   */
  show(stop, shared, how, view) {
    return this.#travel(async () => {
      [this.#pins, this.#spares] = [[], []];
      this.measure.turn(this.measure.isOn);
      this.signs.close();
      closeCard();
      // In a headset, motion that the body does not feel makes people sick.
      const inVr = this.#renderer.xr.isPresenting;
      const update = () => this.#update(stop, shared);
      if (how === "update") return inVr ? this.#fade(BLINK_SECONDS, update) : this.#animate(0, update);
      const mayMove = !inVr && !matchMedia("(prefers-reduced-motion: reduce)").matches;
      if (how === "glide" && mayMove) return this.#glide(stop, shared, view);
      return this.#fade(FADE_SECONDS, () => {
        this.#replace(stop, shared);
        this.visitor.moveTo(stop.eye, stop.floor);
        if (view) this.#renderer.xr.isPresenting ? this.visitor.face(view.heading) : this.#screen.resetView(view);
      });
    });
  }

  /** Each link is {id, name, node}. A headset has no list of stops, so it also gets markers for the `spares`. */
  showPins(links, spares) {
    const notes = this.stop.notes.map((note) => ({ ...note, kind: "note", name: note.title || "Note" }));
    [this.#pins, this.#spares] = [[...links.map((link) => ({ ...link, kind: "link" })), ...notes], spares];
    this.updatePins();
  }

  updatePins() {
    const pins = [...this.#pins, ...this.measure.pins];
    this.#markers.set(pins);
    this.signs.set(pins, this.#spares);
    this.redraw();
  }

  lookAt(point) {
    const direction = point.sub(this.visitor.head).normalize();
    this.#screen.resetView({ heading: headingOf(direction), pitch: Math.asin(direction.y) });
  }

  teleport(point) {
    if (!this.isTravelling) this.#travel(() => this.#fade(BLINK_SECONDS, () => this.visitor.moveTo(point)));
  }

  #travel(action) {
    const journey = this.#journey.then(async () => {
      this.isTravelling = true;
      try {
        await action();
      } finally {
        this.isTravelling = false;
      }
    });
    this.#journey = journey.catch(() => (this.#veil.opacity = 0));
    return journey;
  }

  /** Calls `step` in each frame with a fraction that eases from 0 to 1. A headset allows drawing only then. */
  #animate(seconds, step) {
    return new Promise((resolve, reject) => {
      let elapsed = 0;
      const task = (more) => {
        elapsed += more;
        if (elapsed >= seconds) this.#tasks.delete(task);
        try {
          step(elapsed >= seconds ? 1 : MathUtils.smoothstep(elapsed, 0, seconds));
          if (elapsed >= seconds) resolve();
        } catch (error) {
          this.#tasks.delete(task);
          reject(error);
        }
      };
      this.#tasks.add(task);
    });
  }

  async #fade(seconds, inTheDark) {
    await this.#animate(this.stop ? seconds : 0, (fraction) => (this.#veil.opacity = fraction));
    await this.#animate(0, inTheDark);
    await this.#animate(seconds, (fraction) => (this.#veil.opacity = 1 - fraction));
  }

  async #glide(stop, shared, view) {
    const [from, start] = [this.stop, this.visitor.head];
    const turn = view && this.#screen.turnToward(view);
    await this.#animate(0, () => {
      this.#leaving = { stop: from, opacity: 1 };
      this.#add(stop, shared);
    });
    await this.#animate(GLIDE_SECONDS, (fraction) => {
      this.visitor.moveTo(start.clone().lerp(stop.eye, fraction), stop.floor);
      turn?.(fraction);
      this.#leaving.opacity = 1 - MathUtils.smoothstep(fraction, 0.15, 0.85);
    });
    this.#leaving = null;
    this.#veil.release();
    this.#remove(from);
  }

  /** The visitor keeps their place relative to the eye, as far as the new walls allow. */
  #update(stop, shared) {
    const head = this.visitor.head.sub(this.stop.eye).add(stop.eye);
    // A wearer's height is their own.
    if (this.#renderer.xr.isPresenting) head.setY(stop.eye.y);
    this.#replace(stop, shared);
    this.visitor.moveTo(stop.area.clamp(head), stop.floor);
  }

  /** The old stop goes first, as a headset has no room for two 8K textures. */
  #replace(stop, shared) {
    if (this.stop) this.#remove(this.stop);
    this.#add(stop, shared);
  }

  #add(stop, shared) {
    const models = [stop.model];
    if (shared !== this.#shared) {
      if (this.#shared) this.#discard(this.#shared);
      if (shared) models.push(shared);
    }
    [this.stop, this.#shared] = [stop, shared];
    for (const model of models) {
      for (const texture of model.textures) texture.anisotropy = this.#renderer.capabilities.getMaxAnisotropy();
      this.#scene.add(model.root);
      this.sound.play(model);
    }
    this.visitor.camera.far = Math.max(LEAST_FAR, 2 * stop.reach);
    this.visitor.camera.updateProjectionMatrix();
    this.#light(stop);
  }

  #remove(stop) {
    this.#discard(stop.model);
    this.#lights.get(stop)?.dispose();
    this.#lights.delete(stop);
  }

  #discard(model) {
    this.sound.stop(model);
    model.dispose();
    // A frame later, when the next stop has taken over their compiled shaders.
    this.#animate(0, () => model.disposeMaterials());
  }

  #light(stop) {
    const { near, far } = this.visitor.camera;
    this.#lights.get(stop)?.dispose();
    if (stop.needsLight) this.#lights.set(stop, captureLight(this.#renderer, stop, near, far));
  }

  #fit() {
    if (this.#renderer.xr.isPresenting) return;
    this.#renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.#renderer.setSize(innerWidth, innerHeight, false);
    this.#screen.fitLens();
  }

  #frame(time, xrFrame) {
    const elapsed = Math.abs(time - this.#time) / 1000;
    const seconds = Math.min(elapsed, LONGEST_STEP_SECONDS);
    this.#time = time;
    const inVr = this.#renderer.xr.isPresenting && Boolean(xrFrame);
    if (inVr) this.#session.track(xrFrame);
    const mixers = [this.stop?.model, this.#leaving?.stop.model, this.#shared].flatMap((each) => each?.mixer ?? []);
    for (const mixer of mixers) mixer.update(elapsed);
    if (inVr || mixers.length || this.#tasks.size) this.redraw();
    for (const task of [...this.#tasks]) task(seconds);
    this.signs.visible = this.#pointers.visible = inVr;
    if (inVr) this.signs.update(seconds, this.#pointers.update(xrFrame), notice.text);
    else if (this.stop) this.#screen.update(seconds);
    // A still page draws nothing, and leaves the graphics card to Blender and the model.
    if (this.#stale) this.#draw(inVr);
    this.#stale = false;
  }

  #draw(inVr) {
    const { camera, pose } = this.visitor;
    camera.position.copy(pose.position);
    camera.quaternion.copy(pose.quaternion);
    if (this.#leaving) {
      const { stop, opacity } = this.#leaving;
      this.#veil.opacity = 0;
      if (!inVr && opacity > 0) {
        this.#render(stop, this.stop);
        this.#veil.capture(this.#renderer);
        this.#veil.opacity = opacity;
      }
    }
    this.#render(this.stop, this.#leaving?.stop);
    if (inVr) return;
    this.#markers.update(camera);
    this.plan.update(this.visitor);
  }

  #render(stop, hidden) {
    if (hidden) hidden.model.root.visible = false;
    this.#scene.environment = this.#lights.get(stop)?.texture ?? null;
    this.#renderer.render(this.#scene, this.visitor.camera);
    if (hidden) hidden.model.root.visible = true;
  }
}
