// Elements: the images, scripts, styles, frames and media that scripts point at a URL.
// The reference as the script gave it goes into a data-warcsieve-* attribute, and the real
// attribute gets the local file as soon as the catalog has named it.

const URL_ATTRIBUTES = new Map(
  Object.entries({
    audio: ["src"],
    embed: ["src"],
    feImage: ["href", "xlink:href"],
    frame: ["src"],
    iframe: ["src"],
    image: ["href", "xlink:href"],
    img: ["srcset", "src"],
    input: ["src"],
    link: ["href"],
    object: ["data"],
    script: ["src"],
    source: ["srcset", "src"],
    track: ["src"],
    use: ["href", "xlink:href"],
    video: ["src", "poster"],
  }),
);
const SRCSET_URL = /(?<=^|,)(\s*)([^\s,]\S*?)(,*(?=\s|$))((?<!,)[^,]*)?/g;
const HELD_TYPE = "warcsieve/";

const markerOf = (name) => `data-warcsieve-${name.replace("xlink:", "")}`;
const holdsUrl = (element, name) => URL_ATTRIBUTES.get(element.localName)?.includes(name);
// Templates and parsed documents load nothing, and sanitizers must find them untouched.
const isLive = (element) => element.ownerDocument === document;
const needsLookup = (name, value) =>
  name === "srcset" ? value.trim() !== "" : /^\s*[^\s#]/.test(value) && meanings(value).length > 0;

// For each element, the promises of its attributes that are not settled yet.
const unsettled = new WeakMap();
const isUnsettled = (element) => unsettled.get(element)?.size > 0;
const whenSettled = (element) => Promise.all(unsettled.get(element)?.values() ?? []);

// Runs `then` when `promise` and all earlier turns are done, as ordered scripts need.
let lastTurn = Promise.resolve();
function inTurn(promise, then) {
  lastTurn = lastTurn.then(() => promise).then(then).catch(console.error);
  return lastTurn;
}

function useOf(element) {
  const tag = element.localName === "link" ? element.as || "style" : element.localName;
  if (tag === "script" || tag === "style") return tag;
  if (tag === "fetch") return "data";
  if (/frame|embed|object|document/.test(tag)) return "frame";
  const isPicture = element.parentNode?.localName === "picture";
  return /audio|video|track|source/.test(tag) && !isPicture ? "media" : "image";
}

function* localSource(element, reference) {
  const urls = meanings(reference);
  if (!urls.length) return reference;
  const entry = yield* find(urls);
  const tag = element.localName;
  if (tag === "script" && entry) forwardCallback(urls[0], new URL(entry.url));
  if (tag === "script" && entry?.adapted) return disk.file(entry.adapted);
  const readsPixels = tag !== "script" && tag !== "link" && element.hasAttribute("crossorigin");
  const source = yield* sourceOf(entry, readsPixels || tag === "track" || tag === "use");
  if (source) return source;
  const isAside = tag === "link" && !element.relList.contains("stylesheet");
  if (!isAside || element.hasAttribute("as")) reportMissing(useOf(element), urls[0], { element, isAside });
  if (urls.some(disk.holds)) return reference;
  return tag.endsWith("frame") ? "about:blank" : `${disk.support}missing`;
}

async function localValue(element, name, value) {
  await null; // The script may yet set the attributes that decide how the file is loaded.
  if (name !== "srcset") return eventually(localSource(element, value));
  const candidates = [...value.matchAll(SRCSET_URL)].map(async ([, , reference, , size]) => {
    const source = await eventually(localSource(element, reference));
    return source === `${disk.support}missing` ? [] : source + (size ?? "");
  });
  return (await Promise.all(candidates)).flat().join(", ");
}

function settle(element, name, source) {
  const isHeld = getAttribute(element, "type")?.startsWith(HELD_TYPE);
  if (isHeld || getAttribute(element, "rel") === "modulepreload") return;
  removeAttribute(element, "integrity");
  if (!source.startsWith("blob:")) removeAttribute(element, "crossorigin");
  const plain = name.replace("xlink:", "");
  if (getAttribute(element, plain) === source && element.localName !== "img") return;
  setAttribute(element, plain, source);
  // A media element looks at its sources only when they are added.
  const player = element.parentNode;
  if (player instanceof HTMLMediaElement && element.localName === "source" && !player.currentSrc) {
    player.load();
  }
}

function pointAt(element, name, value) {
  setAttribute(element, markerOf(name), value);
  if (!unsettled.has(element)) unsettled.set(element, new Map());
  const pending = unsettled.get(element);
  const finish = (source) => {
    if (pending.get(name) !== promise) return;
    pending.delete(name);
    settle(element, name, source);
  };
  const lookup = localValue(element, name, value);
  const promise = element.localName === "script" ? inTurn(lookup, finish) : lookup.then(finish);
  pending.set(name, promise);
}

function forget(element, name) {
  unsettled.get(element)?.delete(name);
  removeAttribute(element, markerOf(name));
}

// Takes over an attribute that a script sets. False leaves it to the browser.
function intercept(element, name, value) {
  if (!isLive(element)) return false;
  if (name === "type" && element.localName === "script" && /^(module|importmap)$/.test(value)) {
    setAttribute(element, name, HELD_TYPE + value); // watching.js runs it once it is added.
    return true;
  }
  if (name === "href" && isLink(element)) forget(element, name);
  if (!holdsUrl(element, name)) return false;
  forget(element, name);
  if (!needsLookup(name, String(value))) return false;
  pointAt(element, name, String(value));
  return true;
}

const givenValue = (element, name) =>
  holdsUrl(element, name) || (name === "href" && (isLink(element) || element.localName === "base"))
    ? getAttribute(element, markerOf(name))
    : null;

wrapMethod(Element.prototype, "setAttribute", function (original, name, value) {
  if (!intercept(this, String(name).toLowerCase(), value)) original(name, value);
});
wrapMethod(Element.prototype, "setAttributeNS", function (original, space, name, value) {
  if (!intercept(this, String(name), value)) original(space, name, value);
});
wrapMethod(Element.prototype, "getAttribute", function (original, name) {
  return givenValue(this, name) ?? original(name);
});
wrapMethod(Element.prototype, "hasAttribute", function (original, name) {
  return original(name) || givenValue(this, name) !== null;
});
wrapMethod(Element.prototype, "removeAttribute", function (original, name) {
  if (givenValue(this, name) !== null) forget(this, name);
  original(name);
});

for (const type of "Embed Frame IFrame Image Input Link Media Object Script Source Track Video".split(" ")) {
  for (const name of ["src", "srcset", "href", "data", "poster"]) {
    wrapProperty(globalThis[`HTML${type}Element`]?.prototype, name, {
      get(original) {
        const given = givenValue(this, name);
        if (given === null) return original();
        return name === "srcset" ? given : webHref(given);
      },
      set(original, value) {
        if (!intercept(this, name, value)) original(value);
      },
    });
  }
}

wrapProperty(HTMLScriptElement.prototype, "type", {
  get: (original) => original().replace(HELD_TYPE, ""),
  set(original, value) {
    if (!intercept(this, "type", value)) original(value);
  },
});

wrapProperty(HTMLImageElement.prototype, "complete", {
  get(original) {
    return !isUnsettled(this) && original();
  },
});

function afterSettling(original) {
  const waiting = [this, ...this.children].filter(isUnsettled);
  return waiting.length ? Promise.all(waiting.map(whenSettled)).then(() => original()) : original();
}
wrapMethod(HTMLImageElement.prototype, "decode", afterSettling);
wrapMethod(HTMLMediaElement.prototype, "play", afterSettling);

wrapConstructor("Audio", (create, source) => {
  const audio = create();
  if (source !== undefined) audio.src = source;
  return audio;
});
