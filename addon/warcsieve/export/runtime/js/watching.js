// Watching: elements that arrive ready-made, as markup or from a template.

// What the page had for the links that its scripts decode, by what the export wrote for them.
const codedLinks = new Map(Object.entries(JSON.parse(runtimeTag.dataset.coded ?? "{}")));

function restoreLink(link) {
  const [, written, fragment] = /^([^#]*)(.*)/s.exec(getAttribute(link, "href") ?? "");
  if (codedLinks.has(written)) setAttribute(link, "href", codedLinks.get(written) + fragment);
}

const WATCHED = [...URL_ATTRIBUTES.keys(), "style", "[style]", ...(codedLinks.size ? ["a"] : [])].join();
const startedScripts = new WeakSet();

function startHeldScript(script) {
  const type = getAttribute(script, "type") ?? "";
  if (!script.isConnected || !type.startsWith(HELD_TYPE) || startedScripts.has(script)) return;
  startedScripts.add(script);
  const src = givenValue(script, "src");
  if (type.endsWith("importmap")) addImportMap(script.text);
  else runModule(src ? { src } : { parts: roughParts(script.text) }, script);
}

// `byScript` is false where the parser may have made the element. Its URLs are the export's
// then, either relative or left on the web on purpose; only a root-relative one is a script's.
function adopt(element, byScript) {
  mendStyleAttribute(element);
  if (element.localName === "style") element.childNodes.forEach(mendStyleText);
  if (element.localName === "a" && !byScript) restoreLink(element);
  if (element.localName === "script") startHeldScript(element);
  for (const name of URL_ATTRIBUTES.get(element.localName) ?? []) {
    if (isUnsettled(element) && unsettled.get(element).has(name)) continue;
    const value = getAttribute(element, name);
    const given = getAttribute(element, markerOf(name));
    if (given !== null) {
      // A copy of an element that was still waiting for its file. A module's stand-in has none.
      const isCopy = value === null && element.localName !== "script" && !name.includes(":");
      if (isCopy) pointAt(element, name, given);
    } else if (value !== null && needsLookup(name, value) && isForeign(value, byScript)) {
      removeAttribute(element, name);
      pointAt(element, name, value);
    }
  }
}

const leftOnTheWeb = (runtimeTag.dataset.live ?? "").split(" ").filter(Boolean);

function isForeign(value, byScript) {
  if (value.startsWith(disk.support)) return false;
  if (byScript) return true;
  return !isRelative(value) && !leftOnTheWeb.some((prefix) => value.startsWith(prefix));
}

function adoptTree(root, byScript) {
  if (root.nodeType === Node.TEXT_NODE && root.parentNode?.localName === "style") {
    mendStyleText(root);
  }
  if (!root.querySelectorAll || !isLive(root)) return;
  if (root.matches?.(WATCHED)) adopt(root, byScript);
  for (const element of root.querySelectorAll(WATCHED)) adopt(element, byScript);
}

// The parser's last records may be handled after it has finished.
let parserIsDone = false;

function handleChanges(records, byScript = parserIsDone) {
  for (const { type, target, addedNodes } of records) {
    if (type === "attributes") mendStyleAttribute(target);
    else if (type === "characterData") adoptTree(target, byScript);
    else for (const node of addedNodes) adoptTree(node, byScript);
  }
}

const observer = new MutationObserver((records) => handleChanges(records));
const watch = (root) =>
  observer.observe(root, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["style"],
  });

watch(document);
document.addEventListener(
  "readystatechange",
  () => {
    handleChanges(observer.takeRecords());
    parserIsDone = true;
  },
  { once: true },
);
wrapMethod(Element.prototype, "attachShadow", (original, options) => {
  const root = original(options);
  watch(root);
  return root;
});

// The observer would come too late to stop an image from loading, and sees nothing detached.
function addingMarkup(original, ...values) {
  handleChanges(observer.takeRecords());
  const result = original(...values);
  handleChanges(observer.takeRecords(), true);
  if (!this.isConnected) adoptTree(this, true);
  return result;
}

function makingNodes(original, ...values) {
  const node = original(...values);
  adoptTree(node, true);
  return node;
}

for (const owner of [Element.prototype, ShadowRoot.prototype]) {
  wrapProperty(owner, "innerHTML", { set: addingMarkup });
  wrapProperty(owner, "outerHTML", { set: addingMarkup });
  wrapMethod(owner, "insertAdjacentHTML", addingMarkup);
  wrapMethod(owner, "setHTMLUnsafe", addingMarkup);
}
wrapMethod(Document.prototype, "importNode", makingNodes);
wrapMethod(Document.prototype, "adoptNode", makingNodes);
wrapMethod(Range.prototype, "createContextualFragment", makingNodes);

// Nodes from a template or a parsed document come to life when they are inserted.
function insertingNodes(original, ...values) {
  const arrives = values.some((node) => node instanceof Node && !isLive(node)) && isLive(this);
  return arrives ? addingMarkup.call(this, original, ...values) : original(...values);
}
for (const name of ["appendChild", "insertBefore", "replaceChild"]) {
  wrapMethod(Node.prototype, name, insertingNodes);
}
for (const name of ["append", "prepend", "before", "after", "replaceWith", "replaceChildren"]) {
  wrapMethod(Element.prototype, name, insertingNodes);
}

// A written script must run before the markup that follows it, so the parser waits for its file.
const WRITTEN_SCRIPT = /(<script\b[^>]*?\s)src\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)/i;

function write(markup) {
  const found = WRITTEN_SCRIPT.exec(markup);
  if (!found || !canHoldParser()) return addingMarkup.call(document, writeMarkup, markup);
  const [whole, opening, quoted] = found;
  const reference = quoted.replace(/^["']|["']$/g, "").replaceAll("&amp;", "&");
  write(markup.slice(0, found.index));
  const lookup = eventually(localSource(document.createElement("script"), reference));
  holdParser(lookup, (source) => {
    const attributes = `src="${source}" ${markerOf("src")}=${quoted}`;
    const rest = markup.slice(found.index + whole.length);
    const tagEnd = rest.indexOf(">") + 1;
    const tag = opening + attributes + rest.slice(0, tagEnd);
    writeMarkup(tag.replace(/\s(?=integrity|crossorigin)/gi, " data-"));
    write(rest.slice(tagEnd));
  });
}

for (const [name, ending] of [["write", ""], ["writeln", "\n"]]) {
  wrapMethod(Document.prototype, name, function (original, ...texts) {
    if (this === document) write(texts.join("") + ending);
    else original(...texts);
  });
}
