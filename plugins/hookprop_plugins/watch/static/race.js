// Two values of one setting on the same seeds. It is fetched only while its tab is open.

import { axes, line } from "./curves.js";
import { byId, element, number, setText, whole } from "./dom.js";
import { PALETTE, css, surface } from "./paint.js";
import { notify, order, request, sleep } from "./server.js";

const POLL_MILLISECONDS = 60, USUAL_SEEDS = 20, USUAL_CYCLES = 200;
const INVITATION = "Choose a setting and two values. Both train on the same seeds, and your own run is left as it is.";
const KEY = "Line: the page's seed. Band: the middle 90% of the seeds. A seed that stops keeps its last value.";
const typed = (id, more) => element("input", { id: `race-${id}`, autocomplete: "off", spellcheck: false, ...more });
const setting = element("select", { id: "race-setting", onchange: offerValues });
const metric = element("select", { id: "race-metric", onchange: draw }, new Option("loss"));
const [first, second] = [typed("first"), typed("second")];
const [seeds, cycles] = [typed("seeds", { inputMode: "numeric", value: USUAL_SEEDS }), typed("cycles", { inputMode: "numeric" })];
const lanes = [0, 1].map((side) => {
  const title = element("h3"), canvas = element("canvas", { role: "img", ariaLabel: `Curves of side ${side + 1}` }), score = element("p");
  title.style.color = css(PALETTE[side]);
  return { title, canvas, score, box: element("section", {}, title, element("div", { className: "canvas-box" }, canvas), score) };
});
const controls = Object.entries({ setting, "one value": first, against: second, seeds, cycles, show: metric });
const panel = element("div", { id: "race", className: "panel", hidden: true },
  element("form", { onsubmit: start }, ...controls.map(([name, control]) => element("label", {}, name, control)),
    element("button", { id: "race-start" }, "Race")),
  element("div", { id: "lanes" }, ...lanes.map(({ box }) => box)), element("p", { id: "race-note" }));
byId("lesson").after(panel);
let setup, standing, isFollowing = false;

export function prepareRace(next, stage) {
  const isNewScenario = next.scenario !== setup?.scenario, isFirstUntouched = first.value === racedField()?.text;
  setup = next;
  if (isNewScenario) offerSettings(stage);
  else if (isFirstUntouched && racedField() && racedField().text !== second.value) first.value = racedField().text;
  if (!panel.hidden) follow();
}

const racedField = () => setup?.form.find(({ name }) => name === setting.value);

function offerSettings(stage) {
  const names = setup.form.map(({ name }) => name);
  setting.replaceChildren(...names.map((name) => new Option(name.replaceAll("_", " "), name)));
  if (names.includes("lr")) setting.value = "lr";
  cycles.value = Math.min(stage?.cycles || USUAL_CYCLES, USUAL_CYCLES);
  offerValues();
  standing = null;
}

export function showRace(isOpen) {
  if (isOpen === !panel.hidden) return;
  panel.hidden = !isOpen;
  if (isOpen) follow();
}

function offerValues() {
  const field = racedField();
  if (!field) return;
  const offered = field.is_switch ? ["true", "false"] : [...field.choices, ...field.suggestions];
  first.value = field.text;
  second.value = field.name === "lr" && Number(field.text) ? +(field.text / 10).toPrecision(6)
    : (offered.includes(field.text) && offered.find((text) => text !== field.text)) || "";
}

async function start(event) {
  event.preventDefault();
  notify("");
  const wish = { setting: setting.value, first: first.value, second: second.value, seeds: seeds.value, cycles: cycles.value };
  if (await order(standing?.is_running ? "stop-race" : "race", wish)) follow();
}

async function follow() {
  if (isFollowing) return;
  isFollowing = true;
  try {
    while (!panel.hidden) {
      standing = await (await request("race")).json();
      draw();
      if (!standing?.is_running) break;
      await sleep(POLL_MILLISECONDS);
    }
  } catch (error) {
    notify(error.message);
  }
  isFollowing = false;
}

function draw() {
  const sides = standing?.sides ?? [];
  setText("race-start", standing?.is_running ? "Stop" : "Race");
  const training = sides[0]?.title ? `Training: ${sides[0].title}. ` : "";
  const changed = standing?.changed.join(", ").replaceAll("_", " ");
  const about = changed ? `This race is from before your change to ${changed}. Race again for the run on screen.` : KEY;
  byId("race-note").classList.toggle("negative", Boolean(changed));
  setText("race-note", standing?.message || (sides.length ? training + about : standing?.is_running ? "Getting ready…" : INVITATION));
  byId("lanes").hidden = !sides.length;
  if (!sides.length || panel.hidden) return;
  offerMetrics(Object.keys(sides[0].metrics).filter((name) => name in sides[1].metrics));
  const both = sides.flatMap((side) => Object.values(side.metrics[metric.value]).flat()).filter(Number.isFinite);
  sides.forEach((side, index) => describe(lanes[index], side));
  sides.forEach((side, index) => paint(lanes[index].canvas, side, both, PALETTE[index]));
}

function offerMetrics(names) {
  if (String(names) === String([...metric.options].map(({ value }) => value))) return;
  const kept = metric.value;
  metric.replaceChildren(...names.map((name) => new Option(name.replaceAll("_", " "), name, false, name === kept)));
}

function describe({ title, score }, side) {
  const last = (name) => number(side.metrics[metric.value][name].at(-1));
  title.textContent = side.label;
  score.textContent = side.diverged === side.seeds ? `All ${side.seeds} seeds diverged.` : `Cycle ${whole(side.cycles.at(-1) ?? 0)}, seed ${side.seed}: ${last("own")}. `
    + `Median of ${side.seeds} seeds: ${last("median")} (${last("low")} to ${last("high")}).`
    + (side.diverged ? ` ${side.diverged} diverged.` : "");
}

/** Both sides have the same axes. Where seeds have diverged, the band reaches the top. */
function paint(canvas, side, both, colour) {
  const sheet = surface(canvas), { pen } = sheet, { own, low, high } = side.metrics[metric.value];
  if (!both.length) return;
  const { x, y, top } = axes(sheet, both, standing.last, metric.value.endsWith("loss"));
  const known = (curve) => side.cycles.map((_, i) => i).filter((i) => curve[i] !== null);
  const points = (curve, places) => places.map((i) => [x(side.cycles[i]), y(curve[i] ?? top)]);
  pen.beginPath();
  for (const point of [...points(low, known(low)), ...points(high, known(low)).reverse()]) pen.lineTo(...point);
  pen.fillStyle = css(colour, 0.22);
  pen.fill();
  line(pen, points(own, known(own)), css(colour), 1.8);
}

new ResizeObserver(() => requestAnimationFrame(draw)).observe(panel);
