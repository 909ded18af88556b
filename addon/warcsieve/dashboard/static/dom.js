// Builds elements. Strings only ever become text nodes, and the CSP forbids parsing markup.

export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

// Redraws a part that updates by itself, and leaves the focus on the control with the same key.
export function redraw(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (!key) return;
  const controls = [...element.querySelectorAll("[data-key]")];
  controls.find((control) => control.dataset.key === key)?.focus({ preventScroll: true });
}

// A click is lost if its button is replaced between the press and the release.
export async function unpressed(element, isInUse = () => false) {
  while (element.matches(":active") || isInUse()) {
    await new Promise((resume) => setTimeout(resume, 50));
  }
}

const ICONS = {
  accept: "M3.5 8.5l3 3 6-7",
  refuse: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM4.2 4.2l7.6 7.6",
  fail: "M8 2.5l6 10.5H2zM8 6.8v2.6M8 11.2v.1",
  add: "M8 3v10M3 8h10",
  stop: "M4 4h8v8H4z",
  update: "M13 8a5 5 0 11-1.6-3.7M12 2v2.8H9.2",
  close: "M4 4l8 8M12 4l-8 8",
  export: "M8 2.5v7.5M5 7l3 3 3-3M3 11v2.5h10V11",
  info: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 7.5V11M8 5.2v.1",
  lock: "M4 7.5h8V13H4zM5.5 7.5V5.5a2.5 2.5 0 015 0v2",
  more: [3.5, 8, 12.5].map((x) => `M${x} 7.5a.5.5 0 100 1 .5.5 0 000-1`).join(""),
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3.5l7 4.5-7 4.5z",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.3 10.3l3.2 3.2",
  theme: "M13.5 9.5A5.7 5.7 0 016.5 2.5a5.7 5.7 0 107 7z",
};

export function icon(name) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = create("svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  svg.appendChild(create("path")).setAttribute("d", ICONS[name]);
  return svg;
}
