// A row of numbers as a small picture, as tokens or, if there are only a few, as bars.

import { element, number } from "./dom.js";
import { BLUE, LINE, clamp, css, paler, signColour, surface } from "./paint.js";

const MOST_BARS = 4;
const DARK = [23, 50, 74];

/** Rows, columns and channels are those of the shape. Flat numbers fill a square. */
export function gridOf(shape) {
  if (shape.length > 1) {
    const [rows, columns, ...others] = shape;
    return { rows, columns, channels: others.reduce((a, b) => a * b, 1) };
  }
  const columns = Math.ceil(Math.sqrt(shape[0]));
  return { columns, rows: Math.ceil(shape[0] / columns), channels: 1 };
}

/** Cells are square, unless the whole would then be a thin strip. */
export function cellOf(canvas, { rows, columns }) {
  const side = Math.min(canvas.clientWidth, canvas.clientHeight);
  return { wide: side / clamp(rows, columns, 2 * columns), high: side / clamp(columns, rows, 2 * rows) };
}

/** `kind` is "x" for inputs, and "y" for targets or outputs. Of two names for one value, it shows the last. */
export function showValues(box, values, kind, stage) {
  const form = stage.forms[kind], range = stage.ranges[kind];
  if (form.are_tokens) return showTokens(box, values.map((value) => number(value)));
  if (form.are_token_scores) return showTokens(box, winners(values, form.shape.at(-1), stage.classes));
  const names = (kind === "x" ? stage.features : stage.classes).slice(-values.length);
  if (values.length <= MOST_BARS) return box.replaceChildren(...values.map((v, i) => bar(v, range, names[i])));
  if (!box.querySelector("canvas")) box.replaceChildren(element("canvas", { role: "img" }));
  box.firstChild.ariaLabel = values.slice(0, 100).map((value) => number(value, 2)).join(" ");
  return paintPicture(box.firstChild, values, form.shape, range, kind === "x" ? DARK : BLUE, names);
}

function showTokens(box, tokens) {
  box.replaceChildren(element("p", { className: "tokens" }, tokens.join(" ")));
}

/** The class with the highest score, for each token. */
function winners(scores, classes, names) {
  return Array.from({ length: scores.length / classes }, (_, token) => {
    const own = scores.slice(token * classes, (token + 1) * classes);
    const best = own.reduce((leader, score, index) => (score > own[leader] ? index : leader), 0);
    return own.every(Number.isFinite) ? names[best] ?? best : "–";
  });
}

function bar(value, [low, high], name) {
  const made = element("div", { className: "bar", title: name ?? "" }, number(name ? value && +value.toFixed(2) : value));
  if (name) made.prepend(element("small", {}, name));
  const share = 100 * clamp(Math.abs(value) / Math.max(-low, high));
  made.style.background = `linear-gradient(90deg, ${css(signColour(value), 0.35)} ${share}%, #f1f4f7 0)`;
  return made;
}

/** Three channels are red, green and blue. Of any other number, a cell shows the mean. */
export function paintPicture(canvas, values, shape, [low, high], colour = DARK, names = []) {
  const { pen } = surface(canvas), grid = gridOf(shape), { columns, channels } = grid;
  const cell = cellOf(canvas, grid), hasRoom = Math.min(cell.wide, cell.high) >= 8;
  const isLabelled = colour === BLUE && shape.length === 1 && (values.length <= 12 || (names.length && hasRoom));
  for (let index = 0; index * channels < values.length; index++) {
    const x = (index % columns) * cell.wide, y = Math.floor(index / columns) * cell.high;
    const own = values.slice(index * channels, (index + 1) * channels);
    const levels = own.map((value) => (value - low) / (high - low));
    const strength = levels.reduce((a, b) => a + b) / channels;
    const fill = channels === 3 ? levels.map((level) => 255 * clamp(level)) : paler(colour, 0.04 + strength);
    pen.fillStyle = own.includes(null) ? "#fdeadb" : css(fill);
    pen.fillRect(x, y, cell.wide + 0.5, cell.high + 0.5);
    pen.strokeStyle = LINE;
    if (hasRoom) pen.strokeRect(x, y, cell.wide, cell.high);
    if (isLabelled) {
      Object.assign(pen, { textAlign: "center", fillStyle: strength > 0.6 ? "#fff" : css(DARK) });
      pen.fillText(names[index]?.slice(0, cell.wide / 7) ?? index, x + cell.wide / 2, y + cell.high / 2);
    }
  }
  return { pen, columns, ...cell };
}
