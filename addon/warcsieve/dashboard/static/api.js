// The token stays in this tab's storage, which belongs to this port alone.

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
    // After a 401, the port belongs to a later dashboard.
    this.isGone = status === 0 || status === 401;
  }
}

let token = sessionStorage.getItem("token");

async function call(path, options, bearer = token) {
  let response, answer;
  try {
    const headers = { Authorization: `Bearer ${bearer}` };
    response = await fetch(`/api/${path}`, { ...options, headers, credentials: "omit" });
    answer = response.headers.get("Content-Type")?.includes("json") ? await response.json() : null;
  } catch {
    response = null;
  }
  // A 502 is a proxy's way to say the same.
  if (!response || response.status === 502) throw new ApiError("warcsieve does not answer.", 0);
  if (response.ok && answer) return answer;
  throw new ApiError(answer?.error ?? `The answer was ${response.status}.`, response.status);
}

export function get(path, values = {}) {
  const given = Object.entries(values).filter(([, value]) => value != null);
  return call(`${path}?${new URLSearchParams(given)}`);
}

export const post = (path, values) => call(path, { method: "POST", body: JSON.stringify(values) });

export async function logIn() {
  const offered = location.hash.match(/^#token=([\w-]+)/)?.[1];
  if (offered) history.replaceState(null, "", "#traffic");
  const ask = (bearer) => call("login", { method: "POST", body: "{}" }, bearer);
  ({ token } = await ask(offered ?? token).catch(() => ask(token)));
  sessionStorage.setItem("token", token);
}

// Runs `work` one call at a time. Calls made meanwhile collapse into one more, and
// `work` is given a test for whether that has made its own result stale.
export function serial(work) {
  let busy = false;
  let again = false;
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    try {
      while (again) {
        again = false;
        await work(() => again);
      }
    } finally {
      busy = false;
    }
  };
}

export function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
