// The stops that the visitor has been to. The history moves first and the page follows it, never the reverse.

// An iframe shares its history with the page around it, so there the trail is kept in memory.
const IS_FRAMED = parent !== window;

const button = document.querySelector("#back");

export function addressOf(id) {
  return id ? `#${encodeURIComponent(id)}` : location.pathname + location.search;
}

/** The index's entry that an address's fragment names, by id or by name, whatever its case and accents. */
export function entryAt({ stops, start }, hash) {
  const plain = (words) => words.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  // Unlike decodeURIComponent, this does not throw at a stray %.
  const asked = new URLSearchParams(`=${hash.slice(1).replaceAll("&", "%26")}`).get("");
  const isCalled = (key) => (entry) => plain(asked) && plain(entry[key]) === plain(asked);
  const tests = [({ id }) => addressOf(id) === hash, isCalled("name"), isCalled("id"), ({ id }) => id === start];
  return tests.map((test) => stops.find(test)).find(Boolean);
}

export class Trail {
  #onMove;
  // Steps from the first stop: to the history's current entry, and to that of the stop on show, or null.
  #depth = (!IS_FRAMED && history.state?.depth) || 0;
  #shownDepth = null;
  #shownId = null;
  #hashes = [];
  #isMoving = false;

  /** `onMove` gets the new fragment after Back, Forward or an edit to the address. */
  constructor(onMove) {
    this.#onMove = onMove;
    addEventListener("popstate", ({ state }) => this.#moved(state?.depth ?? this.#depth + 1, location.hash));
    button.addEventListener("click", () => this.#depth > 0 && this.#moveTo(this.#depth - 1));
  }

  /** A new step, in place of any that was never arrived at. */
  push(id) {
    const isStep = this.#shownDepth !== null && this.#depth <= this.#shownDepth;
    if (this.#depth < this.#shownDepth) this.#shownDepth = this.#depth;
    this.#depth += Number(isStep);
    this.#write(id, isStep);
  }

  /** `isCurrent` is false if the history has moved on meanwhile; `depth` is from before the journey. */
  arrived(id, depth, isCurrent) {
    [this.#shownId, this.#shownDepth] = [id, depth];
    if (isCurrent) this.#write(id, false);
  }

  get depth() {
    return this.#depth;
  }

  /** Goes back to the entry of the stop on show, and leaves the rest. Returns a way to try again. */
  retreat() {
    const failed = this.#depth;
    if (failed === this.#shownDepth) this.#write(this.#shownId, false);
    else this.#moveTo(this.#shownDepth ?? failed);
    return () => this.#moveTo(failed);
  }

  /** One move at a time: a second would count from an entry that is about to be left, and might leave the site. */
  #moveTo(depth) {
    if (this.#isMoving || depth === this.#depth) return false;
    this.#isMoving = true;
    if (IS_FRAMED) queueMicrotask(() => this.#moved(depth, this.#hashes[depth]));
    else history.go(depth - this.#depth);
    return true;
  }

  #moved(depth, hash) {
    [this.#depth, this.#isMoving] = [depth, false];
    if (!IS_FRAMED) history.replaceState({ depth }, "");
    button.hidden = !depth;
    this.#onMove(hash);
  }

  #write(id, isStep) {
    this.#hashes[this.#depth] = addressOf(id);
    history[isStep && !IS_FRAMED ? "pushState" : "replaceState"]({ depth: this.#depth }, "", addressOf(id));
    button.hidden = !this.#depth;
  }
}
