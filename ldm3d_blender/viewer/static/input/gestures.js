// Turns the mouse and any number of fingers into drags, flicks, pinches and taps.

// A press that wanders less far than this is a tap.
const TAP_PIXELS = 8;
// A flick's speed is the mean over this long before the finger lifts.
const FLICK_MILLISECONDS = 80;
const WHEEL_PIXELS_PER_DOUBLING = 700;
const WHEEL_PIXELS_PER_LINE = 30;

/**
 * `drag(right, down)` gets the movement of the fingers' centre in pixels, `zoom(factor)` that of their
 * spread, and `tap(x, y)` a place on the canvas. `flick(right)` gets pixels per second as the last finger
 * lifts, and 0 at each press. A drag may also start on a marker in `overlay`.
 */
export function watchGestures(canvas, overlay, { drag, flick, zoom, tap }) {
  const fingers = new Map();
  let wandered = 0;
  let moves = [];
  const recentMoves = ({ timeStamp }) => moves.filter(({ time }) => timeStamp - time < FLICK_MILLISECONDS);

  function press(event) {
    if (event.button !== 0) return;
    if (event.isPrimary) fingers.clear();
    wandered = fingers.size ? Infinity : 0;
    fingers.set(event.pointerId, event);
    flick(0);
  }

  function move(event) {
    if (!fingers.has(event.pointerId)) return;
    const before = measure(fingers);
    const after = measure(fingers.set(event.pointerId, event));
    wandered += Math.hypot(after.x - before.x, after.y - before.y);
    drag(after.x - before.x, after.y - before.y);
    moves = [...recentMoves(event), { time: event.timeStamp, right: after.x - before.x }];
    if (before.spread && after.spread) zoom(after.spread / before.spread);
  }

  function release(event) {
    const start = fingers.get(event.pointerId);
    if (!fingers.delete(event.pointerId)) return;
    if (event.type !== "pointerup" || fingers.size) return;
    if (wandered < TAP_PIXELS) {
      if (start.target === canvas) tap(event.clientX, event.clientY);
    } else if (event.pointerType === "touch") {
      flick((1000 * recentMoves(event).reduce((sum, { right }) => sum + right, 0)) / FLICK_MILLISECONDS);
    }
  }

  function scroll(event) {
    event.preventDefault();
    zoom(2 ** ((-event.deltaY * (event.deltaMode ? WHEEL_PIXELS_PER_LINE : 1)) / WHEEL_PIXELS_PER_DOUBLING));
  }

  for (const element of [canvas, overlay]) {
    element.addEventListener("pointerdown", press);
    element.addEventListener("wheel", scroll, { passive: false });
  }
  addEventListener("pointermove", move);
  addEventListener("pointerup", release);
  addEventListener("pointercancel", release);
  // A marker moves with the picture, so a drag that starts on it also ends on it. A key's click has no detail.
  const swallowAfterDrag = (event) => {
    if (!event.detail || wandered < TAP_PIXELS) return;
    event.preventDefault();
    event.stopPropagation();
  };
  overlay.addEventListener("click", swallowAfterDrag, { capture: true });
}

function measure(fingers) {
  const mean = (value) => [...fingers.values()].reduce((sum, each) => sum + value(each), 0) / fingers.size;
  const [x, y] = [mean((each) => each.clientX), mean((each) => each.clientY)];
  return { x, y, spread: mean((each) => Math.hypot(each.clientX - x, each.clientY - y)) };
}
