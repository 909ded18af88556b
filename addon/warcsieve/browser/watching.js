// What probe.js and check/reader.js share. `injected_script` puts it in one scope with either.
const { Promise } = globalThis;
const setTimer = setTimeout.bind(globalThis);
const nextFrame = requestAnimationFrame.bind(globalThis);
// The timers, workers and requests that the page is waiting for.
const pending = new Set();
const shadowRoots = [];
// A new window's address is a link like any other.
const opened = [];
// A timer that comes up more often than this is a loop, and a loop is never done.
const REPEATS = 3;

function wrap(owner, name, wrapper) {
  owner[name] = new Proxy(owner[name], { apply: wrapper });
}

// A timer is pending if `isAwaited` says so. Its `key` is the same each time round a loop.
function watchTimers(isAwaited, onFired) {
  for (const name of ["setTimeout", "setInterval"]) {
    wrap(globalThis, name, (original, _, values) => {
      const id = original(...values);
      const delay = Number(values[1]) || 0;
      const key = `${delay} ${String(values[0]).slice(0, 300)}`;
      if (isAwaited(key, delay, name === "setInterval")) {
        pending.add(id);
        setTimer(() => pending.delete(id) && onFired?.(key), delay); // Set second, it fires second.
      }
      return id;
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    wrap(globalThis, name, (original, _, [id]) => {
      pending.delete(id);
      original(id);
    });
  }
}

wrap(Element.prototype, "attachShadow", (original, host, values) => {
  shadowRoots.push(original.apply(host, values));
  return shadowRoots.at(-1);
});

wrap(globalThis, "open", (_, __, [url]) => {
  if (url) opened.push(String(url));
  return null;
});
