// What a headset shows in place of the page: pins, cards, the menu and the notice.

import {
  CanvasTexture,
  Group,
  Mesh,
  MeshBasicMaterial,
  PlaneGeometry,
  Raycaster,
  SRGBColorSpace,
  Vector3,
} from "three";
import { aboutCard } from "../overlay/caption.js";
import { RING, paintCard, paintLabel, paintPlan } from "./painting.js";

// Signs keep their angular size: a label's letters are about 2.3° high.
const PIXELS_PER_RADIAN = 1000;
const UP = new Vector3(0, 1, 0);
// From the head: metres right, up and back.
const PLACES = {
  notice: [0, 0.1, -1.5],
  menu: [0, -1, -0.9],
  about: [-0.5, 0, -1.4],
  plan: [0.6, 0.05, -1.35],
  measure: [0.6, -0.47, -1.35],
};
// The menu stays put until the head has turned or moved away from it by this many metres.
const MENU_SLACK = 0.8;
// How near to a stop on the plan a select must be, as a share of the picture.
const PLAN_REACH = 0.15;
// Progress changes with every packet, and each change is a new texture.
const REDRAW_SECONDS = 0.25;
// Later layers are drawn over earlier ones, and are picked first.
const [PINS, OPENED, NOTICE] = [1, 2, 3];

export class Signs extends Group {
  #stage;
  // Each pin's sign, which is painted when a headset first needs it.
  #pins = new Map();
  #opened = [];
  #menu = null;
  #notice = null;
  #sinceRedraw = 0;

  constructor(stage) {
    super();
    this.#stage = stage;
  }

  /** Each pin is {kind, name, node}. The `spares` have no node, and stand low down ahead of the eye. */
  set(pins, spares) {
    const { stop } = this.#stage;
    for (const sign of [...this.#pins.values(), this.#menu]) sign?.dispose();
    const placed = spares.map((link, index) => {
      const place = new Vector3(1.2 * (index - (spares.length - 1) / 2), -0.7, -2);
      return { ...link, kind: "link", place: place.applyAxisAngle(UP, stop.view.heading).add(stop.eye) };
    });
    this.#pins = new Map([...pins, ...placed].map((pin) => [pin, null]));
    this.#menu = null;
  }

  /** Closes the card or the menu. Returns whether one was open. */
  close() {
    return this.#opened.splice(0).map((sign) => sign.dispose()).length > 0;
  }

  /** Where `ray` meets a sign that can be chosen: three.js's hit, whose `object` has an `act`. */
  pick(ray) {
    // While measuring, a pin must not take the point that is behind it.
    const signs = this.children.filter((sign) => sign.act && (!this.#stage.measure.isOn || sign === this.#menu));
    const hits = new Raycaster(ray.origin, ray.direction).intersectObjects(signs);
    return hits.sort((a, b) => b.object.renderOrder - a.object.renderOrder)[0];
  }

  /** `aimed` holds the signs that are pointed at, and `text` is the notice. */
  update(seconds, aimed, text) {
    const { head } = this.#stage.visitor;
    for (const pin of this.#pins.keys()) {
      const sign = this.#pins.get(pin) ?? this.#signFor(pin);
      this.#pins.set(pin, sign);
      sign.position.copy(pin.place ?? pin.node.getWorldPosition(new Vector3()));
    }
    this.#updateMenu();
    this.#updateNotice(seconds, text);
    for (const sign of this.children) sign.face(head, aimed.has(sign) && sign.renderOrder === PINS ? 1.2 : 1);
  }

  #signFor(pin) {
    const acts = { link: () => this.#stage.onLink(pin.id, pin), note: () => this.#openNote(pin) };
    const sign = this.#add(paintLabel(pin.name, pin.kind), PINS, new Vector3(), acts[pin.kind]);
    // Its origin is the centre of its ring. A length has none, and stands above its line.
    const { height } = sign.geometry.parameters;
    sign.geometry.translate(0, sign.act ? (RING - height) / 2 : height, 0);
    return sign;
  }

  #openNote(note) {
    this.close();
    this.#openCard(note, note.node.getWorldPosition(new Vector3()));
  }

  /** Choosing a card turns its page, and closes it after the last. */
  async #openCard(card, place) {
    const pages = await paintCard(card);
    const open = (page) => {
      const sign = this.#open(pages[page](), place, () => {
        if (page + 1 === pages.length) return this.close();
        this.#opened.splice(this.#opened.indexOf(sign), 1)[0].dispose();
        open(page + 1);
      });
      sign.text = card.title;
    };
    open(0);
  }

