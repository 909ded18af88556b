// What an export, a removal and a pruning have in common: a preview, progress and one result.

import { viewName } from "./address.js";
import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { number, readable } from "./format.js";
import { onStatus, pollNow, status } from "./status.js";
import { notice, toast } from "./widgets.js";

export const isBusy = () =>
  ["export", "removal", "pruning"].some((chore) => status[chore]?.state === "running");

// A heading with a count, which opens on the first of its items.
export function folded(title, count, items, { open = false } = {}) {
  const rest = count > items.length && h("li.faint", `and ${number(count - items.length)} more`);
  const heading = h("summary", h("span.grow", title), h("span.faint", number(count)));
  const lines = items.map((item) => h("li", readable(item)));
  return count > 0 && h("details.folded", { open }, heading, h("ul", lines, rest));
}

// The one place that tells of a chore: its progress, its end, or why it did not begin.
// `draw` has a function for each state but "failed". `onEnd` hears of an end that was seen to come.
export function outcome(chore, draw, onEnd) {
  const [alert, report] = [h("", { role: "alert" }), h(".stack", { role: "status" })];
  let drawn = null;
  let awaited = null;
  let dismissed = 0;

  function update() {
    const state = status[chore]?.number > dismissed ? status[chore] : null;
    if (JSON.stringify(state) === drawn) return;
    drawn = JSON.stringify(state);
    const failed = () => notice("error", state.error);
    fill(report, state && (draw[state.state] ?? failed)(state));
    if (state?.state === "running") awaited = state.number;
    else if (state && state.number === awaited) onEnd(state);
  }

  // What has ended is no news once the form says something else.
  function dismiss() {
    fill(alert);
    if (status[chore] && status[chore].state !== "running") dismissed = status[chore].number;
    update();
  }

  async function start(route, values) {
    dismiss();
    const states = await post(route, values);
    Object.assign(status, states);
    awaited = states[chore].number;
    update();
    pollNow();
  }

  return { element: h(".stack", alert, report), alert, update, dismiss, start };
}

// Tells of an export's end to someone who has gone on to another view.
export function announceExports() {
  let wasRunning = false;
  onStatus(() => {
    const { state, lines, error } = status?.export ?? {};
    if (wasRunning && viewName() !== "keep") {
      if (state === "done") toast(lines[0]);
      if (state === "failed") toast(`The export failed: ${error}`, "fail");
    }
    wasRunning = state === "running";
  });
}
