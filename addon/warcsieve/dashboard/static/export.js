// The export button, its dialog, and the export's progress.

import { post } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { number, runName } from "./format.js";
import { onStatus, pollNow, status } from "./status.js";
import { field, newId, notice, openDialog, setOptions, toast } from "./widgets.js";

function report({ state, output, progress, error, lines, entry }) {
  if (state === "failed") return notice("error", error);
  if (state === "done") {
    return notice(
      "good",
      lines.map((line) => h("", line)),
      h("code.entry", entry),
    );
  }
  const [value, max] = progress ?? [];
  const count = max && `: ${number(value)} of ${number(max)}`;
  return [
    h("progress", { value, max, "aria-label": "Export" }),
    h("p.faint", `Writing ${output}`, count),
  ];
}

function openForm(result) {
  const output = h("input", { type: "text", value: status.output, spellcheck: "false" });
  const runs = h("select");
  const choices = status.runs.map((run) => [run.id, runName(run)]).reverse();
  setOptions(runs, [["", "All runs"], ...choices], "");
  const withRules = h("input", { type: "checkbox", checked: true });
  const name = newId();
  let format = "folder";
  const suffixes = status.formats.flatMap((each) => each[3]).map((suffix) => `\\${suffix}`);
  const ending = new RegExp(`(${suffixes.join("|")}|-bag|/+|^\\.)$`);
  const formats = status.formats.map(([value, label, about, [suffix = ""]]) => {
    const onchange = () => {
      format = value;
      // A bag is a folder too, and cannot share the copy's.
      const end = value === "bagit" ? "-bag" : suffix;
      output.value = (output.value.replace(ending, "") || "site") + end;
    };
    const input = h("input", { type: "radio", name, checked: value === format, onchange });
    return h("label", input, h("span", h("strong", label), h("small", about)));
  });
  const refusal = h("", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    fill(refusal);
    const values = {
      format,
      output: output.value,
      run: runs.value || null,
      with_rules: withRules.checked,
    };
    await post("export", values).catch((error) => fill(refusal, notice("error", error.message)));
    pollNow();
  };
  const body = h(
    ".body.stack",
    h(".formats", { role: "radiogroup", "aria-label": "Format" }, formats),
    h(".pair", field("Write to", output), field("From", runs)),
    h("label.check", withRules, "Leave out what the rules refuse now"),
    refusal,
    result,
  );
  const close = h("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const form = h(
    "form",
    { onsubmit },
    body,
    h("footer", close, h("button.primary", "Start export")),
  );
  const dialog = openDialog("modal", "Export", form);
  formats[0].firstChild.focus();
}

export function setUpExport(button) {
  const result = h(".stack", { role: "status" });
  let shown = "null";
  fill(button, icon("export"), "Export").addEventListener("click", () => openForm(result));
  onStatus(() => {
    const state = status?.export;
    if (!state || JSON.stringify(state) === shown) return;
    const wasRunning = JSON.parse(shown)?.state === "running";
    shown = JSON.stringify(state);
    fill(result, report(state));
    fill(button, icon("export"), state.state === "running" ? "Exporting…" : "Export");
    if (wasRunning && state.state !== "running" && !result.isConnected) {
      toast(state.lines?.[0] ?? `The export failed: ${state.error}`, state.error && "fail");
    }
  });
}
