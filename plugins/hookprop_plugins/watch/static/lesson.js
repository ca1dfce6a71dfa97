// The scenario's lesson, and within it the report once the scenario has finished.

import { byId, element, table } from "./dom.js";
import { request } from "./server.js";
import { tryOut } from "./settings.js";

const NOT_YET = "Press Run. The findings appear here when the scenario has finished.";
let shownSession;

function thingToTry({ sentence, changes }) {
  const title = Object.entries(changes).map(([name, text]) => `${name}=${text}`).join(", ");
  const properties = { className: "small", title, ariaLabel: `Try it: ${title}`, onclick: () => tryOut(changes) };
  return element("p", {}, `${sentence} `, element("button", properties, "Try it"));
}

function finding(content) {
  if (typeof content === "string") return element("p", {}, content);
  if ("changes" in content) return thingToTry(content);
  if ("verbatim" in content) return element("pre", {}, content.verbatim);
  const made = table(content.header, content.rows);
  made.createCaption().textContent = content.caption;
  return made;
}

async function plot(name) {
  try {
    const src = URL.createObjectURL(await (await request(`plot?name=${encodeURIComponent(name)}`)).blob());
    return element("img", { alt: name, src, onload: () => URL.revokeObjectURL(src) });
  } catch (error) {
    return finding(`${name}: ${error.message}`);
  }
}

export function showLesson(setup) {
  shownSession = undefined;
  byId("lesson").replaceChildren(...setup.lesson.flatMap(({ heading, blocks, holds_findings }) => [
    ...(heading ? [element("h3", {}, heading)] : []),
    ...(holds_findings ? [element("div", { id: "findings" }, finding(NOT_YET))] : blocks.map(finding)),
  ]));
}

export async function showFindings({ session, report }, hasJustEnded) {
  if (session === shownSession) return;
  shownSession = session;
  byId("findings").replaceChildren(...report.findings.map(finding));
  const start = byId("findings").previousSibling ?? byId("findings"); // Their heading, if any.
  if (hasJustEnded) byId("lesson").scrollTop = start.offsetTop - byId("lesson").offsetTop;
  for (const name of report.plots) {
    const waiting = byId("findings").appendChild(finding(`Drawing ${name}…`));
    waiting.replaceWith(await plot(name));
    if (session !== shownSession) return;
  }
}
