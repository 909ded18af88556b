// What is new, changed and gone between two runs.

import { get, serial } from "./api.js";
import { showUrl } from "./details.js";
import { CHANGES, changeBadge, diffView } from "./diff.js";
import { fill, h, unpressed } from "./dom.js";
import { number, runName, size } from "./format.js";
import { status } from "./status.js";
import * as widgets from "./widgets.js";

const KINDS = ["new", "changed", "gone", "bytes", "unchecked"];
const COLUMNS = {
  verdict: "Change",
  address: "URL",
  type: "Type",
  "size.before": "Before",
  "size.after": "After",
};

function showChange({ url, kind, before, after }) {
  if (!(before && after)) return showUrl(url);
  showUrl(url, diffView(before, after, kind === "bytes"));
}

const rowOf = (change) =>
  h(
    "tr",
    h("td.verdict", changeBadge(change.kind)),
    h(
      "td.address",
      widgets.urlButton(change.url, () => showChange(change)),
    ),
    h("td.type", change.obstacle ?? change.mime),
    h("td.size", size(change.size_before)),
    h("td.size", size(change.size_after)),
  );

export function changesView() {
  const wanted = { old: null, new: null, kind: null, skip: 0 };
  let pageSize = 0;
  let runsSeen = null;

  const choose = (values) => {
    Object.assign(wanted, { skip: 0 }, values);
    load();
  };
  const earlier = h("select", { "aria-label": "Earlier run" });
  const later = h("select", { "aria-label": "Later run" });
  earlier.addEventListener("change", () => choose({ old: earlier.value || null, new: later.value }));
  later.addEventListener("change", () => choose({ old: null, new: later.value }));
  const pickers = h(".buttons", earlier, h("span.faint", "to"), later);
  const counts = Object.fromEntries(KINDS.map((kind) => [kind, h("span.count")]));
  const labels = KINDS.map((kind) => [kind, [CHANGES[kind], counts[kind]]]);
  const kinds = widgets.segmented(
    "Kind of change",
    Object.fromEntries([["", "All changes"], ...labels]),
    (kind) => choose({ kind: kind || null }),
  );
  const toolbar = h(".toolbar", kinds);
  const { element: list, show: showRows } = widgets.table("Changes", COLUMNS);
  const pages = widgets.pager("Previous", "Next", (step) =>
    choose({ skip: wanted.skip + step * pageSize }),
  );
  const message = h("", { role: "status" });
  const caveats = h(".stack");

  function showOnly(content) {
    fill(message, content);
    list.hidden = pages.hidden = true;
  }

  function draw(page) {
    const choices = (runs) => runs.map((run) => [run.id, runName(run)]).reverse();
    const runs = status.runs.toSorted((a, b) => (a.started_at < b.started_at ? -1 : 1));
    widgets.setOptions(later, choices(runs.slice(1)), page.new);
    const position = runs.findIndex(({ id }) => id === page.new);
    const before = choices(runs.slice(0, position));
    if (page.old == null) before.unshift(["", "Nothing: the site's first run"]);
    widgets.setOptions(earlier, before, page.old ?? "");
    for (const kind of KINDS) counts[kind].textContent = number(page.counts[kind] ?? 0);
    pickers.hidden = toolbar.hidden = false;
    const warnings = page.caveats.map((caveat) => widgets.notice("warning", caveat));
    fill(caveats, warnings);
    caveats.hidden = !warnings.length;
    const none = wanted.kind ? "None of these" : "No changes between these runs";
    const isOpen = warnings.length && !wanted.kind;
    if (!page.total) return showOnly(widgets.empty(isOpen ? "The comparison is incomplete" : none));
    fill(message);
    list.hidden = false;
    showRows(page.rows.map(rowOf));
    pageSize = page.page_size;
    const last = wanted.skip + page.rows.length;
    const place = `${number(wanted.skip + 1)}–${number(last)} of ${number(page.total)}`;
    pages.show(place, wanted.skip > 0, last < page.total);
  }

  const load = serial(async (isStale) => {
    runsSeen = JSON.stringify(status.runs);
    if (status.runs.length < 2) {
      return showOnly(
        widgets.empty(
          "Changes show from the second run on",
          "Crawl the site again to see what is new, changed and gone.",
        ),
      );
    }
    const slow = setTimeout(() => showOnly(widgets.waiting("Comparing the runs")), 400);
    try {
      const page = await get("changes", wanted).finally(() => clearTimeout(slow));
      await unpressed(list);
      if (!isStale()) draw(page);
    } catch (error) {
      showOnly(h(".body", widgets.notice("error", error.message)));
    }
  });

  function update() {
    if (JSON.stringify(status.runs) !== runsSeen) load();
  }

  // Compared again on each visit, and not at every capture or edit of the job.
  const enter = () => runsSeen && load();

  pickers.hidden = toolbar.hidden = list.hidden = caveats.hidden = true;
  const heading = h(".heading", h("h1", "Changes"), h(".grow"), pickers);
  return {
    element: h(".view", heading, caveats, h("section.card", toolbar, list, message, pages)),
    update,
    enter,
  };
}
