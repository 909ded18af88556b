// The figures and charts above the traffic.

import { fill, h, redraw } from "./dom.js";
import { counted, duration, number, size } from "./format.js";
import { status } from "./status.js";
import { causeText, segmented } from "./widgets.js";

const CHARTS = { host: "By host", type: "By type", rule: "By rule" };

function bar(kind, fraction) {
  const element = h(`span.${kind}`);
  element.style.width = `${100 * fraction}%`;
  return fraction > 0 && element;
}

export const tile = (kind, label, value, detail, ...more) =>
  h(`.tile.${kind}`, h("h2", label), h(".figure", h("strong", value), h("span", detail)), more);

export function totalTiles({ kept_urls, kept_bytes, refused_urls, refused_bytes, errors, failed }) {
  const answered = errors - failed;
  const kinds = [failed && `${number(failed)} failed`, answered && counted(answered, "error page")];
  const spared = refused_bytes && `${size(refused_bytes)} or more`;
  // As in a command's summary: the archive keeps an error page too.
  const kept = size(kept_bytes) + (answered > 0 ? `, with ${counted(answered, "error page")}` : "");
  return [
    tile("accept", "Kept", number(kept_urls), kept),
    tile("refuse", "Refused", number(refused_urls), spared),
    tile("fail", "Errors", number(errors), kinds.filter(Boolean).join(" · ")),
  ];
}

export function summary({ onFilter, onMeasure }) {
  const tiles = h(".tiles", h("p.body.faint", "Adding up…"));
  const cards = h(".charts");
  let figures = null;
  let measure = "bytes";
  const measures = segmented("Measure", { bytes: "Bytes", urls: "URLs" }, onMeasure);
  const loading = h("progress.loading", { "aria-label": "Adding up the traffic" });
  const element = h(".card.summary.behind", loading, tiles, cards);

  function queueTile(run) {
    const isLast = !run || run.state === "running" || run.id === status.runs.at(-1).id;
    const progress = isLast ? status.progress : null;
    const queued = isLast ? (progress?.queued ?? status.queued) : 0;
    const active = progress?.active ?? 0;
    const shown = run ?? status.runs.at(-1);
    if (!queued && !active) {
      const waits = shown?.state === "running" && shown.kind !== "crawl";
      return tile("queue", "Queue", "0", waits ? "waiting for traffic" : "nothing left to fetch");
    }
    const done = progress?.done ?? figures.total.kept_urls + figures.total.failed;
    const total = done + queued + active;
    const speed = progress?.seconds ? ` · ${size(progress.bytes / progress.seconds)}/s` : "";
    const isCrawling = shown.state === "running" && shown.kind === "crawl";
    const idle = ", the rest left for the next crawl";
    const title = status.queues.map(([host, count]) => `${host}: ${number(count)}`).join("\n");
    const meter = h("progress", { value: done, max: total, title });
    meter.ariaLabel = "Fetched, of the URLs found so far";
    const detail = `${number(done)} of ${number(total)} fetched${isCrawling ? speed : idle}`;
    return tile("queue", "Queue", number(queued), detail, meter);
  }

  function drawTiles(run) {
    if (!figures) return;
    fill(tiles, totalTiles(figures.total), queueTile(run));
  }

  function chartRow(entry, largest) {
    const [kept, refused] = [entry[`kept_${measure}`], entry[`refused_${measure}`]];
    const urls = counted(entry.kept_urls + entry.refused_urls, "URL");
    const amount = measure === "bytes" && kept + refused ? size(kept + refused) : urls;
    const side = (name) => `${counted(entry[`${name}_urls`], "URL")} ${name}`;
    const title = `${entry.label}\n${side("kept")} (${size(entry.kept_bytes)}), ${side("refused")}`;
    const onclick = () => onFilter(entry.filter, entry.label);
    return h(
      "li",
      h(
        "button.bar",
        { title, onclick, "data-key": JSON.stringify(entry.filter) },
        h("span.label", causeText(entry.label)),
        h("span.track", bar("accept", kept / largest), bar("refuse", refused / largest)),
        h("span.amount", amount),
      ),
    );
  }

  function drawCharts() {
    const drawn = Object.entries(CHARTS).map(([name, title]) => {
      const { count, [measure]: entries } = figures[name];
      const totals = entries.map((entry) => entry[`kept_${measure}`] + entry[`refused_${measure}`]);
      const rows = entries.map((entry) => chartRow(entry, Math.max(1, ...totals)));
      const extent = count > rows.length && h("span", `top ${rows.length} of ${number(count)}`);
      const list = count ? h("ul", rows) : h("p.faint", "Nothing yet");
      return h("section.chart", { "aria-label": title }, h("header", h("h2", title), extent), list);
    });
    redraw(cards, drawn);
  }

  function show(newFigures, run) {
    figures = newFigures;
    drawTiles(run);
    drawCharts();
  }

  function setMeasure(wanted) {
    measure = wanted === "urls" ? wanted : "bytes";
    measures.choose(measure);
    if (figures) drawCharts();
  }

  const setBehind = (isBehind) => element.classList.toggle("behind", isBehind);
  return { element, measures, show, drawTiles, setMeasure, setBehind };
}

export function runState(run) {
  if (!run) return [];
  const { seconds } = run;
  if (run.state === "running") {
    return [
      h("span.state.running", run.kind === "crawl" ? "Crawling" : "Recording"),
      duration(seconds),
    ];
  }
  const word = run.state[0].toUpperCase() + run.state.slice(1);
  return [h(`span.state.${run.state}`, word), run.finished_at && `after ${duration(seconds)}`];
}
