// The network with a signal in it. One neuron is chosen, and its links stand out.
// A layer that is not dense has a block in place of links.

import { MOVES, byId, number, shapeText } from "./dom.js";
import { paintMarks } from "./marks.js";
import { HIGHLIGHT, INK, LINE, clamp, css, disc, label, paler, pointerAt, signColour, surface, unpack } from "./paint.js";
import { showNeuron } from "./sum.js";

const SHADES = 6, CAPTION = 30, SIDE = 44;
const canvas = byId("network");
let stage, places, chosen = { layer: 1, unit: 0 };

const largest = (values) => values.reduce((most, v) => Math.max(most, Math.abs(v) || 0), 1);
const brief = (value) => number(value && +value.toFixed(2), 2);

export function showNetwork(next = stage) {
  stage = next;
  const { layers, drawing, pattern } = stage;
  byId("source").hidden = !drawing;
  const signal = byId("source").value === "drawing" && drawing ? drawing : pattern;
  const layer = clamp(stage.phases?.layer ?? chosen.layer, 1, layers.length - 1);
  chosen = { layer, unit: clamp(chosen.unit, 0, layers[layer].units.length - 1) };

  const { pen, width, height } = surface(canvas);
  const gap = (width - 2 * SIDE) / (layers.length - 1), room = height - CAPTION - 6;
  const widest = gap * (layers.some((each) => each.block) ? 0.65 : 1); // Blocks need room too.
  places = layers.map(({ units }, index) => {
    const pitch = Math.min(room / units.length, 76), radius = clamp(Math.min(pitch, widest) * 0.44, 1.5, 19);
    return units.map((_, i) => ({
      x: SIDE + index * gap, y: 4 + room / 2 + (i - (units.length - 1) / 2) * pitch, radius,
    }));
  });
  const weights = layers.map((each) => each.weights && unpack(each.weights, Float32Array));
  for (let index = 1; index < layers.length; index++) {
    if (layers[index].block) paintBlock(pen, index, layers[index].block, room);
    else paintLinks(pen, index, weights[index]);
  }
  layers.forEach((each, index) => {
    paintUnits(pen, index, signal.values[index]);
    if (gap > 70 || index === 0 || index === layers.length - 1) paintCaption(pen, each, index, height, gap);
  });
  paintMarks(pen, places, stage, chosen);
  showNeuron(layers, weights[chosen.layer], signal, chosen, stage);
}

/** Links of one sign and strength share a path: thousands of single strokes would be slow. */
function paintLinks(pen, layer, weights) {
  const [from, to] = [places[layer - 1], places[layer]], most = largest(weights), paths = new Map();
  const crowding = clamp(8 / Math.sqrt(weights.length), 0.2, 1);
  weights.forEach((weight, index) => {
    const [a, b] = [from[Math.floor(index / to.length)], to[index % to.length]];
    const isChosen = layer === chosen.layer && b === to[chosen.unit];
    const shade = Math.sign(weight) * Math.ceil((SHADES * Math.abs(weight)) / most);
    if (!shade || (crowding < 0.4 && Math.abs(shade) === 1 && !isChosen)) return;
    const key = 2 * shade + isChosen;
    if (!paths.has(key)) paths.set(key, { path: new Path2D(), shade, isChosen });
    paths.get(key).path.moveTo(a.x, a.y);
    paths.get(key).path.lineTo(b.x, b.y);
  });
  for (const { path, shade, isChosen } of [...paths.values()].sort((a, b) => a.isChosen - b.isChosen)) {
    const strength = Math.abs(shade) / SHADES;
    const opacity = isChosen ? 0.45 + 0.55 * strength : crowding * (0.1 + 0.7 * strength);
    pen.strokeStyle = css(signColour(shade), opacity);
    pen.lineWidth = crowding < 0.4 && !isChosen ? 1 : 0.7 + (1 + 3.5 * crowding) * strength;
    pen.stroke(path);
  }
}

/** It stands between the layer's inputs and its outputs, with its name written upward. */
function paintBlock(pen, layer, block, room) {
  const [from, to] = [places[layer - 1][0], places[layer][0]];
  const [left, right] = [from.x + from.radius, to.x - to.radius];
  const thickness = clamp(0.6 * (right - left), 2, 24), length = Math.min(room, 250);
  const isChosen = layer === chosen.layer;
  pen.save();
  pen.translate((left + right) / 2, 4 + room / 2);
  pen.fillStyle = LINE;
  pen.fillRect((left - right) / 2 + 2, -1, right - left - 4, 2);
  pen.rotate(-Math.PI / 2);
  Object.assign(pen, { fillStyle: "#eef3f7", strokeStyle: isChosen ? HIGHLIGHT : INK, lineWidth: isChosen ? 2 : 0.8 });
  pen.beginPath();
  pen.roundRect(-length / 2, -thickness / 2, length, thickness, 4);
  pen.fill();
  pen.stroke();
  const text = pen.measureText(block.label).width < length - 8 ? block.label : block.name;
  if (thickness > 10) label(pen, text, 0, 0, "center", INK);
  pen.restore();
}

function paintUnits(pen, layer, values) {
  const most = largest(values);
  places[layer].forEach(({ x, y, radius }, unit) => {
    const value = values[unit], strength = Math.abs(value) / most;
    if (layer === chosen.layer && unit === chosen.unit) disc(pen, x, y, radius + 3, HIGHLIGHT, HIGHLIGHT);
    disc(pen, x, y, radius, css(paler(signColour(value), strength)), INK, radius > 6 ? 1.2 : 0.6);
    if (radius > 14) label(pen, brief(value), x, y, "center", strength > 0.6 ? "#fff" : INK);
  });
}

function paintCaption(pen, { size, shape, units, activation, block }, layer, height, gap) {
  const { x } = places[layer][0], count = units.length < size ? `${units.length} of ${size}` : size;
  label(pen, count, x, height - 19, "center", INK);
  const kind = shape.length > 1 ? shapeText(shape) : activation ?? block?.name ?? "inputs";
  // What does not fit is left out whole: the chosen neuron's sum names it too.
  const room = layer === 0 || layer === places.length - 1 ? 2 * SIDE : gap;
  if (pen.measureText(kind).width <= room) label(pen, kind, x, height - 6);
}

canvas.onpointerdown = (event) => {
  const [across, down] = pointerAt(event), distance = ({ x, y }) => Math.hypot(x - across, y - down);
  const neurons = places.flatMap((units, layer) => units.map((place, unit) => ({ ...place, layer, unit })));
  chosen = neurons.filter(({ layer }) => layer).reduce((a, b) => (distance(b) < distance(a) ? b : a));
  showNetwork();
};
canvas.onkeydown = (event) => {
  const move = MOVES[event.key];
  if (!move) return;
  event.preventDefault();
  chosen = { layer: chosen.layer + move[0], unit: chosen.unit + move[1] };
  showNetwork();
};
byId("source").onchange = () => showNetwork();
