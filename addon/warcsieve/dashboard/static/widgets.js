// The small parts that several views share.

import { fill, h, icon } from "./dom.js";
import { readable, urlParts } from "./format.js";

const VERDICTS = { accept: "Kept", refuse: "Refused", fail: "Failed" };
const NOTICE_ICONS = { error: "fail", warning: "fail", good: "accept", info: "info" };
const URL_END = 22;
let serialNumber = 0;

export const newId = () => `part-${++serialNumber}`;

export const badge = (verdict, label = VERDICTS[verdict]) =>
  h(`span.badge.${verdict}`, icon(verdict), label);

export const notice = (level, ...content) =>
  h(`.notice.${level}`, icon(NOTICE_ICONS[level]), h(".grow", content));

export const empty = (title, advice) => h(".empty", h("strong", title), advice && h("p", advice));

export const waiting = (label) =>
  h(".empty", h("progress", { "aria-label": label }), h("p", label));

export const ruleText = (rule) => h(`code.rule.${rule[0] === "+" ? "plus" : "minus"}`, rule);

export const causeText = (cause) => (/^[+-]/.test(cause) ? ruleText(cause) : cause);

export const field = (label, control) => h("label.field", h("span", label), control);

export function urlText(url) {
  const { host, path, query } = urlParts(readable(url));
  return [h("span.faint", host), path, query && h("span.faint", query)];
}

// For a `.url-line`, which leaves out the middle where there is no room for all.
export function urlLine(url) {
  const { host, path, query } = urlParts(readable(url));
  const rest = [...(path + query)];
  const [start, end] = [rest.slice(0, -URL_END), rest.slice(-URL_END)];
  const head = h("span", { title: url }, h("span.faint", host), start.join(""));
  return [head, h("span", end.join(""))];
}

export function toast(message, symbol = "accept") {
  const note = h(".toast", icon(symbol), message);
  document.getElementById("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), 7000);
}

// Radio buttons in the shape of one switch. `choices` maps each value to its label.
export function segmented(label, choices, onChoose) {
  const name = newId();
  const options = Object.entries(choices).map(([value, text], index) => {
    const input = h("input", { type: "radio", name, value, checked: index === 0 });
    input.addEventListener("change", () => onChoose(value));
    return h("label", input, h("span", text));
  });
  const group = h(".segmented", { role: "radiogroup", "aria-label": label }, options);
  group.choose = (value) => {
    for (const input of group.querySelectorAll("input")) input.checked = input.value === value;
  };
  return group;
}

// `choices` is a list of [value, label]. An open list is not disturbed unless they changed.
export function setOptions(select, choices, chosen) {
  const signature = JSON.stringify(choices);
  if (select.signature !== signature) {
    select.signature = signature;
    fill(
      select,
      choices.map(([value, label]) => h("option", { value }, label)),
    );
  }
  if (select.value !== String(chosen)) select.value = chosen;
}

// A modal dialog that removes itself. The browser keeps the focus inside, and then gives it back.
export function openDialog(shape, title, ...content) {
  const id = newId();
  const close = () => dialog.close();
  const closer = h("button.quiet.square", { "aria-label": "Close", onclick: close }, icon("close"));
  const dialog = h(
    `dialog.${shape}`,
    { "aria-labelledby": id, closedby: "any", onclose: () => dialog.remove() },
    h("header", h("h2", { id }, title), closer),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// `items` is a list of { label, detail, symbol, choose }.
export function openMenu(opener, items) {
  const close = () => {
    menu.hidePopover();
    opener.focus();
  };
  const buttons = items.map(({ label, detail, symbol, choose }) => {
    const onclick = () => {
      close();
      choose();
    };
    const text = h("span", label, detail && h("small", detail));
    return h("button", { role: "menuitem", tabindex: -1, onclick }, icon(symbol), text);
  });
  const menu = h(".menu", { popover: "auto", role: "menu", "aria-label": "Actions" }, buttons);
  menu.addEventListener("keydown", (event) => {
    const at = buttons.indexOf(document.activeElement);
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next != null) buttons.at(next % buttons.length).focus();
    else if (event.key === "Escape" || event.key === "Tab") close();
    else return;
    event.preventDefault();
  });
  menu.addEventListener("toggle", (event) => {
    opener.setAttribute("aria-expanded", String(event.newState === "open"));
    if (event.newState === "closed") menu.remove();
  });
  document.querySelector("main").append(menu);
  menu.showPopover();
  const box = opener.getBoundingClientRect();
  const fitsBelow = box.bottom + menu.offsetHeight + 8 < innerHeight;
  menu.style.top = `${scrollY + (fitsBelow ? box.bottom + 4 : box.top - menu.offsetHeight - 4)}px`;
  menu.style.left = `${Math.max(8, box.right - menu.offsetWidth)}px`;
  buttons[0].focus({ preventScroll: true });
}

// The buttons stay focusable at either end, where a disabled one would drop the focus.
export function pager(backLabel, forwardLabel, turn) {
  const button = (label, step) => {
    // A double click turns one page.
    const onclick = ({ currentTarget, detail }) =>
      currentTarget.ariaDisabled !== "true" && detail !== 2 && turn(step);
    return h("button", { onclick }, label);
  };
  const [place, back, forward] = [h("span.grow"), button(backLabel, -1), button(forwardLabel, 1)];
  const element = h(".pager", place, back, forward);
  element.show = (text, hasBack, hasForward) => {
    place.textContent = text;
    back.ariaDisabled = String(!hasBack);
    forward.ariaDisabled = String(!hasForward);
    element.hidden = !hasBack && !hasForward;
  };
  element.hidden = true;
  return element;
}
