// Starts the page. The rest is imported late, so that a failure to fetch three.js can be explained.

import { showStatus } from "./overlay.js";

async function start() {
  showStatus("loading", "Loading…");
  const modules = await Promise.all([import("./stage.js"), import("./source.js")]).catch(() => null);
  if (!modules) throw new Error("three.js could not be loaded. Check the connection, and reload the page.");
  const [{ Stage }, { followWorld }] = modules;
  const stage = new Stage(document.querySelector("canvas"));
  await followWorld(stage, document.body.dataset.live === "true");
}

start().catch((error) => showStatus("error", error.message));
