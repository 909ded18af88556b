// Finds pages by their words, and any URL by a part of it.

import { debounced, get, serial } from "./api.js";
import { showUrl } from "./details.js";
import { fill, h, icon } from "./dom.js";
import { counted, moment, number, readable } from "./format.js";
import { status } from "./status.js";
import { badge, empty, notice, urlButton, urlText } from "./widgets.js";

const SHOWN_URLS = 4;

function snippet({ snippet: text, marks }) {
  const characters = [...text]; // The marks count code points.
  const piece = (start, end) => characters.slice(start, end).join("");
  const pieces = marks.map(([start, end], index) => [
    piece(marks[index - 1]?.[1] ?? 0, start),
    h("mark", piece(start, end)),
  ]);
  return h("p", { dir: "auto" }, pieces, piece(marks.at(-1)?.[1] ?? 0));
}

function hit(found) {
  const title = h(
    "button.link",
    { dir: "auto", onclick: () => showUrl(found.url) },
    found.title || found.readable_url,
  );
  const place = h(".faint.clip", urlText(found.url), ` · ${moment(found.captured_at)}`);
  return h("li", h("h3", title), place, snippet(found));
}

function pageResults({ hits, more }) {
  if (!hits.length) return empty("No page has all of these words");
  const heading = more ? `The best ${hits.length} pages` : counted(hits.length, "page");
  return [h(".toolbar", h("h2", heading)), h("ol.hits", hits.map(hit))];
}

function urlResults({ rows }, words) {
  const has = (url) => url.toLowerCase().includes(words.toLowerCase());
  const found = rows.filter(({ url }) => has(url) || has(readable(url)));
  const items = found
    .slice(0, SHOWN_URLS)
    .map((row) => h("li", urlButton(row.url, showUrl), badge(row.verdict)));
  const rest =
    found.length > SHOWN_URLS && h("li.faint", "The filter under Traffic lists the rest.");
  return items.length && [h(".toolbar", h("h2", "URLs")), h("ul.matches", items, rest)];
}

export function searchView() {
  const input = h("input", { type: "search", placeholder: "Words on a page, or part of a URL" });
  input.ariaLabel = "Search";
  const [pages, addresses] = [h("section.card"), h("section.card")];
  const indexing = h("", { role: "status" });

  const finder = (place, find, blank) =>
    serial(async (isStale) => {
      const words = input.value.trim();
      place.ariaBusy = "true";
      const results = words
        ? await find(words).catch((error) => notice("error", error.message))
        : blank;
      place.ariaBusy = "false";
      if (!isStale()) fill(place, results);
    });
  const hint = empty(
    "Search the archive",
    'Pages that have all the words come up. Put "a phrase" in quotes.',
  );
  const finders = [
    finder(pages, async (words) => pageResults(await get("search", { words })), hint),
    finder(addresses, async (text) => urlResults(await get("traffic", { text }), text)),
  ];
  const search = () => finders.forEach((find) => find());
  input.addEventListener("input", debounced(search, 200));
  input.addEventListener("keydown", (event) => event.key === "Enter" && search());
  search();

  function update() {
    const [done, total] = status.indexing ?? [];
    const message =
      total &&
      `Reading the pages for the first search: ${number(done)} of ${number(total)} captures`;
    fill(indexing, message && notice("info", message));
  }

  const box = h(".search-box.large", { role: "search" }, icon("search"), input);
  const element = h(
    ".view.narrow",
    h(".heading", h("h1", "Search")),
    box,
    indexing,
    addresses,
    pages,
  );
  return { element, update, enter: () => input.focus() };
}
