// The live list of URLs, each with its verdict and rule.

import { linkTo, place, remember } from "./address.js";
import { debounced, get } from "./api.js";
import { showUrl } from "./details.js";
import { fill, h, icon, unpressed } from "./dom.js";
import { clockOrDay, moment, number, runName, size } from "./format.js";
import { actionsFor } from "./proposal.js";
import { follower, status } from "./status.js";
import { runState, summary } from "./summary.js";
import { table } from "./table.js";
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
// Rows must not slide away under a pointer that is about to choose one.
const AIMING_MILLISECONDS = 2500;

const hasPopup = () => document.querySelector(".menu, dialog[open]") !== null;

function causeCell(row) {
  if (row.verdict === "fail") return h("td.cause.bad", { title: row.reason }, row.reason);
  const title = [row.reason, row.source].filter(Boolean).join("\n");
  return h(
    "td.cause",
    { title },
    row.reason || row.rule ? widgets.causeText(row.cause) : "no verdict on record",
  );
}

function rowOf(row, run) {
  const { url, verdict } = row;
  const isErrorPage = verdict === "accept" && row.status >= 400;
  const hasCopy = verdict === "accept" && !isErrorPage;
  const href = hasCopy ? linkTo("read", { url, run: run?.id }) : linkTo("url", { url });
  const details = { label: "Why, and its captures", symbol: "info", choose: () => showUrl(url) };
  const opener = h("button.quiet.square", { "data-key": `actions ${url}` }, icon("more"));
  Object.assign(opener, { ariaLabel: `Actions for ${url}`, ariaHasPopup: "menu" });
  opener.addEventListener("click", () => widgets.openMenu(opener, [...actionsFor(row), details]));
  return h(
    "tr",
    h("td.time", { title: moment(row.at) }, clockOrDay(row.at)),
    h("td.verdict", isErrorPage ? widgets.badge("fail", "Error page") : widgets.badge(verdict)),
    h("td.address", h("a.url-line", { href, title: url, "data-key": url }, widgets.urlLine(url))),
    causeCell(row),
    h(row.status >= 400 ? "td.status.bad" : "td.status", row.status && String(row.status)),
    h("td.type", { title: row.mime }, row.mime),
    h("td.size", size(row.size)),
    h("td.actions", opener),
  );
}

