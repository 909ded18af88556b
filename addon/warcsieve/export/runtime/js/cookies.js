// Cookies: file:// has none, so a banner would never stay closed, and a page that reloads until
// its cookie is set would never stop. What scripts set is kept for each host of each copy.

{
  const key = `warcsieve${crc32(disk.top.href + web.page.hostname)}`;
  const SESSION_MS = 12 * 3600 * 1000; // No page can tell when the browser is closed.
  const own = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");

  // Firefox gives each file a storage of its own, but lets all files share real cookies.
  const inCookies = {
    read: () =>
      own.get
        .call(document)
        .split("; ")
        .filter((cookie) => cookie.startsWith(`${key}.`))
        .map((cookie) => decodeURIComponent(cookie.slice(cookie.indexOf("=") + 1))),
    write(name, pair, end) {
      const life = end ? `; expires=${new Date(end).toUTCString()}` : "";
      const stored = `${key}.${encodeURIComponent(name)}=${encodeURIComponent(pair)}`;
      own.set.call(document, `${stored}; path=/; samesite=lax${life}`);
    },
  };

  let inMemory = "[]"; // A sandboxed frame has no storage.
  const jar = () => {
    let text = inMemory;
    try {
      text = localStorage.getItem(key) ?? text;
    } catch {}
    return new Map(JSON.parse(text).filter(([, { end }]) => end > Date.now()));
  };
  const inStorage = {
    read: () => [...jar().values()].map(({ pair }) => pair),
    write(name, pair, end) {
      inMemory = JSON.stringify([...jar().set(name, { pair, end: end ?? Date.now() + SESSION_MS })]);
      try {
        localStorage.setItem(key, inMemory);
      } catch {}
    },
  };

  let chosen = null;
  const store = () => {
    try {
      if (!chosen) own.set.call(document, "warcsieve=1; path=/; samesite=lax; max-age=1");
      return (chosen ??= own.get.call(document).includes("warcsieve=1") ? inCookies : inStorage);
    } catch {
      return (chosen = inStorage);
    }
  };

  const endOf = (cookie) => {
    const maxAge = /;\s*max-age\s*=\s*(-?\d+)/i.exec(cookie)?.[1];
    const expires = /;\s*expires\s*=([^;]*)/i.exec(cookie)?.[1].replace(/(?<=\w)-(?=\w)/g, " ");
    const end = maxAge ? Date.now() + maxAge * 1000 : Date.parse(expires);
    return Number.isNaN(end) ? null : Math.min(Math.max(end, 1), Date.now() + 400 * 86400_000);
  };

  wrapProperty(Document.prototype, "cookie", {
    get: () => store().read().join("; "),
    set(_, cookie) {
      const pair = String(cookie).split(";")[0].trim().replace(/\s*=\s*/, "=");
      store().write(pair.includes("=") ? pair.split("=")[0] : "", pair, endOf(cookie));
    },
  });
}
