// Decides which stop is on show: from the address, from links, and in a preview from each new export.

import { LIVE, Problem, notice } from "../notice.js";
import { showBrand, showCaption } from "../overlay/caption.js";
import { showStops } from "../overlay/controls.js";
import { showPoster } from "../overlay/poster.js";
import { Model } from "./model.js";
import { fetchIndex } from "./source.js";
import { describeStop } from "./stop.js";
import { Trail, entryAt } from "./trail.js";

const POLL_MILLISECONDS = 1000;
const MOST_FETCHED_AHEAD = 3;
// A stop that loads sooner than this needs no poster.
const POSTER_MILLISECONDS = 400;

export class Tour {
  #stage;
  #downloads;
  #index;
  #trail = new Trail((hash) => this.#go(entryAt(this.#index, hash).id));
  // The index's entry for the stop on show, with the `stop` itself; and the {file, model} shown at all stops.
  #shown = null;
  #shared = { file: null, model: null };
  // The newest request that is not yet met: {id, link, depth}.
  #wanted = null;
  #turn = Promise.resolve();

  constructor(stage, index, downloads) {
    [this.#stage, this.#index, this.#downloads] = [stage, index, downloads];
    stage.onLink = this.#follow;
  }

  async start() {
    const { id } = entryAt(this.#index, location.hash);
    showStops(this.#index.stops, id, this.#follow);
    this.#go(id);
    if (LIVE) await this.#watch();
  }

  /** `link` is the marker that was chosen, if any. */
  #follow = (id, link) => {
    if (id === (this.#wanted ?? this.#shown)?.id) return;
    this.#trail.push(id);
    this.#go(id, link);
  };

  #entry(id) {
    return this.#index.stops.find((entry) => entry.id === id);
  }

  /** Requests are met one at a time, and one that is overtaken while it loads is dropped. */
  #go(id, link) {
    const request = (this.#wanted = { id, link, depth: this.#trail.depth });
    const entry = this.#entry(id) ?? this.#entry(this.#index.start);
    const { shared } = this.#index;
    this.#downloads.keepOnly([entry.file, shared]);
    notice.loading(entry.name);
    // The retreat from a stop that failed comes this way too, and must leave its message up.
    if (entry.id !== this.#shown?.id || entry.file !== this.#shown.file) notice.clear("stop");
    this.#turn = this.#turn.then(async () => {
      try {
        if (request === this.#wanted) await this.#meet(request, entry, shared);
      } catch (error) {
        if (request !== this.#wanted) return;
        this.#downloads.startAfresh();
        const advance = this.#trail.retreat();
        if (error instanceof Problem && entry.name) error.message = `${entry.name}: ${error.message}`;
        notice.fail("stop", error, () => this.#retry(request, advance));
      }
      if (request !== this.#wanted) return;
      this.#wanted = null;
      if (this.#shown) showPoster(null);
      notice.loaded();
    });
  }

  /** The site may have been published again since its index was read. */
  async #retry({ id, link }, advance) {
    notice.loading();
    this.#index = await fetchIndex().catch(() => this.#index);
    if (!advance()) this.#go(id, link);
  }

  async #meet(request, entry, sharedFile) {
    const from = this.#shown;
    const isMove = entry.id !== from?.id;
    let stop = from?.stop;
    if (isMove || entry.file !== from.file || sharedFile !== this.#shared.file) {
      const isSharedNew = sharedFile !== this.#shared.file;
      const files = isSharedNew && sharedFile ? [entry.file, sharedFile] : [entry.file];
      const link = request.link ?? from?.stop.links.find(({ to, glide }) => to === entry.id && glide);
      const poster = isMove && !link?.glide && !link?.arrival ? entry.poster : null;
      const waiting = setTimeout(() => showPoster(poster), POSTER_MILLISECONDS);
      const models = await this.#load(request, entry.name, files).finally(() => clearTimeout(waiting));
      if (request !== this.#wanted) return models.forEach((model) => model.dispose());
      const shared = isSharedNew ? (models[1] ?? null) : this.#shared.model;
      stop = describeStop(models[0], shared, entry.view);
      notice.travelling();
      // With no view chosen, a glide carries on the way that one was facing.
      const view = stop.viewAlong(link?.arrival) ?? (link?.glide && !stop.hasChosenView ? null : stop.view);
      await this.#stage.show(stop, shared, !isMove ? "update" : link?.glide ? "glide" : "fade", view);
      this.#shared = { file: sharedFile, model: shared };
    }
    this.#shown = { ...entry, stop };
    this.#trail.arrived(entry.id, request.depth, request === this.#wanted);
    this.#announce();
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

  #announce() {
    const { id, name, stop } = this.#shown;
    const { about, stops, plans, sound } = this.#index;
    document.body.dataset.stop = id;
    showBrand(about);
    showCaption(name || stop.title, stop.prompt);
    showStops(stops, id, this.#follow);
    this.#stage.sound.offer(sound);
    this.#stage.measure.offer(about.measuring);
    const plan = plans.find((each) => each.stops.some((spot) => spot.id === id));
    this.#stage.plan.show(plan, id, this.#follow);
    const links = this.#links();
    this.#stage.showPins(links, links.length ? [] : this.#neighbours());
  }

  /** The links that lead somewhere, with the entry of the stop that they lead to. */
  #links() {
    const { id, stop } = this.#shown;
    const live = stop.links.filter(({ to }) => to !== id && this.#entry(to));
    return live.map((link) => ({ ...link, ...this.#entry(link.to) }));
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
        const { id, link } = this.#wanted ?? entryAt(index, location.hash);
        this.#go(id, link);
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
  }
}
