// The rule editor: checks and previews each edit, and saves only on request.

import { remember } from "./address.js";
import { debounced, get, post, serial } from "./api.js";
import { codeEditor, problemList } from "./code.js";
import { fill, h, icon } from "./dom.js";
import { counted } from "./format.js";
import { idleRules, outlook, previewPane } from "./outlook.js";
import { fetchAccepted, nameOf, saveRules } from "./proposal.js";
import { ruleExamples } from "./rulesbox.js";
import { onStatus, outage, status } from "./status.js";
import { empty, notice, ruleText, setOptions, toast, waiting } from "./widgets.js";
import { oneAtATime } from "./work.js";

const isEdited = (draft) => draft.text !== draft.file.text;
const isAtRisk = (draft) => isEdited(draft) && draft.text !== draft.kept;

const offer = (level, message, ...buttons) =>
  notice(level, h(".choice", h("span.grow", message), buttons));
const button = (label, onclick) => h("button", { onclick }, label);

function presetRules({ source, rules }) {
  const about = h("span.faint", `${counted(rules.length, "rule")} before yours`);
  const name = h("strong", source.replace(/^preset/, "Preset"));
  return h(
    "details.fixed",
    { open: rules.length <= 12 },
    h("summary", icon("lock"), name, about),
    h(".rule-list", rules.map(ruleText)),
  );
}

function whereKept({ kind, version, copied_from: sources }) {
  if (kind !== "site") return !version && "Saving creates this file, for any setting of the job.";
  const origin = sources?.length && ` They came from ${sources.join(", ")}, which is not changed.`;
  return ["The archive keeps these rules for its updates and exports.", origin];
}

// The edit that an earlier page has left, if any. Its file may have changed since.
function draftOf(file) {
  const { text, version } = file.draft ?? file;
  if (text === file.text) return { file, text, kept: file.draft?.text };
  return { file, text, kept: text, newer: version === file.version ? null : file, version };
}

function download({ file, text }) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  const name = file.kind === "site" ? "rules.txt" : file.path.split("/").at(-1);
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

