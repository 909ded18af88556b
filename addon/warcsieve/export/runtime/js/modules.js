// Modules: a browser refuses them from file://, but takes them from blobs. The runtime loads a
// module's graph, points each import at a blob, and leaves the running of it to the browser.

const importMap = { imports: new Map(), scopes: new Map() };
const asUrl = (specifier, base) =>
  /^\.{0,2}\//.test(specifier) ? parseUrl(specifier, base) : parseUrl(specifier);

// Of two maps that name the same specifier, the earlier wins.
function addImportMap(text) {
  const merge = (into, from) => {
    for (const [name, address] of Object.entries(from ?? {})) {
      const key = asUrl(name, web.base())?.href ?? name;
      if (!into.has(key)) into.set(key, asUrl(String(address), web.base())?.href);
    }
  };
  const { imports, scopes } = JSON.parse(text);
  merge(importMap.imports, imports);
  for (const [scope, mappings] of Object.entries(scopes ?? {})) {
    const prefix = new URL(scope, web.base()).href;
    if (!importMap.scopes.has(prefix)) importMap.scopes.set(prefix, new Map());
    merge(importMap.scopes.get(prefix), mappings);
  }
}

// The keys that equal `text` or are a folder above it, longest first.
const keysCovering = (map, text) =>
  [...map.keys()]
    .filter((key) => key === text || (key.endsWith("/") && text.startsWith(key)))
    .sort((one, other) => other.length - one.length);

function resolveSpecifier(specifier, base) {
  const url = asUrl(specifier, base);
  const name = url?.href ?? specifier;
  const scoped = keysCovering(importMap.scopes, base).map((key) => importMap.scopes.get(key));
  for (const mappings of [...scoped, importMap.imports]) {
    const [key] = keysCovering(mappings, name);
    if (key && mappings.get(key)) return mappings.get(key) + name.slice(key.length);
  }
  if (url) return url.href;
  throw new TypeError(`Failed to resolve module specifier "${specifier}"`);
}

// A module has its `url`, and either a finished `blob` URL, or `parts`: code and static imports
// in turn, with an import at every odd index.
const modules = new Map();

async function readModule(href) {
  const urls = meanings(href);
  if (!urls.length) return { url: href, blob: href };
  const entry = await eventually(find(urls));
  const parts = entry?.code && (await load(entry.code));
  if (parts) return { url: entry.redirected || entry.renamed ? entry.url : urls[0].href, parts };
  let blob = entry?.reply && (await eventually(bodyOf(entry.reply)));
  if (!blob) reportMissing("script", urls[0]);
  if (!blob || entry.reply.status >= 400) {
    throw new TypeError(`Failed to fetch dynamically imported module: ${urls[0]}`);
  }
  if (blob.type.startsWith("text/css")) {
    blob = new Blob([await localCss(await blob.text())], { type: "text/css" });
  }
  return { url: entry.url, content: blob, blob: URL.createObjectURL(blob) };
}

function moduleAt(href) {
  if (!modules.has(href)) modules.set(href, readModule(href));
  return modules.get(href);
}

async function loadGraph(module, seen = new Set()) {
  if (module.blob || seen.has(module)) return;
  seen.add(module);
  const specifiers = module.parts.filter((_, index) => index % 2);
  module.imports = await Promise.all(
    specifiers.map((specifier) => moduleAt(resolveSpecifier(specifier, module.url))),
  );
  await Promise.all(module.imports.map((imported) => loadGraph(imported, seen)));
}

const sourceUrl = (url) => `\n//# sourceURL=${url}`;
let cycleCount = 0;

// A blob's URL exists only once its text does, so an import that closes a cycle goes by a
// made-up name. `cycles` collects those for an import map.
function link(module, cycles) {
  if (module.blob) return module.blob;
  if (module.linking) return (module.alias ??= `warcsieve-cycle-${++cycleCount}`);
  module.linking = true;
  const code = module.parts.map((part, index) =>
    index % 2 ? JSON.stringify(link(module.imports[(index - 1) / 2], cycles)) : part,
  );
  module.blob = blobUrl(code.join("") + sourceUrl(module.url), "text/javascript");
  if (module.alias) cycles[module.alias] = module.blob;
  return module.blob;
}

function addScript(attributes, text = "") {
  const script = document.createElementNS(XHTML, "script");
  for (const [name, value] of Object.entries(attributes)) setAttribute(script, name, value);
  script.text = text;
  script.async = "async" in attributes;
  document.documentElement.append(script);
  script.remove();
  return script;
}

// The URL from which the browser can run a module.
async function runnable(module) {
  await loadGraph(module);
  const cycles = {};
  const url = link(module, cycles);
  if (Object.keys(cycles).length) {
    addScript({ type: "importmap" }, JSON.stringify({ imports: cycles }));
  }
  return url;
}

// These stand in for import() and import.meta. Inline code has no base of its own.
const importer = (base) => async (specifier, options) => {
  const module = await moduleAt(resolveSpecifier(String(specifier), base ?? web.base()));
  return import(await runnable(module), options);
};

const metas = new Map();
function importMeta(url = web.base()) {
  const resolve = (specifier) => resolveSpecifier(specifier, url);
  if (!metas.has(url)) metas.set(url, { url, resolve });
  return metas.get(url);
}

// Runs the module that `element` stands for, given by its `src` or by its own `parts`.
function runModule({ src, parts }, element = document.currentScript) {
  const module = parts ? Promise.resolve({ url: web.base(), parts }) : moduleAt(webHref(src));
  const ready = module.then(runnable).catch((error) => {
    console.error(error);
    element.dispatchEvent(new Event("error"));
  });
  const announce = (script) => {
    script.onload = () => src && element.dispatchEvent(new Event("load"));
  };
  const isAsync = element.hasAttribute("async");
  if (element === document.currentScript && canHoldParser() && !isAsync) {
    // Written by the parser, it keeps its turn among the deferred scripts.
    holdParser(ready, (url) => {
      if (!url) return;
      writeMarkup(`<script type="module" src="${url}"></script>`);
      announce(document.querySelector(`script[src="${url}"]`));
    });
  } else {
    const start = (url) => url && announce(addScript({ type: "module", src: url }));
    if (isAsync) ready.then(start);
    else inTurn(ready, start);
  }
}

// Code that a script puts into a module element never met the export's lexer. This rough cut
// finds the imports in its usual forms.
function roughParts(code) {
  const adapted = code
    .replace(/(?<![\w$.])import\s*\(/g, "warcsieve.importer()(")
    .replace(/(?<![\w$.])import\.meta\b/g, "warcsieve.meta()");
  return adapted.split(/(?<=(?:\b(?:import|export)\b[\w$\s{},*]*from|\bimport)\s*)["']([^"'\n]+)["']/);
}
