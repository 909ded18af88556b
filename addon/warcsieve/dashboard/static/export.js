// Writes the archive in another form, and shows first what that will hold.

import { linkTo, remember } from "./address.js";
import { debounced, get, post } from "./api.js";
import { folded, isBusy, outcome } from "./chores.js";
import { fill, h } from "./dom.js";
import { counted, runName, size } from "./format.js";
import { pollNow, status } from "./status.js";
import { field, newId, notice, setOptions } from "./widgets.js";
import { latest, meter, oneAtATime } from "./work.js";

const REPORTS = {
  running: ({ output, progress }) => meter(`Writing ${output}`, progress),
  cancelled: () => notice("info", "The export was cancelled, and everything is as it was."),
  done: ({ lines, entry, copy }) =>
    notice(
      "good",
      lines.map((line) => h("", line)),
      h("code.entry", entry),
      copy && h("a.action", { href: linkTo("read", { copy }) }, "Open the copy"),
    ),
};

function describe({ noun, count, pages, size: bytes, notes, replaces, is_mirror, lost }) {
  const facts = [pages && counted(pages, "page"), `${size(bytes)} as captured`].filter(Boolean);
  const files = counted(lost.count, "file");
  const loss = is_mirror
    ? notice("error", `This is a mirror, and would lose ${files} or their latest version.`)
    : notice("warning", `The earlier export there loses ${files} or their latest version.`);
  return [
    h("p", h("strong", counted(count, noun)), h("span.faint", ` · ${facts.join(" · ")}`)),
    lost.count ? loss : replaces && notice("info", "This replaces the earlier export there."),
    h(
      ".folds",
      folded("Deleted or taken back in time", lost.count, lost.urls),
      notes.map((note) => folded([note.title, h("span.faint", ` ${note.reason}`)], note.count, note.urls)),
    ),
  ];
}

export function exportPanel() {
  const name = newId();
  const formats = status.formats.map(([value, label, about]) => {
    const input = h("input", { type: "radio", name, value });
    return h("label", input, h("span", h("strong", label), h("small", about)));
  });
  const radios = formats.map((label) => label.firstChild);
  const output = h("input", { type: "text", spellcheck: "false" });
  const runs = h("select");
  const withRules = h("input", { type: "checkbox" });
  const [problem, preview, progress] = [h("", { role: "alert" }), h(".stack.preview"), h("")];
  const start = h("button.primary", "Export");
  const cancel = h("button", { type: "button" }, "Cancel the export");
  let typed = null; // Without a path of the user's own, the server offers a fresh one.
  let forecast = null;

  const order = () => ({
    format: radios.find((radio) => radio.checked).value,
    output: typed,
    run: runs.value || null,
    with_rules: withRules.checked,
  });
  const offerPlace = latest(
    h(""),
    () => get("export/place", order()),
    (place) => typed == null && (output.value = place.output),
  );
  const foresee = latest(
    problem,
    () => get("export/preview", order()),
    (found) => fill(preview, describe((forecast = found))),
  );

  async function refresh() {
    forecast = null;
    fill(problem);
    fill(preview, progress);
    update();
    if (typed == null) offerPlace();
    await foresee();
    if (problem.firstChild) fill(preview);
    update();
  }

  const result = outcome("export", REPORTS, refresh);

  function onChange() {
    const { format, run } = order();
    const rules = withRules.checked ? null : "off";
    if (element.checkVisibility()) remember({ format, run, output: typed, rules });
    refresh();
  }

  function listRuns(chosen) {
    const choices = status.runs.map((run) => [run.id, runName(run)]).reverse();
    const isKnown = choices.some(([id]) => String(id) === chosen);
    setOptions(runs, [["", "All runs"], ...choices], isKnown ? chosen : "");
  }

  function update() {
    listRuns(runs.value);
    result.update();
    fill(progress, meter("Working out what goes into it", status.work["export preview"]));
    const loses = forecast?.lost.count > 0;
    start.textContent = loses && !forecast.is_mirror ? "Export and replace them" : "Export";
    // Nothing is written over before the preview has said so.
    const isUnsafe = typed != null && (!forecast || (loses && forecast.is_mirror));
    start.ariaDisabled = String(isBusy() || isUnsafe);
    cancel.hidden = status.export?.state !== "running";
  }

  function restore(values) {
    (radios.find(({ value }) => value === values.format) ?? radios[0]).checked = true;
    listRuns(values.run);
    withRules.checked = values.rules !== "off";
    typed = values.output ?? null;
    output.value = typed ?? "";
    refresh();
  }

  const onsubmit = oneAtATime(result.alert, async () => {
    if (start.ariaDisabled === "true") return;
    await result.start("export", order());
    update();
  });
  const afterTyping = debounced(onChange, 250);
  const oninput = ({ target }) => {
    result.dismiss();
    if (target !== output) return onChange();
    typed = output.value;
    forecast = null;
    update();
    afterTyping();
  };
  start.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  cancel.addEventListener(
    "click",
    oneAtATime(result.alert, () => post("export/cancel").then(pollNow)),
  );
  const element = h(
    "form.card.chore",
    { onsubmit, oninput, "aria-label": "Export" },
    h(
      ".body.stack",
      h(".formats", { role: "radiogroup", "aria-label": "Format" }, formats),
      h(".pair", field("Write to", output), field("From", runs)),
      h("label.check", withRules, "Leave out what the rules refuse now"),
    ),
    h(".body.stack", h("h2", "What goes into it"), problem, preview),
    h(".body.stack", h(".buttons", start, cancel), result.element),
  );
  return { element, restore, update };
}
