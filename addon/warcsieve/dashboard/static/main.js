import { announceAddress, place, viewName } from "./address.js";
import { logIn } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { onStatus, outage, pollNow, status } from "./status.js";
import { setUpMirror, VIEWS } from "./views.js";
import { empty, notice } from "./widgets.js";

const part = (id) => document.getElementById(id);
const views = new Map();
let current = null;

function show() {
  if (location.hash.startsWith("#token=")) return location.reload();
  const name = Object.hasOwn(VIEWS, viewName()) ? viewName() : "traffic";
  if (!views.has(name)) {
    views.set(name, VIEWS[name].make());
    part("views").append(views.get(name).element);
  }
  const isArrival = current !== views.get(name);
  current = views.get(name);
  for (const view of views.values()) view.element.hidden = view !== current;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · warcsieve`;
  }
  current.restore?.(place());
  current.update?.();
  if (isArrival) current.enter?.();
  announceAddress();
}

function problem() {
  if (outage?.isGone) {
    const advice = status ? ` To look again, run: warcsieve ui -a ${status.archive}` : "";
    return ["info", `warcsieve has stopped, so this page no longer updates.${advice}`];
  }
  if (outage) return ["error", outage.message];
  if (!status.reload_error) return null;
  return [
    "warning",
    `The saved rules are not in use, and the old ones stay: ${status.reload_error}`,
  ];
}

function onEachStatus() {
  const [level, message = ""] = problem() ?? [];
  if (part("alerts").textContent !== message) fill(part("alerts"), level && notice(level, message));
  document.body.classList.toggle("stopped", Boolean(outage));
  if (outage) return;
  if (current) return current.update?.();
  part("archive").textContent = status.archive;
  for (const hidden of document.querySelectorAll(".top [hidden]")) hidden.hidden = false;
  const tabs = Object.entries(VIEWS).filter(([, { tab }]) => tab);
  fill(
    document.querySelector("nav"),
    tabs.map(([name, { tab }]) => h("a", { href: `#${name}`, "data-view": name }, tab)),
  );
  setUpMirror();
  addEventListener("hashchange", show);
  show();
}

function setUpTheme() {
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.style.colorScheme = localStorage.getItem("theme");
  fill(part("theme"), icon("theme")).addEventListener("click", () => {
    root.style.colorScheme = (root.style.colorScheme || system()) === "dark" ? "light" : "dark";
    if (root.style.colorScheme === system()) root.style.colorScheme = "";
    localStorage.setItem("theme", root.style.colorScheme);
  });
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, input:not([type=radio]), dialog *");
  const box = current?.element.querySelector("input[type=search]");
  if (event.key !== "/" || isTyping || !box) return;
  event.preventDefault();
  box.select();
  box.focus();
});

setUpTheme();
try {
  await logIn();
  onStatus(onEachStatus);
  pollNow();
} catch {
  const advice = "Open the whole address that warcsieve printed, with the #token= at its end.";
  fill(part("views"), h("section.card", empty("This page needs its token", advice)));
  addEventListener("hashchange", () => location.reload());
}
