// The plane of two inputs, coloured by the network's answer.

import { byId, element } from "./dom.js";
import { setDrawing } from "./drawing.js";
import { HIGHLIGHT, INK, PALETTE, clamp, css, disc, label, pointerAt, surface, unpack } from "./paint.js";
import { bareName, rounded, scale, unscale } from "./units.js";

const LEFT = 38, BOTTOM = 15, WIDEST = 1.3; // The plane is stretched no more than this.
const canvas = byId("boundary"), field = element("canvas");
let pointAt;

const colourOf = (index) => PALETTE[index % PALETTE.length];

function paintField({ side, winners, leads }) {
  const picture = new ImageData(side, side), strengths = unpack(leads, Uint8Array);
  const { data } = picture;
  // Plain loops: an array for each of these pixels would cost more than the rest of the frame.
  unpack(winners, Uint8Array).forEach((winner, index) => {
    const colour = colourOf(winner), strength = 0.1 + (0.4 * strengths[index]) / 255;
    for (let part = 0; part < 3; part++) data[4 * index + part] = 255 + (colour[part] - 255) * strength;
    data[4 * index + 3] = 255;
  });
  field.width = field.height = side;
  field.getContext("2d").putImageData(picture, 0, 0);
}

export function showBoundary({ boundary, pattern, drawing, features, units }) {
  if (!boundary) return;
  const { pen, width, height } = surface(canvas), { low, high } = boundary;
  const up = Math.min(height - BOTTOM, width - LEFT), across = Math.min(width - LEFT, WIDEST * up);
  const indent = (width - LEFT - across) / 2;
  pen.translate(indent, 0);
  const place = (x, y) => [
    LEFT + (across * (x - low[0])) / (high[0] - low[0]), (up * (high[1] - y)) / (high[1] - low[1]),
  ];
  // The axes, and a point that is clicked, are in the units of "Try your own".
  const [from, to] = [low, high].map((corner) => corner.map((value, axis) => unscale(value, axis, units.x)));
  const along = (axis, share, digits) => rounded(from[axis] + share * (to[axis] - from[axis]), to[axis] - from[axis], digits);
  const end = (axis, share) => String(along(axis, share, 2)).replace("-", "−");
  const name = (axis) => (units.x ? bareName(features[axis]) : features[axis]) ?? `input ${axis}`;
  canvas.ariaLabel = `Decision boundary: ${[0, 1].map((axis) => `${name(axis)} from ${end(axis, 0)} to ${end(axis, 1)}`).join(", ")}`;
  pointAt = (x, y) => [clamp((x - indent - LEFT) / across), 1 - clamp(y / up)]
    .map((share, axis) => scale(along(axis, share, 3), axis, units.x));

  paintField(boundary);
  pen.drawImage(field, LEFT, 0, across, up);
  const dots = unpack(boundary.dots, Float32Array), classes = unpack(boundary.classes, Uint8Array);
  const radius = classes.length > 40 ? 2.6 : 5.5;
  const styles = PALETTE.map((colour) => css(colour));
  classes.forEach((index, row) =>
    disc(pen, ...place(dots[2 * row], dots[2 * row + 1]), radius, styles[index % styles.length], "#fff", 0.8));
  byId("classes").replaceChildren(...boundary.legend.slice(0, styles.length).map((name, index) =>
    element("span", { style: `color: ${styles[index]}` }, `● ${name}`)));
  disc(pen, ...place(...pattern.x), radius + 3, "transparent", INK, 1.5);
  if (drawing) disc(pen, ...place(...drawing.x), 5, HIGHLIGHT, INK, 1.5);

  label(pen, end(0, 0), LEFT, up + 9, "left");
  label(pen, name(0), LEFT + across / 2, up + 9);
  label(pen, end(0, 1), LEFT + across, up + 9, "right");
  label(pen, end(1, 0), LEFT - 3, up - 6, "right");
  label(pen, end(1, 1), LEFT - 3, 6, "right");
  pen.rotate(-Math.PI / 2);
  label(pen, name(1), -up / 2, LEFT - 10);
}

canvas.onpointerdown = canvas.onpointermove = (event) => {
  if (event.buttons) setDrawing(pointAt(...pointerAt(event)));
};
