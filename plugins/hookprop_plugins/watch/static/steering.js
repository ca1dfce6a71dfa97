// Changes in mid-run: the learning rate, one weight, a silent neuron, and rewinding.

import { byId, element, setText } from "./dom.js";
import { isSilent } from "./marks.js";
import { notify, order } from "./server.js";
import { bareName } from "./units.js";

const send = (path, wish) => (notify(""), order(path, wish));
let target, typedFor, sourcesShown;

/** A box that follows a number of the run, except while the user is in it. */
function liveBox(id, ariaLabel, onchange) {
  const box = element("input", { id, ariaLabel, autocomplete: "off", onchange: () => onchange(box.value) });
  let latest = "";
  box.onblur = () => (box.value = latest);
  box.follow = (value) => {
    latest = Number.isFinite(value) ? String(+value.toPrecision(5)) : "";
    if (document.activeElement !== box && box.value !== latest) box.value = latest;
  };
  return box;
}

const lr = liveBox("live-lr", "lr now", (text) => send("lr", { lr: text }));
const cycle = element("input", { id: "rewind-cycle", inputMode: "numeric", autocomplete: "off", value: "0" });
const rewind = element("button", { id: "rewind", className: "small", title: "Later changes are undone" }, "Rewind");
const steering = element("div", { id: "steering", className: "needs-network" },
  element("label", { title: "Changes the rate without starting again" }, "lr now", lr),
  element("form", { onsubmit: goBack }, element("label", {}, "back to cycle", cycle), rewind));
byId("weights").before(steering);

const sources = element("select", { id: "weight-source", ariaLabel: "Which weight of this neuron" });
const weight = liveBox("weight", "The weight's value", (text) => send("weight", { ...typedFor, weight: text }));
// A click on another neuron chooses it before this box reports its change.
weight.oninput = () => (typedFor = target.weight);
const silence = element("button", { id: "silence", className: "small", onclick: () => send("silence", target.unit) }, "Silence");
byId("sum").append(element("div", { id: "surgery" }, sources, weight, silence));

async function goBack(event) {
  event.preventDefault();
  if (rewind.ariaDisabled === "true") return;
  Object.assign(rewind, { ariaDisabled: true, textContent: "Replaying…" });
  await send("rewind", { cycle: cycle.value });
  Object.assign(rewind, { ariaDisabled: false, textContent: "Rewind" });
}

export const showSteering = (stage) => lr.follow(stage.lr);
export const onWeightChosen = (redraw) => (sources.onchange = () => redraw());

/** Returns which weight is chosen: a place among the units on screen, or −1 for the bias. */
export function showSurgery(stage, weights, { layer, unit }) {
  const { layers, features } = stage, own = layers[layer], from = layers[layer - 1].units;
  const names = from.map((source) => `from ${(layer === 1 && bareName(features[source])) || source}`);
  listSources(own.biases ? [...names, "bias"] : names);
  const source = sources.selectedIndex < from.length ? sources.selectedIndex : -1;
  const neuron = { layer: layer - 1, unit: own.units[unit] % own.shape.at(-1) };
  target = { unit: neuron, weight: { ...neuron, source: from[source] } };

  sources.hidden = weight.hidden = Boolean(own.block);
  if (!own.block) weight.follow(source < 0 ? own.biases[unit] : weights[source * own.units.length + unit]);
  silence.hidden = layer === layers.length - 1;
  setText("silence", isSilent(stage, layer, unit) ? "Wake" : "Silence");
  return source;
}

function listSources(names) {
  if (String(names) === sourcesShown) return;
  sourcesShown = String(names);
  sources.replaceChildren(...names.map((name) => new Option(name)));
}
