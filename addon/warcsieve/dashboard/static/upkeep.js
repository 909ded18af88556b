// Removing and pruning. Neither can be undone, so the button comes only with the preview.

import { remember } from "./address.js";
import { get, post } from "./api.js";
import { folded, isBusy, outcome } from "./chores.js";
import { fill, h } from "./dom.js";
import { counted, moment, runName, size } from "./format.js";
import { status } from "./status.js";
import { field, notice, setOptions } from "./widgets.js";
import { latest, meter, oneAtATime } from "./work.js";

const EXTENTS = [
  ["views", "With their print and other views"],
  ["exact", "Only these addresses"],
  ["copies", "With every page that has their text"],
];
const GOING = {
  urls: "Erased from the archive",
  files: "Files deleted",
  folders: "Copies exported again",
  not_held: "Not in the archive, and kept out",
};
const STAYING = {
  copies: "Stay, and still show its text",
  redirect_targets: "Stay, though a removed URL redirected to them",
  embedded: "Stay, though only removed pages embed them",
  linking: "Stay, and link to it",
  other_files: "Stay, and may hold it",
};

const rewriting = (bytes) =>
  meter("Rewriting the archive, in KB", bytes?.map((each) => Math.ceil(each / 1024)));

// `controls` are named as in the address. `describe` gives a preview, and its button's label.
function panel({ chore, route, about, controls, fields, ask, describe, reports, onEnd, after }) {
  const [problem, preview, progress] = [h("", { role: "alert" }), h(".stack.preview"), h("")];
  const confirm = h("button.primary.danger", { type: "button" });
  const result = outcome(chore, reports, () => onEnd?.());
  const lower = h(".body.stack", problem, preview, result.element);
  let plan = null;
  let edits = 0;

  const values = () =>
    Object.fromEntries(Object.entries(controls).map(([name, { value }]) => [name, value || null]));
  const foresee = latest(problem, ask, (found, _values, editsThen) => {
    if (editsThen !== edits) return;
    plan = found;
    const [content, label] = describe(found);
    fill(preview, h("h2", "What goes"), content, label && h(".buttons", fill(confirm, label)));
  });

  function forget() {
    edits++;
    plan = null;
    fill(problem);
    fill(preview);
  }

  function update() {
    result.update();
    fill(progress, meter("Looking through the archive", status.work[`${chore} preview`]));
    confirm.ariaDisabled = String(isBusy());
  }

  function restore(given) {
    for (const [name, control] of Object.entries(controls)) {
      control.value = given[name] ?? control.dataset.usual ?? "";
    }
    forget();
    onEnd?.();
  }

  async function onsubmit(event) {
    event.preventDefault();
    forget();
    result.dismiss();
    fill(preview, progress);
    await foresee(values(), edits);
    if (problem.firstChild) fill(preview);
  }

  function oninput() {
    forget();
    result.dismiss();
    remember(values());
  }

  const begin = async () => {
    if (!plan || isBusy()) return;
    await result.start(route, { number: plan.number });
    forget();
  };
  confirm.addEventListener("click", oneAtATime(result.alert, begin));
  const upper = h(".body.stack", h("p.faint", about), fields, h(".buttons", h("button", "Preview")));
  const form = h("form.card.chore", { onsubmit, oninput }, upper, lower);
  return { element: h(".view", form, after), restore, update };
}

function describeRemoval(plan) {
  const folds = (titles) =>
    Object.entries(titles).map(([key, title]) =>
      folded(title, plan[key].count, plan[key].items, { open: key === "urls" }),
    );
  const captures = counted(plan.captures, "capture");
  const content = [
    h("p", h("strong", captures), h("span.faint", ` of ${counted(plan.urls.count, "URL")}`)),
    !plan.compared_all && notice("warning", "There is too much text to look for it on all pages."),
    h(".folds", folds(GOING)),
    h(".folds", folds(STAYING)),
  ];
  return [content, plan.captures ? `Erase ${captures} for good` : "Clean up what is left"];
}

function pastRemovals() {
  const [alert, list] = [h("", { role: "alert" }), h("ul.matches")];
  const element = h("section.card", h(".toolbar", h("h2", "Kept out of later runs")), alert, list);
  element.hidden = true;

  function item({ number, at, rules, note }) {
    const lift = oneAtATime(alert, async () => draw(await post("removals/lift", { number })));
    const what = [rules.join(" "), note].filter(Boolean).join(" · ");
    const text = h("span.grow", `Removal of ${moment(at)} `, h("span.faint", what));
    return h("li", text, h("button", { onclick: lift }, "Let in again"));
  }

  function draw({ removals }) {
    fill(list, removals.map(item).reverse());
    element.hidden = !removals.length;
  }

  return { element, load: latest(alert, () => get("removals"), draw) };
}

export function removePanel() {
  const placeholder = "https://example.com/people/jane\n-example.com/private/*";
  const what = h("textarea", { rows: 3, spellcheck: "false", placeholder });
  const extent = h("select", { "data-usual": "views" });
  setOptions(extent, EXTENTS, "views");
  const past = pastRemovals();
  return panel({
    chore: "removal",
    route: "remove",
    about:
      "Erases every capture of some pages, from the archive and its copies, and keeps them out of later runs.",
    controls: { what, extent },
    fields: [field("Addresses, or rules that refuse them", what), field("Remove them", extent)],
    ask: (values) => post("remove/preview", { ...values, what: values.what ?? "" }),
    describe: describeRemoval,
    reports: {
      running: ({ progress }) => rewriting(progress),
      done: ({ captures, staying }) => [
        notice("good", `Removed ${counted(captures, "capture")}.`),
        h(".folds", folded("These files may still hold it", staying.count, staying.items, { open: true })),
      ],
    },
    onEnd: past.load,
    after: past.element,
  });
}

function describePruning({ captures, runs, freed, spared }) {
  const stay = spared && h("p.faint", `Old, but still the latest copy: ${counted(spared, "capture")}.`);
  if (!runs.length) return [[h("p", "Nothing to prune."), stay], null];
  const line = ({ id, captures: lost, is_whole }) => {
    const run = status.runs.find((each) => each.id === id);
    const loss = is_whole ? `all of it, ${counted(lost, "capture")}` : counted(lost, "capture");
    return h("li", h("span.grow", run ? runName(run) : `Run ${id}`), h("span.faint", loss));
  };
  const total = counted(captures, "capture");
  const content = [
    h("p", h("strong", total), h("span.faint", ` · frees about ${size(freed)}`)),
    h("ul.folds", runs.map(line)),
    stay,
  ];
  return [content, `Drop ${total} for good`];
}

export function prunePanel() {
  const runs = h("input", { type: "number", min: 1, "data-usual": "3" });
  const before = h("input", { type: "date" });
  return panel({
    chore: "pruning",
    route: "prune",
    about: "Drops old captures to free space. The latest good copy of every URL stays.",
    controls: { keep_runs: runs, before },
    fields: h(".pair", field("Runs to keep whole", runs), field("Drop only what is older than", before)),
    ask: (values) => get("prune/preview", values),
    describe: describePruning,
    reports: {
      running: ({ progress }) => rewriting(progress),
      done: ({ captures, freed }) =>
        notice("good", `Dropped ${counted(captures, "capture")}, which freed ${size(Math.max(0, freed))}.`),
    },
  });
}
