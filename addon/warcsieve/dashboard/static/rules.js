// The rule editor: checks and previews each edit, and saves only on request.

import { debounced, get, post, serial } from "./api.js";
import { codeEditor } from "./code.js";
import { fill, h, icon } from "./dom.js";
import { counted } from "./format.js";
import { idleRules, outlook } from "./outlook.js";
import { saveRules } from "./proposal.js";
import { status } from "./status.js";
import { empty, newId, notice, ruleText, setOptions, waiting } from "./widgets.js";

const EXAMPLES = [
  ["-*.zip", "refuses by name"],
  ["-*/old/*", "refuses a folder"],
  ["+cdn.example.com/*", "accepts a host"],
  ["-mime:video/*", "refuses a type"],
  ["-*.gif*[>100]", "refuses above 100 KB"],
];
const SHOWN_PROBLEMS = 50;

function fixedRules({ source, rules }) {
  const order = source.startsWith("preset ") ? "before the files' rules" : "after the files' rules";
  const about = h("span.faint", `${counted(rules.length, "rule")}, ${order}`);
  const heading = h("summary", icon("lock"), h("strong", source), about);
  return h(
    "details.fixed",
    { open: rules.length <= 12 },
    heading,
    h(".rule-list", rules.map(ruleText)),
  );
}

