// One URL: why it gets its verdict, and its captures over time.

import { get } from "./api.js";
import { changeBadge, diffView } from "./diff.js";
import { fill, h, icon } from "./dom.js";
import { counted, moment, size } from "./format.js";
import { actionsFor } from "./proposal.js";
import { badge, empty, notice, openDialog, ruleText, urlButton, waiting } from "./widgets.js";

const GATES = { url: "URL", size: "Size", mime: "Type", robots_txt: "robots.txt" };

const sentence = (text) =>
  text ? text.replace(/^(?!robots\.txt)./, (first) => first.toUpperCase()) + "." : "";
const section = (title, ...content) => h("section.stack", h("h3", title), content);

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

// The server has compared each answer to a GET with the one before it.
function changeOf(each, earlierOnes) {
  if (each.change) return each.change;
  const earlier = earlierOnes.findLast(({ method }) => method === each.method);
  if (!earlier) return "first";
  return earlier.digest === each.digest && earlier.status === each.status ? "same" : "changed";
}

function capture(each, index, all) {
  const change = changeOf(each, all.slice(0, index));
  const method = each.method !== "GET" && each.method;
  const facts = [
    `Run ${each.run_id}`,
    method,
    each.status,
    each.mime,
    size(each.size),
    each.truncated && "cut short",
  ];
  const place = h(".stack");
  const heading = h(
    "summary",
    h("span", moment(each.captured_at)),
    h("span.faint.grow", facts.filter(Boolean).join(" · ")),
    changeBadge(change),
  );
  const differs = each.before && (change === "changed" || change === "bytes");
  const ontoggle = () => {
    if (place.firstChild) return;
    const body = h(".stack");
    fill(place, differs && diffView(each.before, each.id, change === "bytes"), body);
    showBody(body, each.id);
  };
  return h("li", h("details", { ontoggle }, heading, place));
}

function recorded(event) {
  const runs = event.first_run_id < event.run_id ? `Runs ${event.first_run_id}–` : "Run ";
  const when = h(".faint", `${runs}${event.run_id} · ${moment(event.at)}`);
  return h("li", h("span.gate", badge(event.verdict)), h(".decision", decision(event), when));
}

function describe(found, dialog, difference) {
  const { url, via, captures, history } = found;
  const actions = actionsFor(found).map(({ label, symbol, choose }) => {
    const onclick = () => {
      dialog.close();
      choose();
    };
    return h("button", { onclick }, icon(symbol), label);
  });
  const follow = (other) => {
    dialog.close();
    showUrl(other);
  };
  const outcome = badge(found.verdict, found.verdict === "accept" ? "Accepted" : "Refused");
  const cut =
    found.capture_count > captures.length && h("p.faint", `The last ${captures.length} are shown.`);
  const timeline = h("ol.timeline", captures.map(capture).reverse());
  return [
    h(
      ".stack",
      h("p.full-url", url),
      via &&
        h(
          ".via",
          h("span.faint", found.embedded ? "Embedded in" : "Linked from"),
          urlButton(via, follow),
        ),
      h(".buttons", actions),
    ),
    difference && section("What changed between the runs", difference),
    section(["Under the rules as they are now", outcome], h("ol.steps", found.trail.map(step))),
    section(
      captures.length ? counted(found.capture_count, "capture") : "Captures",
      captures.length ? timeline : empty("The archive holds no copy"),
      cut,
    ),
    history.length && section("Verdicts on record", h("ol.steps", history.map(recorded).reverse())),
  ];
}

export async function showUrl(url, difference = null) {
  const body = h(".body", waiting("Looking it up"));
  const dialog = openDialog("drawer", "About this URL", body);
  try {
    fill(body, describe(await get("url", { url }), dialog, difference));
  } catch (error) {
    fill(body, notice("error", error.message));
  }
}
