// The live list of URLs, each with its verdict and rule.

import { debounced, get } from "./api.js";
import { showUrl } from "./details.js";
import { fill, h, icon, unpressed } from "./dom.js";
import { clockOrDay, moment, number, runName, size } from "./format.js";
import { actionsFor } from "./proposal.js";
import { follower, status } from "./status.js";
import { runState, summary } from "./summary.js";
import * as widgets from "./widgets.js";

const OUTCOMES = { "": "All", kept: "Kept", refused: "Refused", errors: "Errors" };
const COLUMNS = {
  time: "Time",
  verdict: "Verdict",
  address: "URL",
  cause: "Decided by",
  status: "Status",
  type: "Type",
  size: "Size",
  actions: "Actions",
};
// Rows must not slide away under a pointer or a key that is about to choose one.
const AIMING_MILLISECONDS = 2500;

function causeCell(row) {
  if (row.verdict === "fail") return h("td.cause.bad", { title: row.reason }, row.reason);
  const title = [row.reason, row.source].filter(Boolean).join("\n");
  return h(
    "td.cause",
    { title },
    row.reason ? widgets.causeText(row.cause) : "no verdict on record",
  );
}

function rowOf(row) {
  const details = {
    label: "Why, and its captures",
    symbol: "info",
    choose: () => showUrl(row.url),
  };
  const opener = h("button.quiet.square", icon("more"));
  Object.assign(opener, { ariaLabel: `Actions for ${row.url}`, ariaHasPopup: "menu" });
  opener.dataset.key = `actions ${row.url}`;
  opener.addEventListener("click", () => widgets.openMenu(opener, [...actionsFor(row), details]));
  return h(
    "tr",
    h("td.time", { title: moment(row.at) }, clockOrDay(row.at)),
    h("td.verdict", widgets.badge(row.verdict)),
    h("td.address", widgets.urlButton(row.url, showUrl)),
    causeCell(row),
    h(row.status >= 400 ? "td.status.bad" : "td.status", row.status && String(row.status)),
    h("td.type", { title: row.mime }, row.mime),
    h("td.size", size(row.size)),
    h("td.actions", opener),
  );
}

export function trafficView() {
  let chosenRun = null; // The latest, until one is chosen. "" is all of them.
  let outcome = "";
  let subject = {}; // What a bar of a chart stands for.
  let cursors = [null];
  let older = null;
  let paused = false;
  let aimingUntil = 0;

  const run = () => status.runs.findLast(({ id }) => chosenRun == null || String(id) === chosenRun);
  const overview = summary((filter, label) => {
    setSubject(filter, label);
    outcomes.choose((outcome = ""));
    restart();
  });
  const [title, state, chip, nothing] = [h("h1"), h(".run-state"), h(""), h("")];
  const [chartsFailure, rowsFailure] = [h("", { role: "alert" }), h("", { role: "alert" })];
  const { element: list, show: showRows } = widgets.table("Traffic", COLUMNS);
  const outcomes = widgets.segmented("Verdict", OUTCOMES, (chosen) => {
    outcome = chosen;
    restart();
  });
  const text = h("input", { type: "search", placeholder: "Filter by URL or rule" });
  text.ariaLabel = text.placeholder;
  text.addEventListener("input", debounced(restart, 150));
  const runs = h("select", { "aria-label": "Run" });
  runs.addEventListener("change", () => {
    chosenRun = runs.value;
    restart();
    charts.now();
    update();
  });
  const pause = h("button.quiet", { onclick: () => setPaused(!paused) });
  const pages = widgets.pager("Newer", "Older", (step) => {
    if (step > 0 && older === cursors.at(-1)) return;
    cursors = step > 0 ? [...cursors, older] : [null, ...cursors.slice(1, -1)];
    rows.now().then(() => listCard.scrollIntoView({ block: "nearest" }));
  });
  for (const type of ["pointermove", "keyup"]) {
    list.addEventListener(type, () => (aimingUntil = performance.now() + AIMING_MILLISECONDS));
  }

  const charts = follower(chartsFailure, async () => {
    const wanted = run();
    const figures = await get("charts", { run: wanted?.id });
    await unpressed(overview.element);
    overview.show(figures, wanted);
  });
  const rows = follower(rowsFailure, async (isStale) => {
    const filters = { outcome: outcome || subject.outcome, text: text.value.trim() || null };
    const page = await get("traffic", {
      ...subject,
      ...filters,
      run: run()?.id,
      before: cursors.at(-1),
    });
    await unpressed(list);
    if (isStale()) return;
    older = page.older;
    showRows(page.rows.map(rowOf));
    const isFiltered = filters.outcome || filters.text || Object.keys(subject).length;
    const blank = isFiltered
      ? widgets.empty("No URL matches", "Try another filter, or another run.")
      : widgets.empty("No traffic yet", "Each URL shows up here with its verdict.");
    fill(nothing, !page.rows.length && blank);
    pages.show(`Page ${number(cursors.length)}`, cursors.length > 1, older != null);
  });

  function restart() {
    cursors = [null];
    rows.now();
  }

  function setSubject(filter, label) {
    subject = filter;
    const onclick = () => {
      setSubject({});
      text.focus();
      restart();
    };
    const attributes = { onclick, "aria-label": `Remove the filter ${label}` };
    fill(chip, label && h("button.chip", attributes, h("span", label), icon("close")));
  }

  function setPaused(wanted) {
    paused = wanted;
    fill(pause, icon(paused ? "play" : "pause"), paused ? "Resume" : "Pause");
  }

  function update() {
    const shown = run();
    const choices = status.runs.map((each) => [each.id, runName(each)]).reverse();
    widgets.setOptions(runs, [...choices, ["", "All runs"]], shown?.id ?? "");
    const seed = shown?.seeds[0]?.replace(/^https?:\/\/|\/$/g, "");
    title.textContent = seed ?? (shown ? "Traffic" : "All runs");
    fill(state, runState(shown));
    pause.hidden = (shown ?? status.runs.at(-1))?.state !== "running";
    overview.drawTiles(shown);
    charts.ifBehind();
    const isInUse =
      performance.now() < aimingUntil || document.querySelector(".menu, dialog[open]") !== null;
    if (cursors.length === 1 && !(paused && !pause.hidden) && !isInUse) rows.ifBehind();
  }

  setPaused(false);
  const search = h(".search-box", icon("search"), text, h("kbd", { "aria-hidden": "true" }, "/"));
  const listCard = h(
    "section.card.traffic",
    h(".toolbar", search, outcomes, chip, h(".grow"), pause),
    list,
    nothing,
    pages,
  );
  const heading = h(".heading", title, state, h(".grow"), overview.measures, runs);
  return {
    element: h(".view", heading, chartsFailure, overview.element, rowsFailure, listCard),
    update,
  };
}
