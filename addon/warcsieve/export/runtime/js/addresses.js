// Addresses: where this page was on the web, where it is on disk, and the way between the two.

const runtimeTag = document.currentScript;
const withoutHash = (url) => String(url).split("#")[0];
const isWeb = (url) => url.protocol === "http:" || url.protocol === "https:";

function parseUrl(reference, base) {
  try {
    return new URL(reference, base);
  } catch {
    return null;
  }
}

const disk = {
  support: new URL(".", runtimeTag.src).href,
  top: new URL("..", runtimeTag.src),
  page: new URL(location.href),
  // The file: URL of a path from the top of the folder.
  file: (path) => disk.top.href + path.split("/").map(encodeURIComponent).join("/"),
  holds: (url) => url.href.startsWith(disk.top.href),
  pathOf: (url) => url.pathname.slice(disk.top.pathname.length),
  isPage: (url) => disk.holds(url) && url.pathname === disk.page.pathname,
};

const web = {
  page: new URL(runtimeTag.dataset.url),
  // Where the page believes it is: history.pushState moves this.
  current: new URL(runtimeTag.dataset.url),
  declaredBase: runtimeTag.dataset.base,
  base: () => web.declaredBase ?? web.current.href,
  // Whether the page's scripts were adapted to see the web address in `location`.
  adapted: "adapted" in runtimeTag.dataset,
};

const isRelative = (reference) => !/^\s*([/\\]|[a-z][a-z\d+.-]*:)/i.test(reference);

// The web address that a URL on disk was most likely made from.
function guessWebUrl(url) {
  const rest = url.search + url.hash;
  if (url.href.startsWith(withoutHash(disk.page).split("?")[0])) {
    const tail = url.pathname.slice(disk.page.pathname.length);
    return parseUrl(web.page.origin + web.page.pathname + tail + rest);
  }
  if (disk.holds(url)) {
    const [folder, ...path] = disk.pathOf(url).split("/");
    const host = folder.replace(/_(\d+)$/, ":$1");
    if (path.length) return parseUrl(`${web.page.protocol}//${host}/${path.join("/")}${rest}`);
  }
  // Built from location.protocol or location.origin, which are "file:" and "file://" here.
  const host = url.host && url.host !== disk.page.host ? url.host : web.page.host;
  const path = url.pathname.replace(/^\/[a-z]:(?=\/)/i, "");
  return parseUrl(`${web.page.protocol}//${host}${path}${rest}`);
}

// What a reference may mean, likeliest first; none if it needs no help (data:, blob:, mailto:).
// A relative one is ambiguous: the site wrote it for the web, or the export wrote it for the disk.
function meanings(reference, base = web.base()) {
  const text = String(reference).replace(/^null(?=\/)/, ""); // window.origin is "null".
  const local = parseUrl(text, disk.page);
  const onDisk = local && disk.holds(local) ? local : null;
  let url = parseUrl(text, base);
  if (onDisk && !isRelative(text)) url = guessWebUrl(onDisk);
  else if (url?.protocol === "file:") url = guessWebUrl(url);
  return url && isWeb(url) ? [url, onDisk].filter(Boolean) : [];
}

// The absolute address that the page's scripts should see for a reference.
const webHref = (reference, base) => meanings(reference, base)[0]?.href ?? String(reference);
