// Matching: which recorded request stands in for one that was never made in just this form.
// Only parts that change on every visit may differ. Page 3 is never answered with page 2.

const VOLATILE_NAME = new RegExp(
  "^(_+|_?(t|ts|dc|cb|r|rnd|rsc|time|now)|.*callback|jsonp|sig|signature|expires|sid|rid|tz" +
    "|timezone|dpr|utm_.*|.*(timestamp|nonce|rand|random|cache.?bust(er)?|no.?cache|csrf.*|xsrf.*)" +
    "|(request|req|trace|correlation|session|client|visitor|device).?id)$",
  "i",
);
// Names whose value picks the content, however random it looks.
const SELECTOR_NAME =
  /^(q|p|query|search|slug|sku|name|path|file|url|key|cursor|after|before|page|offset|(.*[_-])?(id|ID|uuid|hash)s?|.*[a-z](Id|ID|Hash)s?)$/;
const REDACTED = /^\[?redacted\]?$|^REDACTED(-[\da-f]{4})?-[\da-f]{16}$/i;
const TWO_DAYS = 2 * 24 * 3600 * 1000;

const UUID_OR_TIME = new RegExp(
  [
    /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/,
    /(?<!\d)\d{10}(?:\d{3})?(?:\.\d+)?(?!\d)/,
    /\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?/,
    /\w{3},? \w+ \w+ \d{4} [\d:]{8} GMT(?:[+-]\d{4} \(.*?\))?/,
  ]
    .map((form) => form.source)
    .join("|"),
  "g",
);

function isNow(value) {
  const times = /^[\d.]+$/.test(value) ? [+value, value * 1000] : [Date.parse(value)];
  return times.some((time) => Math.abs(time - Date.now()) < TWO_DAYS);
}

// An id that was made up during this visit cannot pick any content, whatever its field is called.
const freshIds = new Set();
wrapMethod(Crypto.prototype, "randomUUID", (original) => {
  const id = original();
  freshIds.add(id);
  return id;
});

// Whether two texts are the same, but for the present time and fresh ids in the first.
function differsOnlyByVisit(asked, recorded) {
  const blank = (text) => text.replace(UUID_OR_TIME, "\0");
  if (blank(asked) !== (blank(recorded) || "\0")) return false;
  const [ours, theirs] = [asked, recorded].map((text) => text.match(UUID_OR_TIME) ?? []);
  return ours.every((mark, at) => mark === theirs[at] || freshIds.has(mark) || isNow(mark));
}

function lookRandom(...values) {
  const all = (pattern) => values.every((value) => pattern.test(value));
  const mixed = values.some((value) => /\d/.test(value) && /[a-z]/i.test(value));
  return all(/^\d*\.\d{9,}$/) || all(/^\d{5,}$/) || (mixed && all(/^[\w+/=-]{5,}$/));
}

