// "Refuse this" and "accept this": shows the rule and its effect, and saves it on request.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { urlParts } from "./format.js";
import { previewPane } from "./outlook.js";
import { pollNow, status } from "./status.js";
import { notice, openDialog, ruleText, toast, waiting } from "./widgets.js";
import { oneAtATime, startJob } from "./work.js";

export function actionsFor({ url, verdict, mime }) {
  const { host, folder } = urlParts(url);
  const action = (name, label, detail) => {
    const symbol = name === "accept" ? "accept" : "refuse";
    return { label, detail, symbol, choose: () => propose(label, { action: name, url }) };
  };
  return [
    verdict === "refuse" && action("accept", "Accept this URL"),
    action("host", "Refuse this host", host),
    folder !== "/" && action("folder", "Refuse this folder", folder),
    mime && action("type", "Refuse this type", mime),
  ].filter(Boolean);
}

// `url` says which site the rule is for.
export const proposeRule = (title, rule, url) => propose(title, { action: "rule", rule, url });

// As a sentence has it.
export const nameOf = ({ kind, path }) => (kind === "site" ? path.replace(/^R/, "the r") : path);

// The answer's `headline` says what became of the edit.
export async function saveRules(file, text) {
  const saved = await post("rules/save", { path: file.path, text, version: file.version });
  pollNow();
  const headline = `${saved.created ? "Created" : "Saved"} ${nameOf(file)}. ${saved.message}`;
  return { ...saved, headline: headline.trim() };
}

export async function fetchAccepted() {
  await startJob("fetch");
  toast("Fetching what the rules now accept.");
}

async function propose(title, asked) {
  const edit = h(".stack", { "aria-live": "polite" }, waiting("Trying it"));
  const [failure, effect] = [h("", { role: "alert" }), previewPane()];
  const cancel = h("button", { onclick: () => dialog.close() }, "Cancel");
  const footer = h("footer", cancel);
  const body = h(".body.stack", edit, failure, effect.element);
  const dialog = openDialog("modal", title, body, footer);

  function offer(label, act) {
    const button = label && h("button.primary", { onclick: oneAtATime(failure, act) }, label);
    fill(footer, cancel, button).lastChild.focus();
  }

  function conclude(notices, canFetch) {
    fill(edit, notices);
    effect.show();
    cancel.textContent = "Close";
    offer(canFetch && "Fetch it now", () => fetchAccepted().then(() => dialog.close()));
  }

  async function save({ file, text }, fetches) {
    const saved = await saveRules(file, text).catch(async (error) => {
      if (error.status === 409) await workOut();
      throw error;
    });
    const warnings = saved.warnings.map((warning) => notice("warning", warning));
    conclude([notice("good", saved.headline), warnings], fetches);
    await (fetches ? fetchAccepted() : toast(saved.headline));
    if (!warnings.length) dialog.close();
  }

  async function workOut() {
    const proposal = await post("rules/propose", asked);
    const { problem, accepted, file, text, rules, notes } = proposal;
    if (problem) {
      return conclude(notice(accepted ? "info" : "warning", problem), accepted && status.can_start);
    }
    const place = h("p.faint", `Adds to the end of ${nameOf(file)}:`);
    const remarks = notes.map((note) => notice("info", note));
    fill(edit, place, h(".proposed", rules.map(ruleText)), remarks);
    const fetches = status.can_start && rules[0].startsWith("+");
    offer(fetches ? "Save and fetch" : "Save rule", () => save(proposal, fetches));
    effect.preview({ path: file.path, text });
  }

  await workOut().catch((error) => conclude(notice("error", error.message)));
}
