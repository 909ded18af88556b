// Workers: a file:// page may start one only from a blob. That blob holds `workerStart`, which
// waits for the real code, and has the page answer its requests.

function workerStart() {
  const early = [];
  const asked = new Map();
  let started = false;
  let questions = 0;

  async function start({ url, source, isModule, scripts }, port) {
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
      meta: (base) => ({ url: base, resolve: (specifier) => new URL(specifier, base).href }),
      importer: (base) => async (specifier) => import(await ask("import", `${specifier}`, base)),
    };
    wrapMethod(self, "importScripts", (original, ...references) =>
      original(...references.map((each) => scripts[new URL(each, url).href] ?? each)),
    );
    try {
      if (isModule) await import(source);
      else importScripts(source);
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

async function classicSource(href) {
  const { url, parts } = await moduleAt(href);
  return blobUrl(parts.join("") + sourceUrl(url), "text/javascript");
}

// importScripts cannot wait, so the scripts that the worker was seen to import come along.
async function workerSetup(url, isModule) {
  if (isModule) return { url, isModule, source: await runnableAt(url, url), scripts: {} };
  const entry = await eventually(find(meanings(url)));
  const scripts = {};
  for (const href of entry?.imports ?? []) scripts[href] = await classicSource(href);
  return { url, isModule, source: await classicSource(url), scripts };
}

function answerWorker(port, url) {
  port.onmessage = async ({ data: [number, kind, ...question] }) => {
    const answer =
      kind === "import" ? runnableAt(...question) : eventually(replyTo(...question, url));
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
    () => {
      reportMissing(url);
      worker.dispatchEvent(new ErrorEvent("error"));
    },
  );
  return worker;
});
