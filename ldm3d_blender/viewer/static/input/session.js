// Entering and leaving VR, and following the headset meanwhile.

import { LIVE, Problem, notice } from "../notice.js";

// Quest 2's panel needs 1.42. Some PC runtimes ask for more than a graphics card can fill.
const MOST_FRAMEBUFFER_SCALE = 1.5;
// Vision Pro selects by gaze and pinch without it, and would ask the wearer a second time.
const HANDS = navigator.vendor?.startsWith("Apple") ? [] : ["hand-tracking"];
// Without `layers`, three.js has crashed over Meta Link.
const FEATURES = { requiredFeatures: ["local-floor"], optionalFeatures: [...HANDS, "layers"] };
const REFUSED = "VR could not start. Check that the headset is on and that this site may use it, and try again.";

const button = document.querySelector("#enter");

export class Session {
  #xr;
  #visitor;
  // Whether the headset's coordinates have changed since its last pose.
  #hasNewOrigin = false;

  constructor(xr, visitor) {
    [this.#xr, this.#visitor] = [xr, visitor];
    xr.enabled = true;
    xr.setReferenceSpaceType("local-floor");
    // An unlit world is cheap to draw, so the edges of the view can stay sharp.
    xr.setFoveation(0);
    xr.addEventListener("sessionstart", () => {
      button.textContent = "Leave VR";
      this.#hasNewOrigin = true;
      xr.getReferenceSpace().addEventListener("reset", () => (this.#hasNewOrigin = true));
    });
    xr.addEventListener("sessionend", () => {
      button.textContent = "Enter VR";
      visitor.level();
    });
    button.addEventListener("click", () => (xr.isPresenting ? xr.getSession().end() : this.#enter()));
    navigator.xr?.addEventListener("devicechange", checkSupport);
    checkSupport();
  }

  /** Wherever the wearer stands in their own room, they start at the place and heading that they had. */
  track(frame) {
    const transform = frame.getViewerPose(this.#xr.getReferenceSpace())?.transform;
    if (!transform) return;
    const { head, heading, pose } = this.#visitor;
    pose.position.copy(transform.position);
    pose.quaternion.copy(transform.orientation);
    if (!this.#hasNewOrigin) return;
    this.#hasNewOrigin = false;
    this.#visitor.face(heading);
    this.#visitor.moveTo(head);
  }

  async #enter() {
    notice.clear("vr");
    let session;
    try {
      session = await navigator.xr.requestSession("immersive-vr", FEATURES);
      const native = XRWebGLLayer.getNativeFramebufferScaleFactor(session);
      this.#xr.setFramebufferScaleFactor(Math.min(native || 1, MOST_FRAMEBUFFER_SCALE));
      await this.#xr.setSession(session);
    } catch (error) {
      console.warn(error);
      session?.end();
      notice.fail("vr", new Problem(REFUSED), () => this.#enter());
    }
  }
}

async function checkSupport() {
  button.hidden = !(await navigator.xr?.isSessionSupported("immersive-vr").catch(() => false));
  document.querySelector("#no-vr").textContent = button.hidden ? reasonForNoVr() : "";
}

/** The artist is always told. A visitor is told only if they are in a headset, whose browser names itself. */
function reasonForNoVr() {
  if (!LIVE && !/\bVR\b/.test(navigator.userAgent)) return "";
  if (!isSecureContext) return "VR needs an address that begins with https.";
  return navigator.xr ? "No Enter VR: this browser finds no headset." : "No Enter VR: this browser has no WebXR.";
}
