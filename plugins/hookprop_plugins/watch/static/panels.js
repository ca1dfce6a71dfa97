// The large panel: the network, a visualizer's figure, or the lesson with its findings.

import { byId, element } from "./dom.js";
import { showFigure } from "./figure.js";
import { showFindings } from "./lesson.js";
import { showMaps } from "./maps.js";
import { showNetwork } from "./network.js";
import { showRace } from "./race.js";

// A visualizer's tab is "figure/NAME". The choice is kept in the address, for a reload.
// There it may have been mistyped, on which decodeURIComponent would throw.
const NETWORK = "network", UNITS = "units", LESSON = "lesson", RACE = "race", FIGURE = "figure/";
let frame, offered = [], wish = new URLSearchParams(`tab=${location.hash.slice(1)}`).get("tab");

function choose(tab) {
  wish = tab;
  history.replaceState(null, "", `#${encodeURIComponent(tab)}`);
  showPanels(frame);
}

function tabButton(tab) {
  const title = tab.replace(FIGURE, "").replaceAll("_", " ");
  return element("button", { onclick: () => choose(tab) }, title);
}

export function showPanels(next) {
  const hasJustEnded = frame && !frame.report && next.report && frame.session === next.session;
  frame = next;
  if (hasJustEnded) wish = LESSON;
  const { stage, report } = frame;
  const tabs = [
    LESSON, ...(stage ? [NETWORK, UNITS, RACE] : []),
    ...(stage?.figures ?? []).map((name) => FIGURE + name),
  ];
  if (String(tabs) !== String(offered)) byId("tabs").replaceChildren(...(offered = tabs).map(tabButton));
  const tab = tabs.includes(wish) ? wish : report || !stage ? LESSON : NETWORK;
  tabs.forEach((each, index) => (byId("tabs").children[index].ariaPressed = each === tab));

  byId("network-panel").hidden = tab !== NETWORK || !stage;
  byId("lesson").hidden = tab !== LESSON;
  byId("figure-panel").hidden = byId("full-size").hidden = !tab.startsWith(FIGURE);
  if (tab === NETWORK && stage) showNetwork(stage);
  if (tab === LESSON && report) showFindings(frame, hasJustEnded);
  showMaps(tab === UNITS, frame);
  showRace(tab === RACE);
  showFigure(tab.startsWith(FIGURE) ? tab.slice(FIGURE.length) : null, frame);
}

byId("scenario").addEventListener("change", () => byId("lesson").scrollTo(0, 0));