  #updateMenu() {
    const { plan, measure, isTravelling } = this.#stage;
    const { text, logo, contact } = aboutCard();
    if (isTravelling || !(text || logo || contact || plan.shown || measure.isOffered)) return;
    const place = this.#ahead("menu");
    const words = measure.isOn ? "Stop measuring" : "Menu";
    const act = () => (measure.isOn ? measure.turn(false) : this.#openMenu());
    this.#menu ??= Object.assign(this.#add(paintLabel(words), PINS, place, act), { text: words });
    if (this.#menu.position.distanceTo(place) > MENU_SLACK) this.#menu.position.copy(place);
  }

  #openMenu() {
    if (this.close()) return;
    const { plan, measure, visitor } = this.#stage;
    this.#openCard(aboutCard(), this.#ahead("about"));
    if (plan.shown) {
      this.#open(paintPlan(plan, visitor), this.#ahead("plan"), ({ uv }) => {
        const gap = ({ at }) => Math.hypot(...plan.shares(...at).map((share, axis) => share - [uv.x, 1 - uv.y][axis]));
        const [nearest] = [...plan.shown.stops].sort((a, b) => gap(a) - gap(b));
        if (gap(nearest) < PLAN_REACH) this.#stage.onLink(nearest.id);
      }).text = "Floor plan";
    }
    if (measure.isOffered) {
      const start = () => this.close() && measure.turn(true);
      this.#open(paintLabel("Measure"), this.#ahead("measure"), start).text = "Measure";
    }
  }

  #updateNotice(seconds, text) {
    this.#sinceRedraw += seconds;
    if (text !== (this.#notice?.text ?? "") && (!text || this.#sinceRedraw > REDRAW_SECONDS)) {
      const place = this.#notice?.position ?? this.#ahead("notice");
      this.#notice?.dispose();
      this.#notice = text ? Object.assign(this.#add(paintLabel(text), NOTICE, place), { text }) : null;
      this.#sinceRedraw = 0;
    }
    // It drifts after the head, as one that is fixed to it is hard to read.
    this.#notice?.position.lerp(this.#ahead("notice"), seconds * 2);
  }

  #ahead(what) {
    const { head, heading } = this.#stage.visitor;
    return new Vector3(...PLACES[what]).applyAxisAngle(UP, heading).add(head);
  }

  #open(canvas, place, act) {
    this.#opened.push(this.#add(canvas, OPENED, place, act));
    return this.#opened.at(-1);
  }

  #add(canvas, renderOrder, place, act) {
    const sign = Object.assign(new Sign(canvas), { renderOrder, act });
    sign.position.copy(place);
    this.add(sign);
    return sign;
  }
}

/** A canvas that faces the head, over everything else. */
class Sign extends Mesh {
  constructor(canvas) {
    const map = Object.assign(new CanvasTexture(canvas), { colorSpace: SRGBColorSpace, anisotropy: 4 });
    const material = new MeshBasicMaterial({ map, transparent: true, depthTest: false, depthWrite: false });
    super(new PlaneGeometry(canvas.width, canvas.height), material);
  }

  face(head, size) {
    this.scale.setScalar((size * this.position.distanceTo(head)) / PIXELS_PER_RADIAN);
    this.lookAt(head);
  }

  dispose() {
    for (const part of [this.material.map, this.material, this.geometry]) part.dispose();
    this.removeFromParent();
  }
}
