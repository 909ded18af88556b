// A table that is redrawn while it is in use.

import { h, redraw } from "./dom.js";

const CONTROLS = "a, button";

// `columns` maps each column's class to its heading. Tab stops at one row only, and the arrow
// keys move between the rows. Each control needs a `data-key` that names what it acts on.
export function table(label, columns) {
  const headings = Object.entries(columns).map(([name, text]) =>
    h(`th.${name}`, { scope: "col" }, h("span", text)),
  );
  const body = h("tbody");
  body.addEventListener("keydown", (event) => {
    const cell = event.target.closest("td");
    const row = cell.parentElement;
    const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling };
    if (!next[event.key]) return;
    next[event.key].cells[cell.cellIndex].querySelector(CONTROLS)?.focus();
    event.preventDefault();
  });
  const focusedRow = () => [...body.rows].find((row) => row.contains(document.activeElement));
  const keyOf = (row) => row.querySelector(CONTROLS).dataset.key;

  function placeTabStop() {
    const stop = focusedRow() ?? body.rows[0];
    for (const control of body.querySelectorAll(CONTROLS)) {
      control.tabIndex = stop.contains(control) ? 0 : -1;
    }
  }

  // With `isNews`, a focused row that newer ones have pushed out stays, as the last.
  function show(rows, isNews) {
    const focused = isNews && focusedRow();
    const isPushedOut = focused && !rows.some((row) => keyOf(row) === keyOf(focused));
    redraw(body, rows, isPushedOut && focused);
    placeTabStop();
  }

  body.addEventListener("focusin", placeTabStop);
  const element = h("table", { "aria-label": label }, h("thead", h("tr", headings)), body);
  return { element, show };
}
