// A pad for points of two classes. They become the text of the data set `drawn`.

import { MOVES, byId, element, setText } from "./dom.js";
import { INK, PALETTE, clamp, css, disc, surface } from "./paint.js";

const CLASSES = ["first", "second"], SPACING = 4, KEY_STEP = 5;
const dialog = byId("points"), canvas = byId("points-pad");
let points = [], cursor = [50, 50], limits, apply;

const ofClass = (name) => points.filter((point) => point.name === name);
const asText = () => `drawn(${CLASSES.map((name) => `${name}=[${ofClass(name).flatMap(({ at }) => at)}]`).join(", ")})`;

function pointsIn(text) {
  return CLASSES.flatMap((name) => {
    const numbers = text.match(`${name}\\s*=\\s*[[(]([^\\])]*)`)?.[1].split(",").map(Number) ?? [];
    return numbers.flatMap((x, i) => (i % 2 || i + 1 === numbers.length ? [] : [{ name, at: [x, numbers[i + 1]] }]));
  });
}

function paint() {
  const { pen, width, height } = surface(canvas), { side, fewest, most } = limits;
  const place = ([x, y]) => [(width * x) / side, height * (1 - y / side)];
  for (const { name, at } of points) disc(pen, ...place(at), 5, css(PALETTE[CLASSES.indexOf(name)]), "#fff");
  if (canvas.matches(":focus-visible")) disc(pen, ...place(cursor), 8, "transparent", INK);
  const counts = CLASSES.map((name) => ofClass(name).length);
  setText("points-count", `${counts.join(" and ")} points. Each class needs ${fewest}, and together they may have ${most}.`);
  byId("points-train").disabled = Math.min(...counts) < fewest;
}

function add(at) {
  if (points.length < limits.most) points.push({ name: dialog.querySelector(":checked").value, at });
  paint();
}

const onPad = (coordinates) => coordinates.map((value) => Math.round(clamp(value, 0, limits.side)));
const pointed = ({ offsetX, offsetY }) =>
  onPad([offsetX / canvas.clientWidth, 1 - offsetY / canvas.clientHeight].map((share) => share * limits.side));

/** `use(text)` starts the run with these points. */
export function pointsButton(readSetting, padLimits, use) {
  const onclick = () => {
    [limits, apply] = [padLimits, use];
    if (readSetting().startsWith("drawn(")) points = pointsIn(readSetting());
    dialog.showModal();
    paint();
  };
  return element("button", { type: "button", className: "small", onclick }, "Draw your own points");
}

canvas.onpointerdown = (event) => add((cursor = pointed(event)));
canvas.onpointermove = (event) => {
  const at = pointed(event);
  if (event.buttons && Math.hypot(at[0] - cursor[0], at[1] - cursor[1]) >= SPACING) add((cursor = at));
};
canvas.onkeydown = (event) => {
  const move = MOVES[event.key];
  if (!move && event.key !== " ") return;
  event.preventDefault();
  if (!move) return add(cursor);
  cursor = onPad([cursor[0] + KEY_STEP * move[0], cursor[1] - KEY_STEP * move[1]]);
  paint();
};
canvas.onfocus = canvas.onblur = paint;
dialog.onkeydown = (event) => event.stopPropagation(); // R, S and C would train behind the pad.
byId("points-undo").onclick = () => (points.pop(), paint());
byId("points-clear").onclick = () => ((points = []), paint());
byId("points-close").onclick = () => dialog.close();
byId("points-train").onclick = () => (dialog.close(), apply(asText()));
