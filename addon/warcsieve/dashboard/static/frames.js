// Frames for archived pages. The server's headers and this page's policy keep them fenced in.

import { mirrorId } from "./address.js";
import { h } from "./dom.js";
import { notice } from "./widgets.js";

const PATIENCE_MILLISECONDS = 10_000;
const CONSENT = `scripts of ${mirrorId}`;
let resolvesNames = null;
let confinesScripts = null;

// Null if no answer comes: a browser that asks a name server may take long to say no.
const answerOf = (ask) =>
  new Promise((resolve) => {
    ask(resolve);
    setTimeout(() => resolve(null), PATIENCE_MILLISECONDS);
  });

const loads = (src) =>
  answerOf((say) => h("img", { onload: () => say(true), onerror: () => say(false), src }));

async function passes(src) {
  const frame = h("iframe", { src, sandbox: "allow-scripts", hidden: true });
  const answer = await answerOf((say) => {
    addEventListener("message", ({ source, data }) => source === frame.contentWindow && say(data));
    document.head.append(frame);
  });
  frame.remove();
  return answer;
}

const hasConsent = () => localStorage.getItem(CONSENT) != null;

// Gives the frame, a bar that goes when it has loaded, and the address under which it finds the archive.
export async function frameOn({ scripted, still, probe, trial }, title, path = "") {
  [resolvesNames, confinesScripts] = await Promise.all([
    resolvesNames ?? (probe ? loads(probe).then(Boolean) : false),
    confinesScripts ?? passes(trial),
  ]);
  const { named, plain } = confinesScripts || hasConsent() ? scripted : still;
  const entry = resolvesNames ? named : location.origin + plain;
  const sandbox = `allow-scripts allow-forms${resolvesNames ? " allow-same-origin" : ""}`;
  const frame = h("iframe.archived", { title, sandbox, src: entry + path });
  const loading = h("progress", { "aria-label": "Loading the page" });
  frame.addEventListener("load", () => loading.remove());
  return { frame, loading, entry };
}

// For a browser in which a script could still open a connection, by WebRTC or by preconnecting.
export function scriptsNotice() {
  if (confinesScripts) return null;
  const [level, text, label] = hasConsent()
    ? ["warning", "Scripts are on. In this browser a hostile one could go online.", "Turn them off"]
    : ["info", "Scripts are off, since this browser cannot keep them offline.", "Run them anyway"];
  const onclick = () => {
    if (hasConsent()) localStorage.removeItem(CONSENT);
    else localStorage.setItem(CONSENT, "yes");
    location.reload();
  };
  const element = notice(level, h("span", text), h("button", { onclick }, label));
  element.classList.add("scripts");
  return element;
}
