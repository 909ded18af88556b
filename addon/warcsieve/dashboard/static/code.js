// A plain textarea over a coloured copy of its text, with line numbers and marked problems.

import { fill, h } from "./dom.js";
import { newId, notice } from "./widgets.js";

// Beyond this, colouring each keystroke would be felt.
const COLOURED_LINES = 3000;
const SHOWN_PROBLEMS = 50;
const COMMENT = /(?<comment>(?<=^|\s)#.*)/;
const KEY = /(?<key>(?<=^[\s-]*)[a-z_][\w-]*:(?=\s|$))/;
const QUOTED_RULE = /(?<quote>["'])[+-].*?\k<quote>/;
const BARE_RULE = /(?<=^|[\s[,])[+-][^\s-]\S*/;
const TOKEN = new RegExp(
  [COMMENT, KEY, QUOTED_RULE, BARE_RULE].map(({ source }) => source).join("|"),
  "g",
);

function coloured(line) {
  const pieces = [];
  let done = 0;
  for (const { 0: text, index, groups } of line.matchAll(TOKEN)) {
    const sign = text[groups.quote ? 1 : 0] === "+" ? "plus" : "minus";
    const kind = groups.comment ? "comment" : groups.key ? "key" : sign;
    pieces.push(line.slice(done, index), h(`span.${kind}`, text));
    done = index + text.length;
  }
  return [...pieces, line.slice(done)];
}

export function codeEditor(onInput) {
  const copy = h(".copy", { "aria-hidden": "true" });
  const input = h("textarea", {
    spellcheck: "false",
    autocapitalize: "off",
    "aria-label": "Rules",
  });
  const sheet = h(".sheet", copy, input);
  let problems = [];

  function draw() {
    const lines = input.value.split("\n");
    const isPlain = lines.length > COLOURED_LINES;
    sheet.classList.toggle("plain", isPlain);
    const levels = new Map(problems.map(({ line, level }) => [line, level]));
    const drawn = (isPlain ? [] : lines).map((line, index) => {
      const level = levels.get(index + 1);
      return h(level ? `.line.${level}` : ".line", coloured(line));
    });
    fill(copy, drawn);
  }

  input.addEventListener("input", () => {
    draw();
    onInput();
  });

  return {
    element: h(".code", sheet),
    input,
    setText(text) {
      if (input.value !== text) input.value = text;
      draw();
    },
    mark(found) {
      problems = found;
      input.ariaInvalid = String(found.some(({ level }) => level === "error"));
      draw();
    },
    goTo(line) {
      const lines = input.value.split("\n").slice(0, line);
      const end = lines.join("\n").length;
      input.focus();
      input.setSelectionRange(end - lines.at(-1).trimStart().length, end);
      copy.children[line - 1]?.scrollIntoView({ block: "nearest" });
    },
  };
}

// The errors and warnings below an editor, each with a link to its line.
export function problemList(editor) {
  const element = h(".problems", { id: newId(), "aria-live": "polite" });
  editor.input.setAttribute("aria-describedby", element.id);

  function row({ level, line, message }) {
    const attributes = { type: "button", onclick: () => editor.goTo(line) };
    return notice(level, line && [h("button.link", attributes, `Line ${line}`), " "], message);
  }

  function show(problems) {
    editor.mark(problems);
    fill(element, problems.slice(0, SHOWN_PROBLEMS).map(row));
  }

  return { element, show };
}
