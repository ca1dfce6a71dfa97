// Small helpers for elements. Whatever comes from Python is set as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves unchanged text alone, so that a selection in it survives. */
export function setText(id, text) {
  if (byId(id).textContent !== String(text)) byId(id).textContent = text;
}

export function table(header, rows) {
  const cell = (tag) => (content) => element(tag, {}, content);
  const line = (tag) => (cells) => element("tr", {}, ...cells.map(cell(tag)));
  return element("table", {}, line("th")(header), ...rows.map(line("td")));
}

export const shapeText = (shape) => shape.join(" × ") || "1";
export const whole = (count) => count.toLocaleString("en");

/** JSON carries NaN and infinity as null. */
export function number(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const rounded = Number.isInteger(value) ? value : Number(value.toPrecision(digits));
  const isExtreme = rounded && (Math.abs(rounded) < 1e-3 || Math.abs(rounded) >= 1e6);
  return (isExtreme ? rounded.toExponential(1) : String(rounded)).replace(/^-/, "−");
}

/** Across and down, for each arrow key. */
export const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
