// The catalog: what this copy holds for a URL. catalog.py describes its keys and entries.

const MAX_REDIRECTS = 20;

function crc32(bytes) {
  let sum = ~0;
  for (let at = 0; at < bytes.length; at++) {
    sum ^= bytes.charCodeAt(at);
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return ~sum >>> 0;
}

const unescapeBytes = (text) =>
  text.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));

// A URL without its scheme and query, in a form that its web and disk addresses mostly share.
const stemOf = (url) =>
  unescapeBytes(disk.holds(url) ? disk.pathOf(url) : url.host.replace(":", "_") + url.pathname);

function* row(kind, key) {
  const shards = yield "shards";
  return (yield `shard/${crc32(key) % shards}`)?.[kind + key];
}

// The web address of one of the export's own file names. A new query replaces the old one.
function* namedAfter(url) {
  const address = yield* row("<", stemOf(url));
  if (!address) return null;
  const original = new URL(address);
  if (url.search) original.search = url.search;
  return original;
}

function* nearest(url, method, body) {
  let variants = (yield* row("~", stemOf(url))) ?? [];
  if (typeof variants === "string") variants = (yield variants) ?? [];
  const plain = yield* row("=", stemOf(url));
  if (plain) variants = [{ method: "GET", query: "", entry: plain }, ...variants];
  return closest(variants, method, url.search, body)?.entry;
}

// A URL less the session ids and tags that a crawl proved idle; null if it has none.
function* withoutIdle(url) {
  const PATH_PARAMETER = /;([^/;=]+=[^/;]*)/g;
  if (!url.search && !url.pathname.includes(";")) return null;
  const stem = stemOf(url).replace(PATH_PARAMETER, "");
  const known = [...((yield* row("!", stem)) ?? []), ...((yield* row("!", stem.split("/")[0])) ?? [])];
  const isIdle = (field) => {
    const [, name = "", value] = /^(?:([^=]*)=)?(.*)/.exec(field);
    const values = value.length >= 8 && /\d/.test(value) ? "tokens" : "plain";
    return known.some(([idle, which]) => idle === name && (which === "any" || which === values));
  };
  const plain = new URL(url);
  plain.pathname = url.pathname.replace(PATH_PARAMETER, (all, field) => (isIdle(field) ? "" : all));
  plain.search = url.search.slice(1).split("&").filter((field) => !isIdle(field)).join("&");
  return plain.href === url.href ? null : plain;
}

function* entryFor(urls, method, body) {
  const tried = [];
  const exact = function* (url) {
    tried.push(url);
    return method === "GET" ? yield* row("=", stemOf(url) + unescapeBytes(url.search)) : null;
  };
  for (const url of urls) {
    const entry = yield* exact(url);
    if (entry) return entry;
    const original = yield* namedAfter(url);
    const renamed = original && (yield* exact(original));
    if (renamed) return { ...renamed, renamed: true };
  }
  for (const url of tried) {
    const entry = yield* nearest(url, method, body);
    if (entry) return entry;
  }
  for (const url of method === "GET" ? [...tried] : []) {
    const plain = yield* withoutIdle(url);
    const entry = plain && (yield* exact(plain));
    if (entry) return entry;
  }
  return null;
}

// The entry that the first known of `urls` leads to, after any redirects; or null.
function* find(urls, method = "GET", body = "") {
  let hash = urls[0]?.hash ?? "";
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const entry = yield* entryFor(urls, method, body);
    if (!entry?.location) return entry && { ...entry, hash, redirected: hops > 0 };
    urls = [new URL(entry.location)];
    hash = urls[0].hash || hash;
    if (!entry.keepsMethod) [method, body] = ["GET", ""];
  }
  return null;
}

function* bodyOf(reply) {
  const body = yield reply.body;
  if (!body || body.gzip) return null;
  return new Blob([body.text ?? body.blob ?? bytesOf(body.base64)], { type: reply.type });
}

// Where an element finds the file. What needs CORS cannot come from disk, so it becomes a blob.
function* sourceOf(entry, needsCors) {
  const blob = needsCors && entry?.reply && (yield* bodyOf(entry.reply));
  if (blob) return URL.createObjectURL(blob) + entry.hash;
  return entry?.file ? disk.file(entry.file) + entry.hash : null;
}
