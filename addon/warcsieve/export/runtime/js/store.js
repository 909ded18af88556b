// The store: data files, loaded on demand. A page on file:// may read no file, but may run one,
// so each data file is a script that calls warcsieve.deliver with its name and its value.

const delivered = new Map();
const deliveries = new Map();

// The nonce that lets data files run where the page's own scripts may not.
const OWN_SCRIPT = "warcsieve";

function deliver(name, value) {
  delivered.set(name, value);
}

function bytesOf(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

async function unpacked(value) {
  if (!value?.gzip) return value;
  const packed = new Blob([bytesOf(value.gzip)]).stream();
  return { blob: await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).blob() };
}

// The files on their way, each with the function to call once it has run or failed.
const awaited = new Map();
const dataUrl = (name) => `${disk.support}data/${name}.js`;

// Resolves to undefined if the file is gone. Bodies are not kept, since they may be large.
function load(name, keep = true) {
  if (!deliveries.has(name)) {
    const delivery = new Promise((resolve) => {
      const file = {};
      file.arrive = () => {
        if (awaited.get(name) !== file) return;
        awaited.delete(name);
        resolve(name.startsWith("body/") ? unpacked(delivered.get(name)) : delivered.get(name));
        if (keep) return;
        delivered.delete(name);
        deliveries.delete(name);
      };
      awaited.set(name, file);
    });
    deliveries.set(name, delivery);
    Promise.resolve().then(insertAwaited);
  }
  return deliveries.get(name);
}

function insertAwaited() {
  for (const [name, file] of isHolding() ? [] : awaited) {
    if (file.insertedAt !== undefined) continue;
    file.insertedAt = holdCount;
    const script = document.createElement("script");
    script.onload = script.onerror = file.arrive;
    script.nonce = OWN_SCRIPT;
    setAttribute(script, "src", dataUrl(name));
    document.documentElement.append(script);
    script.remove(); // It runs all the same, and the page never sees it.
  }
}

// Look-ups are generators that yield the names of the files they need. That way one piece of
// code serves callers who can wait, and those who must make do with what is loaded already.
async function eventually(lookup, keepBodies = false) {
  let step = lookup.next();
  while (!step.done) {
    step = lookup.next(await load(step.value, keepBodies || !step.value.startsWith("body/")));
  }
  return step.value;
}

// Returns undefined if a file would have to be loaded first.
function atOnce(lookup) {
  let step = lookup.next();
  while (!step.done && delivered.has(step.value)) step = lookup.next(delivered.get(step.value));
  return step.done ? step.value : undefined;
}

// Holding the parser: it waits for a script that was written into the page, and that script
// writes itself again until the promise has settled. So `resume` runs at the caller's place in
// the markup, where it may write, and before anything that follows.
const holds = [];
let holdCount = 0;
const PATIENCE_HOLDS = 10;
const isHolding = () => document.readyState === "loading" && holds.some((hold) => !hold.isOver);
// A hold can be lost in markup that a script left open, such as a comment.
document.addEventListener("readystatechange", insertAwaited);

const canHoldParser = () =>
  document.readyState === "loading" &&
  document.contentType === "text/html" &&
  document.currentScript !== null &&
  !(document.currentScript.async && document.currentScript.hasAttribute("src"));

// Each time under a new URL: a cached script would run at once, and starve the awaited work.
function writeHold(number) {
  const source = `${disk.support}hold.js?${performance.timeOrigin}-${++holdCount}`;
  writeMarkup(`<script src="${source}" data-hold="${number}"></script>`);
}

function holdParser(promise, resume) {
  const hold = { resume };
  promise.catch(console.error).then((value) => Object.assign(hold, { settled: true, value }));
  writeHold(holds.push(hold) - 1);
}

// Firefox runs no inserted script while the parser is held, so data files are written then.
function writeAwaited() {
  for (const [name, { insertedAt = -Infinity }] of awaited) {
    if (holdCount - insertedAt < PATIENCE_HOLDS) continue;
    writeMarkup(`<script src="${dataUrl(name)}" data-warcsieve-data="${name}"></script>`);
  }
}

function resumeParser() {
  const number = document.currentScript.dataset.hold;
  const hold = holds[number];
  document.currentScript.remove();
  for (const script of document.querySelectorAll("script[data-warcsieve-data]")) {
    script.remove();
    awaited.get(script.dataset.warcsieveData)?.arrive();
  }
  if (hold.settled) {
    hold.isOver = true;
    hold.resume?.(hold.value);
    insertAwaited();
  } else {
    writeAwaited();
    writeHold(number);
  }
}
