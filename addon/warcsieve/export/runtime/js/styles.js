// Styles: the URLs in CSS that scripts write.

const CSS_URL =
  /url\(\s*(?:"([^"]*)"|'([^']*)'|([^"')\s]+))\s*\)|(?<=(?:@import|image-set\(|\dx\s*,)\s*)(?:"([^"]*)"|'([^']*)')/gi;
// An empty file that remembers the reference it stands in for.
const PARKED = "data:,#";

const mentionsUrl = (css) => /url\(|@import|image-set\(/i.test(css);
const isMask = (css, offset) =>
  /(^|[;{\s])(-webkit-)?(mask[\w-]*|shape-outside)\s*:[^;{}]*$/.test(css.slice(0, offset).slice(-200));

// `change` gets each reference and whether it needs CORS, and returns a new one or nothing.
function mapCssUrls(css, change) {
  return css.replace(CSS_URL, (whole, ...groups) => {
    let reference = groups.slice(0, 5).find((group) => group !== undefined);
    if (reference.startsWith(PARKED)) reference = decodeURIComponent(reference.slice(PARKED.length));
    if (!reference || reference.startsWith("#") || !meanings(reference).length) return whole;
    const changed = change(reference, isMask(css, groups[5]));
    return changed ? `url("${changed}")` : whole;
  });
}

// What was looked up so far: a source, or null where the reference stays as it is.
const cssSources = new Map();
const cssKey = (reference, needsCors) => `${needsCors} ${web.base()} ${reference}`;

// The CSS with the sources known so far. References that would leave the folder are parked.
function knownCss(css) {
  return mapCssUrls(css, (reference, needsCors) => {
    const source = cssSources.get(cssKey(reference, needsCors));
    if (source || meanings(reference).some(disk.holds)) return source;
    return PARKED + encodeURIComponent(reference);
  });
}

// A sheet may name hundreds of icons that the page never shows. Only those in use are misses.
const missingInCss = new Set();
const IMAGE_PROPERTIES = ["backgroundImage", "maskImage", "listStyleImage", "content"];
const MOST_STYLED = 3000;
let styleReview = null;

function noteMissingInCss(reference) {
  const [url] = meanings(reference);
  if (/\.(woff2?|[ot]tf)$/i.test(url.pathname)) return reportMissing("image", url, { isAside: true });
  missingInCss.add(reference);
  styleReview ??= setTimeout(reportStylesInUse, 100);
}

function reportStylesInUse() {
  styleReview = null;
  const used = new Set();
  for (const element of [...document.querySelectorAll("*")].slice(0, MOST_STYLED)) {
    for (const part of [null, "::before", "::after"]) {
      const style = getComputedStyle(element, part);
      for (const name of IMAGE_PROPERTIES) used.add(style[name]);
    }
  }
  const text = [...used].join();
  for (const reference of missingInCss) {
    const forms = [PARKED + encodeURIComponent(reference), parseUrl(reference, disk.page)];
    if (!forms.some((form) => text.includes(`"${form}"`))) continue;
    missingInCss.delete(reference);
    reportMissing("image", meanings(reference)[0], { isAside: true });
  }
}

async function localCss(css) {
  const lookups = [];
  mapCssUrls(css, (reference, needsCors) => {
    const key = cssKey(reference, needsCors);
    if (cssSources.has(key)) return;
    const lookup = function* () {
      const source = yield* sourceOf(yield* find(meanings(reference)), needsCors);
      if (!source) noteMissingInCss(reference);
      const changes = source && source !== parseUrl(reference, disk.page)?.href;
      cssSources.set(key, changes ? source : null);
      if (changes) cssSources.set(cssKey(source, needsCors), null);
    };
    lookups.push(eventually(lookup()));
  });
  await Promise.all(lookups);
  return knownCss(css);
}

// Mends CSS where it is, at once as far as is known and again when the look-ups are done.
function mendCss(read, write) {
  const apply = () => {
    const css = read() ?? "";
    const mended = knownCss(css);
    if (mended !== css) write(mended);
  };
  if (!mentionsUrl(read() ?? "")) return;
  apply();
  localCss(read()).then(apply);
}

function mendStyleAttribute(element) {
  mendCss(
    () => getAttribute(element, "style"),
    (css) => setAttribute(element, "style", css),
  );
}

function mendStyleText(node) {
  mendCss(
    () => node.data,
    (css) => (node.data = css),
  );
}

for (const owner of [CSSStyleSheet.prototype, CSSGroupingRule.prototype]) {
  wrapMethod(owner, "insertRule", function (original, css, ...position) {
    if (!mentionsUrl(css)) return original(css, ...position);
    const early = knownCss(css);
    const index = original(early, ...position);
    const rule = this.cssRules[index];
    localCss(css).then((mended) => {
      const at = mended === early ? -1 : [...this.cssRules].indexOf(rule);
      if (at < 0) return;
      this.deleteRule(at);
      original(mended, at);
    });
    return index;
  });
}

wrapMethod(CSSStyleSheet.prototype, "replace", async (original, css) =>
  original(await localCss(String(css))),
);

const sheetTexts = new WeakMap();
wrapMethod(CSSStyleSheet.prototype, "replaceSync", function (original, css) {
  const set = (text) => {
    sheetTexts.set(this, text);
    original(text);
  };
  set(knownCss(String(css)));
  mendCss(() => sheetTexts.get(this), set);
});

// A font's source is fixed at birth. So the caller gets a face that never loads by itself, and
// a twin with the local source joins the document when the face does.
const fontTwins = new WeakMap();
wrapConstructor("FontFace", (create, family, source, descriptors) => {
  if (typeof source !== "string" || !mentionsUrl(source)) return create(family, source, descriptors);
  const face = create(family, knownCss(source), descriptors);
  const twin = localCss(source).then((local) => create(family, local, descriptors));
  let ready = null;
  twin.then((made) => (ready = made));
  fontTwins.set(face, { twin, now: () => ready });
  face.load = async () => (await twin).load();
  return Object.defineProperties(face, {
    loaded: { get: async () => (await twin).loaded },
    status: { get: () => ready?.status ?? "unloaded" },
  });
});
wrapMethod(Object.getPrototypeOf(document.fonts), "add", function (original, face) {
  const { twin, now } = fontTwins.get(face) ?? {};
  if (!twin || now()) return original(twin ? now() : face);
  twin.then(original);
  return this;
});
