// Numbers and times in the reader's locale and time zone.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = Object.entries({ day: DAY, hour: HOUR, minute: MINUTE, second: SECOND });
const NUMBER = new Intl.NumberFormat();
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} value */
export function number(value) {
  return NUMBER.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/**
 * Exact, in the largest unit that divides it.
 * @param {number} millis
 */
export function length(millis) {
  const [name, unit] = UNITS.find(([, unit]) => millis % unit === 0) ?? ["millisecond", 1];
  return count(millis / unit, name);
}

/**
 * Rounded down.
 * @param {number} millis
 */
export function age(millis) {
  const unit = UNITS.find(([, unit]) => millis >= 2 * unit);
  return unit ? `${count(Math.floor(millis / unit[1]), unit[0])} ago` : "just now";
}

/** @param {number} millis */
export function instant(millis) {
  return (isToday(millis) ? TIME : DATE_AND_TIME).format(millis);
}

/**
 * @param {number} start
 * @param {number} end
 */
export function period(start, end) {
  return (isToday(start) && isToday(end) ? TIME : DATE_AND_TIME).formatRange(start, end);
}

/** @param {number} millis */
function isToday(millis) {
  return new Date(millis).toDateString() === new Date().toDateString();
}

/**
 * Spells out the characters that would hide or reorder the rest of a name.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{Control}\p{Bidi_Control}]/gu, encodeURIComponent);
}
