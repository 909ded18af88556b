// Patching: small helpers to wrap the browser's own methods and properties.

// `wrapper` gets the original, bound to the receiver, and then the arguments.
function wrapMethod(owner, name, wrapper) {
  const original = owner?.[name];
  if (!original) return;
  owner[name] = function (...values) {
    return wrapper.call(this, original.bind(this), ...values);
  };
}

function wrapProperty(owner, name, { get, set }) {
  const original = owner && Object.getOwnPropertyDescriptor(owner, name);
  if (!original?.configurable) return;
  const wrapped = { ...original };
  if (get) {
    wrapped.get = function () {
      return get.call(this, original.get.bind(this));
    };
  }
  if (set) {
    wrapped.set = function (value) {
      set.call(this, original.set.bind(this), value);
    };
  }
  Object.defineProperty(owner, name, wrapped);
}

function wrapConstructor(name, wrapper) {
  if (!globalThis[name]) return;
  globalThis[name] = new Proxy(globalThis[name], {
    construct: (type, values, subtype) =>
      wrapper((...changed) => Reflect.construct(type, changed, subtype), ...values),
  });
}

// The site may replace any global, as polyfills do. The runtime keeps to the browser's own.
const { Promise, URL, Blob, Response, Request, MutationObserver } = globalThis;
const getAttribute = Function.call.bind(Element.prototype.getAttribute);
const setAttribute = Function.call.bind(Element.prototype.setAttribute);
const removeAttribute = Function.call.bind(Element.prototype.removeAttribute);
const attachShadow = Function.call.bind(Element.prototype.attachShadow);
const logLine = console.info.bind(console);
const writeMarkup = document.write.bind(document);

const XHTML = "http://www.w3.org/1999/xhtml";
const blobUrl = (content, type) => URL.createObjectURL(new Blob([content], { type }));
