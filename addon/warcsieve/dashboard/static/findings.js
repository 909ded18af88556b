// What the check found in the copy.

import { linkTo } from "./address.js";
import { andMore } from "./advice.js";
import { picture } from "./api.js";
import { h, icon } from "./dom.js";
import { counted, number, sentence, shortAddress } from "./format.js";
import { status } from "./status.js";
import { notice, openDialog } from "./widgets.js";

let pictures = { of: null, byPath: new Map() };

// They are loaded ahead, since a dashboard may stop as soon as the page has the findings.
export async function loadScreenshots(check) {
  if (!check || pictures.of === check.checked_at) return;
  const examples = check.groups.flatMap((group) => group.examples);
  const paths = new Set(examples.map(({ screenshot }) => screenshot).filter(Boolean));
  const load = async (path) => [path, await picture("screenshot", { path }).catch(() => null)];
  const byPath = new Map(await Promise.all([...paths].map(load)));
  for (const address of pictures.byPath.values()) URL.revokeObjectURL(address);
  pictures = { of: check.checked_at, byPath };
}

function thumbnail({ screenshot, page }) {
  const src = pictures.byPath.get(screenshot);
  const alt = `Screenshot of ${shortAddress(page)}`;
  const onclick = () => openDialog("screenshot", shortAddress(page), h("img", { src, alt }));
  return src && h("button.thumbnail", { onclick }, h("img", { src, alt }));
}

function exampleRow(finding) {
  const { subject, detail, page, path } = finding;
  const href = linkTo("read", { copy: status.folder, file: path });
  const where = page && page !== subject ? `On ${shortAddress(page)}` : "Open this page";
  return h(
    "li",
    thumbnail(finding),
    h(
      ".grow",
      h("p", shortAddress(subject)),
      detail && h("small", detail),
      path && h("small", h("a", { href }, where)),
    ),
  );
}

function groupOf({ heading, broken, count, remedy, examples }) {
  const amount = h(broken ? "span.badge.fail" : "span.badge", number(count));
  return h(
    "details",
    { open: broken },
    h("summary", h("span", heading), amount),
    remedy && h("p.faint", remedy),
    h("ul", examples.map(exampleRow), andMore(count - examples.length)),
  );
}

function verdictOf(check) {
  if (!check || (check.unchecked && !check.broken)) return ["info", "The copy is unchecked"];
  if (check.broken) return ["fail", `The check found ${counted(check.broken, "fault")}`];
  return ["accept", "The check found nothing broken"];
}

// `onRepair` is false while no job can start.
export function findings(report, onRepair) {
  if (!report) return null;
  const { check } = report;
  const [symbol, verdict] = verdictOf(check);
  const fetched = check?.fetched ? ` Fetched ${counted(check.fetched, "missing file")}.` : "";
  const text = check ? check.coverage + fetched : "Repair looks at it, and fetches what it lacks.";
  const attributes = { onclick: onRepair, "data-action": "repair", "data-key": "repair" };
  const harmless = check?.groups.filter(({ broken }) => !broken) ?? [];
  const remarks = check?.remarks.map((remark) => notice("info", sentence(remark))) ?? [];
  return h(
    "section.card.advice.findings",
    { "aria-label": "The check" },
    h(
      "header",
      h(".grow", h(`h2.${symbol}`, icon(symbol), verdict), h("p.faint", text)),
      onRepair && h("button.live", attributes, "Repair"),
    ),
    remarks.length && h(".body.stack", remarks),
    check?.groups.filter(({ broken }) => broken).map(groupOf),
    harmless.length && [h("h3.faint", "No fault of the copy"), harmless.map(groupOf)],
  );
}
