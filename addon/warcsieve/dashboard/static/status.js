// Asks for the state of the archive and the run, and tells the views.

import { ApiError, get, post, serial } from "./api.js";
import { fill } from "./dom.js";
import { notice } from "./widgets.js";

const POLL_MILLISECONDS = 700;
// Then the page stops asking, since a proxy would record each try as a failure.
const MOST_MISSES = 4;
const listeners = [];
const followers = [];
const page = crypto.randomUUID();
let timer;
let misses = 0;

export let status = null;
export let outage = null;

export const onStatus = (listener) => listeners.push(listener);

export const pollNow = serial(async () => {
  clearTimeout(timer);
  if (status?.closing) return;
  try {
    status = await get("status", { page });
    outage = null;
  } catch (error) {
    outage = error;
  }
  misses = outage?.isGone ? misses + 1 : 0;
  // A hidden tab goes on slowly, and so still has the last figures when the run ends.
  const pause = POLL_MILLISECONDS * (document.hidden || outage ? 6 : 1);
  if (misses < MOST_MISSES) timer = setTimeout(pollNow, pause);
  tell();
  if (status?.closing) takeLeave();
});

const tell = () => listeners.forEach((listener) => listener());

const leave = () => post("leave", { page }, { keepalive: true }).catch(() => {});

// A dashboard that is about to stop waits until the page has loaded the final state.
async function takeLeave() {
  let stillHere;
  const say = () => (stillHere = get("status", { page }).catch(() => {}));
  const saying = setInterval(say, 2 * POLL_MILLISECONDS);
  await Promise.allSettled(followers.map((catchUp) => catchUp()));
  clearInterval(saying);
  await stillHere;
  await leave();
  outage = new ApiError("warcsieve has stopped.", 0);
  tell();
}

addEventListener("pagehide", () => status && !outage && leave());

document.addEventListener("visibilitychange", () => status && !document.hidden && pollNow());

// Keeps a part of the page up to date with the archive, using at most a fifth of the time, so
// that a large archive does not take a core from the capture. A failure shows in `alert`.
// The part is behind when `key` has changed.
export function follower(alert, load, key = () => status.revision) {
  let shown = null;
  let restUntil = 0;
  const now = serial(async (isStale) => {
    const started = performance.now();
    shown = key();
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
  const ifBehind = () => shown !== key() && performance.now() >= restUntil && now();
  followers.push(() => alert.isConnected && now());
  return { now, ifBehind };
}
