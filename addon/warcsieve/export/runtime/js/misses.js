// Misses: what the copy lacks goes to the console, where misses.py reads it, and to the reader.

const UNSEEN_WORDS =
  "analytics?|(google)?tagmanager|gtag|gtm|doubleclick|googlesyndication|ads?|adserver|adsystem" +
  "|beacons?|collect|telemetry|metrics|track(er|ing)?|pixel|ping|heartbeat|stats|rum|vitals" +
  "|insights|log(ging)?|sentry|matomo|piwik|plausible|hotjar|consent|favicon|sockjs|livereload";
const UNSEEN = new RegExp(`(?<![a-z])(${UNSEEN_WORDS})(?![a-z])`, "i");

const siteOf = (url) => url.hostname.split(".").slice(-2).join(".");
const isOwnSite = (url) => siteOf(url) === siteOf(web.page);

// Unlike the browser's user activation, this is not inherited from the page before.
let lastAction = -Infinity;
const hasJustActed = () => performance.now() - lastAction < 5000;
for (const type of ["click", "keydown", "change"]) {
  addEventListener(type, (event) => event.isTrusted && (lastAction = performance.now()), true);
}

function isOnShow(element) {
  const shown = element.localName === "source" ? element.parentElement : element;
  const isSpeck = ["width", "height"].some(
    (side) => parseFloat(shown?.style[side] || shown?.getAttribute(side)) <= 2,
  );
  return Boolean(shown?.isConnected) && !isSpeck && (shown.checkVisibility?.() ?? true);
}

// Whether a reader lacks something without it. `element` is the one that would show it.
function isNoticed(use, url, element) {
  if (use === "page") return hasJustActed() || isOwnSite(url);
  if (use === "route") return false;
  if (element && ["image", "media", "frame"].includes(use)) {
    return isOnShow(element) && (isOwnSite(url) || !UNSEEN.test(url.hostname + url.pathname));
  }
  if (UNSEEN.test((isOwnSite(url) ? "" : url.hostname) + url.pathname)) return false;
  if (use === "sent") return hasJustActed() && isOwnSite(url);
  return isOwnSite(url) || (use === "data" && hasJustActed());
}

// `isAside` is for what the page itself marks as unimportant, such as a prefetch.
function reportMissing(use, address, { element, isAside } = {}) {
  const url = parseUrl(address);
  if (!url || !isWeb(url) || disk.holds(url)) return;
  const isFelt = !isAside && isNoticed(use, url, element);
  const [what, where] = [url, web.page].map((each) => withoutHash(each).replaceAll(" ", "%20"));
  const tail = isFelt ? "" : " (unnoticed)";
  logLine(`warcsieve: not in this copy: ${use} ${what} from ${where}${tail}`);
  if (!isFelt) return;
  if (["data", "script", "sent"].includes(use)) rescue(url);
  else showNotice(url);
}

// Pictures and media that the export left on the web, when that is out of reach.
addEventListener(
  "error",
  ({ target: element }) => {
    const source = element.currentSrc;
    if (source) reportMissing(element.localName === "img" ? "image" : "media", source, { element });
  },
  true,
);

const NOTICE_STYLE = `
  :host { all: initial !important; position: fixed !important; inset: auto auto 12px 12px !important;
    z-index: 2147483647 !important; pointer-events: none !important }
  @media print { :host { display: none !important } }
  div { display: flex; gap: 6px; align-items: center; box-sizing: border-box; direction: ltr;
    max-width: min(440px, 100vw - 24px); padding: 5px 4px 5px 10px; border-radius: 6px;
    font: 12px/18px system-ui, sans-serif; color: #f4f4f4; background: #303236ee; white-space: nowrap }
  bdi { overflow: hidden; text-overflow: ellipsis; color: #c9cdd4 }
  button { all: unset; padding: 0 6px; font-size: 15px; cursor: pointer; pointer-events: auto }
  button:focus-visible { outline: 1px solid }`;
const NOTICE_MS = 10_000;

const noticed = new Set();
let notice = null;

function makeNotice() {
  const part = (name, textContent = "") =>
    Object.assign(document.createElementNS(XHTML, name), { textContent });
  const [host, box, address, more] = ["warcsieve-notice", "div", "bdi", "span"].map((n) => part(n));
  const made = { host, address, more };
  const close = Object.assign(part("button", "\xd7"), { ariaLabel: "Dismiss" });
  close.onclick = (event) => {
    event.stopPropagation();
    made.isDismissed = true;
    host.remove();
  };
  box.role = "status";
  box.append(part("span", "Not in this copy:"), address, more, close);
  attachShadow(host, { mode: "closed" }).append(part("style", NOTICE_STYLE), box);
  return made;
}

// It waits for the page to load: a framework that takes over the document must not meet it.
function showNotice(url) {
  if (document.readyState !== "complete") {
    return addEventListener("load", () => setTimeout(showNotice, 0, url), { once: true });
  }
  const isKnown = noticed.has(url.href);
  noticed.add(url.href);
  if (notice?.isDismissed || (isKnown && !hasJustActed())) return;
  notice ??= makeNotice();
  const host = url.host === web.page.host ? "" : url.host;
  notice.address.textContent = (host + url.pathname + url.search).slice(0, 200);
  notice.more.textContent = noticed.size > 1 ? `and ${noticed.size - 1} more` : "";
  document.documentElement.append(notice.host);
  clearTimeout(notice.timer);
  notice.timer = setTimeout(() => notice.host.remove(), NOTICE_MS);
}
