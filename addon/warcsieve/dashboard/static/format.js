const numbers = new Intl.NumberFormat("en");
const clocks = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const days = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const moments = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "short",
  hourCycle: "h23",
});

export const number = (value) => numbers.format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const moment = (timestamp) => moments.format(new Date(timestamp));

// In steps of 1024, as scan rules count.
export function size(bytes) {
  if (bytes == null) return "";
  const units = ["B", "KB", "MB", "GB", "TB"];
  let step = 0;
  for (; bytes >= 1024 && step < units.length - 1; step++) bytes /= 1024;
  return `${bytes.toFixed(step ? 1 : 0)} ${units[step]}`;
}

export function clockOrDay(timestamp) {
  const date = new Date(timestamp);
  return (date.toDateString() === new Date().toDateString() ? clocks : days).format(date);
}

export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const minutes = Math.floor(whole / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes ? `${minutes} min ${whole % 60} s` : `${whole} s`;
}

// As a browser shows it. An escape stays if it is no UTF-8, or if decoding would mislead.
export const readable = (url) =>
  url.replace(/(?:%(?!2[356F]|3[DF])[0-9A-F]{2})+/gi, (escapes) => {
    try {
      const text = decodeURIComponent(escapes);
      return /(?! )[\p{C}\p{Z}]/u.test(text) ? escapes : text;
    } catch {
      return escapes;
    }
  });

export function urlParts(url) {
  const [, host = "", path = url, query = ""] = url.match(/^https?:\/\/([^/]*)([^?]*)(.*)$/s) ?? [];
  return { host, path, query, folder: path.slice(0, path.lastIndexOf("/") + 1) };
}

export const shortAddress = (url) => readable(url).replace(/^https?:\/\/|\/$/g, "");

// The server's messages begin in lower case and have no stop. One that begins with a name keeps it.
export const sentence = (text) =>
  text
    .replace(/^(?!warcsieve)[a-z](?=[a-z]*,? )/, (first) => first.toUpperCase())
    .replace(/(?<![.?!])$/, ".");

export const runName = (run) => `Run ${run.id} · ${run.kind} · ${moment(run.started_at)}`;
