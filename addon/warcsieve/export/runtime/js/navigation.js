// Navigation: links, forms, assignments to location and new windows lead to the local files.

const isLink = (element) => element.localName === "a" || element.localName === "area";

// Most relative links are the export's, so here the meaning on disk comes first. They were
// written for the page as it was loaded, wherever pushState has taken it since.
const linkMeanings = (reference) => meanings(reference, web.declaredBase ?? web.page).reverse();

const isThisFile = (entry) => disk.isPage(new URL(disk.file(entry.file)));

// A query with one of these asks the server for other content, which no other file may stand for.
const PAGING_NAME = /^(p|pg|page|paged|offset|start|skip|cursor|after|before|(.*[_-])?id)$/i;

// The captured page that a URL is, but for the parameters that a script added for the page's own
// script: a word to highlight, say.
function* pageWithoutAdded(url) {
  const fields = url.search.slice(1).split("&");
  const selecting = (yield* row("?", stemOf((yield* namedAfter(url)) ?? url))) ?? [];
  const nameOf = (field) => unescapeBytes(field.split("=")[0]);
  const isOwn = disk.holds(url) || url.origin + url.pathname === withoutHash(web.page);
  const mustStay = (field) =>
    selecting.includes(nameOf(field)) || (!isOwn && PAGING_NAME.test(nameOf(field)));
  const subsets = [
    ...fields.map((_, at) => fields.slice(0, fields.length - 1 - at)),
    fields.filter(mustStay),
  ].filter((kept) => fields.filter(mustStay).every((field) => kept.includes(field)));
  for (const kept of subsets) {
    const entry = yield* find([Object.assign(new URL(url), { search: kept.join("&") })]);
    if (entry?.file) return { ...entry, search: url.search };
  }
  return null;
}

// The entry of the file that shows an address, with the `search` to open it with.
function* pageAt(urls) {
  const entry = yield* find(urls);
  if (entry?.file) return { ...entry, search: new URL(entry.url).search };
  for (const url of urls.filter((each) => each.search && !leftLive.has(withoutHash(each)))) {
    const page = yield* pageWithoutAdded(url);
    if (page) return page;
  }
  return null;
}

const pageHref = (entry) => disk.file(entry.file) + entry.search + entry.hash;

// Where to go for a reference: its file, or else the address on the web.
function* destination(urls) {
  const entry = yield* pageAt(urls);
  if (entry) return pageHref(entry);
  const own = urls.find((url) => disk.holds(url) && !disk.pathOf(url).includes("/"));
  return (own ?? urls.find(isWeb)).href;
}

// The markup's links that the export left on the web. Their queries are the server's business.
const leftLive = new Set();
document.addEventListener(
  "readystatechange",
  () => {
    for (const link of document.querySelectorAll(":any-link[href^='http'][href*='?']")) {
      leftLive.add(withoutHash(getAttribute(link, "href")));
    }
  },
  { once: true },
);

// The one address that the guard at the end of this file lets pass.
let approved = null;

// Only a person may leave for the web: a script's redirect would be a request to the live site.
function mayVisit(href) {
  const url = new URL(href);
  if (disk.holds(url)) return true;
  reportMissing("page", url);
  // Without a network, the notice is of more use than the browser's error page.
  const isInReach = navigator.onLine || /^(localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname);
  return isInReach && navigator.userActivation?.isActive;
}

function visit(href, replace, place = location) {
  if (!mayVisit(href)) return;
  if (place === location) approved = href;
  if (replace) place.replace(href);
  else place.href = href; // Another window's location has no `assign` for us.
}

function go(reference, replace = false, urls = meanings(reference)) {
  if (!urls.length) return location[replace ? "replace" : "assign"](reference);
  if (urls[0].hash && withoutHash(urls[0]) === withoutHash(currentUrl())) {
    return visit(withoutHash(location.href) + urls[0].hash, replace);
  }
  eventually(destination(urls)).then((href) => visit(href, replace));
}

