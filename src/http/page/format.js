// Numbers and times in the reader's locale and time zone.

/** @import { Measure } from "./answers.js" */

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = Object.entries({ day: DAY, hour: HOUR, minute: MINUTE, second: SECOND });
const NUMBER = new Intl.NumberFormat();
const SCORE = new Intl.NumberFormat(undefined, {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
  signDisplay: "always",
});
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const WEEKDAY_AND_TIME = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

/** @param {number} value */
export function number(value) {
  return NUMBER.format(value);
}

/**
 * @param {number} value
 * @param {Measure} measure
 */
export function measured(value, measure) {
  return measure === "growth" ? SCORE.format(value) : number(value >= 1000 ? Math.round(value) : value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {string} setting such as `5s` or `30d` */
export function millisOf(setting) {
  const unit = { d: DAY, h: HOUR, m: MINUTE, s: SECOND }[setting.replace(/^\d+/, "")] ?? 1;
  return Number.parseInt(setting) * unit;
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
export function roughly(millis) {
  const [name, unit] = UNITS.find(([, unit]) => millis >= 2 * unit) ?? ["second", SECOND];
  return count(Math.floor(millis / unit), name);
}

/** @param {number} millis */
export function age(millis) {
  return millis < 2 * SECOND ? "just now" : `${roughly(millis)} ago`;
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

/**
 * With its date, even today.
 * @param {number} start
 * @param {number} [end]
 */
export function dated(start, end = start) {
  return WEEKDAY_AND_TIME.formatRange(start, end);
}

/** @param {number} millis */
function isToday(millis) {
  return new Date(millis).toDateString() === new Date().toDateString();
}
