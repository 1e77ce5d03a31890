// Numbers, times and tables as text.

export const number = (value) => value.toLocaleString("en");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const words = (name) => name.replaceAll("_", " ");
export const capital = (name) => name.charAt(0).toUpperCase() + words(name.slice(1));
export function shortened(text, length) {
  if (text.length <= length) return text;
  // The cut may fall between the two halves of an emoji.
  return `${text.slice(0, length - 1).replace(/\p{Surrogate}$/u, "").trim()}…`;
}
/** A title or a post, as a notice names it. */
export const quoted = (text) => `“${shortened(text.replace(/\.$/, ""), 80)}”`;
export const commaList = (text) =>
  text
    .split(",")
    .map((part) => part.trim())
    .filter(Boolean);

const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
export const day = (time) => DAY.format(new Date(time));
export const clock = (time) => CLOCK.format(new Date(time));
export const moment = (time) => `${day(time)}, ${clock(time)}`;

/** The value of a `datetime-local` input for a time. */
export function localInput(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

export function duration(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${String(seconds % 60).padStart(2, "0")}s` : `${seconds}s`;
}

export function ago(time, now) {
  const age = now - Date.parse(time);
  if (age > 30 * 86_400_000 || age < -60_000) return day(time);
  return age < 5000 ? "just now" : `${duration(age).split(" ")[0]} ago`;
}

export const isNumber = (value) => typeof value === "number" || Boolean(JSON.isRawJSON?.(value));
export const cellText = (value) =>
  typeof value === "object" ? (value === null ? "" : JSON.stringify(value)) : String(value);

// What a spreadsheet would run as a formula, in full-width forms too. A plain number is safe.
const FORMULA = /^[\s\p{C}]*[=+\-@＝＋－＠]|^[\t\r]/u;
const PLAIN_NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/;

export function csv(rows) {
  const field = (value) => {
    const text = cellText(value);
    const safe = FORMULA.test(text) && !PLAIN_NUMBER.test(text) ? `'${text}` : text;
    return `"${safe.replaceAll('"', '""')}"`;
  };
  // Excel reads UTF-8 only after a byte order mark.
  return `\ufeff${rows.map((row) => row.map(field).join(",")).join("\r\n")}\r\n`;
}
