// Words in a headset, which shows none of the page: the markers of links, and the notice.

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

// Signs keep their angular size: letters are about 2.3° high.
const PIXELS_PER_RADIAN = 1000;
const FONT = "500 40px system-ui, sans-serif";
const [LINE, PADDING, RING, WIDEST] = [56, 28, 110, 800];
const GLASS = "rgb(18 20 24 / 78%)";
const UP = new Vector3(0, 1, 0);
const NOTICE_PLACE = new Vector3(0, 0.1, -1.5);
// Progress changes with every packet, and each change is a new texture.
const REDRAW_SECONDS = 0.25;

export class Signs extends Group {
  #links = [];
  #notice = null;
  #sinceRedraw = 0;

  /** Each link is {id, name, node}. The `spares` have no node, and stand low down ahead of the `stop`'s eye. */
  setLinks(links, spares = [], stop = null) {
    for (const { sign } of this.#links) sign?.dispose();
    const placed = spares.map((link, index) => {
      const place = new Vector3(1.2 * (index - (spares.length - 1) / 2), -0.7, -2);
      return { ...link, place: place.applyAxisAngle(UP, stop.heading).add(stop.eye) };
    });
    this.#links = [...links.map((link) => ({ ...link })), ...placed];
  }

  /** The link that `ray` meets, as {id, distance}, if any. */
  pick(ray) {
    const signs = this.#links.flatMap(({ sign }) => sign ?? []);
    const [hit] = new Raycaster(ray.origin, ray.direction).intersectObjects(signs);
    return hit && { id: this.#links.find(({ sign }) => sign === hit.object).id, distance: hit.distance };
  }

  /** `aimed` holds the ids of the links that are pointed at, and `text` is the notice. */
  update(seconds, visitor, aimed, text) {
    const { head, heading } = visitor;
    for (const link of this.#links) {
      if (!link.sign) this.add((link.sign = new Sign(link.name, true)));
      link.sign.pose(link.place ?? link.node.getWorldPosition(new Vector3()), head, aimed.has(link.id) ? 1.2 : 1);
    }
    this.#sinceRedraw += seconds;
    if (text !== (this.#notice?.text ?? "") && (!text || this.#sinceRedraw > REDRAW_SECONDS)) {
      const place = this.#notice?.position;
      this.#notice?.dispose();
      this.#notice = text ? new Sign(text, false) : null;
      this.#sinceRedraw = 0;
      if (text) this.add(this.#notice);
      this.#notice?.position.copy(place ?? ahead(head, heading));
    }
    // It drifts after the head, as one that is fixed to it is hard to read.
    this.#notice?.pose(this.#notice.position.lerp(ahead(head, heading), seconds * 2), head, 1);
  }
}

function ahead(head, heading) {
  return NOTICE_PLACE.clone().applyAxisAngle(UP, heading).add(head);
}

/** Words on dark glass, over everything else. With a ring above them, its origin is the ring's centre. */
class Sign extends Mesh {
  constructor(text, hasRing) {
    const canvas = paint(text, hasRing ? RING : 0);
    const map = Object.assign(new CanvasTexture(canvas), { colorSpace: SRGBColorSpace, anisotropy: 4 });
    const geometry = new PlaneGeometry(canvas.width, canvas.height);
    if (hasRing) geometry.translate(0, (RING - canvas.height) / 2, 0);
    super(geometry, new MeshBasicMaterial({ map, transparent: true, depthTest: false, depthWrite: false }));
    this.text = text;
    this.renderOrder = hasRing ? 1 : 2;
  }

  pose(place, head, size) {
    this.position.copy(place);
    this.scale.setScalar((size * place.distanceTo(head)) / PIXELS_PER_RADIAN);
    this.lookAt(head);
  }

  dispose() {
    for (const part of [this.material.map, this.material, this.geometry]) part.dispose();
    this.removeFromParent();
  }
}

function paint(text, ring) {
  const canvas = document.createElement("canvas");
  const context = Object.assign(canvas.getContext("2d"), { font: FONT });
  const widthOf = (line) => context.measureText(line).width;
  const lines = [];
  for (const word of text.split(" ")) {
    if (lines.length && widthOf(`${lines.at(-1)} ${word}`) < WIDEST) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  const top = ring && ring + 12;
  canvas.width = Math.max(ring, Math.min(WIDEST, Math.max(...lines.map(widthOf))) + 2 * PADDING);
  canvas.height = top + lines.length * LINE + PADDING / 2;
  const middle = canvas.width / 2;
  const fill = (style, draw) => {
    context.fillStyle = style;
    context.beginPath();
    draw();
    context.fill();
  };
  Object.assign(context, { font: FONT, textAlign: "center", textBaseline: "middle" });
  fill(GLASS, () => context.roundRect(0, top, canvas.width, canvas.height - top, 34));
  if (ring) {
    fill("rgb(18 20 24 / 35%)", () => context.arc(middle, ring / 2, ring / 2 - 5, 0, 2 * Math.PI));
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 6 }).stroke();
    fill("#fff", () => context.arc(middle, ring / 2, ring / 6, 0, 2 * Math.PI));
  }
  context.fillStyle = "#fff";
  lines.forEach((line, row) => context.fillText(line, middle, top + PADDING / 4 + (row + 0.5) * LINE, WIDEST));
  return canvas;
}
