// Shows what an edit would gain and lose.

import { h } from "./dom.js";
import { counted, number, size } from "./format.js";
import { causeText, notice, ruleText, urlText } from "./widgets.js";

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

function amount({ urls, bytes, unknown_sizes }) {
  if (!urls) return "nothing";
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

function group(kind, { kind: cause, rule, urls, examples }) {
  const rows = examples.map((change) =>
    h(
      "li",
      h("span.clip", { title: change.url }, urlText(change.url)),
      h("span.faint", change.undecided ? "if size and type pass" : size(change.size)),
    ),
  );
  const rest = urls > rows.length && h("li.faint", `and ${number(urls - rows.length)} more`);
  const name = rule === "out of scope" ? "the scope" : causeText(rule);
  const heading = h("h3", h("span", HEADINGS[cause], name), h("span.faint", counted(urls, "URL")));
  return h(`.group.${kind}`, heading, h("ul", rows, rest));
}

export function outlook(preview) {
  const { lost, gained } = preview;
  return [
    h(".totals", total("refuse", "Loses", "−", lost), total("accept", "Gains", "+", gained)),
    h(
      "p.faint",
      `Then ${number(preview.keeps)} of the ${counted(preview.urls, "URL")} on record would be kept. `,
      "Nothing is ever deleted from the archive.",
    ),
    lost.by_rule.map((each) => group("refuse", each)),
    gained.by_rule.map((each) => group("accept", each)),
    !preview.exact &&
      notice("info", "Pages that were not searched may link to some of the losses."),
  ];
}

export function idleRules({ never_fire }) {
  const rows = never_fire.map(({ rule, reason }) =>
    h("li", ruleText(rule), h("span.faint", reason)),
  );
  return rows.length && h(".group.idle", h("h3", "Rules that never decide"), h("ul", rows));
}
