// The one notice of progress or of a problem, worded for whoever reads it.

import { focus } from "./overlay/focus.js";

/** A preview is read by the artist, who can export again. A web folder is read by their visitors. */
export const LIVE = document.body.dataset.live === "true";

/** A failure whose message is fit to show. */
export class Problem extends Error {}

const UNFORESEEN = "Something went wrong on this page. Try again, or try another browser.";

class Notice {
  /** What is on show, or "". A headset draws it too. */
  text = "";
  #problems = new Map();
  #loading = { text: "Loading…" };

  constructor() {
    document.querySelector("#retry").addEventListener("click", () => this.dismiss().retry());
    document.querySelector("#dismiss").addEventListener("click", () => this.dismiss());
  }

  /** With no stop on show, closing a problem would leave an empty page. */
  get isClosable() {
    return this.#problems.size > 0 && "stop" in document.body.dataset;
  }

  /** `received` and `total` are bytes, if known. */
  loading(name, received, total) {
    const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
    const amount = total ? ` ${megabytes(received)} of ${megabytes(total)} MB` : "";
    this.#loading = { text: `Loading${name ? ` ${name}` : ""}…${amount}`, fraction: total && received / total };
    this.#show();
  }

  /** Loaded, but not yet arrived. */
  travelling() {
    this.#loading = { text: "" };
    this.#show();
  }

  loaded() {
    this.#loading = null;
    this.#show();
  }

  /** Each `subject` has one problem at a time, which stays until it is cleared or dismissed. */
  fail(subject, error, retry) {
    if (!(error instanceof Problem)) console.error(error);
    this.#problems.delete(subject);
    this.#problems.set(subject, { text: error instanceof Problem ? error.message : UNFORESEEN, retry });
    this.#show();
    focus(document.querySelector("#notice button:not([hidden])"));
  }

  clear(subject) {
    if (this.#problems.delete(subject)) this.#show();
  }

  /** Takes the newest problem away, and returns it. */
  dismiss() {
    const [subject, problem] = [...this.#problems].at(-1) ?? [];
    this.clear(subject);
    return problem;
  }

  #show() {
    const problem = [...this.#problems.values()].at(-1);
    const shown = problem ?? this.#loading;
    document.body.dataset.state = problem ? "error" : shown ? "loading" : "ready";
    document.querySelector("#status").textContent = this.text = shown?.text ?? "";
    document.querySelector("#notice").hidden = !this.text;
    Object.assign(document.querySelector("progress"), { hidden: !shown?.fraction, value: shown?.fraction ?? 0 });
    document.querySelector("#retry").hidden = !problem?.retry;
    document.querySelector("#dismiss").hidden = !this.isClosable;
  }
}

export const notice = new Notice();
