// Runs first in an archived page. It sends the addresses that scripts make up to the archive, and
// tells the dashboard which page shows. It is a convenience: the headers keep the page fenced in.
(() => {
  "use strict";

  const { src, dataset } = document.currentScript;
  document.currentScript.remove();
  const mount = src.slice(0, src.lastIndexOf("/") + 1);
  const own = new URL(mount).origin;
  const home = dataset.home;
  const ATTRIBUTES = ["src", "href", "poster", "action", "data"];
  const LOADERS = "img, script, link, iframe, frame, source, video, audio, track, embed, object";

  function original(address) {
    if (address.startsWith(mount)) return address.slice(mount.length);
    if (!address.startsWith(`${own}/`)) return address;
    if ("copy" in dataset) return address.slice(own.length + 1);
    return home ? home + address.slice(own.length) : address;
  }

  function announce() {
    if (parent === top) parent.postMessage({ shown: original(location.href) }, "*");
  }

  // A page without an origin may not store anything, and many scripts stop at the refusal.
  for (const name of ["localStorage", "sessionStorage"]) {
    try {
      window[name].length;
    } catch {
      const items = new Map();
      const value = {
        getItem: (key) => items.get(key) ?? null,
        setItem: (key, item) => void items.set(key, String(item)),
        removeItem: (key) => void items.delete(key),
        clear: () => items.clear(),
      };
      Object.defineProperty(window, name, { value });
    }
  }
  if (origin === "null") Object.defineProperty(document, "cookie", { value: "", writable: true });

  addEventListener("popstate", announce);
  addEventListener("pageshow", ({ persisted }) => persisted && announce());
  announce();
  if ("copy" in dataset) return; // Its addresses are right as they are.

  function archived(given) {
    const text = String(given);
    try {
      const { href, protocol, origin, hostname } = new URL(text, document.baseURI);
      if (!/^https?:$/.test(protocol) || href.startsWith(mount)) return given;
      if (home && origin === own) return given;
      if (home && hostname.endsWith(location.hostname.replace(/^\d+/, ""))) return given;
      const site = home || new URL(original(location.href)).origin;
      const url = new URL(text.replace(own, site), original(document.baseURI));
      return url.origin === home ? own + url.href.slice(home.length) : mount + url.href;
    } catch {
      return given;
    }
  }

  const archivedSet = (set) => String(set).replace(/(?<=^|[\s,])(https?:)?\/\/?[^\s,]+/g, archived);
  const mapperOf = (name) =>
    name === "srcset" ? archivedSet : ATTRIBUTES.includes(name) ? archived : (value) => value;

  function wrap(owner, name, change) {
    if (!owner?.[name]) return;
    owner[name] = new Proxy(owner[name], {
      apply: (target, self, values) => Reflect.apply(target, self, change(values, self)),
      construct: (target, values, kind) => Reflect.construct(target, change(values), kind),
    });
  }

  const first = ([url, ...rest]) => [archived(url), ...rest];
  wrap(window, "fetch", (values) => (values[0] instanceof Request ? values : first(values)));
  for (const name of ["Request", "Worker", "EventSource"]) wrap(window, name, first);
  wrap(XMLHttpRequest.prototype, "open", ([method, ...rest]) => [method, ...first(rest)]);
  wrap(Element.prototype, "setAttribute", ([name, value], element) => [
    name,
    element.matches(LOADERS) ? mapperOf(name)(value) : value,
  ]);
  for (const name of ["pushState", "replaceState"]) {
    wrap(History.prototype, name, ([state, title, url]) => {
      queueMicrotask(announce);
      return [state, title, url == null ? url : archived(url)];
    });
  }
  for (const kind of ["Image", "Script", "Link", "IFrame", "Source", "Media", "Video", "Track"]) {
    const { prototype } = window[`HTML${kind}Element`];
    for (const name of [...ATTRIBUTES, "srcset"]) {
      const { set } = Object.getOwnPropertyDescriptor(prototype, name) ?? {};
      if (!set) continue;
      Object.defineProperty(prototype, name, {
        set(value) {
          set.call(this, mapperOf(name)(value));
        },
      });
    }
  }

  function mend(element) {
    for (const name of [...ATTRIBUTES, "srcset"]) {
      const value = element.getAttribute(name);
      if (value && mapperOf(name)(value) !== value) element.setAttribute(name, value);
    }
  }

  // Markup that a script inserts passes none of the setters.
  new MutationObserver((changes) => {
    for (const node of changes.flatMap(({ addedNodes }) => [...addedNodes])) {
      if (node.matches?.(LOADERS)) mend(node);
      node.querySelectorAll?.(LOADERS).forEach(mend);
    }
  }).observe(document, { childList: true, subtree: true });

  // There are no other windows to open.
  function keepInside(element, name) {
    if (element?.hasAttribute(name)) element.setAttribute(name, archived(element.getAttribute(name)));
    const target = element?.getAttribute("target") ?? document.querySelector("base[target]")?.target;
    const leaves = /^_(blank|new|top)$/i.test(target) || (target && parent === top);
    const isOwnFrame = target && document.getElementsByName(target).length;
    if (leaves && !isOwnFrame) element?.setAttribute("target", "_self");
    element?.removeAttribute("download");
  }

  const linkOf = (event) => event.composedPath().find((node) => node.matches?.("a[href], area"));
  addEventListener("click", (event) => keepInside(linkOf(event), "href"), true);
  addEventListener("submit", ({ target }) => keepInside(target, "action"), true);
  window.open = (url) => {
    if (url && navigator.userActivation?.isActive) location.assign(archived(url));
    return null;
  };
  window.navigation?.addEventListener("navigate", (event) => {
    const { url } = event.destination;
    if (!event.cancelable || archived(url) === url) return;
    event.preventDefault();
    location.assign(archived(url));
  });

  // For browsers that do not know the header that forbids it.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) delete window[name];
})();
