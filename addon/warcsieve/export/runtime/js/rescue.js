// Rescue: a router that lacks its data must not show less than the page's own file does.

const FAILURE_WORDS = /\b404\b|not (be )?found|error|went wrong|failed|exception/gi;
const ROUTING_MS = 5000; // A later miss is not the router's.
const isPageFile = (entry) => /\.x?html?$/i.test(entry?.file ?? "");

// A script lacks `url`.
async function rescue(url) {
  const entry = await eventually(wantedPage());
  if (entry) return visit(pageHref(entry), entry.isInHistory);
  showNotice(url);
  if (lastAction < 0) for (const wait of [100, 500, 1500, 4000]) setTimeout(keepText, wait, url);
}

// The page that a router is on its way to or has moved to, if it has a file other than this one.
function* wantedPage() {
  const isOther = (entry) => isPageFile(entry) && !entry.isRoute && !isThisFile(entry);
  const shown = yield* pageAt([currentUrl()]);
  const isTaken = lastClick?.event.defaultPrevented && performance.now() - lastClick.time < ROUTING_MS;
  const clicked = isTaken && lastAction <= lastClick.time ? yield* pageAt(lastClick.urls) : null;
  if (isOther(clicked)) return { ...clicked, isInHistory: clicked.file === shown?.file };
  // Without the reader's doing, two pages that rename themselves could open each other for ever.
  const hasMoved = lastAction > 0 && performance.now() - lastMove < ROUTING_MS;
  return hasMoved && isOther(shown) ? { ...shown, isInHistory: true } : null;
}

function textsIn(root) {
  const texts = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { data, parentElement } = walker.currentNode;
    if (!/^(script|style|noscript)$/.test(parentElement.localName)) texts.push(data.trim());
  }
  return texts.filter(Boolean);
}

// What the file itself says, unless that is a mere "Loading…".
let served = null;
document.addEventListener(
  "readystatechange",
  () => {
    if (!document.body) return;
    const main = document.querySelector("main, article, [role=main]") ?? document.body;
    const texts = textsIn(main);
    const isContent = main.querySelector("a[href], p + p, h1 ~ *") || texts.join("").length > 100;
    if (isContent) served = { texts, whole: textsIn(document.body).join(" ") };
  },
  { once: true },
);

function hasLostText() {
  const texts = document.body ? textsIn(document.body) : [];
  const [now, present] = [texts.join(" "), new Set(texts)];
  const lost = served.texts.filter((text) => !present.has(text));
  const failures = (text) => text.match(FAILURE_WORDS)?.length ?? 0;
  const earlier = new Set(served.texts);
  const added = texts.filter((text) => !earlier.has(text) && !served.whole.includes(text));
  const looksFailed = failures(added.join(" ")) > 0 || now.length < served.whole.length / 2;
  return looksFailed && lost.join("").length > served.texts.join("").length / 2;
}

// Scripts that wiped the page for want of `url` are left out of one more load.
function keepText(url) {
  if (!served || lastAction > 0 || !hasLostText()) return;
  served = null;
  replaceState({ warcsieveUrl: web.page.href, state: null, lacks: url.href }, "");
  location.reload();
}

if (storedState()?.lacks) {
  showNotice(new URL(storedState().lacks));
  rememberAddress();
  addPolicy(`script-src 'nonce-${OWN_SCRIPT}'`);
}

// After a reload, or a step back into a page that was closed, the router's address may be that
// of another file.
else if (web.current.pathname !== web.page.pathname) {
  const leaving = eventually(pageAt([currentUrl()])).then((entry) => {
    if (!isPageFile(entry) || entry.isRoute || isThisFile(entry)) return;
    visit(pageHref(entry), true);
    return new Promise((resolve) => setTimeout(resolve, 5000));
  });
  if (canHoldParser()) holdParser(leaving);
}
