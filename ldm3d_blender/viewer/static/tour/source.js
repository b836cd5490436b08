// Fetches the tour's index and its GLBs, some of them ahead of need.

import { LIVE, Problem } from "../notice.js";

const INDEX = "tour.json";
const PATIENCE_MILLISECONDS = 30_000;
const HEADER_BYTES = 12;
const GLB_MAGIC = 0x46546c67;

const UNREACHABLE = LIVE
  ? "The preview has stopped or is out of reach. Start it again, and open its new address."
  : "The connection was lost. Check it, and try again.";
const MISSING = LIVE
  ? "This preview has been replaced. Try again, or open the address that Blender shows now."
  : "A file is missing from this site. Try again, or tell the site's owner.";
const CUT_SHORT = LIVE
  ? "The download was cut short. Check the connection, and try again."
  : "A file on this site is cut short or damaged. Try again, or tell the site's owner.";

/** {start, stops: [{id, name, file, view, poster}], shared, sound, about, plans, problem}: see viewer/tour.py. */
export async function fetchIndex() {
  const response = await request(INDEX, "no-store", AbortSignal.timeout(PATIENCE_MILLISECONDS));
  return response.json().catch(() => fail(CUT_SHORT));
}

/** Holds the bytes of a few files. They take no graphics memory until they are shown. */
export class Downloads {
  #files = new Map();
  #cache = "no-cache";

  /** Resolves with an ArrayBuffer. `onProgress` gets the bytes received and their total. */
  fetch(file, onProgress) {
    if (!this.#files.has(file)) {
      const download = { controller: new AbortController() };
      const report = (...counts) => download.onProgress?.(...counts);
      download.bytes = fetchGlb(file, this.#cache, download.controller, report);
      download.bytes.catch(() => this.#files.get(file) === download && this.#files.delete(file));
      this.#files.set(file, download);
    }
    return Object.assign(this.#files.get(file), { onProgress }).bytes;
  }

  /** After a bad file, whose copy in the browser's cache may be just as bad. */
  startAfresh() {
    this.keepOnly([]);
    this.#cache = "reload";
  }

  keepOnly(files) {
    for (const [file, { controller }] of this.#files) {
      if (files.includes(file)) continue;
      controller.abort();
      this.#files.delete(file);
    }
  }
}

async function request(address, cache, signal) {
  const response = await fetch(address, { cache, signal }).catch(() => fail(UNREACHABLE));
  return response.ok ? response : fail(response.status < 500 ? MISSING : UNREACHABLE);
}

/** The total is the one in the GLB's header, as a host that compresses files gives none or another. */
async function fetchGlb(file, cache, controller, onProgress) {
  const watch = () => setTimeout(() => controller.abort(), PATIENCE_MILLISECONDS);
  let watchdog = watch();
  try {
    const reader = (await request(file, cache, controller.signal)).body.getReader();
    const chunks = [];
    let [received, total] = [0, 0];
    for (;;) {
      const { done, value } = await reader.read().catch(() => fail(UNREACHABLE));
      if (done) return total && received >= total ? new Blob(chunks).arrayBuffer() : fail(CUT_SHORT);
      clearTimeout(watchdog);
      watchdog = watch();
      chunks.push(value);
      received += value.length;
      if (!total && received >= HEADER_BYTES) total = await statedLength(chunks);
      onProgress(received, total);
    }
  } finally {
    clearTimeout(watchdog);
  }
}

async function statedLength(chunks) {
  const header = new DataView(await new Blob(chunks).slice(0, HEADER_BYTES).arrayBuffer());
  // Some hosts answer for a missing file with their home page.
  return header.getUint32(0, true) === GLB_MAGIC ? header.getUint32(8, true) : fail(MISSING);
}

function fail(message) {
  throw new Problem(message);
}
