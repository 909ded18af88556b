// Asks for the state of the archive and the run, and tells the views.

import { get, serial } from "./api.js";
import { fill } from "./dom.js";
import { notice } from "./widgets.js";

const POLL_MILLISECONDS = 700;
// Then the page stops asking, since a proxy would record each try as a failure.
const MOST_MISSES = 4;
const listeners = [];
let timer;
let misses = 0;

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
  misses = outage?.isGone ? misses + 1 : 0;
  // A hidden tab goes on slowly, and so still has the last figures when the run ends.
  const pause = POLL_MILLISECONDS * (document.hidden || outage ? 6 : 1);
  if (misses < MOST_MISSES) timer = setTimeout(pollNow, pause);
  for (const listener of listeners) listener();
});

document.addEventListener("visibilitychange", () => status && !document.hidden && pollNow());

// Keeps a part of the page up to date with the archive, using at most a fifth of the time, so
// that a large archive does not take a core from the capture. A failure shows in `alert`.
export function follower(alert, load) {
  let shown = null;
  let restUntil = 0;
  const now = serial(async (isStale) => {
    const started = performance.now();
    shown = status.revision;
    restUntil = Infinity;
    try {
      await load(isStale);
      fill(alert);
    } catch (error) {
      shown = null;
      if (error.status == null) throw error;
      // The page-wide alert reports an outage.
      if (!error.isGone) fill(alert, notice("error", error.message));
    } finally {
      restUntil = performance.now() + 4 * (performance.now() - started);
    }
  });
  const ifBehind = () => shown !== status.revision && performance.now() >= restUntil && now();
  return { now, ifBehind };
}
