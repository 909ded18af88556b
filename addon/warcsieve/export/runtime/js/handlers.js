// Handlers: code in attributes and javascript: links, which the export does not adapt. Just before
// it runs, what it assigns to any window's location is led through the runtime.

const LOCATION_WRITE = new RegExp(
  [
    /("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\b(?:var|let|const)\s+location\b)|/,
    /(?<![\w$.)\]])((?:[\w$]+(?:\[[^\]]*\]|\([^()]*\))*\.)*)location/,
    /(?=\s*(?:=(?![=>])|\.(?:href\s*=(?!=)|assign\s*\(|replace\s*\()))/,
  ]
    .map((part) => part.source)
    .join(""),
  "g",
);

const adaptedHandler = (code) =>
  code.replace(LOCATION_WRITE, (whole, skipped, chain) => {
    if (skipped || chain.startsWith("warcsieve.")) return whole;
    const [, owner, viaDocument] = /^(.*?)(\.document)?\.?$/s.exec(chain || "window");
    return `warcsieve.${viaDocument ? "document" : "window"}(${owner}).location`;
  });

function adaptHandlers(event) {
  const name = `on${event.type}`;
  const path = event.target === document ? [document.body] : event.composedPath();
  for (const element of path.filter((node) => node instanceof Element)) {
    const code = getAttribute(element, name);
    // A script may have put a handler of its own in the attribute's place.
    if (code?.includes("location") && String(element[name]).includes(code)) {
      setAttribute(element, name, adaptedHandler(code));
    }
    const href = event.type === "click" && isLink(element) && getAttribute(element, "href");
    if (href && /^\s*javascript:.*location/is.test(href)) {
      setAttribute(element, "href", adaptedHandler(href));
    }
  }
}

const HANDLED = "click dblclick mousedown mouseup mouseover change input submit keydown keyup keypress load";
for (const type of HANDLED.split(" ")) addEventListener(type, adaptHandlers, true);