// Either value is undefined if only the other request has the field.
function isVolatile(path, asked, recorded) {
  const name = path.split(/[/#]/).at(-2);
  if (REDACTED.test(recorded) || differsOnlyByVisit(asked ?? "", recorded ?? "")) return true;
  const values = [asked, recorded].filter((value) => value !== undefined);
  // A letter such as t or r is a cache buster on one site and a topic on the next.
  if (VOLATILE_NAME.test(name)) return name.length > 1 || name === "_" || lookRandom(...values);
  if (SELECTOR_NAME.test(name)) return false;
  return lookRandom(...values) && (values.length === 2 || values[0].length > 9);
}

// The fields of a request by their path, such as "query/page#0" or "body/variables/id#0".
function fieldsOf(query, body) {
  const fields = new Map();
  const add = (path, value) => {
    let repeat = 0;
    while (fields.has(`${path}#${repeat}`)) repeat++;
    fields.set(`${path}#${repeat}`, String(value));
  };
  const addValue = (path, value) => {
    if (value === null || typeof value !== "object") return add(path, value);
    for (const [name, member] of Object.entries(value)) {
      if (name === "id" && "jsonrpc" in value) continue; // It only counts the calls.
      addValue(Array.isArray(value) ? path : `${path}/${name}`, member);
    }
  };
  const addText = (path, text) => {
    try {
      if (/^\s*[[{]/.test(text)) return addValue(path, JSON.parse(text));
    } catch {}
    add(path, text);
  };
  const addForm = (path, text) => {
    for (const [name, value] of new URLSearchParams(text)) {
      if (value || !/\d/.test(name)) addText(`${path}/${name}`, value);
      else add(`${path}/`, name); // As in "?1700000000".
    }
  };
  addForm("query", query);
  const boundary = /^(--.+)\r\n/.exec(body)?.[1];
  if (boundary) {
    for (const part of body.split(boundary)) {
      const found = /; name="(.*?)"[^]*?\r\n\r\n([^]*)\r\n$/.exec(part);
      if (found) addText(`body/${found[1]}`, found[2]);
    }
  } else if (/^[^\s=&{[<]+=\S*$/.test(body)) addForm("body", body);
  else if (body) addText("body", body);
  return fields;
}

// A secret as archive/redaction.py tags it. The browser's own SHA-256 would answer too late.
function tagged(secret) {
  const primes = [];
  for (let n = 2; primes.length < 64; n++) if (primes.every((prime) => n % prime)) primes.push(n);
  const fraction = (root) => ((root % 1) * 2 ** 32) | 0;
  const turn = (word, ...by) => by.reduce((sum, n) => sum ^ (word >>> n) ^ (word << (32 - n)), 0);
  const bytes = new TextEncoder().encode(secret);
  const padded = new DataView(new ArrayBuffer((bytes.length + 72) & ~63));
  [...bytes, 0x80].forEach((byte, at) => padded.setUint8(at, byte));
  padded.setUint32(padded.byteLength - 4, bytes.length * 8);
  let state = primes.slice(0, 8).map((prime) => fraction(Math.sqrt(prime)));
  for (let block = 0; block < padded.byteLength; block += 64) {
    const words = [];
    let [a, b, c, d, e, f, g, h] = state;
    primes.forEach((prime, at) => {
      const [x, y] = [words[at - 15], words[at - 2]];
      const mixed = (turn(x, 7, 18) ^ (x >>> 3)) + (turn(y, 17, 19) ^ (y >>> 10));
      words[at] =
        at < 16 ? padded.getInt32(block + 4 * at) : (mixed + words[at - 16] + words[at - 7]) | 0;
      const first =
        h + turn(e, 6, 11, 25) + ((e & f) ^ (~e & g)) + fraction(Math.cbrt(prime)) + words[at];
      const second = turn(a, 2, 13, 22) + ((a & b) ^ (a & c) ^ (b & c));
      [a, b, c, d, e, f, g, h] = [(first + second) | 0, a, b, c, (d + first) | 0, e, f, g];
    });
    state = [a, b, c, d, e, f, g, h].map((word, at) => (word + state[at]) | 0);
  }
  const hex = (word) => (word >>> 0).toString(16).padStart(8, "0");
  return `REDACTED-${hex(state[0])}${hex(state[1])}`;
}

// How many fields differ, or Infinity if one of them matters.
function distance(asked, recorded, tagOf) {
  let count = 0;
  for (const path of new Set([...asked.keys(), ...recorded.keys()])) {
    if (asked.get(path) === recorded.get(path)) continue;
    if (REDACTED.test(recorded.get(path)) && tagOf(path) === recorded.get(path)) continue;
    if (!isVolatile(path, asked.get(path), recorded.get(path))) return Infinity;
    count++;
  }
  return count;
}

// Of equally close variants the last wins: they are in the order of capture.
function closest(variants, method, query, body) {
  const asked = fieldsOf(query, body);
  const tags = {};
  const tagOf = (path) => (tags[path] ??= tagged(asked.get(path) ?? ""));
  let best = null;
  let least = Number.MAX_VALUE;
  for (const variant of variants) {
    if (variant.method !== method) continue;
    const apart = distance(asked, fieldsOf(variant.query, variant.body ?? ""), tagOf);
    if (apart <= least) [best, least] = [variant, apart];
  }
  return best;
}
