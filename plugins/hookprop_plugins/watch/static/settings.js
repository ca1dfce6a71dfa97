// The form of a scenario's settings. Any change starts the run again.

import { layerBuilder } from "./builder.js";
import { byId, element, setText } from "./dom.js";
import { pointsButton } from "./points.js";
import { notify, order } from "./server.js";

const TYPED = ""; // The choice in a list that opens a box to type in.
const LONGEST_BESIDE_LABEL = 14;
let scenario, running, controls = [];

const options = (texts) => texts.map((text) => new Option(text, text));

function control(field) {
  const { name, text, choices, suggestions } = field;
  if (field.is_switch) {
    const box = element("input", { name, type: "checkbox", checked: text === "true" });
    return { parts: [box], read: () => String(box.checked) };
  }
  const typed = element("input", { name, value: text, autocomplete: "off", spellcheck: false });
  const offered = choices.length ? choices : suggestions;
  if (!offered.length) {
    // A long text, such as a list of layers, gets a line of its own as a formula does.
    typed.oninput = () => typed.value.length > LONGEST_BESIDE_LABEL && typed.classList.add("formula");
    typed.oninput();
    return { parts: [typed], read: () => typed.value };
  }

  const list = element("select", { name }, ...options(offered));
  if (!choices.length) list.append(new Option(field.takes_formula ? "a formula…" : "other…", TYPED));
  list.value = offered.includes(text) ? text : TYPED;
  Object.assign(typed, { name: `${name}-typed`, className: "formula", ariaLabel: `${name}, typed` });
  if (field.takes_formula) typed.placeholder = "x * tanh(x)";
  typed.hidden = list.value !== TYPED;
  list.onchange = (event) => {
    typed.hidden = list.value !== TYPED;
    if (typed.hidden) return;
    event.stopPropagation(); // There is nothing to apply yet.
    if (field.takes_formula) typed.value = "";
    typed.focus();
  };
  const isBlank = () => text && !list.value && !typed.value.trim();
  return { parts: [list, typed], read: () => list.value || typed.value, isBlank };
}

/** The form asked for this very run, and the user may already be typing in its next box. */
function isInUse(form) {
  const shape = (fields) => JSON.stringify(fields.map((field) => ({ ...field, text: "" })));
  const hasFocus = (parts) => document.hasFocus() && parts.includes(document.activeElement);
  return shape(form) === shape(controls.map(({ field }) => field))
    && controls.every(({ parts, read }, i) => read() === form[i].text || hasFocus(parts));
}

/** Controls that write this setting's text, if it has any. */
function editorOf({ field: { name }, parts, read }, editors) {
  if (editors.layer_settings.includes(name)) return layerBuilder(parts[0], editors.layers);
  if (editors.point_settings.includes(name)) return pointsButton(read, editors.points, (text) => restartWith({ [name]: text }));
}

function formRow(control, editors) {
  const { field, parts } = control, editor = editorOf(control, editors);
  const label = element("label", {}, field.name.replaceAll("_", " "), ...parts, element("small", {}, field.meaning));
  return editor ? element("div", { className: "with-editor" }, label, editor) : label;
}

function buildForm({ form, editors }) {
  controls = form.map((field) => ({ field, ...control(field) }));
  byId("fields").replaceChildren(...controls.map((each) => formRow(each, editors)));
}

export function showSettings(setup) {
  scenario = setup.scenario;
  running = setup;
  document.title = `${scenario} · Hookprop`;
  byId("scenario").replaceChildren(...options(setup.scenarios));
  byId("scenario").value = scenario;
  byId("seed").value = setup.seed;
  setText("about-seeds", setup.about_seeds);
  setText("summary", setup.summary);

  if (!isInUse(setup.form)) buildForm(setup);
  byId("actions").replaceChildren(...setup.actions.map((name) =>
    element("button", { onclick: () => order("action", name) }, name)));
}

/** Starts the run on screen again with these changes, whatever else is half typed in the form. */
function restartWith(changes) {
  const settings = Object.fromEntries(running.form.map(({ name, text }) => [name, text]));
  return order("reset", { scenario, settings: { ...settings, ...changes }, seed: running.seed });
}

/** A thing to try keeps the other settings, unless it cannot start with them. */
export async function tryOut(changes) {
  if (!(await restartWith(changes))) order("reset", { scenario, settings: changes, seed: running.seed });
}

function submit(onlyIfChanged) {
  const blank = controls.find(({ isBlank }) => isBlank?.())?.field;
  if (blank) {
    const wanted = blank.takes_formula ? "a formula, such as x * tanh(x)" : "a name";
    return notify(`The box for ${blank.name} is empty. Type ${wanted}, or choose from the list.`);
  }
  notify("");
  const settings = Object.fromEntries(controls.map(({ field, read }) => [field.name, read()]));
  order("reset", { scenario, settings, seed: byId("seed").value, only_if_changed: onlyIfChanged });
}

byId("reset").onclick = () => submit(false);
byId("seed").onchange = byId("settings").onchange = () => submit(true);
byId("settings").onsubmit = (event) => event.preventDefault();
byId("scenario").onchange = async ({ target }) => {
  if (!(await order("reset", { scenario: target.value, seed: byId("seed").value }))) target.value = scenario;
};
