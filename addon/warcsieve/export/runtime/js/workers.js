// Workers: a file:// page may start one only from a blob. That blob holds `workerStart`, which
// waits for the real code, and has the page answer its requests. The page's blobs are closed to
// a worker, so code is sent over as text.

function workerStart() {
  const early = [];
  const asked = new Map();
  let started = false;
  let questions = 0;

  // Workers have no import maps, so unlike a page's modules these cannot form a cycle.
  const blobs = new Map();
  function blobOf({ url, parts, imports, content }) {
    if (!blobs.has(url)) {
      blobs.set(url, url);
      const code = parts?.map((part, index) =>
        index % 2 ? JSON.stringify(blobOf(imports[(index - 1) / 2])) : part,
      );
      const blob = code ? new Blob(code, { type: "text/javascript" }) : content;
      if (blob) blobs.set(url, URL.createObjectURL(blob));
    }
    return blobs.get(url);
  }

  async function start({ url, main, isModule, scripts }, port) {
    const ask = (...question) =>
      new Promise((resolve) => {
        asked.set(++questions, resolve);
        port.postMessage([questions, ...question]);
      });
    port.onmessage = ({ data: [number, answer] }) => {
      asked.get(number)(answer);
      asked.delete(number);
    };
    answerRequests(
      (...request) => ask("request", ...request),
      () => null,
    );
    Object.defineProperty(self, "location", { value: new URL(url) });
    self.warcsieve = {
      location: (value) => value,
      window: (value) => value,
      document: (value) => value.document,
      meta: (base) => ({ url: base, resolve: (specifier) => new URL(specifier, base).href }),
      importer: (base) => async (specifier, options) =>
        import(blobOf(await ask("import", String(specifier), base)), options),
    };
    const local = (href) => {
      if (scripts.has(href)) return blobOf(scripts.get(href));
      ask("missing", href);
      return href;
    };
    wrapMethod(self, "importScripts", (original, ...references) =>
      original(...references.map((reference) => local(new URL(reference, url).href))),
    );
    try {
      if (isModule) await import(blobOf(main));
      else importScripts(blobOf(main));
    } catch (error) {
      reportError(error);
    }
    started = true;
    for (const { data, ports } of early) {
      dispatchEvent(new MessageEvent("message", { data, ports: [...ports] }));
    }
  }

  addEventListener("message", (event) => {
    if (started) return;
    event.stopImmediatePropagation();
    if (event.data?.warcsieveStart) start(event.data.warcsieveStart, event.ports[0]);
    else early.push(event);
  });
}

async function graphAt(specifier, base) {
  const module = await moduleAt(resolveSpecifier(specifier, base));
  await loadGraph(module);
  return module;
}

// importScripts cannot wait, so the scripts that the worker was seen to import come along.
async function workerSetup(url, isModule) {
  const entry = await eventually(find(meanings(url)));
  const scripts = new Map();
  for (const href of entry?.imports ?? []) scripts.set(href, await moduleAt(href));
  return { url, isModule, main: await graphAt(url, url), scripts };
}

function answerWorker(port, url) {
  port.onmessage = async ({ data: [number, kind, ...question] }) => {
    if (kind === "missing") return reportMissing("script", question[0]);
    const answer =
      kind === "import" ? graphAt(...question) : eventually(replyTo(...question, url));
    port.postMessage([number, await answer.catch(() => null)]);
  };
}

wrapConstructor("Worker", (create, reference, options) => {
  const [url] = meanings(reference);
  if (!url) return create(reference, options);
  const code = [wrapMethod, wrapProperty, answerRequests, `(${workerStart})()`].join(";\n");
  const worker = create(blobUrl(code, "text/javascript"), { ...options, type: "classic" });
  const post = worker.postMessage.bind(worker);
  workerSetup(url.href, options?.type === "module").then(
    (setup) => {
      const { port1, port2 } = new MessageChannel();
      answerWorker(port1, url.href);
      post({ warcsieveStart: setup }, [port2]);
    },
    () => worker.dispatchEvent(new ErrorEvent("error")),
  );
  return worker;
});
