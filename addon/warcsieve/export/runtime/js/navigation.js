// Navigation: links, assignments to location and new windows lead to the local files.

const isLink = (element) => element.localName === "a" || element.localName === "area";

// Most relative links are the export's, so here the meaning on disk comes first. They were
// written for the page as it was loaded, wherever pushState has taken it since.
const linkMeanings = (reference) => meanings(reference, web.declaredBase ?? web.page).reverse();

// Where to go for a reference: its file, or else the address on the web.
function* destination(urls) {
  const entry = yield* find(urls);
  if (entry?.file) return disk.file(entry.file) + new URL(entry.url).search + entry.hash;
  // The query may be one for the page's own script, as on a search page.
  for (const url of urls.filter((each) => each.search)) {
    const page = yield* find([new URL(url.pathname, url)]);
    if (page?.file && (disk.holds(url) || page.url === web.page.href)) {
      return disk.file(page.file) + url.search + url.hash;
    }
  }
  const own = urls.find((url) => disk.holds(url) && !disk.pathOf(url).includes("/"));
  return (own ?? urls.find(isWeb)).href;
}

// The one address that the guard at the end of this file lets pass.
let approved = null;

// Only a person may leave for the web: a script's redirect would be a request to the live site.
function mayVisit(href) {
  if (disk.holds(new URL(href)) || navigator.userActivation?.isActive) return true;
  reportMissing(href);
  return false;
}

function visit(href, replace) {
  if (!mayVisit(href)) return;
  approved = href;
  location[replace ? "replace" : "assign"](href);
}

function go(reference, replace = false, urls = meanings(reference)) {
  if (!urls.length) return location[replace ? "replace" : "assign"](reference);
  if (urls[0].hash && withoutHash(urls[0]) === withoutHash(currentUrl())) {
    return visit(withoutHash(location.href) + urls[0].hash, replace);
  }
  eventually(destination(urls)).then((href) => visit(href, replace));
}

// Links are looked up only when someone comes near them, so a long menu costs nothing.
function linkOf(event) {
  const link = event.composedPath().find((node) => node instanceof Element && isLink(node));
  const reference = link?.getAttribute("href");
  const urls = /^\s*[^\s#]/.test(reference ?? "") ? linkMeanings(reference) : [];
  return urls.length ? { link, reference, urls } : null;
}

function aim({ link, reference }, href) {
  const aimed = parseUrl(getAttribute(link, "href"), disk.page)?.href;
  if (link.getAttribute("href") !== reference || aimed === href) return;
  setAttribute(link, markerOf("href"), reference);
  setAttribute(link, "href", href);
}

for (const type of ["pointerover", "focusin"]) {
  const prepare = (event) => {
    const near = linkOf(event);
    if (near) eventually(destination(near.urls)).then((href) => aim(near, href));
  };
  addEventListener(type, prepare, true);
}

let lastClick = null;

function onClickStart(event) {
  lastClick = linkOf(event);
  const href = lastClick && atOnce(destination(lastClick.urls));
  if (href) aim(lastClick, (approved = href));
  // Added now, it runs after the site's own handlers, which may take the click for themselves.
  else if (lastClick) addEventListener("click", onClickEnd, { once: true });
}

function onClickEnd(event) {
  const click = linkOf(event);
  if (!click || event.defaultPrevented || atOnce(destination(click.urls))) return;
  event.preventDefault();
  eventually(destination(click.urls)).then((href) => {
    if (!mayVisit(href)) return;
    const twin = click.link.cloneNode();
    setAttribute(twin, "href", (approved = href));
    removeAttribute(twin, "onclick");
    twin.dispatchEvent(new MouseEvent("click", event));
  });
}

addEventListener("click", onClickStart, true);

// Some sites fetch the page behind a link and swap it in. Where only its file is held, go there.
function openInsteadOfFetching(entry) {
  const clicked = lastClick && navigator.userActivation?.isActive ? lastClick.urls : [];
  eventually(find(clicked)).then((target) => target?.file === entry.file && go(entry.url));
}

wrapMethod(globalThis, "open", (original, reference, ...rest) => {
  const urls = reference ? meanings(reference) : [];
  if (!urls.length) return original(reference, ...rest);
  const href = atOnce(destination(urls));
  if (href) return mayVisit(href) ? original(href, ...rest) : null;
  eventually(destination(urls)).then((found) => mayVisit(found) && original(found, ...rest));
  return null;
});

// `location` cannot be patched, but where there is the Navigation API its effect can be caught.
globalThis.navigation?.addEventListener("navigate", (event) => {
  const { url, sameDocument } = event.destination;
  const isNew = ["push", "replace"].includes(event.navigationType) && !sameDocument;
  const urls = meanings(url).reverse();
  if (!isNew || !event.cancelable || !urls.length || event.downloadRequest !== null) return;
  if (url === approved || event.formData) {
    if (!mayVisit(url)) event.preventDefault();
    return;
  }
  event.preventDefault();
  go(url, event.navigationType === "replace", urls);
});
