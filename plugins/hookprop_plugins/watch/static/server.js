// Talking to Python: orders go one at a time, and frames are fetched as fast as they are drawn.

import { byId, setText } from "./dom.js";

const GONE = "The server does not answer. Start it again with: hookprop watch";
const RETRY_MILLISECONDS = 2000;
let lastOrder = Promise.resolve(), isLost = false;

export const sleep = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export function notify(text) {
  byId("notice").hidden = !text;
  setText("message", text);
}

export const copy = (text) => navigator.clipboard.writeText(text)
  .catch(() => notify("The browser did not allow copying. Select the text, and copy it."));

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    isLost = true;
    throw new Error(GONE);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Resolves to whether the order was carried out. If not, the page says why. */
export function order(path, value) {
  const body = value instanceof Blob ? value : JSON.stringify(value);
  lastOrder = lastOrder
    .then(() => request(path, { method: "POST", body }))
    .then(() => true, (error) => (notify(error.message), false));
  return lastOrder;
}

/** For a stream of values, of which only the latest matters. */
export function latestOrder(path) {
  let waiting;
  return async (value) => {
    const isQueued = waiting !== undefined;
    waiting = value;
    if (isQueued) return;
    await lastOrder;
    order(path, waiting);
    waiting = undefined;
  };
}

export async function follow(show) {
  let setup, frame;
  while (true) {
    try {
      frame = await (await request(`frame?after=${frame?.number}`)).json();
      if (frame.session !== setup?.session) setup = await (await request("setup")).json();
    } catch (error) {
      notify(error.message);
      [isLost, frame] = [true, undefined]; // The next request then waits for no news.
      await sleep(RETRY_MILLISECONDS);
      continue;
    }
    if (isLost) notify(frame.message);
    isLost = false;
    if (frame.session === setup.session) show(setup, frame);
    await new Promise(requestAnimationFrame); // A hidden tab waits here, and costs nothing.
  }
}