export function rulesView() {
  // For each path: the `file` that the edit started from, its `text`, and a `newer` file on disk.
  const drafts = new Map();
  let draft = null;
  let stamp = null;
  let isValid = true;

  const isEdited = (each = draft) => each.text !== each.file.text;
  const [banner, fixed, state] = [h("", { role: "status" }), h(".stack"), h("span.faint")];
  const problems = h(".problems", { id: newId(), "aria-live": "polite" });
  const effect = h(".stack.body");
  const editor = codeEditor(() => {
    draft.text = editor.input.value;
    isValid = true;
    drawState();
    checkSoon();
  });
  editor.input.setAttribute("aria-describedby", problems.id);
  const name = h("strong.clip");
  const picker = h("select", {
    "aria-label": "File",
    onchange: () => open(drafts.get(picker.value)),
  });
  const revert = h(
    "button.quiet",
    { onclick: () => takeFile(draft.newer ?? draft.file) },
    "Discard",
  );
  const saver = h("button.primary", { onclick: save, "aria-keyshortcuts": "Control+S" }, "Save");

  const check = serial(async (isStale) => {
    const { file, text } = draft;
    const found = await post("rules/check", { path: file.path, text }).catch((error) => ({
      problems: [{ level: "error", message: error.message }],
    }));
    if (isStale() || text !== draft.text) return;
    isValid = !found.problems.some(({ level }) => level === "error");
    editor.mark(found.problems);
    fill(problems, found.problems.slice(0, SHOWN_PROBLEMS).map(problemRow));
    drawState();
    preview();
  });
  const checkSoon = debounced(check, 300);

  const preview = serial(async (isStale) => {
    if (!isValid) return fill(effect, empty("No preview", "Mend the error first."));
    const [{ file, text }, edited] = [draft, isEdited()];
    effect.ariaBusy = "true";
    try {
      const found = await post("rules/preview", { path: file.path, text });
      const hint = empty(
        "No edit yet",
        "Change a rule to see what it gains and loses before you save.",
      );
      if (!isStale()) fill(effect, edited ? outlook(found) : hint, idleRules(found));
    } catch (error) {
      fill(effect, notice("error", error.message));
    }
    effect.ariaBusy = "false";
  });

  function problemRow({ level, line, message }) {
    const place = line && h("button.link", { onclick: () => editor.goTo(line) }, `Line ${line}`);
    return notice(level, place, place && " ", message);
  }

  function drawState() {
    const { file, newer } = draft;
    state.textContent = isEdited() ? "Not saved" : file.version ? "" : "Saving creates this file";
    saver.textContent = file.version ? "Save" : "Create";
    saver.ariaDisabled = String(!isEdited() || !isValid || Boolean(newer));
    revert.hidden = !isEdited();
    if (banner.newer === newer) return;
    banner.newer = newer;
    const take = h("button", { onclick: () => takeFile(newer) }, "Load that version");
    const keep = h("button", { onclick: () => takeFile(newer, draft.text) }, "Keep my text");
    const message = `${file.path} was changed elsewhere while you were editing.`;
    fill(banner, newer && notice("warning", h(".choice", h("span.grow", message), take, keep)));
  }

  function open(chosen) {
    draft = chosen;
    name.textContent = draft.file.path;
    const isJob = draft.file.kind === "job";
    editor.input.placeholder = isJob ? 'rules:\n  - "-*.zip"' : "-*.zip";
    editor.input.readOnly = false;
    editor.setText(draft.text);
    drawState();
    check();
  }

  function takeFile(file, text = file.text) {
    open(Object.assign(draft, { file, text, newer: null }));
    editor.input.focus();
  }

  async function save() {
    if (!draft || saver.ariaDisabled === "true") return;
    const saving = Object.assign(draft, { isSaving: true });
    saver.ariaDisabled = "true";
    try {
      const typed = saving.text;
      saving.file = await saveRules(saving.file, typed);
      if (saving.text === typed) saving.text = saving.file.text;
      open(draft);
    } catch (error) {
      if (error.status !== 409) fill(problems, notice("error", error.message));
    }
    saving.isSaving = false;
    drawState();
    load();
  }

  function takeNews(file) {
    const known = drafts.get(file.path);
    if (known?.isSaving || known?.file.version === file.version) return;
    if (known && isEdited(known) && known.text !== file.text) known.newer = file;
    else drafts.set(file.path, Object.assign(known ?? {}, { file, text: file.text, newer: null }));
  }

  const load = serial(async () => {
    stamp = status.rules_stamp;
    let described;
    try {
      described = await get("rules");
    } catch (error) {
      return fill(problems, notice("error", error.message));
    }
    fill(fixed, described.fixed.map(fixedRules));
    if (!described.files.length) {
      editing.hidden = true;
      return fill(effect, empty("Nothing to edit", "The job was read from a pipe, not a file."));
    }
    described.files.forEach(takeNews);
    const paths = described.files.map(({ path }) => path);
    const path = paths.includes(draft?.file.path) ? draft.file.path : paths.at(-1);
    setOptions(
      picker,
      paths.map((each) => [each, each]),
      path,
    );
    name.hidden = paths.length > 1;
    picker.hidden = !name.hidden;
    open(drafts.get(path));
  });

  addEventListener("beforeunload", (event) => {
    if ([...drafts.values()].some((each) => isEdited(each))) event.preventDefault();
  });
  addEventListener("keydown", (event) => {
    if (element.hidden || event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save();
  });

  picker.hidden = revert.hidden = editor.input.readOnly = true; // Until a file is open.
  fill(effect, waiting("Reading the traffic"));
  const toolbar = h(".toolbar", name, picker, state, h(".grow"), h(".buttons", revert, saver));
  const editing = h("section.card", toolbar, editor.element, problems);
  const examples = EXAMPLES.map(([rule, meaning]) =>
    h("li", ruleText(rule), h("span.faint", meaning)),
  );
  const element = h(
    ".view",
    h(".heading", h("h1", "Rules"), h("span.faint", "The last rule that matches a URL wins.")),
    banner,
    h(
      ".columns",
      h(".stack", editing, fixed),
      h(
        ".stack",
        h("section.card.outlook", h(".toolbar", h("h2", "On the recorded traffic")), effect),
        h("section.card.body.group.examples", h("h2", "Examples"), h("ul", examples)),
      ),
    ),
  );
  return { element, update: () => stamp !== status.rules_stamp && load() };
}
