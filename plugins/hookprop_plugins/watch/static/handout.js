// The address holds the scenario, seed and settings. Python decides what it may hold.

import { byId, setText } from "./dom.js";
import { copy, notify, order } from "./server.js";

const ABOUT = "It holds the scenario, seed and settings, and no token. Paste one here to open it.";

/** Resolves once the run is the one that the address asks for, or to why it cannot be. */
export async function openAddress() {
  // A reload keeps the run, even if another tab has changed it since this one last looked.
  const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
  if (!location.search || isReload || (await order("handout", location.search))) return "";
  return byId("message").textContent;
}

export function showHandout({ handout: { text, left_out: leftOut } }) {
  history.replaceState(null, "", text + location.hash);
  byId("handout-text").value = byId("handout-text").defaultValue = text;
  setText("handout-note", leftOut.length ? `${ABOUT} Left out, as it could name a file: ${leftOut.join(", ")}.` : ABOUT);
}

byId("handout-form").onsubmit = (event) => {
  event.preventDefault();
  notify("");
  order("handout", byId("handout-text").value);
};
byId("copy-handout").onclick = () => copy(byId("handout-text").defaultValue);
