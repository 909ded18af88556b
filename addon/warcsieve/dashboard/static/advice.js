// What a crawl has run into, each with its remedy.

import { linkTo } from "./address.js";
import { h } from "./dom.js";
import { counted, number, sentence } from "./format.js";
import { proposeRule } from "./proposal.js";
import { seed } from "./standing.js";
import { field, urlText } from "./widgets.js";
import { oneAtATime, startJob } from "./work.js";

export const adviceCard = (title, text, ...content) =>
  h(
    "section.card.advice",
    { "aria-label": title },
    h("header", h("h2", title), h("p.faint", text)),
    content,
  );

export const andMore = (count) => count > 0 && h("li.faint", `and ${number(count)} more`);

export function loginAdvice(problem) {
  if (!problem) return null;
  const failure = h("", { role: "alert" });
  const user = h("input", { type: "text", required: true, autocomplete: "username" });
  const password = h("input", { type: "password", autocomplete: "current-password" });
  const onclick = oneAtATime(failure, () => startJob("update", { log_in: true }));
  const onsubmit = oneAtATime(failure, () =>
    startJob("update", { user: user.value, password: password.value }),
  );
  const fields = [field("User name", user), field("Password", password)];
  const typed = h(
    "details.live",
    h("summary", "The site has no login page, and asks in a pop-up box"),
    h("form", { onsubmit }, fields, h("button", "Go on")),
  );
  return adviceCard(
    "The site wants a new login",
    `${sentence(problem)} Log in again, and the crawl goes on where it was turned away.`,
    h(".body.stack", h("", h("button.primary.live", { onclick }, "Log in again")), typed, failure),
  );
}

function restedCard(shapes, count) {
  const rows = shapes.map(({ pattern, rule, urls }) => {
    const onclick = () => proposeRule("Fetch these URLs", rule, seed());
    const fetch = h("button.live", { onclick, "data-key": rule }, "Fetch these too");
    return h("li", h("code.grow", pattern), h("span.faint", counted(urls, "URL")), fetch);
  });
  return adviceCard(
    "Rested traps",
    "These addresses kept coming and brought nothing new, like the months of an empty calendar. " +
      "The crawl has stopped following them, which is usually right.",
    h("ul", rows, andMore(count - rows.length)),
  );
}

function standInsCard(standIns, count) {
  const rows = standIns.map(({ url, kind }) =>
    h(
      "li",
      h("a.grow", { href: linkTo("traffic", { text: url }), "data-key": url }, urlText(url)),
      h("span.faint", kind),
    ),
  );
  return adviceCard(
    "The site sent something else",
    "The earlier copies of these stay in use. Update the mirror when the site is itself again.",
    h("ul", rows, andMore(count - rows.length)),
  );
}

export const crawlAdvice = (rested, restedCount, standIns, standInCount) => [
  restedCount && restedCard(rested, restedCount),
  standInCount && standInsCard(standIns, standInCount),
];
