// Decides which stop is on show: from the address, from links, and in a preview from each new export.

import { LIVE, Problem, notice } from "../notice.js";
import { addressOf, showCaption, showStops } from "../overlay.js";
import { Model } from "./model.js";
import { Downloads, fetchIndex } from "./source.js";
import { describeStop } from "./stop.js";

const POLL_MILLISECONDS = 1000;
const MOST_FETCHED_AHEAD = 3;

export class Tour {
  #stage;
  #downloads = new Downloads();
  #index = null;
  // The index's entry for the stop on show, with the `stop` itself; and the {file, model} shown at all stops.
  #shown = null;
  #shared = { file: null, model: null };
  // The newest request that is not yet met: {id, isNewPage}.
  #wanted = null;
  #turn = Promise.resolve();

  constructor(stage) {
    this.#stage = stage;
    stage.onLink = this.#follow;
  }

  async start() {
    this.#index = await fetchIndex();
    addEventListener("popstate", () => this.#go(this.#addressed()));
    document.querySelector("#back").addEventListener("click", () => history.back());
    this.#go(this.#addressed());
    if (LIVE) await this.#watch();
  }

  #follow = (id) => id === this.#wanted?.id || this.#go(id, true);

  #entry(id) {
    return this.#index.stops.find((entry) => entry.id === id);
  }

  #addressed() {
    const entry = this.#index.stops.find(({ id }) => addressOf(id) === location.hash);
    return entry?.id ?? this.#index.start;
  }

  /** Requests are met one at a time, and one that is overtaken while it loads is dropped. */
  #go(id, isNewPage = false) {
    const request = (this.#wanted = { id, isNewPage });
    const entry = this.#entry(id) ?? this.#entry(this.#index.start);
    const { shared } = this.#index;
    this.#downloads.keepOnly([entry.file, shared]);
    notice.loading(entry.name);
    notice.clear("stop");
    this.#turn = this.#turn.then(async () => {
      try {
        if (request === this.#wanted) await this.#meet(request, entry, shared);
      } catch (error) {
        if (request !== this.#wanted) return;
        this.#downloads.startAfresh();
        if (this.#shown) history.replaceState(history.state, "", addressOf(this.#shown.id));
        notice.fail("stop", error, () => this.#retry(request));
      }
      if (request !== this.#wanted) return;
      this.#wanted = null;
      notice.loaded();
    });
  }

  /** The site may have been published again since its index was read. */
  async #retry({ id, isNewPage }) {
    notice.loading();
    this.#index = await fetchIndex().catch(() => this.#index);
    this.#go(id, isNewPage);
  }

  async #meet(request, entry, sharedFile) {
    const from = this.#shown;
    const isMove = entry.id !== from?.id;
    let stop = from?.stop;
    if (isMove || entry.file !== from.file || sharedFile !== this.#shared.file) {
      const isSharedNew = sharedFile !== this.#shared.file;
      const files = isSharedNew && sharedFile ? [entry.file, sharedFile] : [entry.file];
      const models = await this.#load(request, entry.name, files);
      if (request !== this.#wanted) return models.forEach((model) => model.dispose());
      const shared = isSharedNew ? (models[1] ?? null) : this.#shared.model;
      stop = describeStop(models[0], shared);
      notice.travelling();
      const isGlide = from?.stop.links.some((link) => link.to === entry.id && link.glide);
      await this.#stage.show(stop, shared, !isMove ? "update" : isGlide ? "glide" : "fade");
      this.#shared = { file: sharedFile, model: shared };
    }
    this.#shown = { ...entry, stop };
    this.#announce(request.isNewPage && isMove);
    if (request === this.#wanted) this.#fetchAhead();
  }

  /** A model for each file. They download together, under one total. */
  async #load(request, name, files) {
    const [received, totals] = [files.map(() => 0), files.map(() => 0)];
    const sum = (counts) => counts.reduce((a, b) => a + b);
    const download = (file, index) =>
      this.#downloads.fetch(file, (...counts) => {
        [received[index], totals[index]] = counts;
        if (request === this.#wanted) notice.loading(name, sum(received), sum(totals));
      });
    const contents = await Promise.all(files.map(download));
    return Promise.all(contents.map(Model.read));
  }

  #announce(isNewPage) {
    const { id, name, stop } = this.#shown;
    const depth = (history.state?.depth ?? 0) + Number(isNewPage);
    history[isNewPage ? "pushState" : "replaceState"]({ depth }, "", addressOf(id));
    document.querySelector("#back").hidden = !depth;
    showCaption(name || stop.title, stop.prompt);
    showStops(this.#index.stops, id, this.#follow);
    this.#stage.sound.offer(this.#index.sound);
    const links = this.#links();
    this.#stage.showLinks(links, links.length ? [] : this.#neighbours());
  }

  /** The links that lead somewhere, with the entry of the stop that they lead to. */
  #links() {
    const { id, stop } = this.#shown;
    return stop.links.flatMap(({ to, node }) => (to !== id && this.#entry(to) ? { ...this.#entry(to), node } : []));
  }

  /** The stops before and after this one in the list. */
  #neighbours() {
    const { stops } = this.#index;
    const place = stops.findIndex(({ id }) => id === this.#shown.id);
    return [stops[place - 1], stops[place + 1]].filter(Boolean);
  }

  #fetchAhead() {
    const files = [...new Set(this.#links().map(({ file }) => file))];
    const ahead = navigator.connection?.saveData ? [] : files.slice(0, MOST_FETCHED_AHEAD);
    this.#downloads.keepOnly(ahead);
    for (const file of ahead) this.#downloads.fetch(file);
  }

  async #watch() {
    let reported = null;
    for (;;) {
      const { problem, ...index } = await fetchIndex().catch((error) => ({ ...this.#index, problem: error.message }));
      if (problem !== reported) problem ? notice.fail("export", new Problem(problem)) : notice.clear("export");
      reported = problem;
      if (index.version !== this.#index.version) {
        this.#index = index;
        const { id, isNewPage } = this.#wanted ?? { id: this.#addressed() };
        this.#go(id, isNewPage);
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
  }
}
