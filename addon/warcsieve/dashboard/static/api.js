// The token stays in local storage, which belongs to this port alone, unlike a cookie.

import { mirrorId } from "./address.js";

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
    // After a 401, the port belongs to a later dashboard.
    this.isGone = status === 0 || status === 401;
  }
}

// Read at each call, so that a tab takes up the token of a later dashboard on this port.
const token = () => localStorage.getItem("token");

function target(path, values) {
  const all = Object.entries({ mirror: mirrorId, ...values });
  return `/api/${path}?${new URLSearchParams(all.filter(([, value]) => value != null))}`;
}

async function call(address, options, bearer = token()) {
  let response, answer;
  try {
    const headers = { Authorization: `Bearer ${bearer}` };
    response = await fetch(address, { ...options, headers, credentials: "omit" });
    const type = response.headers.get("Content-Type") ?? "";
    if (type.includes("json")) answer = await response.json();
    if (type.startsWith("image/")) answer = { blob: await response.blob() };
  } catch {
    response = null;
  }
  // A 502 is a proxy's way to say the same.
  if (!response || response.status === 502) throw new ApiError("warcsieve does not answer.", 0);
  if (response.ok && answer) return answer;
  throw new ApiError(answer?.error ?? `The answer was ${response.status}.`, response.status);
}

export const get = (path, values) => call(target(path, values));

export const post = (path, values = {}, options = {}) =>
  call(target(path), { method: "POST", body: JSON.stringify(values), ...options });

// An address for an `img`, which cannot send the token itself.
export async function picture(path, values) {
  const { blob } = await get(path, values);
  return URL.createObjectURL(blob);
}

export async function logIn() {
  const offered = location.hash.match(/^#token=([\w-]+)/)?.[1];
  if (offered) history.replaceState(null, "", location.pathname + location.search);
  const ask = (bearer) => call("/api/login", { method: "POST", body: "{}" }, bearer);
  const answer = await ask(offered ?? token()).catch(() => ask(token()));
  localStorage.setItem("token", answer.token);
}

// Runs `work` one call at a time. Calls made meanwhile collapse into one more, and
// `work` is given a test for whether that has made its own result stale.
export function serial(work) {
  let running = null;
  let again = false;
  async function run() {
    try {
      while (again) {
        again = false;
        await work(() => again);
      }
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    return (running ??= run());
  };
}

export function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
