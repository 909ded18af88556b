// Runs in every frame before the page's own scripts. It tells the crawler whether the page has
// work pending, scrolls it, hovers over it, and reads the live DOM.
(() => {
  "use strict";
  const LONGEST_TIMER_MS = 3000;
  const WORKER_START_MS = 3000;
  const SCREENS_PER_ROUND = 30;
  const HOVERED_ELEMENTS = 200;
  const HOVER_EVENTS = ["pointerover", "pointerenter", "mouseover", "mouseenter"];
  // A fixed address that a handler in the markup goes to, as in onclick="location = '/next'".
  const DESTINATION =
    /\b(?:location(?:\.href)?\s*=|location\.(?:assign|replace)\(|window\.open\()\s*(["'])([^"'\\]+)\1\s*(?:[;,)}]|$)/g;

  const timesSet = new Map();
  const listensToHover = new WeakSet();
  const hovered = new WeakSet();

  watchTimers((key, delay) => {
    if (delay > LONGEST_TIMER_MS) return false;
    timesSet.set(key, (timesSet.get(key) ?? 0) + 1);
    return timesSet.get(key) <= REPEATS;
  });

  globalThis.Worker = new Proxy(Worker, {
    construct(type, values, subtype) {
      const worker = Reflect.construct(type, values, subtype);
      const started = () => pending.delete(worker);
      pending.add(worker);
      worker.addEventListener("message", started);
      worker.addEventListener("error", started);
      setTimer(started, WORKER_START_MS);
      return worker;
    },
  });

  // A reply that nobody reads would count as a request under way for ever.
  wrap(globalThis, "fetch", async (original, _, values) => {
    const reply = await original(...values);
    reply.clone().body?.pipeTo(new WritableStream()).catch(() => {});
    return reply;
  });

  wrap(EventTarget.prototype, "addEventListener", (original, target, values) => {
    if (target instanceof Element && HOVER_EVENTS.includes(values[0])) listensToHover.add(target);
    return original.apply(target, values);
  });

  // What a page sends as it closes would outlive the tab, and so pass unjudged.
  for (const type of ["pagehide", "unload", "visibilitychange"]) {
    const silence = (event) => {
      if (type !== "visibilitychange" || document.hidden) event.stopImmediatePropagation();
    };
    addEventListener(type, silence, { capture: true });
  }

  // After two frames, observers and scroll handlers have seen the last change. A frame that is
  // out of sight gets none, and has to go by the clock.
  const painted = () =>
    new Promise((resolve) => {
      nextFrame(() => nextFrame(resolve));
      setTimer(resolve, window === top ? 2000 : 100);
    });

  function roots() {
    const found = new Set([document, ...shadowRoots.filter((root) => root.host.isConnected)]);
    for (const root of found) {
      for (const element of root.querySelectorAll("*")) {
        if (element.shadowRoot) found.add(element.shadowRoot);
      }
    }
    return [...found];
  }

  const everywhere = (selector) => roots().flatMap((root) => [...root.querySelectorAll(selector)]);

  function scrollers() {
    const scrolls = (element, overflow) => /auto|scroll/.test(getComputedStyle(element)[overflow]);
    const overflows = (element) =>
      element.clientHeight > 50 &&
      ((element.scrollHeight > element.clientHeight + 50 && scrolls(element, "overflowY")) ||
        (element.scrollWidth > element.clientWidth + 50 && scrolls(element, "overflowX")));
    const inner = everywhere("*").filter(overflows);
    return [...new Set([document.scrollingElement, ...inner])].filter(Boolean);
  }

  // Down first, and sideways at the bottom. Returns whether the element moved.
  function scrollOneScreen(element) {
    const { scrollTop, scrollLeft } = element;
    const top = Math.min(element.clientHeight, innerHeight);
    element.scrollBy({ top, behavior: "instant" });
    if (element.scrollTop > scrollTop) {
      element.dispatchEvent(new WheelEvent("wheel", { deltaY: top, bubbles: true }));
      return true;
    }
    element.scrollBy({ left: Math.min(element.clientWidth, innerWidth), behavior: "instant" });
    return element.scrollLeft > scrollLeft;
  }

  function destinations() {
    const handlers = everywhere("[onclick], a[href^='javascript:']").map(
      (element) => element.getAttribute("onclick") ?? element.getAttribute("href"),
    );
    // A handler that asks first is about to change something.
    const harmless = handlers.filter((code) => !code.includes("confirm"));
    const menus = everywhere("select[onchange*=location] option[value]");
    return [
      ...harmless.flatMap((code) => [...code.matchAll(DESTINATION)].map((found) => found[2])),
      ...menus.map((option) => option.value).filter((value) => /\/|\.html?$/.test(value)),
    ];
  }

  // Rules that scripts add through the CSS object model are in no markup.
  function scriptedCss(root) {
    const sheets = [...root.adoptedStyleSheets, ...root.styleSheets].filter((sheet) => !sheet.href);
    const rules = sheets.flatMap((sheet) => [...sheet.cssRules].map((rule) => rule.cssText));
    return rules.filter((text) => text.includes("url(")).join("\n");
  }

  const probe = {
    async isBusy() {
      await painted();
      return pending.size > 0 || document.readyState === "loading";
    },

    // Goes down a screen at a time, since lazy content loads only where the view has been.
    async scroll() {
      let moved = false;
      timesSet.clear();
      const elements = scrollers();
      for (let screens = 0; screens < SCREENS_PER_ROUND; screens++) {
        if (!elements.filter(scrollOneScreen).length) break;
        moved = true;
        await painted();
      }
      return moved;
    },

    // Scripts swap images and open menus under the pointer. Returns whether any was woken.
    hover() {
      const reacts = (element) =>
        listensToHover.has(element) || HOVER_EVENTS.some((type) => element[`on${type}`]);
      const fresh = everywhere("*").filter((element) => !hovered.has(element) && reacts(element));
      for (const element of fresh.slice(0, HOVERED_ELEMENTS)) {
        hovered.add(element);
        for (const type of HOVER_EVENTS) {
          element.dispatchEvent(new PointerEvent(type, { bubbles: type.endsWith("over") }));
        }
      }
      return fresh.length > 0;
    },

    enter(route) {
      timesSet.clear();
      location.hash = route;
      scrollTo({ top: 0, behavior: "instant" });
    },

    read() {
      const all = roots();
      const markup = all.map((root) => root.documentElement?.outerHTML ?? root.innerHTML);
      const hrefs = everywhere("a[href]").map((link) => link.href);
      const here = `${location.href.split("#")[0]}#`;
      const isRoute = (href) => ["/", "!"].some((sign) => `${href}`.startsWith(here + sign));
      return JSON.stringify({
        base: document.baseURI,
        markup: markup.join("\n"),
        css: all.map(scriptedCss).join("\n"),
        opened: [...opened, ...destinations()],
        routes: hrefs.filter(isRoute).map((href) => href.slice(here.length)),
      });
    },
  };
  Object.defineProperty(globalThis, "__warcsieveProbe", { value: probe });
})();
