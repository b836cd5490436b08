// Fetches the world, and in a live preview fetches it again whenever it is exported.

import { showCaption, showStatus } from "./overlay.js";
import { readWorld } from "./world.js";

const ADDRESS = "world.glb";
const POLL_MILLISECONDS = 1000;
const STOPPED = "The preview has stopped or is out of reach. Its address changes each time it is started.";

export async function followWorld(stage, live) {
  let shown = null;
  do {
    try {
      if (!shown || (await request("HEAD")).headers.get("ETag") !== shown.version) shown = await load(stage);
      showStatus(shown.problem ? "error" : "ready", shown.problem);
    } catch (error) {
      showStatus("error", live ? STOPPED : `The world could not be fetched (${error.message}).`);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  } while (live);
}

async function request(method) {
  const response = await fetch(ADDRESS, { method, cache: "no-cache" });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response;
}

/** A file that cannot be shown leaves the previous world in place, and is not fetched again. */
async function load(stage) {
  const response = await request("GET");
  const version = response.headers.get("ETag");
  const bytes = await download(response);
  try {
    const world = await readWorld(bytes);
    await stage.show(world);
    showCaption(world.title, world.prompt);
    return { version };
  } catch (error) {
    return { version, problem: `This GLB cannot be shown (${error.message}). Export it again, uncompressed.` };
  }
}

function download(response) {
  let received = 0;
  const counter = new TransformStream({
    transform(chunk, output) {
      received += chunk.length;
      showStatus("loading", `Loading the world… ${(received / 1e6).toFixed(1)} MB`);
      output.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter)).arrayBuffer();
}