// Sends another frame or window somewhere.
function send(place, reference, replace = false) {
  const urls = meanings(reference);
  if (urls.length) eventually(destination(urls)).then((href) => visit(href, replace, place));
  else place.href = reference;
}

// Follows a link of our own making. A detached <area> or SVG link would go nowhere.
function follow(href, attributes, event) {
  if (!mayVisit(href)) return;
  const link = document.createElementNS(XHTML, "a");
  for (const [name, value] of attributes) if (value !== null) setAttribute(link, name, value);
  setAttribute(link, "href", (approved = href));
  link.dispatchEvent(new MouseEvent("click", event));
}

// Links are looked up only when someone comes near them, so a long menu costs nothing.
function linkOf(event) {
  const link = event.composedPath().find((node) => node instanceof Element && isLink(node));
  const reference = link?.getAttribute("href");
  const urls = /^\s*[^\s#]/.test(reference ?? "") ? linkMeanings(reference) : [];
  return urls.length ? { link, reference, urls, event, time: performance.now() } : null;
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
  if (!lastClick) return;
  const href = atOnce(destination(lastClick.urls));
  if (href) aim(lastClick, (approved = href));
  // Added now, it runs after the site's own handlers, which may take the click for themselves.
  addEventListener("click", onClickEnd, { once: true });
}

function onClickEnd(event) {
  const click = linkOf(event); // A handler may have changed the link.
  if (!click || event.defaultPrevented) return;
  const href = atOnce(destination(click.urls));
  if (href && disk.holds(new URL(href))) return aim(click, (approved = href));
  event.preventDefault();
  const kept = ["target", "rel", "download"].map((name) => [name, getAttribute(click.link, name)]);
  lastClick = null;
  eventually(destination(click.urls)).then((found) => follow(found, kept, event));
}

addEventListener("click", onClickStart, true);

// A GET form leads to the file of the URL that it makes. False leaves the form to the browser.
function submitLocally(form, button) {
  const setting = (name) => (button && getAttribute(button, `form${name}`)) ?? getAttribute(form, name);
  const action = setting("action")?.trim();
  const urls = action ? linkMeanings(action) : [currentUrl()];
  if (!/^(get|)$/i.test(setting("method") ?? "") || !urls.length) return false;
  const query = new URLSearchParams(new FormData(form, button)).toString();
  if (/%[89A-F]/.test(query) && document.characterSet !== "UTF-8") return false;
  const asked = urls.map((url) => Object.assign(new URL(url), { search: query }));
  const target = [["target", setting("target")]];
  eventually(formDestination(asked)).then((href) => follow(href, target));
  return true;
}

// The action may be the export's name for the page, which the web does not know.
function* formDestination(urls) {
  const original = disk.holds(urls[0]) && (yield* namedAfter(urls[0]));
  return yield* destination(original ? [original, ...urls] : urls);
}

function onSubmitEnd(event) {
  if (!event.defaultPrevented && submitLocally(event.target, event.submitter)) event.preventDefault();
}
addEventListener("submit", () => addEventListener("submit", onSubmitEnd, { once: true }), true);
wrapMethod(HTMLFormElement.prototype, "submit", function (original) {
  if (!submitLocally(this)) original();
});

wrapMethod(globalThis, "open", (original, reference, ...rest) => {
  const urls = reference ? meanings(reference) : [];
  if (!urls.length) return original(reference, ...rest);
  const href = atOnce(destination(urls));
  if (href) return mayVisit(href) ? original((approved = href), ...rest) : null;
  eventually(destination(urls)).then((found) => mayVisit(found) && original((approved = found), ...rest));
  return null;
});

// The web addresses of the document's links that lead to no file.
async function missingLinks() {
  const links = [...document.querySelectorAll("a[href], area[href]")];
  const references = new Set(links.map((link) => withoutHash(link.getAttribute("href")).trim()));
  const meant = [...references].filter(Boolean).map(linkMeanings).filter((urls) => urls.length);
  const found = await Promise.all(meant.map((urls) => eventually(destination(urls))));
  return [...new Set(found.filter((href) => !disk.holds(new URL(href))))];
}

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
