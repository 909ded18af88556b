// What leaves the archive: an export, a removal or a pruning.

import { h } from "./dom.js";
import { exportPanel } from "./export.js";
import { prunePanel, removePanel } from "./upkeep.js";
import { segmented } from "./widgets.js";

export function keepView() {
  const panels = { export: exportPanel(), remove: removePanel(), prune: prunePanel() };
  let current = null;

  function show(name, values) {
    current = panels[name];
    tabs.choose(name);
    for (const panel of Object.values(panels)) panel.element.hidden = panel !== current;
    current.restore(values);
    current.update();
  }

  const tabs = segmented("Task", { export: "Export", remove: "Remove", prune: "Prune" }, (name) => {
    location.hash = name === "export" ? "#keep" : `#keep?to=${name}`;
  });
  const element = h(
    ".view.narrow",
    h(".heading", h("h1.grow", "Keep"), tabs),
    Object.values(panels).map((panel) => panel.element),
  );
  return {
    element,
    restore: (values) => show(Object.hasOwn(panels, values.to) ? values.to : "export", values),
    update: () => current.update(),
  };
}
