// Requests: fetch and XMLHttpRequest, answered from the copy.

// Also runs in workers, so it uses nothing but its arguments and the patching helpers.
// `answer` gives a promise of a reply or null; `answerNow` serves synchronous requests.
function answerRequests(answer, answerNow) {
  const { Request, Response, Headers, URL } = globalThis;
  const needsNoHelp = (url) => /^\s*(data|blob):/i.test(url);
  const hasNoContent = (status) => [204, 205, 304].includes(status);
  const ANYWHERE = "https://warcsieve.invalid/";

  // Bytes that are no UTF-8 become one character each, as in the catalog, so that none is lost.
  async function bodyText(message) {
    const bytes = new Uint8Array(await message.arrayBuffer());
    try {
      return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    } catch {
      return Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
    }
  }

  // The reply as it would be for this method and Range header.
  function shaped(reply, method, range) {
    const headers = new Headers(reply.headers);
    let { blob, status } = reply;
    const wanted = status === 200 && /^bytes=(\d*)-(\d*)$/.exec(range ?? "");
    if (wanted) {
      const first = wanted[1] ? +wanted[1] : Math.max(0, blob.size - wanted[2]);
      const part = blob.slice(first, wanted[1] && wanted[2] ? +wanted[2] + 1 : blob.size, blob.type);
      headers.set("content-range", `bytes ${first}-${first + part.size - 1}/${blob.size}`);
      [blob, status] = [part, 206];
    }
    headers.set("content-length", blob.size);
    return { ...reply, status, headers, blob: method === "HEAD" ? blob.slice(0, 0) : blob };
  }

  function toResponse(reply) {
    const response = new Response(hasNoContent(reply.status) ? null : reply.blob, reply);
    return Object.defineProperties(response, {
      url: { value: reply.url },
      redirected: { value: reply.redirected },
      type: { value: "basic" },
      clone: { value: () => toResponse(reply), writable: true },
    });
  }

  // Nobody waits for a prefetch, nor for a request whose reply cannot be read.
  const isAside = (request, options) =>
    request.keepalive ||
    request.mode === "no-cors" ||
    options?.priority === "low" ||
    /prefetch/i.test([...request.headers].join());

  const nativeFetch = fetch.bind(globalThis);
  globalThis.fetch = async function fetch(input, options) {
    const url = input instanceof Request ? input.url : String(input);
    if (needsNoHelp(url)) return nativeFetch(input, options);
    const request = new Request(input instanceof Request ? input : ANYWHERE, options);
    const reply = await answer(url, request.method, await bodyText(request), isAside(request, options));
    request.signal.throwIfAborted();
    if (!reply) throw new TypeError("Failed to fetch");
    return toResponse(shaped(reply, request.method, request.headers.get("range")));
  };

  // The browser's own XMLHttpRequest reads the reply from a blob, so events and response types
  // are the real thing. Only the head of the reply is put in from outside.
  const calls = new WeakMap();
  const xhr = XMLHttpRequest.prototype;
  const { open, send } = xhr;
  const NOWHERE = URL.createObjectURL(new Blob());
  URL.revokeObjectURL(NOWHERE);

  function transfer(request, call, reply) {
    if (calls.get(request) !== call || call.sent) return;
    call.sent = true;
    call.reply = reply && shaped(reply, call.method, call.range);
    const source = reply ? URL.createObjectURL(call.reply.blob) : NOWHERE;
    open.call(request, "GET", source, call.async);
    request.addEventListener("loadend", () => URL.revokeObjectURL(source), { once: true });
    send.call(request);
  }

  wrapMethod(xhr, "open", function (original, method, url, ...rest) {
    calls.delete(this);
    if (needsNoHelp(url)) return original(method, url, ...rest);
    const async = rest.length === 0 || Boolean(rest[0]);
    calls.set(this, { method: String(method).toUpperCase(), url: String(url), async });
    original(method, NOWHERE, async);
  });
  wrapMethod(xhr, "setRequestHeader", function (original, name, value) {
    if (calls.has(this) && /^range$/i.test(name)) calls.get(this).range = value;
    original(name, value);
  });
  wrapMethod(xhr, "send", function (original, body) {
    const call = calls.get(this);
    if (!call) return original(body);
    if (/^(GET|HEAD)$/.test(call.method)) body = null;
    if (!call.async) return transfer(this, call, answerNow(call.url, call.method, `${body ?? ""}`));
    call.asked = true;
    bodyText(new Response(body))
      .then((text) => answer(call.url, call.method, text, false))
      .then((reply) => transfer(this, call, reply));
  });
  wrapMethod(xhr, "abort", function (original) {
    // Only a request under way fires the events of an abort.
    if (calls.get(this)?.asked) transfer(this, calls.get(this), null);
    original();
  });

  const head = (read) =>
    function (original, ...values) {
      const reply = this.readyState >= 2 && calls.get(this)?.reply;
      return reply ? read(reply, ...values) : original(...values);
    };
  wrapProperty(xhr, "status", { get: head((reply) => reply.status) });
  wrapProperty(xhr, "statusText", { get: head((reply) => reply.statusText) });
  wrapProperty(xhr, "responseURL", { get: head((reply) => reply.url) });
  wrapMethod(xhr, "getResponseHeader", head((reply, name) => reply.headers.get(name)));
  const lines = (reply) => [...reply.headers].map(([name, value]) => `${name}: ${value}\r\n`);
  wrapMethod(xhr, "getAllResponseHeaders", head((reply) => lines(reply).join("")));
}

// A JSONP reply calls the function that was named when it was recorded.
function forwardCallback(asked, recorded) {
  for (const [name, oldName] of recorded.searchParams) {
    const newName = asked.searchParams.get(name);
    if (newName !== oldName && typeof globalThis[newName] === "function") {
      globalThis[oldName] = (...values) => globalThis[newName](...values);
    }
  }
}

function* replyTo(reference, method, body, isAside, base) {
  const urls = meanings(reference, base);
  let entry = yield* find(urls, method, body);
  if (!entry && method === "HEAD") entry = yield* find(urls);
  const blob = entry?.reply && (yield* bodyOf(entry.reply));
  if (blob) {
    forwardCallback(urls[0], new URL(entry.url)); // jQuery reads its own host's JSONP this way.
    const url = entry.redirected || entry.renamed ? entry.url : withoutHash(urls[0]);
    return { ...entry.reply, blob, url, redirected: entry.redirected };
  }
  const use = method === "GET" || method === "HEAD" ? "data" : "sent";
  reportMissing(use, entry?.url ?? urls[0], { isAside: isAside || method === "HEAD" });
  return null;
}

answerRequests(
  (...request) => eventually(replyTo(...request)),
  (...request) => atOnce(replyTo(...request)),
);

// A synchronous request cannot wait for a file, so the export names what to load beforehand.
if (runtimeTag.dataset.preload && canHoldParser()) {
  const preload = function* (url) {
    const variants = (yield* row("~", stemOf(url))) ?? [];
    const posted = Array.isArray(variants) ? variants.filter((each) => each.method !== "GET") : [];
    for (const entry of [yield* find([url]), ...posted.map((each) => each.entry)]) {
      if (entry?.reply) yield entry.reply.body;
    }
    yield* namedAfter(url);
  };
  const urls = runtimeTag.dataset.preload.split(" ").map((url) => new URL(url));
  holdParser(Promise.all(urls.map((url) => eventually(preload(url), true))));
}
