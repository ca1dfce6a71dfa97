// Keeps something that Python draws up to date, with one request at a time.

import { request, sleep } from "./server.js";

const RETRY_MILLISECONDS = 100;

/** Gives a function of the path to show, or none, and of the moment that it should show. */
export function refresher({ display, say, pause = 0 }) {
  let wanted, shown, isFetching = false;

  async function catchUp() {
    isFetching = true;
    while (wanted && (wanted.path !== shown?.path || wanted.moment !== shown.moment)) {
      const asked = wanted, isRefresh = asked.path === shown?.path;
      if (!isRefresh) say("Drawing…");
      try {
        const response = await request(asked.path + (isRefresh ? "&refresh" : ""));
        if (response.status === 204) {
          await sleep(RETRY_MILLISECONDS);
          continue;
        }
        await display(response);
      } catch (error) {
        say(error.message);
      }
      shown = asked;
      if (pause) await sleep(pause);
    }
    isFetching = false;
  }

  return (path, moment) => {
    wanted = path && { path, moment };
    if (!isFetching) catchUp();
  };
}
