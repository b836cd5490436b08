// Starts the page. A small picture comes first; three.js and the stop would hold it up, so they wait for it.

import { Problem, notice } from "./notice.js";
import { showBrand, showCaption } from "./overlay/caption.js";
import { keepFocus } from "./overlay/focus.js";
import { showPoster } from "./overlay/poster.js";
import { Downloads, fetchIndex } from "./tour/source.js";
import { entryAt } from "./tour/trail.js";

async function start() {
  const [index, downloads] = [await fetchIndex(), new Downloads()];
  const entry = entryAt(index, location.hash);
  showBrand(index.about);
  showCaption(entry.name, "");
  await showPoster(entry.poster);
  downloads.fetch(entry.file);
  const modules = [import("./view/stage.js"), import("./tour/tour.js")];
  const [{ Stage }, { Tour }] = await Promise.all(modules).catch(() => {
    throw new Problem("Part of this page did not load. Check your connection, and try again.");
  });
  await new Tour(new Stage(document.querySelector("canvas")), index, downloads).start();
}

function giveUp(error) {
  notice.fail("page", error, () => location.reload());
}

document.querySelector("#stuck").remove();
addEventListener("error", ({ error, filename }) => filename.startsWith(location.origin) && giveUp(error));
keepFocus();
start().catch(giveUp);
