// The Enter VR button, and the reason when it cannot work.

const button = document.querySelector("#enter");
const hint = document.querySelector("#hint");

export function offerVr(xr) {
  xr.enabled = true;
  xr.setReferenceSpaceType("local-floor");
  // An unlit world is cheap to draw, so the edges of the view can stay sharp.
  xr.setFoveation(0);
  xr.addEventListener("sessionstart", () => (button.textContent = "Leave VR"));
  xr.addEventListener("sessionend", () => (button.textContent = "Enter VR"));
  button.addEventListener("click", () => (xr.isPresenting ? xr.getSession().end() : enter(xr)));
  navigator.xr?.addEventListener("devicechange", checkSupport);
  checkSupport();
}

async function checkSupport() {
  const supported = await navigator.xr?.isSessionSupported("immersive-vr").catch(() => false);
  button.disabled = !supported;
  if (supported) hint.textContent = "";
  else if (isSecureContext) hint.textContent = "No headset found. Open this page in a headset's browser.";
  else hint.textContent = "VR needs an address that begins with https://.";
}

async function enter(xr) {
  try {
    await xr.setSession(await navigator.xr.requestSession("immersive-vr", { requiredFeatures: ["local-floor"] }));
    hint.textContent = "";
  } catch (error) {
    hint.textContent = `VR could not start: ${error.message}`;
  }
}
