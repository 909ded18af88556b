// Cookies: file:// has none, so a banner would never stay closed, and a page that reloads until
// its cookie is set would never stop. What scripts set is kept for the tab, for each host.

{
  const key = `warcsieve cookies ${web.page.hostname}`;
  let fallback = "[]"; // A sandboxed frame has no storage.

  const read = () => {
    try {
      return new Map(JSON.parse(sessionStorage.getItem(key) ?? fallback));
    } catch {
      return new Map(JSON.parse(fallback));
    }
  };

  const hasExpired = (cookie) => {
    const maxAge = /;\s*max-age=(-?\d+)/i.exec(cookie)?.[1];
    const expires = /;\s*expires=([^;]*)/i.exec(cookie)?.[1];
    return maxAge ? maxAge <= 0 : Date.parse(expires) <= Date.now();
  };

  wrapProperty(Document.prototype, "cookie", {
    get: () => [...read().values()].join("; "),
    set(_, cookie) {
      const pair = String(cookie).split(";")[0].trim();
      const name = pair.split("=")[0];
      const jar = read();
      if (hasExpired(cookie)) jar.delete(name);
      else jar.set(name, pair);
      fallback = JSON.stringify([...jar]);
      try {
        sessionStorage.setItem(key, fallback);
      } catch {}
    },
  });
}
