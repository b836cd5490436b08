// Runs ahead of the page, and watches it from outside: through three.js's hook for developer tools, and Web Audio.

window.probe = {
  /** While this is a list, each drawing of the visitor's view adds {head, color} to it. */
  film: null,
  drawings: 0,
  /** The page's clock stands still at 0. */
  ticksLeft: Infinity,

  /** Between the eyes, in the scene's axes. */
  get head() {
    const eyes = this.renderer.xr.isPresenting ? this.renderer.xr.getCamera().cameras : [this.camera];
    return [12, 13, 14].map((at) => eyes.reduce((sum, eye) => sum + eye.matrixWorld.elements[at], 0) / eyes.length);
  },

  /** Degrees to the left of -Z. */
  get heading() {
    const { elements } = this.camera.matrixWorld;
    return (Math.atan2(elements[8], elements[10]) * 180) / Math.PI;
  },

  get memory() {
    return { ...this.renderer.info.memory, programs: this.renderer.info.programs.length };
  },

  /** The pitches in hertz that reach the loudspeakers, to the nearest hundred. */
  get pitches() {
    if (this.analyser?.context.state !== "running") return [];
    const levels = new Float32Array(this.analyser.frequencyBinCount);
    this.analyser.getFloatFrequencyData(levels);
    const isPeak = (bin) => levels[bin] > -50 && levels[bin] > levels[bin - 1] && levels[bin] >= levels[bin + 1];
    const hertz = (bin) => (bin * this.analyser.context.sampleRate) / this.analyser.fftSize;
    return [...levels.keys()].filter(isPeak).map((bin) => 100 * Math.round(hertz(bin) / 100));
  },

  /** Turns an emulated controller or hand to a place in the scene. */
  point(device, place) {
    const { parent: rig, position, quaternion } = this.camera;
    const direction = rig.worldToLocal(position.clone().fromArray(place)).sub(device.position).normalize();
    device.quaternion.set(...quaternion.clone().setFromUnitVectors(position.clone().set(0, 0, -1), direction));
  },
};

window.__THREE_DEVTOOLS__ = new EventTarget();
__THREE_DEVTOOLS__.addEventListener("observe", ({ detail: renderer }) => {
  if (!renderer.isWebGLRenderer) return;
  const { render } = (probe.renderer = renderer);
  renderer.render = (scene, camera) => {
    render.call(renderer, scene, camera);
    if (!camera.parent) return;
    Object.assign(probe, { scene, camera, drawings: probe.drawings + 1 });
    if (!probe.film) return;
    const [gl, color] = [renderer.getContext(), new Uint8Array(4)];
    gl.readPixels(2, gl.drawingBufferHeight - 3, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, color);
    probe.film.push({ head: probe.head, color: [...color.slice(0, 3)] });
  };
});

{
  const { connect } = AudioNode.prototype;
  AudioNode.prototype.connect = function (target, ...rest) {
    if (target instanceof AudioDestinationNode) {
      probe.analyser = new AnalyserNode(this.context, { smoothingTimeConstant: 0 });
      connect.call(this, probe.analyser);
    }
    if (target instanceof PannerNode) probe.panner = target;
    return connect.call(this, target, ...rest);
  };
}

// The page's time passes in ticks of 0.1 s, one to a frame, so that a slow machine draws what a fast one does.
{
  const request = requestAnimationFrame.bind(window);
  let [now, lastFrame] = [0, null];
  performance.now = () => now;
  window.requestAnimationFrame = (callback) =>
    request((frame) => {
      if (frame !== lastFrame && probe.ticksLeft > 0) [now, probe.ticksLeft] = [now + 100, probe.ticksLeft - 1];
      lastFrame = frame;
      callback(now);
    });
}

// CSS keeps the wall's time, so a picture could catch a transition at any point. Here each ends at once.
{
  const instant = new CSSStyleSheet();
  instant.replaceSync("*, ::before, ::after { transition: none !important; animation: none !important }");
  document.adoptedStyleSheets.push(instant);
}

// The machine's own sensors report when they like, and would overrule those that a test imitates.
addEventListener("deviceorientation", (event) => event.isTrusted && event.stopImmediatePropagation());
