// Silence: nothing that a script does reaches the network.

function addPolicy(content) {
  const policy = document.createElement("meta");
  document.head?.append(Object.assign(policy, { httpEquiv: "Content-Security-Policy", content }));
  policy.remove(); // It stays in force.
}

// The policy is the guarantee; the other parts only make things work. It lets through the
// embedded files that the export itself left pointing at the web.
addPolicy(
  "default-src 'self' file: data: blob: 'unsafe-inline' 'unsafe-eval' " +
    `${runtimeTag.dataset.live ?? ""}; connect-src data: blob:`,
);

wrapMethod(Navigator.prototype, "sendBeacon", () => true);

// A connection that stays "connecting": an error would only set off a loop of retries.
function idleConnection(states) {
  class Idle extends EventTarget {
    constructor(url) {
      super();
      Object.assign(this, states, { url: String(url), readyState: states.CONNECTING });
    }
    send() {}
    close() {
      this.readyState = states.CLOSED;
    }
  }
  return Object.assign(Idle, states);
}
globalThis.WebSocket = idleConnection({ CONNECTING: 0, OPEN: 1, CLOSING: 2, CLOSED: 3 });
globalThis.EventSource = idleConnection({ CONNECTING: 0, OPEN: 1, CLOSED: 2 });

{
  const container = globalThis.ServiceWorkerContainer?.prototype;
  const registration = () =>
    Object.assign(new EventTarget(), {
      scope: web.page.origin + "/",
      installing: null,
      waiting: null,
      active: null,
      update: async () => {},
      unregister: async () => true,
    });
  wrapMethod(container, "register", async () => registration());
  wrapMethod(container, "getRegistration", async () => undefined);
  wrapMethod(container, "getRegistrations", async () => []);
}
