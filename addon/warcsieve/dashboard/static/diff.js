// Two captures of a page: the words, links and files in which they differ, and both side by side.

import { linkTo, onAddress, viewName } from "./address.js";
import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, moment } from "./format.js";
import { frameOn, scriptsNotice } from "./frames.js";
import { urlText, waiting } from "./widgets.js";
import { latest } from "./work.js";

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

const more = (count, noun) => count > 0 && h("p.faint", `And ${counted(count, noun)}.`);

function urls(title, { removed, added }) {
  const items = [
    ...removed.map((url) => h("li", "− ", h("del", url))),
    ...added.map((url) => h("li", "+ ", h("ins", url))),
  ];
  const rest = more(items.length - SHOWN_URLS, "more URL");
  return items.length && h("", h("p.faint", title), h("ul", items.slice(0, SHOWN_URLS)), rest);
}

function describe(diff) {
  const words = (passage) => passage.map(([fate, text]) => h(TAGS[fate], text));
  const [was, now] = [diff.before.url, diff.after.url];
  return h(
    diff.isSource ? ".body.stack.diff.source" : ".body.stack.diff",
    { tabindex: 0, role: "region", "aria-label": "What changed" },
    diff.isSource && h("p.faint", "A reader sees no difference. This is the source."),
    !diff.isSource && !diff.changed && h("p.faint", "Nothing: the two are the same."),
    was !== now && h("p.faint", `It was at ${was}`),
    diff.notes.map((note) => h("p", note)),
    diff.passages.map((passage) => h("p.passage", { dir: "auto" }, words(passage))),
    more(diff.passages_left_out, "more passage"),
    urls("Links", diff.links),
    urls("Embedded files", diff.files),
  );
}

async function difference({ before, after }) {
  const diff = await get("diff", { before, after });
  if (!diff.bytes_only) return diff;
  return { ...(await get("diff", { before, after, source: true })), isSource: true };
}

async function side(title, at) {
  const { capture, mounts } = await get("page", { at });
  if (!capture) return null;
  const { frame, loading } = await frameOn(mounts, title);
  const when = `${moment(capture.captured_at)} · Run ${capture.run_id}`;
  const link = h("a.plain", { href: linkTo("read", { url: capture.url, at }) }, when);
  return h("section.card", h(".toolbar", h("h2", title), link), h(".stage", frame, loading));
}

export function compareView() {
  const alert = h("", { role: "alert" });
  const [heading, words, sides] = [h(".heading"), h("section.card"), h(".sides")];

  const compare = latest(alert, difference, (diff) => {
    const { url } = diff.after;
    const history = h("a.action", { href: linkTo("url", { url }) }, "History");
    fill(heading, h("h1.grow.address", urlText(url)), history);
    fill(words, h(".toolbar", h("h2", "What changed")), describe(diff));
  });
  const showBoth = latest(
    h(""),
    ({ before, after }) => Promise.all([side("Before", before), side("After", after)]),
    (both) => viewName() === "compare" && fill(sides, both.some(Boolean) && scriptsNotice(), both),
  );

  function restore(values) {
    fill(heading, h("h1", "Compare"));
    fill(words, waiting("Comparing"));
    fill(sides);
    compare(values).then(() => alert.firstChild && fill(words));
    showBoth(values);
  }

  onAddress(() => viewName() !== "compare" && fill(sides));
  return { element: h(".view", heading, alert, words, sides), restore };
}
