// The way into the past, and the bar that says how far back the page is.

/** @import { ListSettings, Ranking } from "./answers.js" */
/** @import { Layout } from "./layout.js" */
import { find, offer, write } from "./dom.js";
import * as format from "./format.js";
import { visible } from "./names.js";

const field = /** @type {HTMLInputElement} */ (find("#time"));

/** @param {(at: string) => void} travel */
export function onTimeChosen(travel) {
  field.addEventListener("change", () => field.value && travel(spell(Date.parse(field.value))));
}

/**
 * @param {Layout | undefined} layout
 * @param {Ranking | undefined} ranking the first one shown
 * @param {number} now
 * @returns {string} the time shown, for the page's title
 */
export function drawPast(layout, ranking, now) {
  const [at, settings] = [layout?.place.at ?? null, layout?.listWithPast?.settings];
  const to = (/** @type {number} */ time) => layout?.board({ at: spell(time), search: null }) ?? false;
  document.body.classList.toggle("is-past", at !== null);
  offer(
    "#look-back",
    at === null && !layout?.opened && settings !== undefined && to(newestKept(settings, now)),
  );
  find("#past").hidden = at === null;
  if (!layout || at === null) return "";

  // Only the service can place a time without a zone, or one such as `2h`.
  const isExact = /T.*(Z|[+-]\d\d:\d\d)$/.test(at);
  const time = isExact ? Date.parse(at) : Date.parse(ranking?.window_end ?? "") - 1;
  const isTime = !Number.isNaN(time);
  const when = isTime && isExact ? format.dated(time) : `“${visible(at)}”`;
  write("#past-time", when);
  offer("#to-present", layout.board({ at: null }));
  offer("#earlier", isTime && settings !== undefined && to(stepped(settings, time, -1)));
  offer("#later", isTime && settings !== undefined && time < now && to(stepped(settings, time, 1)));
  field.hidden = !settings;
  if (document.activeElement !== field) [field.value, field.max] = [isTime ? local(time) : "", local(now)];
  return `Past: ${when}`;
}

/**
 * A time whose window has closed.
 * @param {ListSettings} settings
 * @param {number} now
 */
function newestKept(settings, now) {
  const time = stepped(settings, now - format.millisOf(settings.lateness), -1);
  return (Math.floor(time / format.MINUTE) - 1) * format.MINUTE;
}

/**
 * So many kept windows later. At most one is kept of each minute.
 * @param {ListSettings} settings
 * @param {number} time
 * @param {number} steps
 */
function stepped({ window, slide }, time, steps) {
  if (slide !== null) return time + steps * Math.max(format.millisOf(slide), format.MINUTE);
  const date = new Date(time);
  // Every month has a 15th, in any time zone.
  if (window === "month") return date.setMonth(date.getMonth() + steps, 15);
  return date.setDate(date.getDate() + steps * (window === "week" ? 7 : 1));
}

/**
 * In UTC, so that an address means the same to a reader in another zone.
 * @param {number} time
 */
function spell(time) {
  return new Date(time).toISOString().replace(".000", "");
}

/** @param {number} time */
function local(time) {
  return new Date(time - new Date(time).getTimezoneOffset() * format.MINUTE).toISOString().slice(0, 16);
}
