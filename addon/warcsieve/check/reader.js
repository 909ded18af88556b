// Runs in every frame before the page's own scripts, and does there what a reader does.
// The page can tamper with all of it, so nothing that it reports is taken on trust.
(() => {
  "use strict";
  const TIMER_WHILE_LOADING_MS = 3000;
  const TIMER_MS = 1000;
  const REQUEST_MS = 5000;
  const WORKER_MS = 1500;
  const SCREENS = 40;
  const CONTROLS = 80;
  const LINKS = 5000;
  const TEXT_LENGTH = 20000;

  const CONTROL =
    "button, summary, input[type=button], label[for], [role=tab], [role=button], " +
    "[aria-expanded=false], [onclick], [data-toggle], [data-bs-toggle], " +
    "a[href='#'], a[href^='javascript:'], a:not([href])[class]";
  const OPENER = "summary, [role=tab], [aria-expanded=false]";
  const MORE = /\b(more|older|next|mehr|plus|más|mais|meer)\b|ещё|更多|もっと/i;
  const ZOOM_IN = /zoom[-_ ]?in/i;
  const SEARCH = /search|filter|such|recherch|buscar|cerca|zoek|поиск|搜索|検索/i;
  // What a button asks for is fetched from the live site later, so those that act are left alone.
  const ACTS = new RegExp(
    "\\b(delete|remove|destroy|erase|purge|trash|clear|reset|revoke|cancel|undo|restore|" +
      "(un|up|down|dis)?(vote|like|follow|subscribe|watch|star|block|publish|install|lock)|" +
      "(log|sign)[-_ ]?(in|on|out|off|up)|buy|order|pay|checkout|cart|basket|add|create|save|" +
      "send|submit|post|apply|confirm|approve|reject|accept|agree|report|flag|ban|mark|archive|" +
      "join|leave|execute|run|start|stop|restart|enable|disable|authori[sz]e|löschen|entfernen|" +
      "abmelden|supprimer|eliminar|borrar|excluir|elimina|verwijderen)\\b|удалить|删除|削除",
    "i",
  );
  const IDLE = /\b(copy|print|share|close|collapse|download|full[-_ ]?screen|zoom[-_ ]?out)/i;
  const SHOWN = "img, svg, canvas, video, audio, iframe, frame, embed, object, input, select, textarea";

  const timesFired = new Map();
  const pressed = new WeakSet();
  const pressedKinds = new Set();
  const triedBoxes = new WeakSet();
  let longestTimer = TIMER_WHILE_LOADING_MS;
  let staysHere = false;
  let growing = [];
  let isWatching = false;
  let changes = 0;
  let restlessTurns = 0;
  let onChange = null;

  watchTimers(
    (key, delay, isInterval) =>
      delay <= (isInterval ? TIMER_MS / 4 : longestTimer) &&
      (timesFired.get(key) ?? 0) < (delay > TIMER_MS / 4 ? 1 : REPEATS),
    (key) => timesFired.set(key, (timesFired.get(key) ?? 0) + 1),
  );

  // The runtime answers requests with no file that the browser could be seen to wait for.
  function beginRequest() {
    const end = () => pending.delete(end);
    pending.add(end);
    setTimer(end, REQUEST_MS);
    return end;
  }

  function awaiting(original, owner, values) {
    const reply = Reflect.apply(original, owner, values);
    return reply instanceof Promise ? reply.finally(beginRequest()) : reply;
  }

  for (const name of ["text", "json", "arrayBuffer", "blob"]) {
    wrap(Response.prototype, name, awaiting);
  }
  const watched = (fetch) =>
    typeof fetch === "function" ? new Proxy(fetch, { apply: awaiting }) : fetch;
  let currentFetch = watched(fetch);
  Object.defineProperty(globalThis, "fetch", {
    configurable: true,
    get: () => currentFetch,
    set: (value) => (currentFetch = watched(value)),
  });
  wrap(XMLHttpRequest.prototype, "open", (original, request, values) => {
    request.addEventListener("loadend", beginRequest());
    return original.apply(request, values);
  });

  const working = new WeakSet();
  wrap(Worker.prototype, "postMessage", (original, worker, values) => {
    const answered = () => pending.delete(worker);
    if (!working.has(worker)) {
      working.add(worker);
      for (const type of ["message", "error"]) worker.addEventListener(type, answered);
    }
    pending.add(worker);
    setTimer(answered, WORKER_MS);
    return original.apply(worker, values);
  });

  wrap(IntersectionObserver.prototype, "observe", (original, observer, values) => {
    isWatching = true;
    return original.apply(observer, values);
  });

  // Not sooner, which would slow the parser down.
  addEventListener("DOMContentLoaded", () => {
    const note = () => (changes++, onChange?.());
    new MutationObserver(note).observe(document, { subtree: true, childList: true });
  });

  globalThis.print = () => {};

  // Other schemes, such as mailto:, would start another program.
  globalThis.navigation?.addEventListener("navigate", (event) => {
    const { url, sameDocument } = event.destination;
    const isForeign = !/^(file|https?|about|blob|data):/.test(url);
    if (sameDocument || !(staysHere || isForeign)) return;
    if (!event.formData && /^https?:/.test(url)) opened.push(url);
    event.preventDefault();
  });

  // After two frames, observers have seen the last change. A frame out of sight gets none.
  const frame = () =>
    new Promise((resolve) => {
      nextFrame(resolve);
      setTimer(resolve, 1000);
    });
  const painted = () => frame().then(frame);
  const turn = () => new Promise((resolve) => setTimer(resolve));

  const roots = () => [document, ...shadowRoots.filter((root) => root.host.isConnected)];
  const everywhere = (selector) => roots().flatMap((root) => [...root.querySelectorAll(selector)]);
  const isVisible = (element) =>
    element.checkVisibility({ visibilityProperty: true }) &&
    element.getBoundingClientRect().width > 1;
  const attributes = (element, ...names) =>
    names.map((name) => element.getAttribute(name) ?? "").join(" ");
  const labelOf = (element) =>
    `${element.textContent.trim().slice(0, 80)} ${attributes(element, "aria-label", "title", "value")}`;
  const namesOf = (element) => `${labelOf(element)} ${attributes(element, "class", "id")}`;
  const size = () => document.body?.getElementsByTagName("*").length ?? 0;

  function begin() {
    timesFired.clear();
    restlessTurns = 0;
    longestTimer = TIMER_MS;
    staysHere = true;
  }

  function click(element) {
    const { x, y, width, height } = element.getBoundingClientRect();
    const where = { clientX: x + width / 2, clientY: y + height / 2 };
    const how = { bubbles: true, cancelable: true, composed: true, view: window, ...where };
    for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
      const Kind = type.startsWith("pointer") ? PointerEvent : MouseEvent;
      element.dispatchEvent(new Kind(type, how));
    }
  }

  function isHarmless(element) {
    if (element.matches(":disabled, [aria-disabled=true], [aria-expanded=true], [open] > summary")) {
      return false;
    }
    if (element.form && element.type !== "button") return false;
    if (/^[^#j]|^#[/!]/.test(element.closest("a[href]")?.getAttribute("href") ?? "")) return false;
    if (element.localName === "label" && !/radio|checkbox/.test(element.control?.type)) return false;
    if (element.matches(OPENER)) return true;
    const words = namesOf(element).replaceAll("_", " ");
    return !ACTS.test(words) && !IDLE.test(words) && !SEARCH.test(words) && !ZOOM_IN.test(words);
  }

  // Of buttons that look alike one will do. Tabs and sections each have something of their own.
  function isNew(element) {
    if (pressed.has(element)) return false;
    const target = attributes(element, "onclick", "for") + Object.values(element.dataset ?? {});
    const kind = `${element.localName} ${namesOf(element)} ${target}`;
    if (pressedKinds.has(kind) && !element.matches(OPENER)) return false;
    pressed.add(element);
    pressedKinds.add(kind);
    return true;
  }

  function searchBox() {
    const fields = everywhere("input:is(:not([type]), [type=search], [type=text])");
    return fields.find((field) => {
      const words = attributes(field, "type", "class", "id", "placeholder", "aria-label", "name");
      const isSearch = SEARCH.test(words) || /^(q|s|query)$/.test(field.name);
      const isUsable = !field.disabled && !field.readOnly && field.form?.method !== "post";
      return isSearch && isUsable && !triedBoxes.has(field) && isVisible(field);
    });
  }

  function hasPicture() {
    if (everywhere(SHOWN).some(isVisible)) return true;
    const isPainted = (element) => getComputedStyle(element).backgroundImage !== "none";
    return everywhere("*").slice(0, 500).some(isPainted);
  }

  function shownText() {
    const top = document.body?.innerText ?? document.documentElement?.textContent ?? "";
    const parts = roots()
      .slice(1)
      .filter((root) => root.host.localName !== "warcsieve-notice")
      .flatMap((root) => [...root.children].filter((child) => child.checkVisibility()));
    return [top, ...parts.map((part) => part.innerText ?? "")].join(" ").trim();
  }

  const here = () => globalThis.warcsieve?.address?.() ?? location.href;
  const withoutHash = (url) => String(url).split("#")[0];
  const isRoute = (link) =>
    /^#[/!]/.test(link.hash) && [here(), location.href].map(withoutHash).includes(withoutHash(link));

  const reader = {
    async isBusy() {
      const before = changes;
      await painted();
      const isChanging = changes > before && ++restlessTurns <= REPEATS;
      return isChanging || pending.size > 0 || document.readyState !== "complete";
    },

    // Some work cannot be seen while it is under way, such as compiling a module.
    nextChange: (milliseconds) =>
      new Promise((resolve) => {
        onChange = () => resolve(true);
        setTimer(resolve, milliseconds, false);
      }),

    sight() {
      const text = shownText();
      const headings = everywhere("h1, h2").slice(0, 20).filter(isVisible).slice(0, 2);
      return {
        text: text.slice(0, TEXT_LENGTH),
        headings: [document.title, ...headings.map((heading) => heading.textContent.trim())],
        has_picture: text.length > 200 || hasPicture(),
        has_runtime: "warcsieve" in globalThis,
      };
    },

    async links() {
      const links = everywhere("a[href], area[href]").filter((link) => typeof link.href === "string");
      const missing = new Set(await (globalThis.warcsieve?.missingLinks?.() ?? []));
      // Markup can show that a link acts, as data-method does, so such links go with theirs.
      const isMarked = (link) => link.getAttributeNames().some((name) => /^on|-/.test(name));
      const marked = missing.size ? links.filter(isMarked) : [];
      const tagOf = (link) => link.cloneNode().outerHTML;
      return {
        missing: [...missing].slice(0, LINKS),
        opened: opened.slice(0, LINKS),
        markup: marked.slice(0, LINKS).map(tagOf).join(""),
        routes: [...new Set(links.filter(isRoute).map((link) => link.hash))].slice(0, LINKS),
      };
    },

    // Goes down a screen at a time where something may be waiting for the view to come near.
    async scroll() {
      begin();
      const lazy = document.querySelector("[data-src], [data-srcset], [data-original], [class*=lazy]");
      const boxes = [...document.querySelectorAll("main, article, body > *, body > * > *")].filter(
        (box) =>
          box.scrollHeight > box.clientHeight + 200 &&
          /auto|scroll/.test(getComputedStyle(box).overflowY),
      );
      let moved = false;
      for (const box of [document.scrollingElement, ...boxes.slice(0, 3)].filter(Boolean)) {
        const rest = box.scrollHeight - box.scrollTop;
        const step = lazy || isWatching ? Math.max(innerHeight, rest / SCREENS) : rest;
        for (let screens = 0; screens < SCREENS; screens++) {
          const before = box.scrollTop;
          box.scrollBy({ top: step, behavior: "instant" });
          if (box.scrollTop <= before) break;
          moved = true;
          await painted();
        }
      }
      return moved;
    },

    // Opens what is closed, and presses "more" again for as long as it brings more.
    async press() {
      begin();
      const hasGrown = ([button, before]) => button.isConnected && size() > before;
      if (growing.length && !growing.some(hasGrown)) await reader.nextChange(TIMER_MS / 4);
      const again = growing.filter(hasGrown);
      const fresh = everywhere(CONTROL).filter(
        (control) => !pressed.has(control) && isHarmless(control) && isVisible(control),
      );
      const controls = again.map(([button]) => button);
      for (const control of fresh) {
        if (controls.length < CONTROLS && (MORE.test(labelOf(control)) || isNew(control))) {
          controls.push(control);
        }
      }
      growing = [];
      for (const control of controls.filter((each) => each.isConnected)) {
        pressed.add(control);
        if (MORE.test(labelOf(control))) growing.push([control, size()]);
        click(control);
        await (control.matches("[role=tab], label") ? painted() : turn());
      }
      return { pressed: controls.length > 0, wants_more: growing.length > 0 };
    },

    zoom() {
      begin();
      const buttons = everywhere("a, button, [role=button]").filter(
        (button) => ZOOM_IN.test(attributes(button, "class", "title", "aria-label")) && isVisible(button),
      );
      buttons.slice(0, 5).forEach(click);
      return buttons.length > 0;
    },

    openSearch() {
      begin();
      if (searchBox()) return false;
      const opener = everywhere(CONTROL).find(
        (control) => SEARCH.test(namesOf(control)) && !control.form && isVisible(control),
      );
      if (opener) click(opener);
      return Boolean(opener);
    },

    // Returns what tells this box from others, or "" if there is none.
    focusSearch() {
      begin();
      const box = searchBox();
      if (!box) return "";
      triedBoxes.add(box);
      click(box);
      box.focus();
      return `${attributes(box, "name", "class", "id")} ${box.form?.action ?? ""}.`;
    },

    // Whether Enter would take the word to a page of results.
    maySubmit() {
      staysHere = false;
      return Boolean(document.activeElement?.form?.hasAttribute("action"));
    },

    // Clicks a link to another page of the site, and returns its text. A router may take the click.
    async follow(text, mayLeave) {
      begin();
      const missing = new Set(await (globalThis.warcsieve?.missingLinks?.() ?? []));
      const current = new URL(here());
      const onWeb = (link) => withoutHash(URL.parse?.(link.getAttribute("href"), current) ?? link);
      const leadsOn = (link) =>
        isRoute(link)
          ? link.hash.split("?")[0] !== (location.hash.split("?")[0] || "#/")
          : (link.protocol === "file:" || link.origin === current.origin) &&
            ![current.href, location.href].map(withoutHash).includes(withoutHash(link)) &&
            onWeb(link) !== withoutHash(current) &&
            /(\/[^./]*|\.x?html?|\.php)$/.test(link.pathname);
      const isPlain = (link) =>
        !link.matches("[target=_blank], [download], [data-method], [data-confirm], [onclick]") &&
        !ACTS.test(labelOf(link));
      const links = everywhere("a[href]").filter((link) => typeof link.href === "string");
      const usable = (link) =>
        link.textContent.trim() && leadsOn(link) && isPlain(link) && isVisible(link);
      // A link without a file comes first: only a click shows whether it is a router's.
      const link = text
        ? links.find((each) => each.textContent.trim() === text && usable(each))
        : (links.find((each) => missing.has(onWeb(each)) && usable(each)) ?? links.find(usable));
      staysHere = !mayLeave;
      if (link) click(link);
      staysHere = false;
      return link?.textContent.trim() ?? "";
    },

    address: () => withoutHash(here()) + location.hash,

    forget() {
      staysHere = false;
      window.name = "";
      sessionStorage.clear();
    },
  };

  Object.defineProperty(globalThis, "__warcsieveReader", { value: reader });
})();
