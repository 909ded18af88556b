// One URL: why it gets its verdict, and its captures over time.

import { linkTo } from "./address.js";
import { get } from "./api.js";
import { changeBadge } from "./diff.js";
import { fill, h, icon } from "./dom.js";
import { counted, moment, readable, size } from "./format.js";
import { actionsFor } from "./proposal.js";
import { status } from "./status.js";
import { badge, empty, notice, ruleText, urlText, waiting } from "./widgets.js";
import { latest } from "./work.js";

const GATES = { url: "URL", size: "Size", mime: "Type", robots_txt: "robots.txt" };

const sentence = (text) =>
  text ? text.replace(/^(?!robots\.txt|https?:)./, (first) => first.toUpperCase()) + "." : "";
const section = (title, ...content) => h("section.card", h(".toolbar", title), content);

export const urlLink = (url, href = linkTo("url", { url })) =>
  h("a.address", { href, "data-key": url }, urlText(url));

export const outcomeBadge = ({ verdict, status: code }) =>
  verdict === "accept" && code >= 400 ? badge("fail", `Error ${code}`) : badge(verdict);

export function showUrl(url) {
  location.hash = linkTo("url", { url });
}

function decision({ rule, source, reason, overrode = [] }) {
  const named = rule && [/^[+-]/.test(rule) ? ruleText(rule) : h("code", rule), " "];
  const losers = overrode.map((loser) => [" ", ruleText(loser.rule)]);
  return h(
    ".decision",
    named && h("", named, h("span.faint", source)),
    h("", sentence(reason)),
    losers.length && h(".faint", "It overrides", losers),
  );
}

function step(check) {
  const mark = check.verdict === "unknown" ? "info" : check.verdict;
  const outcome = { accept: "passes", refuse: "refuses", info: "unknown" }[mark];
  const name = h(`span.gate.${mark}`, icon(mark), GATES[check.stage] ?? check.stage);
  return h("li", name, h("span.unseen", outcome), decision(check));
}

async function showBody(place, id) {
  try {
    const { headers, text, cut } = await get("capture", { id });
    const head = headers.map(([name, value]) => [h("span.key", `${name}: `), `${value}\n`]);
    const body = text ? h("pre", { tabindex: 0 }, text, cut && "\n…") : null;
    fill(
      place,
      h("pre", { tabindex: 0 }, head),
      body,
      text == null && h("p.faint", "The body is not text."),
    );
  } catch (error) {
    fill(place, notice("error", error.message));
  }
}

function capture(each) {
  const { id, url, change, before } = each;
  const facts = [
    `Run ${each.run_id}`,
    each.method !== "GET" && each.method,
    each.status,
    each.location ? `redirects to ${readable(each.location)}` : each.mime,
    !each.location && size(each.size),
    each.truncated && "cut short",
  ];
  const when = moment(each.captured_at);
  const isReadable = each.method === "GET" && each.status !== 304;
  const differs = before && (change === "changed" || change === "bytes");
  const body = h(".stack");
  const ontoggle = () => body.firstChild || showBody(body, id);
  return h(
    "li",
    h(
      ".buttons",
      isReadable ? h("a.plain.when", { href: linkTo("read", { url, at: id }) }, when) : when,
      h(".grow"),
      differs && h("a.plain", { href: linkTo("compare", { before, after: id }) }, "Compare"),
      changeBadge(change),
    ),
    h(".faint", facts.filter(Boolean).join(" · ")),
    h("details", { ontoggle }, h("summary", "Headers and source"), body),
  );
}

function recorded(event) {
  const runs = event.first_run_id < event.run_id ? `Runs ${event.first_run_id}–` : "Run ";
  const when = h(".faint", `${runs}${event.run_id} · ${moment(event.at)}`);
  return h("li", h("span.gate", outcomeBadge(event)), h(".decision", decision(event), when));
}

function describe(found) {
  const { url, via, captures, history, gone } = found;
  const actions = actionsFor(found).map(({ label, symbol, choose }) =>
    h("button", { onclick: choose }, icon(symbol), label),
  );
  const hasCopy = captures.some(({ method, status }) => method === "GET" && status < 400);
  const reader = h("a.action.primary", { href: linkTo("read", { url }) }, "Open the page");
  const remover = h("a.action", { href: linkTo("keep", { to: "remove", what: url }) }, "Remove…");
  const outcome = badge(found.verdict, found.verdict === "accept" ? "Accepted" : "Refused");
  const cut =
    found.capture_count > captures.length && h("span.faint", `The last ${captures.length}`);
  const origin = found.embedded ? "Embedded in " : "Linked from ";
  return [
    h("h1.address", urlText(url)),
    via && h("p.via", h("span.faint", origin), urlLink(via)),
    h(".buttons", hasCopy && reader, actions, captures.length && remover),
    gone && notice("warning", h("strong", "It is gone. "), `${readable(gone)}.`),
    section(
      [h("h2.grow", captures.length ? counted(found.capture_count, "capture") : "Captures"), cut],
      captures.length
        ? h("ol.timeline", captures.map(capture).reverse())
        : empty("The archive holds no copy"),
    ),
    section(
      [h("h2.grow", "Under the rules as they are now"), outcome],
      h("ol.steps", found.trail.map(step)),
    ),
    history.length &&
      section(h("h2", "Verdicts on record"), h("ol.steps", history.map(recorded).reverse())),
  ];
}

export function urlView() {
  const [alert, content] = [h("", { role: "alert" }), h(".view")];
  let [url, rulesSeen] = [null, null];
  const lookUp = latest(
    alert,
    () => get("url", { url }),
    (found) => fill(content, describe(found)),
  );

  function load() {
    rulesSeen = status.rules_stamp;
    lookUp().then(() => alert.firstChild && fill(content));
  }

  function restore(values) {
    url = values.url ?? "";
    fill(content, waiting("Looking it up"));
    load();
  }

  const update = () => rulesSeen !== status.rules_stamp && load();
  return { element: h(".view.narrow", alert, content), restore, update };
}
