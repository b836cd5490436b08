// Paints what a headset shows of the page, on canvases: a pin with its name, a card, the floor plan.

const font = (pixels, weight) => `${weight} ${pixels}px system-ui, sans-serif`;
const [LABEL, BODY] = [{ font: font(40, 500), line: 56 }, { font: font(30, 400), line: 42 }];
const [PADDING, WIDEST, PLAN_SIDE] = [28, 760, 520];
const [LINES_ON_A_PAGE, TALLEST_PICTURE, TALLEST_LOGO] = [9, 340, 110];
const GLASS = "rgb(18 20 24 / 88%)";
export const RING = 110;

const accent = (name = "--accent") => document.body.style.getPropertyValue(name);

/** Words on dark glass. A link or a note has a ring above them. */
export function paintLabel(words, kind) {
  const lines = wrap(words, LABEL).slice(0, kind ? 2 : 8);
  const top = ["link", "note"].includes(kind) ? RING + 12 : 0;
  const width = Math.max(RING, ...lines.map((line) => widthOf(line, LABEL))) + 2 * PADDING;
  const context = glass(width, top + lines.length * LABEL.line + PADDING / 2, top);
  context.textAlign = "center";
  if (top) {
    disc(context, width / 2, RING / 2, RING / 2 - 5, kind === "note" ? accent() : "rgb(18 20 24 / 35%)");
    if (kind === "link") disc(context, width / 2, RING / 2, RING / 6, accent());
    else write(context, ["i"], { font: font(64, 700), line: RING }, width / 2, 0, accent("--on-accent"));
  }
  write(context, lines, LABEL, width / 2, top + PADDING / 4);
  return context.canvas;
}

/** A canvas for each page of a card, which is described in overlay/card.js. */
export async function paintCard({ title = "", text = "", picture, logo, address, contact }) {
  const image = Object.assign(new Image(), { src: picture ?? logo ?? "" });
  await image.decode().catch(() => {});
  const tallest = picture ? TALLEST_PICTURE : TALLEST_LOGO;
  const scale = image.naturalWidth && Math.min(WIDEST / image.naturalWidth, tallest / image.naturalHeight);
  const heading = wrap(title, LABEL).slice(0, 3);
  const lines = wrap([text, address, contact].filter(Boolean).join("\n"), BODY);
  const count = Math.ceil(lines.length / LINES_ON_A_PAGE) || 1;
  return Array.from({ length: count }, (_, page) => () => {
    const body = lines.slice(page * LINES_ON_A_PAGE, (page + 1) * LINES_ON_A_PAGE);
    if (page + 1 < count) body.push(`▸ Select for more (${page + 1} of ${count})`);
    const top = PADDING + heading.length * LABEL.line + 8;
    const textTop = top + (scale && scale * image.naturalHeight + 16);
    const context = glass(WIDEST + 2 * PADDING, textTop + body.length * BODY.line + PADDING);
    write(context, heading, LABEL, PADDING, PADDING);
    if (scale) context.drawImage(image, PADDING, top, scale * image.naturalWidth, scale * image.naturalHeight);
    write(context, body, BODY, PADDING, textTop);
    return context.canvas;
  });
}

export function paintPlan(plan, { head, heading }) {
  const [, , across, down] = plan.shown.box;
  const [width, height] = [across, down].map((side) => (PLAN_SIDE * side) / Math.max(across, down));
  const context = Object.assign(glass(width, height), { textAlign: "center" });
  const place = (x, z) => plan.shares(x, z).map((share, axis) => share * [width, height][axis]);
  if (plan.picture.naturalWidth) context.drawImage(plan.picture, 0, 0, width, height);
  const [here, ahead] = [place(head.x, head.z), -heading - Math.PI / 2];
  context.beginPath();
  context.moveTo(...here);
  context.arc(...here, 70, ahead - 0.6, ahead + 0.6);
  Object.assign(context, { fillStyle: `${accent()}b0` }).fill();
  Object.assign(context, { shadowColor: "#000", shadowBlur: 8 });
  for (const { name, at } of plan.shown.stops) {
    const [x, y] = place(...at);
    disc(context, x, y, 13, accent());
    write(context, wrap(name, BODY).slice(0, 1), BODY, x, y + 14);
  }
  return context.canvas;
}

function glass(width, height, top = 0) {
  const context = Object.assign(document.createElement("canvas"), { width, height }).getContext("2d");
  context.roundRect(0, top, width, height - top, 34);
  Object.assign(context, { fillStyle: GLASS, textBaseline: "middle" }).fill();
  return context;
}

function disc(context, x, y, radius, fillStyle) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle, strokeStyle: "#fff", lineWidth: 5 }).fill();
  context.stroke();
}

function write(context, lines, { font, line }, x, top, fillStyle = "#fff") {
  Object.assign(context, { font, fillStyle });
  lines.forEach((words, row) => context.fillText(words, x, top + (row + 0.5) * line));
}

const ruler = document.createElement("canvas").getContext("2d");

function widthOf(words, { font }) {
  return Object.assign(ruler, { font }).measureText(words).width;
}

/** Breaks at spaces, and anywhere in what has none, such as Chinese or a web address. */
function wrap(text, style) {
  const pieces = (word) => (widthOf(word, style) > WIDEST ? [...word] : word);
  return (text ? String(text).split("\n") : []).flatMap((paragraph) => {
    const lines = [""];
    for (const piece of paragraph.split(/(?<= )/).flatMap(pieces)) {
      if (widthOf(lines.at(-1) + piece.trimEnd(), style) > WIDEST) lines.push(piece);
      else lines[lines.length - 1] += piece;
    }
    return lines.map((line) => line.trimEnd());
  });
}
