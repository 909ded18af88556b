// The words, links and embedded files in which two captures differ.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { notice, waiting } from "./widgets.js";

export const CHANGES = {
  first: "First",
  same: "Unchanged",
  new: "New",
  changed: "Changed",
  gone: "Gone",
  bytes: "Only bytes",
  unchecked: "Unchecked",
};
const TAGS = { same: "span", removed: "del", added: "ins" };
const SHOWN_URLS = 200;

export const changeBadge = (change) => h(`span.badge.${change}`, CHANGES[change]);

const more = (count, noun) =>
  count > 0 && h("p.faint", h("code", "warcsieve diff"), ` shows ${counted(count, noun)}.`);

function urls(title, { removed, added }) {
  const items = [
    ...removed.map((url) => h("li", "− ", h("del", url))),
    ...added.map((url) => h("li", "+ ", h("ins", url))),
  ];
  const rest = more(items.length - SHOWN_URLS, "more URL");
  return items.length && h("", h("p.faint", title), h("ul", items.slice(0, SHOWN_URLS)), rest);
}

function describe(diff, source) {
  const words = (passage) => passage.map(([fate, text]) => h(TAGS[fate], text));
  const [was, now] = [diff.before.url, diff.after.url];
  return [
    source && h("p.faint", "A reader sees no difference."),
    was !== now && h("p.faint", `It was at ${was}`),
    diff.notes.map((note) => h("p", note)),
    diff.passages.map((passage) => h("p.passage", { dir: "auto" }, words(passage))),
    more(diff.passages_left_out, "more passage"),
    urls("Links", diff.links),
    urls("Embedded files", diff.files),
  ];
}

// `before` and `after` are the ids of captures.
export function diffView(before, after, source) {
  const place = h(source ? ".stack.diff.source" : ".stack.diff", waiting("Comparing"));
  get("diff", { before, after, source }).then(
    (diff) => fill(place, describe(diff, source)),
    (error) => fill(place, notice("error", error.message)),
  );
  return place;
}
