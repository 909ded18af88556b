// Location: history works without exceptions, and adapted scripts see the page's web address.

// A page on file:// may change only its query and fragment. The rest of the address that it
// asks for is kept in the history entry, beside its own state.
const unwrapState = (stored) => (stored?.warcsieveUrl ? stored.state : stored);
const storedState = Object.getOwnPropertyDescriptor(History.prototype, "state").get.bind(history);

function currentUrl() {
  const url = new URL(web.current);
  url.search = location.search;
  url.hash = location.hash;
  return url;
}

// When the page last took another path.
let lastMove = -Infinity;

function moveTo(url) {
  if (url.pathname !== web.current.pathname) lastMove = performance.now();
  web.current = url;
}

function followHistory() {
  // An entry made by a link to a fragment has no state, and stays at the same address.
  moveTo(new URL(storedState()?.warcsieveUrl ?? web.current));
}

const replaceState = history.replaceState.bind(history);
const rememberAddress = (url = null) =>
  replaceState({ warcsieveUrl: web.current.href, state: unwrapState(storedState()) }, "", url);

// The file of a route that only a router knows opens the router's page, and names the route.
const [, handedRoute] = /^#warcsieve-route=(.*)/.exec(location.hash) ?? [];
const route = handedRoute && parseUrl(unescape(handedRoute));
if (route?.origin === web.page.origin) {
  web.current = route;
  rememberAddress(disk.page.href.split(/[?#]/)[0] + route.search + route.hash);
}

followHistory();
if (web.current.search && !location.search) rememberAddress(web.current.search + location.hash);
addEventListener("popstate", followHistory);

for (const name of ["pushState", "replaceState"]) {
  wrapMethod(History.prototype, name, (original, state, title, reference) => {
    const given = reference ?? "";
    const url = given === "" ? currentUrl() : (meanings(given)[0] ?? currentUrl());
    const moves = url.pathname !== web.current.pathname;
    rememberAddress();
    const local = disk.page.href.split(/[?#]/)[0] + url.search + url.hash;
    original({ warcsieveUrl: url.href, state }, title, local);
    moveTo(url);
    if (moves) leaveIfRenamed(given);
    if (moves) eventually(pageAt([url])).then((entry) => entry || reportMissing("route", url));
  });
}

// A router that took a link of the export's knows no route by that file name. The file does.
async function leaveIfRenamed(reference) {
  const entry = await eventually(find(linkMeanings(reference)));
  if (!entry?.renamed || !lastClick) return;
  visit(disk.file(entry.file) + new URL(entry.url).search + entry.hash, true);
}

for (const owner of [History.prototype, PopStateEvent.prototype]) {
  wrapProperty(owner, "state", { get: (original) => unwrapState(original()) });
}

const URL_PARTS = "href origin protocol host hostname port pathname search hash".split(" ");

const webLocation = {
  assign: (reference) => go(reference),
  replace: (reference) => go(reference, true),
  reload: () => location.reload(),
  toString: () => currentUrl().href,
  ancestorOrigins: location.ancestorOrigins,
};

for (const part of URL_PARTS) {
  Object.defineProperty(webLocation, part, {
    enumerable: true,
    get: () => currentUrl()[part],
    set(value) {
      if (part === "hash") location.hash = value;
      else go(part === "href" ? value : Object.assign(currentUrl(), { [part]: value }));
    },
  });
}

// Adapted scripts pass whatever is named `location` through this.
const locationView = (value) => (value === location ? webLocation : value);

// Each file is an origin of its own, so little more than this is open in another window.
const isWindow = (value) => Object(value) === value && value.window === value;
const locationOf = (other) => ({
  assign: (reference) => send(other.location, reference),
  replace: (reference) => send(other.location, reference, true),
  set href(reference) {
    send(other.location, reference);
  },
});

// And through this, whatever they take `location` from or assign it to.
function windowView(value) {
  const isOwn = value === window || value === document;
  if (!isOwn && !isWindow(value)) return value;
  const place = isOwn ? webLocation : locationOf(value);
  return new Proxy(
    {},
    {
      get: (_, name) => (name === "location" ? place : value[name]),
      set: (_, name, reference) => Reflect.set(place, "href", reference),
    },
  );
}
const documentView = (owner) => windowView(isWindow(owner) ? owner : owner.document);

// Scripts compare links with the location, so the two must be seen in the same world.
function linkUrl(link) {
  const reference = link.getAttribute("href");
  if (reference === null || !isLive(link)) return null;
  if (!/^\s*[^\s#]/.test(reference)) return new URL(reference, currentUrl());
  const [first, second] = linkMeanings(reference);
  if (!second) return first;
  if (disk.isPage(first)) return guessWebUrl(first);
  const leavesHost = disk.pathOf(first).split("/")[0] !== disk.pathOf(disk.page).split("/")[0];
  return leavesHost ? guessWebUrl(first) : second;
}

for (const owner of [HTMLAnchorElement.prototype, HTMLAreaElement.prototype]) {
  wrapProperty(owner, "href", {
    set(original, value) {
      forget(this, "href");
      original(value);
    },
  });
  for (const part of web.adapted ? URL_PARTS : []) {
    wrapProperty(owner, part, {
      get(original) {
        return linkUrl(this)?.[part] ?? original();
      },
    });
  }
}

if (web.adapted) {
  const forThisDocument = (read) => ({
    get(original) {
      return (this.ownerDocument ?? this) === document ? read() : original();
    },
  });
  wrapProperty(Document.prototype, "URL", forThisDocument(() => currentUrl().href));
  wrapProperty(Document.prototype, "documentURI", forThisDocument(() => currentUrl().href));
  wrapProperty(Document.prototype, "domain", forThisDocument(() => web.page.hostname));
  wrapProperty(Node.prototype, "baseURI", forThisDocument(web.base));
  wrapProperty(globalThis, "origin", { get: () => web.page.origin });

  // The export removes <base>, but routers read it to learn where the application starts.
  if (web.declaredBase) {
    const base = document.createElement("base");
    setAttribute(base, markerOf("href"), new URL(web.declaredBase).pathname);
    Object.defineProperty(base, "href", { value: web.declaredBase });
    document.head?.append(base);
  }
}
