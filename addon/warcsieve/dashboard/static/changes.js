// What is new, changed and gone between two runs.

import { linkTo, remember } from "./address.js";
import { get, serial } from "./api.js";
import { urlLink } from "./details.js";
import { CHANGES, changeBadge } from "./diff.js";
import { fill, h, redraw, unpressed } from "./dom.js";
import { number, readable, runName, size } from "./format.js";
import { status } from "./status.js";
import { empty, notice, pager, segmented, setOptions } from "./widgets.js";
import { meter } from "./work.js";

const KINDS = ["new", "changed", "gone", "bytes", "unchecked"];
const SLOW_MILLISECONDS = 400;

function targetOf({ url, before, after }) {
  if (before && after) return linkTo("compare", { before, after });
  return after ? linkTo("read", { url, at: after }) : linkTo("url", { url });
}

function rowOf(change) {
  const sizes = [...new Set([change.size_before, change.size_after].map(size))].filter(Boolean);
  return h(
    "li",
    changeBadge(change.kind),
    h(
      ".grow",
      urlLink(change.url, targetOf(change)),
      change.detail && h("p.faint.detail", readable(change.detail)),
    ),
    h("span.faint.facts", change.mime),
    h("span.faint.facts", sizes.join(" → ")),
  );
}

export function changesView() {
  let wanted = {};
  let shown = null;
  let runsSeen = null;

  function choose(values) {
    wanted = { ...wanted, skip: null, ...values };
    remember(wanted, { step: true });
    load();
  }

  const earlier = h("select", { "aria-label": "Earlier run" });
  const later = h("select", { "aria-label": "Later run" });
  earlier.addEventListener("change", () => choose({ old: earlier.value || null, new: later.value }));
  later.addEventListener("change", () => choose({ old: null, new: later.value }));
  const pickers = h(".buttons.runs", earlier, h("span.faint", "to"), later);
  const counts = Object.fromEntries(KINDS.map((kind) => [kind, h("span.count")]));
  const labels = KINDS.map((kind) => [kind, [CHANGES[kind], counts[kind]]]);
  const kinds = segmented(
    "Kind of change",
    Object.fromEntries([["", "All changes"], ...labels]),
    (kind) => choose({ kind: kind || null }),
  );
  const toolbar = h(".toolbar", kinds);
  const list = h("ul.changes", { "aria-label": "Changes" });
  const pages = pager("Previous", "Next", (step) =>
    choose({ skip: Math.max(0, shown.skip + step * shown.page_size) || null }),
  );
  const message = h("", { role: "status" });
  const caveats = h(".stack");
  const progress = h(".body");

  function showOnly(content, { withChoices = false } = {}) {
    fill(message, content);
    list.hidden = pages.hidden = true;
    if (!withChoices) toolbar.hidden = caveats.hidden = true;
  }

  function drawRuns(page) {
    const name = (run) => runName(run) + (run.state === "finished" ? "" : ` · ${run.state}`);
    const choices = (runs) => runs.map((run) => [run.id, name(run)]).reverse();
    const runs = status.runs.toSorted((a, b) => (a.started_at < b.started_at ? -1 : 1));
    setOptions(later, choices(runs.slice(1)), page.new);
    const position = runs.findIndex(({ id }) => id === page.new);
    const before = choices(runs.slice(0, position));
    if (page.old == null) before.unshift(["", "Nothing: the site's first run"]);
    setOptions(earlier, before, page.old ?? "");
  }

  function draw(page) {
    shown = page;
    drawRuns(page);
    for (const kind of KINDS) counts[kind].textContent = number(page.counts[kind] ?? 0);
    pickers.hidden = toolbar.hidden = false;
    const warnings = page.caveats.map((caveat) => notice("warning", caveat));
    fill(caveats, warnings).hidden = !warnings.length;
    if (!page.total) {
      const none = warnings.length ? "The comparison is incomplete" : "No changes between these runs";
      return showOnly(empty(wanted.kind ? "None of these" : none), { withChoices: true });
    }
    fill(message);
    redraw(list, page.rows.map(rowOf));
    list.hidden = false;
    const last = page.skip + page.rows.length;
    const place = `${number(page.skip + 1)}–${number(last)} of ${number(page.total)}`;
    pages.show(place, page.skip > 0, last < page.total);
  }

  const load = serial(async (isStale) => {
    runsSeen = JSON.stringify(status.runs.map(({ id, state }) => [id, state]));
    if (status.runs.length < 2) {
      const advice = "Update the mirror to see what is new, changed and gone.";
      return showOnly(empty("Changes show from the second run on", advice));
    }
    const slow = setTimeout(() => showOnly(progress), SLOW_MILLISECONDS);
    try {
      const page = await get("changes", wanted).finally(() => clearTimeout(slow));
      await unpressed(list);
      if (!isStale()) draw(page);
    } catch (error) {
      const lastRuns = h("a.plain", { href: linkTo("changes") }, "Compare the last runs");
      const remedy = (wanted.old || wanted.new) && [". ", lastRuns];
      if (!isStale()) showOnly(h(".body", notice("error", error.message.split(";")[0], remedy)));
    }
  });

  // Compared again on each visit, and not at every capture or edit of the job.
  function restore({ old, new: last, kind, skip }) {
    wanted = { old, new: last, kind: KINDS.includes(kind) ? kind : null, skip };
    kinds.choose(wanted.kind ?? "");
    load();
  }

  function update() {
    fill(progress, meter("Comparing the runs", status.work.changes));
    if (JSON.stringify(status.runs.map(({ id, state }) => [id, state])) !== runsSeen) load();
  }

  pickers.hidden = toolbar.hidden = list.hidden = caveats.hidden = true;
  const heading = h(".heading", h("h1", "Changes"), h(".grow"), pickers);
  const card = h("section.card", toolbar, list, message, pages);
  return { element: h(".view", heading, caveats, card), restore, update };
}
