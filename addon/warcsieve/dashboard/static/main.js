import { announceAddress, place, viewName } from "./address.js";
import { logIn } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { sentence } from "./format.js";
import { siteName } from "./standing.js";
import { onStatus, outage, pollNow, status } from "./status.js";
import { HOME_VIEWS, setUpMirror, VIEWS } from "./views.js";
import { empty, notice } from "./widgets.js";

const part = (id) => document.getElementById(id);
const views = new Map();
let current = null;
let hasTabs = false;

// Until a new mirror has its archive, there is only its Overview.
function wantedView() {
  const name = viewName();
  if (Object.hasOwn(HOME_VIEWS, name)) return name;
  if (!status?.archive) return "mirrors";
  return hasTabs && Object.hasOwn(VIEWS, name) ? name : "overview";
}

function view(name) {
  if (!views.has(name)) {
    views.set(name, (HOME_VIEWS[name] ?? VIEWS[name]).make());
    views.get(name).element.hidden = true;
    part("views").append(views.get(name).element);
  }
  return views.get(name);
}

function show() {
  if (location.hash.startsWith("#token=")) return location.reload();
  const name = wantedView();
  if (!location.hash) history.replaceState(null, "", `#${name}`);
  const isArrival = current !== view(name);
  current = view(name);
  for (const each of views.values()) each.element.hidden = each !== current;
  drawFrame(name);
  current.restore?.(place());
  current.update?.();
  if (isArrival) current.enter?.();
  announceAddress();
}

function drawFrame(name) {
  const isHome = Object.hasOwn(HOME_VIEWS, name);
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
  }
  part("home").hidden = isHome;
  part("site").hidden = isHome;
  part("tabs").hidden = isHome || !hasTabs;
  if (!isHome) Object.assign(part("site"), { textContent: siteName(), title: status.archive });
  const { tab, title = tab } = HOME_VIEWS[name] ?? VIEWS[name];
  document.title = [title, isHome ? "warcsieve" : siteName()].filter(Boolean).join(" · ");
}

function problem() {
  if (outage?.isGone) {
    const again = " To go on, start the dashboard again with “warcsieve ui”.";
    return ["info", `warcsieve has stopped, so this page no longer updates.${again}`];
  }
  if (outage) return ["error", sentence(outage.message)];
  if (!status.reload_error) return null;
  return [
    "warning",
    `The saved rules are not in use, and the old ones stay: ${status.reload_error}`,
  ];
}

function addTabs() {
  hasTabs = true;
  const tabs = Object.entries(VIEWS).filter(([, { tab }]) => tab);
  fill(
    part("tabs"),
    tabs.map(([name, { tab }]) => h("a", { href: `#${name}`, "data-view": name }, tab)),
  );
  setUpMirror();
}

function onEachStatus() {
  const [level, message = ""] = problem() ?? [];
  if (part("alerts").textContent !== message) fill(part("alerts"), level && notice(level, message));
  // A page that has the final state stays as it is. Any other may be out of date.
  document.body.classList.toggle("stopped", Boolean(outage) && !status?.closing);
  document.body.classList.toggle("closed", Boolean(outage?.isGone));
  if (outage) return;
  if (status.closing && status.archive) view("overview").update();
  const isNewArchive = status.exists && !hasTabs;
  if (isNewArchive) addTabs();
  if (!current) addEventListener("hashchange", show);
  if (!current || isNewArchive) show();
  else if (status.archive && !status.exists && hasTabs) location.reload();
  else current.update?.();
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
  addEventListener("storage", (event) => event.key === "token" && location.reload());
  const advice = "Open the whole address that warcsieve printed, with the #token= at its end.";
  fill(part("views"), h("section.card", empty("This page needs its token", advice)));
  addEventListener("hashchange", () => location.reload());
}