// The address holds all that is chosen: the `run` (else the latest, or "all"), `outcome`, `text`
// and `measure`, a chart's `bar` with its filter in `only`, and each turned page's key in `before`.
export function trafficView() {
  let chosen = {};
  let older = null;
  let listed = null; // The choice whose rows are shown.
  let isHeld = false;
  let aimingUntil = 0;

  const run = () => status.runs.findLast(({ id }) => !chosen.run || String(id) === chosen.run);
  const cursors = () => chosen.before?.split(",") ?? [];
  const choice = () => JSON.stringify({ ...chosen, measure: null });
  const overview = summary({
    onFilter: (filter, bar) => choose({ only: new URLSearchParams(filter), bar, outcome: null }),
    onMeasure: (measure) => choose({ measure, before: chosen.before }, { step: false }),
  });
  const [title, state, chip, nothing] = [h("h1"), h(".run-state"), h(""), h("")];
  const [chartsFailure, rowsFailure] = [h("", { role: "alert" }), h("", { role: "alert" })];
  const { element: list, show: showRows } = table("Traffic", COLUMNS);
  const outcomes = widgets.segmented("Verdict", OUTCOMES, (outcome) => choose({ outcome }));
  const text = h("input", { type: "search", placeholder: "Filter by URL or rule" });
  text.ariaLabel = text.placeholder;
  const filterByText = () => element.hidden || choose({ text: text.value }, { step: !chosen.text });
  text.addEventListener("input", debounced(filterByText, 150));
  const runs = h("select", { "aria-label": "Run", onchange: () => choose({ run: runs.value }) });
  const hold = h("button.quiet", { onclick: () => setHeld(!isHeld) });
  const resting = h("span.faint.resting", "Holding still for the keyboard");
  const pages = widgets.pager("Newer", "Older", (step) => {
    if (listed !== choice()) return;
    choose({ before: (step > 0 ? [...cursors(), older] : cursors().slice(0, -1)).join() });
    listCard.scrollIntoView();
  });
  list.addEventListener("pointermove", () => {
    aimingUntil = performance.now() + AIMING_MILLISECONDS;
  });

  function query() {
    const only = Object.fromEntries(new URLSearchParams(chosen.only));
    const filters = { outcome: chosen.outcome ?? only.outcome, text: chosen.text?.trim() || null };
    return { ...only, ...filters, run: run()?.id, before: cursors().at(-1) };
  }

  const charts = follower(chartsFailure, async (isStale) => {
    const wanted = run();
    const figures = await get("charts", { run: wanted?.id }).finally(() => {
      if (!isStale()) overview.setBehind(false);
    });
    await unpressed(overview.element);
    if (!isStale()) overview.show(figures, wanted);
  });
  const rows = follower(rowsFailure, async (isStale) => {
    const [asked, shown, chosenThen] = [query(), run(), choice()];
    const page = await get("traffic", asked).finally(() => {
      if (!isStale()) listCard.classList.remove("behind");
    });
    const isNews = listed === chosenThen;
    // The opener of a menu must stay, to get the focus back.
    await unpressed(list, () => isNews && hasPopup());
    if (isStale()) return;
    [listed, older] = [chosenThen, page.older];
    showRows(
      page.rows.map((row) => rowOf(row, shown)),
      isNews,
    );
    const blank =
      asked.outcome || asked.text || chosen.only
        ? widgets.empty("No URL matches", "Try another filter, or another run.")
        : widgets.empty("No traffic yet", "Each URL shows up here with its verdict.");
    fill(nothing, !page.rows.length && blank);
    pages.show(`Page ${number(cursors().length + 1)}`, cursors().length > 0, older != null);
  });

  function choose(values, { step = true } = {}) {
    remember({ before: null, ...values }, { step });
    restore(place());
    update();
  }

  function restore(values) {
    const before = run();
    chosen = values;
    if (text.value !== (chosen.text ?? "")) text.value = chosen.text ?? "";
    outcomes.choose(chosen.outcome ?? "");
    overview.setMeasure(chosen.measure);
    const onclick = () => {
      choose({ only: null, bar: null });
      text.focus();
    };
    const attributes = { onclick, "aria-label": `Remove the filter ${chosen.bar}` };
    fill(chip, chosen.bar && h("button.chip", attributes, h("span", chosen.bar), icon("close")));
    if (before !== run()) {
      overview.setBehind(true);
      charts.now();
    }
    if (listed === choice()) return;
    listCard.classList.add("behind");
    rows.now();
  }

  function setHeld(wanted) {
    isHeld = wanted;
    fill(hold, icon(isHeld ? "play" : "pause"), isHeld ? "Follow the traffic" : "Hold the list");
  }

  function update() {
    const shown = run();
    const choices = status.runs.map((each) => [each.id, runName(each)]).reverse();
    widgets.setOptions(runs, [...choices, ["all", "All runs"]], shown?.id ?? "all");
    const seed = shown?.seeds[0]?.replace(/^https?:\/\/|\/$/g, "");
    title.textContent = seed ?? (shown ? "Traffic" : "All runs");
    fill(state, runState(shown));
    hold.hidden = (shown ?? status.runs.at(-1))?.state !== "running";
    overview.drawTiles(shown);
    charts.ifBehind();
    const hasKeyboard = list.querySelector(":focus-visible") !== null;
    resting.hidden = !hasKeyboard || hold.hidden || isHeld;
    const isAimedAt = performance.now() < aimingUntil || hasPopup();
    const isStill = !hold.hidden && (isHeld || hasKeyboard);
    if (!cursors().length && !isStill && !isAimedAt) rows.ifBehind();
  }

  setHeld(false);
  const search = h(".search-box", icon("search"), text, h("kbd", { "aria-hidden": "true" }, "/"));
  const listCard = h(
    "section.card.traffic",
    h(".toolbar", search, outcomes, chip, h(".grow"), resting, hold),
    h("progress.loading", { "aria-label": "Reading the traffic" }),
    list,
    nothing,
    pages,
  );
  const heading = h(".heading", title, state, h(".grow"), overview.measures, runs);
  const element = h(".view", heading, chartsFailure, overview.element, rowsFailure, listCard);
  return { element, update, restore };
}
