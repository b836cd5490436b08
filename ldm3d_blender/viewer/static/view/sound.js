// Plays the models' sounds, once the visitor has touched the page.

import { Audio, AudioListener, PositionalAudio } from "three";
import { LIVE, Problem, notice } from "../notice.js";
import { toggle } from "../overlay/controls.js";

const FADE_SECONDS = 0.1;
const MUTED = "ldm3d-muted";
const UNPLAYABLE = `A sound here cannot be played in this browser.${LIVE ? " MP3 and WAV play in all of them." : ""}`;

const button = document.querySelector("#sound");

export class Sound {
  #camera;
  #xr;
  #onChange;
  #listener = null;
  #playing = new Map();
  #touched = false;
  #muted = stored((storage) => storage.getItem(MUTED)) === "true";

  /** `onChange` asks for a frame, which is when sounds take their places. */
  constructor(camera, xr, onChange) {
    [this.#camera, this.#xr, this.#onChange] = [camera, xr, onChange];
    toggle(button, (pressed) => {
      [this.#muted, this.#touched] = [!pressed, true];
      stored((storage) => storage.setItem(MUTED, this.#muted));
      this.#sync();
    });
    // Browsers differ in which of these lets sound start.
    for (const type of ["click", "pointerup", "touchend", "keydown"]) {
      addEventListener(type, (event) => {
        if (event.composedPath().includes(button)) return;
        this.#touched = true;
        this.#sync();
      });
    }
    document.addEventListener("visibilitychange", () => this.#sync());
  }

  /** The button shows throughout a tour that has any sound, so that one can mute before meeting it. */
  offer(hasSound) {
    button.hidden = !hasSound;
    if (hasSound) this.#listen();
  }

  play(model) {
    const voices = [];
    this.#playing.set(model, voices);
    for (const { node, bytes, ambient, volume = 1, distance } of model.sounds) {
      const listener = this.#listen();
      const start = (buffer) => {
        if (!this.#playing.has(model)) return;
        const voice = ambient ? new Audio(listener) : new PositionalAudio(listener);
        if (!ambient) voice.setRefDistance(distance > 0 ? distance : 1);
        node.add(voice.setBuffer(buffer).setLoop(true));
        voice.gain.gain.value = 0;
        voice.gain.gain.setTargetAtTime(volume, listener.context.currentTime, FADE_SECONDS);
        voices.push(voice.play());
        this.#onChange();
      };
      // A copy, because decoding empties the buffer and two sounds may share it.
      listener.context.decodeAudioData(bytes.slice(0)).then(start, () => {
        if (this.#playing.has(model)) notice.fail(model, new Problem(UNPLAYABLE));
      });
    }
  }

  stop(model) {
    for (const voice of this.#playing.get(model)) {
      voice.gain.gain.setTargetAtTime(0, voice.context.currentTime, FADE_SECONDS);
      // By the clock, as a muted context's own time stands still.
      setTimeout(() => voice.stop().gain.disconnect(), 5000 * FADE_SECONDS);
    }
    this.#playing.delete(model);
    notice.clear(model);
  }

  #listen() {
    if (!this.#listener) {
      this.#camera.add((this.#listener = new AudioListener()));
      this.#listener.context.addEventListener("statechange", () => this.#showState());
      this.#sync();
    }
    return this.#listener;
  }

  #sync() {
    const isAudible = this.#touched && !this.#muted && (!document.hidden || this.#xr.isPresenting);
    this.#listener?.context[isAudible ? "resume" : "suspend"]();
    // Otherwise an iPhone's silent switch mutes it. Only while audible, as this also stops the visitor's music.
    if (this.#listener && navigator.audioSession) navigator.audioSession.type = isAudible ? "playback" : "auto";
    this.#showState();
    this.#onChange();
  }

  #showState() {
    button.setAttribute("aria-pressed", this.#touched && !this.#muted && this.#listener?.context.state === "running");
  }
}

/** A browser may deny storage, above all to an iframe. */
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
