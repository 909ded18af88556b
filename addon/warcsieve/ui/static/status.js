// Asks for the state of the archive and the run, and tells the views.

import { get, serial } from "./api.js";

const POLL_MILLISECONDS = 700;
const listeners = [];
let timer;

export let status = null;
export let outage = null;

export const onStatus = (listener) => listeners.push(listener);

export const pollNow = serial(async () => {
  clearTimeout(timer);
  try {
    status = await get("status");
    outage = null;
  } catch (error) {
    outage = error;
  }
  // A hidden tab goes on slowly, and so still has the last figures when the run ends.
  const pause = POLL_MILLISECONDS * (document.hidden || outage ? 6 : 1);
  timer = setTimeout(pollNow, pause);
  for (const listener of listeners) listener();
});

document.addEventListener("visibilitychange", () => status && !document.hidden && pollNow());

// Keeps a part of the page up to date with the archive, using at most a fifth of the time, so
// that a large archive does not take a core from the capture.
export function follower(load) {
  let shown = null;
  let restUntil = 0;
  const now = serial(async (isStale) => {
    const started = performance.now();
    shown = status.revision;
    restUntil = Infinity;
    try {
      await load(isStale);
    } catch (error) {
      shown = null;
      if (error.status == null) throw error; // The page-wide alert reports the others.
    } finally {
      restUntil = performance.now() + 4 * (performance.now() - started);
    }
  });
  const ifBehind = () => shown !== status.revision && performance.now() >= restUntil && now();
  return { now, ifBehind };
}
