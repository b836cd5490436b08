// Starts the page. The rest is imported late, so that a failure to fetch it can be explained.

import { Problem, notice } from "./notice.js";

async function start() {
  const modules = [import("./view/stage.js"), import("./tour/tour.js")];
  const [{ Stage }, { Tour }] = await Promise.all(modules).catch(() => {
    throw new Problem("Part of this page did not load. Check your connection, and try again.");
  });
  await new Tour(new Stage(document.querySelector("canvas"))).start();
}

function giveUp(error) {
  notice.fail("page", error, () => location.reload());
}

document.querySelector("#stuck").remove();
addEventListener("error", ({ error, filename }) => filename.startsWith(location.origin) && giveUp(error));
start().catch(giveUp);
