// "Refuse this" and "accept this": shows the rule and its effect, and saves it on request.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { urlParts } from "./format.js";
import { outlook } from "./outlook.js";
import { pollNow } from "./status.js";
import { notice, openDialog, ruleText, toast, waiting } from "./widgets.js";

export function actionsFor({ url, verdict, mime }) {
  const { host, folder } = urlParts(url);
  const action = (name, label, detail) => {
    const symbol = name === "accept" ? "accept" : "refuse";
    return { label, detail, symbol, choose: () => propose(name, label, url) };
  };
  return [
    verdict === "refuse" && action("accept", "Accept this URL"),
    action("host", "Refuse this host", host),
    folder !== "/" && action("folder", "Refuse this folder", folder),
    mime && action("type", "Refuse this type", mime),
  ].filter(Boolean);
}

export async function saveRules(file, text) {
  const saved = await post("rules/save", { path: file.path, text, version: file.version });
  const effect = saved.live
    ? "The rules are in use now."
    : "Any run that reads it follows the new rules.";
  toast(`${saved.created ? "Created" : "Saved"} ${file.path}. ${effect}`);
  pollNow();
  return saved.file;
}

async function propose(action, title, url) {
  const [edit, effect] = [
    h(".stack", { "aria-live": "polite" }),
    h(".stack", waiting("Trying it")),
  ];
  const cancel = h("button", { onclick: () => dialog.close() }, "Cancel");
  const footer = h("footer", cancel);
  const dialog = openDialog("modal", title, h(".body.stack", edit, effect), footer);
  try {
    const { problem, file, text, rules, notes } = await post("rules/propose", { action, url });
    if (problem) {
      fill(edit, notice("warning", problem));
      effect.remove();
      cancel.textContent = "Close";
      return cancel.focus();
    }
    const place = file.version
      ? `Adds to the end of the rules in ${file.path}:`
      : `Creates ${file.path} with:`;
    const remarks = notes.map((note) => notice("info", note));
    fill(edit, h("p.faint", place), h(".proposed", rules.map(ruleText)), remarks);
    const save = h("button.primary", "Save rule");
    save.addEventListener("click", async () => {
      save.disabled = true;
      try {
        await saveRules(file, text);
        dialog.close();
      } catch (error) {
        edit.append(notice("error", error.message));
        cancel.focus();
      }
    });
    footer.append(save);
    save.focus();
    fill(effect, outlook(await post("rules/preview", { path: file.path, text })));
  } catch (error) {
    fill(effect, notice("error", error.message));
  }
}
