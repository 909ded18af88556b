// Finds pages by their words, and any URL by a part of it.

import { linkTo, remember } from "./address.js";
import { debounced, get, serial } from "./api.js";
import { outcomeBadge, urlLink } from "./details.js";
import { fill, h, icon } from "./dom.js";
import { counted, moment, number } from "./format.js";
import { empty, notice, pager, waiting } from "./widgets.js";
import { progressOf } from "./work.js";

const FIRST_URLS = 5;
const SLOW_MILLISECONDS = 400;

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
  const href = linkTo("read", { url: found.url, date: found.captured_at });
  const title = h("a.plain", { href, dir: "auto" }, found.title || found.readable_url);
  const place = h(".place", urlLink(found.url), h("span.faint", moment(found.captured_at)));
  return h("li", h("h3", title), place, snippet(found));
}

function match({ url, verdict, status }) {
  const opener = h("a.plain", { href: linkTo("read", { url }), "aria-label": `Open ${url}` }, "Open");
  return h("li", urlLink(url), status && status < 400 && opener, outcomeBadge({ verdict, status }));
}

export function searchView() {
  const input = h("input", { type: "search", placeholder: "Words on a page, or part of a URL" });
  input.ariaLabel = "Search";
  const withHistory = h("input", { type: "checkbox" });
  const indexing = h("", { role: "status" });
  // `urls` is how many URLs to skip, or null for only the best few.
  const wanted = { skip: 0, urls: null };
  const words = () => input.value.trim();

  function choose(values, step = false) {
    Object.assign(wanted, values);
    const history = withHistory.checked ? "1" : null;
    remember({ words: words(), history, ...wanted, skip: wanted.skip || null }, { step });
    findUrls();
    findPages();
  }

  // One card, with its own pager. `draw` gives the card's content, and sets the pager.
  function results(key, ask, draw, blank) {
    const list = h("");
    let page = null;
    const pages = pager("Previous", "Next", (step) =>
      choose({ [key]: Math.max(0, page.skip + step * page.page_size) }, true),
    );
    const card = h("section.card", list, pages);
    const show = (content) => {
      fill(list, content);
      card.hidden = !content;
    };
    const showOnly = (content) => {
      pages.hidden = true;
      show(content);
    };
    const find = serial(async (isStale) => {
      if (!words()) return showOnly(blank);
      const slow = setTimeout(() => showOnly(waiting("Searching")), SLOW_MILLISECONDS);
      try {
        const skip = wanted[key] ?? 0;
        const found = await ask(skip).finally(() => clearTimeout(slow));
        if (isStale()) return;
        page = { ...found, skip };
        pages.hidden = true;
        show(draw(page, pages));
      } catch (error) {
        if (!isStale()) showOnly(h(".body", notice("error", error.message)));
      }
    });
    return [card, find];
  }

  const span = (skip, { length }) => `${number(skip + 1)}–${number(skip + length)}`;

  function drawUrls({ rows, total, skip }, pages) {
    if (!total) return skip ? choose({ urls: 0 }) : null;
    const isShort = wanted.urls == null && total > FIRST_URLS;
    const all = h("button", { onclick: () => choose({ urls: 0 }, true) }, "Show all");
    const place = `${span(skip, rows)} of ${number(total)}`;
    if (!isShort) pages.show(place, skip > 0, skip + rows.length < total);
    return [
      h(".toolbar", h("h2.grow", counted(total, "URL")), isShort && all),
      h("ul.matches", rows.slice(0, isShort ? FIRST_URLS : Infinity).map(match)),
    ];
  }

  function drawPages({ hits, more, skip }, pages) {
    if (!hits.length) return skip ? choose({ skip: 0 }) : empty("No page has all of these words");
    pages.show(span(skip, hits), skip > 0, more);
    const heading = more || skip ? "Pages, the best first" : counted(hits.length, "page");
    return [h(".toolbar", h("h2", heading)), h("ol.hits", hits.map(hit))];
  }

  const [urlCard, findUrls] = results(
    "urls",
    (skip) => get("search/urls", { words: words(), skip }),
    drawUrls,
  );
  const [pageCard, findPages] = results(
    "skip",
    (skip) => get("search", { words: words(), skip, history: withHistory.checked }),
    drawPages,
    empty("Search the archive", 'Pages that have all the words come up. Put "a phrase" in quotes.'),
  );

  // The delay may outlast the visit, and the address is then another view's.
  const search = () => element.hidden || choose({ skip: 0, urls: null });
  input.addEventListener("input", debounced(search, 200));
  input.addEventListener("keydown", (event) => event.key === "Enter" && search());
  withHistory.addEventListener("change", search);

  function restore(values) {
    input.value = values.words ?? "";
    withHistory.checked = "history" in values;
    wanted.skip = Number(values.skip) || 0;
    wanted.urls = "urls" in values ? Number(values.urls) || 0 : null;
    choose();
  }

  const element = h(
    ".view.narrow",
    h(".heading", h("h1.grow", "Search"), h("label.check", withHistory, "Earlier versions too")),
    h(".search-box.large", { role: "search" }, icon("search"), input),
    indexing,
    urlCard,
    pageCard,
  );
  const update = () => fill(indexing, progressOf("search", "Reading the pages for the first search"));
  return { element, restore, update, enter: () => input.focus() };
}
