// The address holds what the page shows: /?mirror=ID#view?key=value. So a reload, Back and a
// link in a new tab all come to the same place. Another mirror is another page.

const listeners = [];

export const mirrorId = new URLSearchParams(location.search).get("mirror");

export const viewName = () => location.hash.slice(1).split("?")[0];

// The values in the address, all of them strings.
export const place = () =>
  Object.fromEntries(new URLSearchParams(location.hash.match(/\?(.*)/s)?.[1]));

// An `href`. Values that are null or "" are left out.
export function linkTo(view, values = {}) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return given.length ? `#${view}?${new URLSearchParams(given)}` : `#${view}`;
}

// Notes values that the page shows already, beside the others. With `step`, Back undoes it.
export function remember(values, { step = false } = {}) {
  const target = linkTo(viewName(), { ...place(), ...values });
  if (target !== location.hash) history[step ? "pushState" : "replaceState"](null, "", target);
}

// Hears of the first address, and of each that a link or Back leads to, but not of `remember`.
export const onAddress = (listener) => listeners.push(listener);

export const announceAddress = () => listeners.forEach((listener) => listener(place()));
