// The buttons that drive the run, the counters, and the command that repeats it.

import { byId, element, setText, whole } from "./dom.js";
import { stepsInPhases } from "./phases.js";
import { copy, notify, order, request } from "./server.js";

const SHORTCUTS = { r: "run", s: "step", c: "step-cycle" };
let isRunning = false, shownSpeed, scenario;
const skip = element("button", {
  id: "skip", hidden: true, title: "Finish this training at full speed, and go on to the next",
  onclick: () => order("skip"),
}, "Skip ahead");
byId("step-cycle").after(skip);

export function showToolbar(setup, frame) {
  const { stage } = frame;
  isRunning = frame.is_running;
  scenario = setup.scenario;
  setText("run", isRunning ? "Pause" : "Run");
  byId("run").classList.toggle("is-running", isRunning);
  // Not `disabled`, which would throw the keyboard's focus away.
  for (const id of Object.values(SHORTCUTS)) byId(id).ariaDisabled = frame.is_over;

  byId("speed").max = setup.speeds.length - 1;
  if (frame.speed !== shownSpeed) byId("speed").value = shownSpeed = frame.speed;
  setText("speed-label", (byId("speed").ariaValueText = setup.speeds[frame.speed]));

  byId("counters").hidden = !stage;
  if (stage) showCounters(stage, setup.trainings, frame.is_over);
  skip.hidden = !stage || byId("stage-box").hidden;
  skip.ariaDisabled = frame.is_over;
  setText("command", frame.command.text);
  setText("command-note", frame.command.note);
}

function showCounters(stage, trainings, isOver) {
  const waits = stage.has_ended && !isOver;
  byId("stage-box").hidden = !stage.number || (stage.number < 2 && !(trainings > 1) && !waits && !stage.title);
  setText("stage-title", stage.title);
  const place = trainings >= stage.number ? `${stage.number} of ${trainings}` : stage.number;
  setText("stage", waits ? `${place}, ended` : place);
  setText("cycle", `${whole(stage.cycle)} / ${whole(stage.cycles)}`);
  setText("steps", stage.step === null ? "–" : whole(stage.step));
  byId("match-box").hidden = !stage.counts_matches;
  byId("match-box").classList.toggle("filled", stage.full_match_cycle !== null);
  setText("match", stage.full_match_cycle === null ? "" : whole(stage.full_match_cycle));
}

async function saveWeights() {
  const href = URL.createObjectURL(await (await request("weights")).blob());
  element("a", { href, download: `${scenario}.safetensors` }).click();
  URL.revokeObjectURL(href);
}

byId("run").onclick = () => order(isRunning ? "pause" : "run");
byId("step").onclick = () => {
  byId("source").value = "pattern"; // The network then shows the row of this step.
  order(stepsInPhases() ? "step-phase" : "step");
};
byId("step-cycle").onclick = () => order("step-cycle");
byId("speed").oninput = ({ target }) => order("speed", Number(target.value));
byId("save").onclick = () => saveWeights().catch((error) => notify(error.message));
byId("load").onclick = () => byId("upload").click();
byId("upload").onchange = async ({ target }) => {
  if (target.files.length && (await order("weights", target.files[0]))) notify("");
  target.value = ""; // The same file may be chosen again.
};
byId("copy-command").onclick = () => copy(byId("command").textContent);

addEventListener("keydown", (event) => {
  if (event.key === "Escape") notify("");
  const isTyping = event.target.matches("input:not([type])");
  const id = SHORTCUTS[event.key.toLowerCase()];
  if (!id || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault(); // A list with the focus would jump to an entry with this letter.
  byId(id).click();
});
