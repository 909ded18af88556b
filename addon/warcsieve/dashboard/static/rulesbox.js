// A box for the rules of a mirror that is yet to be made, with what they would do.

import { debounced, post } from "./api.js";
import { codeEditor, problemList } from "./code.js";
import { fill, h } from "./dom.js";
import { outlook } from "./outlook.js";
import { badge, field, ruleText, urlLine } from "./widgets.js";
import { latest, meter } from "./work.js";

const ROLES = { neighbour: "A page beside it", url: "Your URL" };
const OUTCOMES = { accept: "Accepted", refuse: "Refused", fail: "No good" };
const EXAMPLES = [
  ["-*.zip", "refuses by name"],
  ["-*/old/*", "refuses a folder"],
  ["+cdn.example.com/*", "accepts a host"],
  ["-mime:video/*", "refuses a type"],
  ["-*.gif*[>100]", "refuses above 100 KB"],
];

export const ruleExamples = () =>
  h(
    "ul",
    EXAMPLES.map(([rule, meaning]) => h("li", ruleText(rule), h("span.faint", meaning))),
  );

function verdictRow({ role, url, verdict, rule, reason }) {
  const why = rule && /^[+-]/.test(rule) ? ["by ", ruleText(rule)] : reason;
  const isStart = role === "address" && verdict === "accept";
  const remark = isStart ? "The mirror starts here" : [`${ROLES[role] ?? "The address"}: `, why];
  return h(
    "li",
    badge(verdict, OUTCOMES[verdict]),
    h(".grow", h(".url-line", urlLine(url)), h(".faint", remark)),
  );
}

// `context()` gives the form's { address, folder, preset }: call `refresh` when they change.
// `input` is the textarea, whose "input" events bubble like those of any field.
export function rulesBox(context) {
  const editor = codeEditor(() => refresh());
  const problems = problemList(editor);
  const [failure, verdicts, traffic] = [h("", { role: "alert" }), h("ul.tried"), h(".stack")];
  const url = h("input", { type: "text", placeholder: "/files/report.zip", spellcheck: "false" });
  const trial = () => ({ ...context(), rules: editor.input.value, url: url.value });

  // One at a time, since each reads the whole archive.
  let lastOnTraffic = Promise.resolve();
  let wanted = null;
  const tryOnTraffic = latest(
    traffic,
    (asked) => {
      const ask = () => (asked === wanted ? post("rules/try", { ...asked, traffic: true }) : {});
      return (lastOnTraffic = lastOnTraffic.then(ask, ask));
    },
    ({ preview }, asked) => {
      if (!preview || asked !== wanted) return;
      fill(traffic, h("h3", "On what this folder holds"), outlook(preview));
    },
  );
  const tryRules = latest(
    failure,
    (asked) => post("rules/try", asked),
    (found, asked) => {
      problems.show(found.problems);
      fill(verdicts, found.verdicts.map(verdictRow));
      wanted = found.has_traffic ? asked : null;
      fill(traffic, wanted && meter("Trying the rules on what this folder holds"));
      if (wanted) tryOnTraffic(asked);
    },
  );
  const refresh = debounced(() => tryRules(trial()), 250);

  url.addEventListener("input", refresh);
  url.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  editor.input.placeholder = "-*.zip";
  editor.setText("");
  const element = h(
    ".rules-box.stack",
    h(".card", editor.element, problems.element),
    h("details.group", h("summary", "Examples. The last rule that matches wins."), ruleExamples()),
    field("Try a URL", url),
    failure,
    verdicts,
    traffic,
  );
  const setText = (text) => {
    editor.setText(text);
    refresh();
  };
  return { element, input: editor.input, setText, refresh };
}
