// Work that takes time: one current answer, one click at a time, and its progress.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { number, sentence } from "./format.js";
import { pollNow, status } from "./status.js";
import { notice } from "./widgets.js";

// Gives a function that calls `ask`, and `show` with the answer unless a later call has begun.
// A failure replaces what `alert` holds, and stays until the next answer.
export function latest(alert, ask, show) {
  let calls = 0;
  return async (...values) => {
    const own = ++calls;
    try {
      const answer = await ask(...values);
      if (own !== calls) return;
      fill(alert);
      show(answer, ...values);
    } catch (error) {
      if (error.status == null) throw error;
      if (own === calls) fill(alert, notice("error", sentence(error.message)));
    }
  };
}

// A handler for a click or a submit, which passes over those that come while `act` is at work,
// and the second click of a double one. `alert` is emptied first, and gets a failure.
export function oneAtATime(alert, act) {
  let isBusy = false;
  return async (event) => {
    event?.preventDefault();
    if (isBusy || event?.detail > 1) return;
    const control = event?.submitter ?? event?.currentTarget;
    isBusy = true;
    control?.setAttribute("aria-busy", "true");
    fill(alert);
    try {
      await act(event);
    } catch (error) {
      if (error.status == null) throw error;
      fill(alert, notice("error", sentence(error.message)));
    } finally {
      isBusy = false;
      control?.removeAttribute("aria-busy");
    }
  };
}

// `done` is [so far, of how many], or nothing if that is not known.
export function meter(label, done) {
  const [value, max] = done ?? [];
  const count = max ? `: ${number(value)} of ${number(max)}` : "…";
  const bar = h("progress", max ? { value, max, "aria-label": label } : { "aria-label": label });
  return h(".meter", bar, h("p.faint", label, count));
}

// What the server's thread of this name is at, if it reports anything. Draw it in `update`.
export const progressOf = (thread, label) =>
  status.work[thread] && meter(label, status.work[thread]);

// Starts a process of its own on this mirror: "update", "repair", or "fetch" with { urls }.
// `status.job` follows it. It is refused while another one runs.
export async function startJob(action, values = {}) {
  await post("job", { action, ...values });
  await pollNow();
}
