// Frames for archived pages. The server's headers and this page's policy keep them fenced in.

import { h } from "./dom.js";

const PROBE_MILLISECONDS = 700;
let resolvesNames = null;

// A browser that asks a name server about it may take long to say no.
const loads = (address) =>
  new Promise((resolve) => {
    h("img", { onload: () => resolve(true), onerror: () => resolve(false), src: address });
    setTimeout(() => resolve(null), PROBE_MILLISECONDS);
  });

// Gives the frame, and the address under which it finds the archive.
export async function frameOn({ named, plain, probe }, title, path = "") {
  resolvesNames ??= probe ? await loads(probe) : false;
  const entry = resolvesNames ? named : location.origin + plain;
  const sandbox = `allow-scripts allow-forms${resolvesNames ? " allow-same-origin" : ""}`;
  const frame = h("iframe.archived", { title, sandbox, src: entry + path });
  return { frame, entry };
}
