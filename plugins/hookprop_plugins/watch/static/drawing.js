// The user's own input: a grid to draw on, or a box for each number.

import { MOVES, byId, element, setText } from "./dom.js";
import { HIGHLIGHT, clamp } from "./paint.js";
import { latestOrder, notify } from "./server.js";
import { cellOf, gridOf, paintPicture, showValues } from "./tiles.js";
import { bareName, rounded, scale, unscale } from "./units.js";

const FINE_GRID = 16;
const send = latestOrder("draw");
let stage, session, values = [], cursor = 0, ink;
let unconfirmed; // What was sent last, until a frame brings it back. Earlier frames are stale.

const isPicture = () => stage.forms.x.is_picture;
const ownGrid = () => gridOf(stage.forms.x.shape);
const blank = () => stage.pattern.x.map((_, i) => (isPicture() ? stage.ranges.x[0] : scale(inOwnUnits(0, i, 1), i, stage.units.x)));

/** A scaled input is rounded to so many digits of its column's spread. */
function inOwnUnits(value, index, digits) {
  const { x: units } = stage.units;
  return rounded(unscale(value, index, units), units?.spread[index], digits);
}

export function setDrawing(drawn) {
  values = drawn;
  unconfirmed = String(drawn);
  byId("source").value = "drawing";
  notify(""); // Of a token that was refused.
  send(drawn);
  showPad();
}

export function showDrawing(next, setup) {
  if (setup.session !== session && next.drawing && !next.pattern.lesson) byId("source").value = "drawing";
  session = setup.session;
  const isNew = JSON.stringify(next.forms.x) !== JSON.stringify(stage?.forms.x);
  const isRenamed = String(next.features) !== String(stage?.features);
  stage = next;
  if (isNew || String(stage.drawing?.x) === unconfirmed) unconfirmed = undefined;
  if (unconfirmed === undefined) values = stage.drawing?.x ?? blank();
  if (isNew || isRenamed) byId("pad").replaceChildren(...(isPicture() ? [grid()] : values.map(box)));
  setText("own-title", isPicture() ? "Draw your own" : "Try your own");
  setText("pad-hint", isPicture() ? "click or drag" : "input");
  showPad();

  showAnswer(stage.drawing?.outputs ?? stage.pattern.y.map(() => NaN));
  showLike(isPicture() && stage.drawing?.like);
}

function showAnswer(outputs) {
  const { y: units } = stage.units, inUnits = (value, i) => unscale(value ?? NaN, i, units);
  const ends = stage.ranges.y.flatMap((end) => (units?.mean ?? [0]).map((_, i) => inUnits(end, i)));
  const ranges = { y: [Math.min(...ends), Math.max(...ends)] };
  showValues(byId("answer"), units ? outputs.map(inUnits) : outputs, "y", { ...stage, ranges });
}

function showLike(like) {
  byId("like-box").hidden = !like;
  if (!like) return;
  if (like.class === null) {
    const areLetters = stage.classes.length && stage.classes.every((name) => name.length === 1);
    setText("largest", `no ${areLetters ? "letter" : "class"}:\nno output is on`);
    return showValues(byId("like"), blank(), "x", stage);
  }
  setText("largest", `${stage.classes[like.class] ?? `class ${like.class}`},\nsuch as this`);
  showValues(byId("like"), like.x, "x", stage);
}

function showPad() {
  const parts = [...byId("pad").querySelectorAll("input, canvas")];
  if (!isPicture()) {
    const typed = (i) => +inOwnUnits(values[i], i, 6).toPrecision(6);
    parts.forEach((part, i) => part !== document.activeElement && (part.value = typed(i)));
    return;
  }
  const { pen, columns, wide, high } = paintPicture(parts[0], values, stage.forms.x.shape, stage.ranges.x);
  if (parts[0].matches(":focus-visible")) {
    Object.assign(pen, { strokeStyle: HIGHLIGHT, lineWidth: 2 });
    pen.strokeRect((cursor % columns) * wide, Math.floor(cursor / columns) * high, wide, high);
  }
}

function box(_, index) {
  const name = bareName(stage.features[index]) ?? `input ${index}`;
  const oninput = ({ target }) => {
    const value = Number(target.value.replace(",", "."));
    if (Number.isFinite(value)) setDrawing(values.with(index, scale(value, index, stage.units.x)));
  };
  const input = element("input", { ariaLabel: name, title: name, inputMode: "decimal", oninput });
  return stage.features[index] ? element("label", {}, element("small", {}, name), input) : input;
}

function grid() {
  const ariaLabel = "Your pattern. Arrow keys move, and Space switches a pixel.";
  return element("canvas", {
    tabIndex: 0, role: "application", ariaLabel, onfocus: showPad, onblur: showPad, onkeydown,
    onpointerdown(event) {
      event.target.setPointerCapture(event.pointerId);
      stroke(pixelAt(event), true);
    },
    onpointermove: (event) => event.buttons && stroke(pixelAt(event), false),
  });
}

function pixel(column, row) {
  const { rows, columns, channels } = ownGrid();
  const index = clamp(row, 0, rows - 1) * columns + clamp(column, 0, columns - 1);
  return Math.min(index, values.length / channels - 1);
}

function pixelAt({ target, offsetX, offsetY }) {
  const { wide, high } = cellOf(target, ownGrid());
  return pixel(Math.floor(offsetX / wide), Math.floor(offsetY / high));
}

/** A stroke that begins on a dark pixel rubs out. On a fine grid the pen is two pixels wide. */
function stroke(index, begins) {
  const [low, high] = stage.ranges.x, { columns, channels } = ownGrid();
  if (begins) ink = values[index * channels] > (low + high) / 2 ? low : high;
  const [column, row] = [index % columns, Math.floor(index / columns)];
  const reach = columns < FINE_GRID ? [0] : [0, 1];
  const touched = reach.flatMap((right) => reach.map((down) => pixel(column + right, row + down)));
  cursor = index;
  setDrawing(values.map((value, i) => (touched.includes(Math.floor(i / channels)) ? ink : value)));
}

function onkeydown(event) {
  const { columns } = ownGrid(), move = MOVES[event.key];
  if (move) cursor = pixel((cursor % columns) + move[0], Math.floor(cursor / columns) + move[1]);
  else if (event.key === " " || event.key === "Enter") stroke(cursor, true);
  else return;
  event.preventDefault();
  showPad();
}

byId("clear").onclick = () => setDrawing(blank());
byId("copy-pattern").onclick = () => setDrawing(stage.pattern.x);
