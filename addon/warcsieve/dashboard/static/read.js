// An archived page as it looked then, or an exported copy.

import { linkTo, onAddress, remember, viewName } from "./address.js";
import { get } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { moment } from "./format.js";
import { frameOn, scriptsNotice } from "./frames.js";
import { empty, notice, setOptions, urlText, waiting } from "./widgets.js";
import { latest } from "./work.js";

const versionName = ({ run_id, captured_at, status }) =>
  `${moment(captured_at)} · Run ${run_id}${status === 200 ? "" : ` · ${status}`}`;

// A fragment, or a query that only the page's script reads.
const partOf = (text = "") => (/^[?#]/.test(text) ? text : "");

export function readView() {
  const [alert, stage] = [h("", { role: "alert" }), h(".stage")];
  const scripts = h("");
  const address = h("h1.grow");
  const versions = h("select", { "aria-label": "Version" });
  const links = h(".buttons");
  const bar = h(".toolbar", address, versions, links);
  let shown = null; // The frame, what it shows, and the capture whose visit that belongs to.

  function describe(url, { capture, versions: all }) {
    shown.url = url;
    fill(address, urlText(url)).title = url;
    versions.hidden = !capture;
    const choices = all.map((each) => [each.id, versionName(each)]).reverse();
    if (capture) setOptions(versions, choices, capture.id);
    const earlier = all[all.findIndex(({ id }) => id === capture?.id) - 1];
    const comparison = earlier && linkTo("compare", { before: earlier.id, after: capture.id });
    const entry = capture && shown.entry?.replace(/\d+(?=\.[0-9a-f]{32})/, capture.id);
    fill(
      links,
      comparison && h("a.action", { href: comparison }, "Compare"),
      h("a.action", { href: linkTo("url", { url }) }, "History"),
      entry &&
        h(
          "a.action",
          { href: `${entry}download`, title: "Download", "aria-label": "Download" },
          icon("export"),
        ),
    );
  }

  async function lookUp({ copy, file, part, ...wanted }) {
    const found = await (copy ? get("copy", { folder: copy }) : get("page", wanted));
    const title = copy ? "The copy" : "The archived page";
    const path = copy ? file : partOf(part);
    return { ...found, ...(found.mounts && (await frameOn(found.mounts, title, path))) };
  }

  const open = latest(alert, lookUp, (found, { copy, url }) => {
    if (viewName() !== "read") return;
    shown = { frame: found.frame, entry: found.entry, visit: found.capture?.id };
    fill(stage, found.frame ?? empty("Not in the archive", "Its history says why."), found.loading);
    fill(scripts, found.frame && scriptsNotice());
    bar.hidden = false;
    if (!copy) return describe(found.capture?.url ?? url ?? "", found);
    fill(address, "The copy ", h("span.faint", copy)).title = copy;
    versions.hidden = true;
    fill(links);
  });

  const follow = latest(
    h(""),
    (url, { visit }) => get("page", { url: url.split("#")[0], at: visit }),
    (found, url, asking) => {
      if (asking !== shown) return;
      describe(found.capture?.url ?? url.split("#")[0], found);
      const rest = url.startsWith(shown.url) ? url.slice(shown.url.length) : url.match(/#.*/)?.[0];
      const part = partOf(rest);
      const at = found.capture?.id ?? shown.visit;
      remember({ url: shown.url, at, part, run: null, date: null });
    },
  );

  function restore(values) {
    shown = null;
    bar.hidden = true;
    fill(scripts);
    fill(stage, waiting("Opening it"));
    open(values).then(() => alert.firstChild && !shown && fill(stage));
  }

  versions.addEventListener("change", () => {
    location.hash = linkTo("read", { url: shown.url, at: versions.value });
  });
  // The page's own scripts may send anything, so it is only ever a place to look up.
  addEventListener("message", ({ source, data }) => {
    if (!shown?.frame || source !== shown.frame.contentWindow) return;
    if (typeof data?.shown !== "string") return;
    if (shown.visit) follow(data.shown, shown);
    else remember({ file: data.shown });
  });
  document.addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
    if (effectiveDirective !== "frame-src" || !shown?.frame) return;
    const back = h("button", { onclick: () => location.reload() }, "Back to the page");
    const advice = h(".choice", h("span.grow", "That leads to the live web, which stays shut here."));
    advice.append(back);
    fill(stage, h(".body", notice("info", advice)));
  });
  onAddress(() => {
    if (viewName() === "read") return;
    shown = null;
    fill(stage); // Or the page would play on.
  });

  return { element: h(".view", alert, h("section.card.reading", bar, scripts, stage)), restore };
}
