// Shows what an edit would gain and lose.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, number, size } from "./format.js";
import { onStatus, status } from "./status.js";
import { causeText, notice, ruleText, urlLine } from "./widgets.js";
import { meter } from "./work.js";

const HEADINGS = {
  refused: "Refused by ",
  "knock-on": "Reached only through pages refused by ",
  accepted: "Accepted by ",
  lifted: "No longer refused by ",
  "undone refused": "No longer refused by ",
  "undone knock-on": "Within reach again, despite ",
  "undone accepted": "No longer let in by ",
  "undone lifted": "Refused again, as once by ",
};
const AT_WORK = "Trying the rules on the traffic";

function amount({ urls, queued, bytes, unknown_sizes }) {
  if (!urls) return "nothing";
  if (queued) return `${number(urls - queued)} kept, ${number(queued)} queued`;
  if (unknown_sizes === urls) return "size unknown";
  return unknown_sizes ? `${size(bytes)} or more` : size(bytes);
}

function total(kind, label, sign, side) {
  const figure = h("strong", side.urls ? sign + counted(side.urls, "URL") : "0 URLs");
  return h(
    `.total.${side.urls ? kind : "none"}`,
    h("span", label),
    figure,
    h("span", amount(side)),
  );
}

function remark({ queued, undecided, size: bytes }) {
  if (queued) return "queued";
  return undecided ? "if size and type pass" : size(bytes);
}

function group(kind, { kind: cause, rule, urls, examples }) {
  const rows = examples.map((change) =>
    h("li", h("span.url-line", urlLine(change.url)), h("span.faint", remark(change))),
  );
  const rest = urls > rows.length && h("li.faint", `and ${number(urls - rows.length)} more`);
  const name = rule === "out of scope" ? "the scope" : causeText(rule);
  const heading = h("h3", h("span", HEADINGS[cause], name), h("span.faint", counted(urls, "URL")));
  return h(`.group.${kind}`, heading, h("ul", rows, rest));
}

// `searchAll` asks for the exact figure, where this one is a limit.
export function outlook({ lost, gained, keeps, urls, exact }, searchAll) {
  const doubt = "Pages that were not searched may link to some of the losses.";
  const search = searchAll && h("button", { onclick: searchAll }, "Search them all");
  return [
    h(
      ".totals",
      total("refuse", exact ? "Loses" : "Loses at most", "−", lost),
      total("accept", "Gains", "+", gained),
    ),
    h(
      "p.faint",
      lost.queued && "What only the queued pages link to is lost as well. ",
      `Then ${number(keeps)} of the ${counted(urls, "URL")} on record would be kept. `,
      "Nothing is deleted from the archive.",
    ),
    !exact && notice("info", h(".choice", h("span.grow", doubt), search)),
    lost.by_rule.map((each) => group("refuse", each)),
    gained.by_rule.map((each) => group("accept", each)),
  ];
}

export function idleRules({ never_fire }) {
  const rows = never_fire.map(({ rule, reason }) =>
    h("li", ruleText(rule), h("span.faint", reason)),
  );
  return rows.length && h(".group.idle", h("h3", "Rules that never decide"), h("ul", rows));
}

onStatus(() => {
  for (const place of document.querySelectorAll(".previewing:not(:empty)")) {
    const [value, max] = status?.work?.preview ?? [];
    if (max) Object.assign(place.querySelector("progress"), { max, value });
  }
});

// A place for the preview of the latest text. The server calls off the work on an earlier one.
export function previewPane() {
  const [progress, result] = [h(".previewing"), h(".stack")];
  let calls = 0;

  // Takes the place of any preview, also of one that is under way.
  function show(...content) {
    calls++;
    fill(progress);
    fill(result, content).ariaBusy = "false";
  }

  async function preview(edit, draw = outlook) {
    const own = ++calls;
    const again = (more) => () => preview({ ...edit, ...more }, draw);
    fill(progress, meter(AT_WORK));
    result.ariaBusy = "true";
    let content;
    try {
      const found = await post("rules/preview", edit);
      content = found.superseded
        ? setback("info", "A preview in another tab took this one's place.", again())
        : draw(found, again({ thorough: true }));
    } catch (error) {
      if (error.status == null) throw error;
      content = setback("error", error.message, again());
    }
    if (own === calls) show(content);
  }

  return { element: h(".stack", progress, result), show, preview };
}

const setback = (level, message, onclick) =>
  notice(level, h(".choice", h("span.grow", message), h("button", { onclick }, "Try again")));