export function rulesView() {
  // For each path: the `file` that the edit started from, its `text`, the text that the server has
  // `kept`, and a `newer` file on disk with the `version` that it replaced.
  const drafts = new Map();
  let draft = null;
  let wantedPath = null;
  let stamp = null;
  let isValid = true;
  let gainless = null; // A text that is known to accept nothing new.

  const [banner, news] = [h("", { role: "status" }), h(".stack", { role: "status" })];
  const [failure, unreadable] = [h("", { role: "alert" }), h("", { role: "alert" })];
  const [presets, state, about] = [h(".stack"), h("span.faint"), h("p.faint.about")];
  const effect = previewPane();
  const editor = codeEditor(() => {
    draft.text = editor.input.value;
    isValid = true;
    fill(news);
    drawState();
    checkSoon();
  });
  const problems = problemList(editor);
  const name = h("strong.clip");
  const picker = h("select", { "aria-label": "File", onchange: pick });
  const revert = h("button.quiet", { onclick: discard }, "Discard");
  const save = oneAtATime(failure, saveDraft);
  const saveIfReady = (event) => saver.ariaDisabled !== "true" && save(event);
  const saver = h("button.primary", { onclick: saveIfReady, "aria-keyshortcuts": "Control+S" });

  // Also leaves the text with the server, where it outlives this page.
  async function submit(each) {
    const { file, text } = each;
    const version = each.newer ? each.version : file.version;
    const keep = isEdited(each) || each.kept != null; // Or else it may be another tab's.
    const found = await post("rules/check", { path: file.path, text, version, keep });
    each.kept = found.kept && text !== file.text ? text : null;
    return found.problems;
  }

  const check = serial(async (isStale) => {
    const { file, text } = draft;
    let found;
    try {
      found = await submit(draft);
    } catch (error) {
      if (error.status == null) throw error;
      return effect.show(empty("No preview", error.message));
    }
    if (isStale() || text !== draft.text) return;
    isValid = !found.some(({ level }) => level === "error");
    problems.show(found);
    drawState();
    if (!isValid) return effect.show(empty("No preview", "Mend the error first."));
    const hint = empty("No edit yet", "Change a rule to see what it gains and loses.");
    if (!isEdited(draft)) effect.show(hint);
    effect.preview({ path: file.path, text }, (preview, searchAll) => {
      gainless = preview.gained.urls ? null : text;
      return [text === file.text ? hint : outlook(preview, searchAll), idleRules(preview)];
    });
  });
  const checkSoon = debounced(check, 300);

  function drawState() {
    state.textContent = isEdited(draft) ? "Not saved" : "";
    saver.textContent = draft.file.version ? "Save" : "Create";
    saver.ariaDisabled = String(!isEdited(draft) || !isValid || Boolean(draft.newer));
    revert.hidden = !isEdited(draft);
    const isStranded = Boolean(outage?.isGone) && isEdited(draft);
    const subject = isStranded ? `stranded ${isAtRisk(draft)}` : draft.newer;
    if (banner.subject === subject) return;
    banner.subject = subject;
    fill(banner, isStranded ? stranded() : draft.newer && conflict());
  }

  function stranded() {
    const where = draft.file.kind === "site" ? "" : ` with ${draft.file.path}`;
    const message = isAtRisk(draft)
      ? "Your latest changes are only in this page."
      : `Your edit is kept. It will be here when you open the dashboard again${where}.`;
    return offer("warning", message, button("Download the text", () => download(draft)));
  }

  function conflict() {
    const message = `While you were editing, a change was made elsewhere to ${nameOf(draft.file)}.`;
    const keep = button("Keep my text", () => take(draft.newer, draft.text));
    return offer("warning", message, button("Load that version", discard), keep);
  }

  function open(chosen) {
    if (chosen !== draft) [news, failure].forEach((each) => fill(each));
    draft = chosen;
    name.textContent = picker.value = draft.file.path;
    fill(about, whereKept(draft.file));
    editor.input.placeholder = draft.file.kind === "job" ? 'rules:\n  - "-*.zip"' : "-*.zip";
    editor.input.readOnly = false;
    editor.setText(draft.text);
    drawState();
    check();
  }

  function pick() {
    if (isAtRisk(draft)) submit(draft).catch(() => {}); // It stays at risk, and leaving asks first.
    wantedPath = picker.value;
    remember({ file: wantedPath }, { step: true });
    open(drafts.get(wantedPath));
  }

  function take(file, text) {
    open(Object.assign(draft, { file, text, newer: null }));
    editor.input.focus();
  }

  function discard() {
    const [{ text }, file] = [draft, draft.newer ?? draft.file];
    take(file, file.text);
    const undo = () => {
      fill(news);
      take(draft.file, text);
    };
    fill(failure);
    fill(news, offer("info", "Your edit was discarded.", button("Undo", undo)));
  }

  async function saveDraft() {
    const [saving, typed] = [Object.assign(draft, { isSaving: true }), draft.text];
    const mayGain = typed !== gainless;
    fill(news);
    try {
      const saved = await saveRules(saving.file, typed);
      saving.file = saved.file;
      if (saving.text === typed) saving.text = saved.file.text;
      toast(saved.headline);
      const fetch = oneAtATime(failure, () => fetchAccepted().then(() => fill(news)));
      const canFetch = mayGain && saved.message && status.can_start;
      const advice = "What the new rules accept can be fetched without a whole update.";
      fill(
        news,
        saved.warnings.map((warning) => notice("warning", warning)),
        canFetch && offer("info", advice, button("Fetch it now", fetch)),
      );
    } catch (error) {
      if (error.status !== 409) throw error; // The banner tells of a conflict.
    } finally {
      saving.isSaving = false;
      load();
    }
  }

  function takeNews(file) {
    const known = drafts.get(file.path);
    if (!known) return drafts.set(file.path, draftOf(file));
    if (known.isSaving) return;
    if (known.file.version === file.version) Object.assign(known, { file, newer: null });
    else if (!isEdited(known) || known.text === file.text) {
      Object.assign(known, { file, text: file.text, newer: null });
    } else Object.assign(known, { newer: file, version: known.file.version });
  }

  const load = serial(async () => {
    stamp = status.rules_stamp;
    let files, fixed;
    try {
      ({ files, fixed } = await get("rules"));
    } catch (error) {
      stamp = null;
      return fill(unreadable, !error.isGone && notice("error", error.message));
    }
    fill(unreadable);
    fill(presets, fixed.map(presetRules));
    files.forEach(takeNews);
    const edited = [...drafts.values()].filter(isEdited).map(({ file }) => file.path);
    const paths = [...new Set([...files.map(({ path }) => path), ...edited])];
    editing.hidden = !paths.length;
    if (editing.hidden) return effect.show(empty("Nothing to edit", "The archive has no run yet."));
    const path = [wantedPath, draft?.file.path, ...edited].find((each) => paths.includes(each));
    setOptions(
      picker,
      paths.map((each) => [each, each]),
      path,
    );
    name.hidden = paths.length > 1;
    picker.hidden = !name.hidden;
    open(drafts.get(path ?? paths.at(-1)));
    if (!element.hidden && !picker.hidden) remember({ file: draft.file.path });
  });

  function restore({ file }) {
    wantedPath = file;
    if (file !== draft?.file.path) stamp = null;
  }

  onStatus(() => draft && drawState());
  addEventListener("beforeunload", (event) => {
    if ([...drafts.values()].some(isAtRisk)) event.preventDefault();
  });
  addEventListener("keydown", (event) => {
    if (element.hidden || event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    saveIfReady();
  });

  picker.hidden = revert.hidden = editor.input.readOnly = true; // Until a file is open.
  Object.assign(saver, { textContent: "Save", ariaDisabled: "true" });
  effect.show(waiting("Reading the rules"));
  const toolbar = h(".toolbar", name, picker, state, h(".grow"), h(".buttons", revert, saver));
  const editing = h("section.card.editing", toolbar, about, editor.element, problems.element);
  const preview = [h(".toolbar", h("h2", "On the recorded traffic")), h(".body", effect.element)];
  const element = h(
    ".view",
    h(".heading", h("h1", "Rules"), h("span.faint", "The last rule that matches a URL wins.")),
    unreadable,
    banner,
    failure,
    news,
    h(
      ".columns",
      h(".stack", editing, presets),
      h(
        ".stack",
        h("section.card.outlook", preview),
        h("section.card.body.group.examples", h("h2", "Examples"), ruleExamples()),
      ),
    ),
  );
  return { element, restore, update: () => stamp !== status.rules_stamp && load() };
}
