// What a ranking is called, how much of the whole it is, and why there may be none.

/** @import { List, Measure, Ranking } from "./answers.js" */
/** @import { Subject, Unanswered } from "./api.js" */
import * as format from "./format.js";
import { explainWait } from "./inquiry.js";
import * as names from "./names.js";

/** @typedef {Pick<Ranking, "window_start" | "window_end" | "ranked_by">} Ranked */

/**
 * @param {List} list
 * @param {Ranked | undefined} ranking
 * @returns {Measure}
 */
export function measureOf(list, ranking) {
  return ranking?.ranked_by ?? list.settings.rank_by;
}

/**
 * @param {Ranked} ranking
 * @param {number} now
 */
export function isRunning(ranking, now) {
  return Date.parse(ranking.window_end) > now + 2 * format.SECOND;
}

/**
 * @param {List} list
 * @param {Ranked | undefined} ranking
 * @param {number} now
 */
export function title(list, ranking, now) {
  const { key, sum_field: sumField, window, title } = list.settings;
  if (title) return names.prose(title);
  const [noun, sum] = [names.entriesNoun(list.settings), names.fieldName(sumField)];
  const subject = (
    key === null
      ? { views: "Most viewed", visitors: "Most visitors", growth: "Rising fastest", sum: `Most ${sum}` }
      : {
          views: `Top ${noun}`,
          visitors: `Top ${noun} by visitors`,
          growth: `Rising ${noun}`,
          sum: `Top ${noun} by ${sum}`,
        }
  )[measureOf(list, ranking)];
  if (!ranking) return subject;
  const current = { day: "today", week: "this week", month: "this month" }[window];
  if (current) return `${subject} ${isRunning(ranking, now) ? current : `over 1 ${window}`}`;
  return `${subject} over ${format.length(Date.parse(ranking.window_end) - Date.parse(ranking.window_start))}`;
}

/**
 * @param {Subject} subject
 * @param {number} shown
 * @param {number | undefined} total
 */
export function extent({ search, offset }, shown, total) {
  if (shown === 0 || total === undefined) return "";
  if (search === null) return shown < total ? `Top ${format.number(shown)} of ${format.number(total)}` : "";
  const stretch = shown < total ? `${format.number(offset + 1)}–${format.number(offset + shown)} of ` : "";
  return `${stretch}${format.number(total)} ${search.trim() ? "found" : "in all"}`;
}

/**
 * @param {Subject} subject
 * @param {Measure} measure
 */
export function whyEmpty({ search, offset }, measure) {
  if (offset > 0) return "The ranking does not reach this far.";
  if (search?.trim())
    return `Nothing in this window has “${names.prose(search)}” in its headline or address.`;
  const onlyRising = measure === "growth" && search === null;
  return onlyRising ? "Nothing is rising in this window." : "Nothing to show in this window.";
}

/**
 * Empty if it can be asked for.
 * @param {List} list
 * @param {Subject} subject
 * @param {boolean} mayAsk
 */
export function whyNotAsked({ settings }, { search, at }, mayAsk) {
  if (search !== null && !mayAsk) return "Searching needs the token.";
  if (at === null) return "";
  if (!mayAsk) return "Looking back needs the token.";
  return settings.history ? "" : "This list keeps no past. Whoever runs the service can give it a “history”.";
}

/**
 * @param {List} list
 * @param {Subject} subject
 * @param {Unanswered} refusal
 * @param {boolean} hasRanking from before the refusal
 */
export function whyRefused(list, { group, search, at }, refusal, hasRanking) {
  if (refusal.status === 404 && at !== null) return whyNotKept(list, group);
  if (refusal.status === 404 && group !== null) return whyUnranked(list, group);
  const lacksGroup = group === null && list.settings.group_by !== null;
  const isPresentTop = search === null && at === null;
  if (!lacksGroup && (!isPresentTop || refusal.status === 429)) return explainWait(refusal);
  return hasRanking ? "The service has no current ranking." : "Waiting for the first window to be ranked.";
}

/**
 * @param {List} list
 * @param {string | null} group
 */
function whyNotKept({ settings }, group) {
  const [kept, lateness] = [settings.history ?? "0s", settings.lateness].map(format.millisOf);
  const whose = group === null ? "" : ` of this ${names.groupNoun(settings)}`;
  const closing = lateness > 0 ? `${format.length(lateness)} after` : "when";
  return `No ranking${whose} is kept for this time. A window with views is added ${closing} it ends, and stays for ${format.length(kept)}.`;
}

/**
 * @param {List} list
 * @param {string} group
 */
function whyUnranked(list, group) {
  const { settings } = list;
  if (settings.group_by !== "@page") {
    const which = `${names.groupNoun(settings)} “${names.groupName(list, group)}”`;
    return `There is no ranking for the ${which}. It has had no views lately, or its name is wrong.`;
  }
  const every = settings.early_every ?? settings.slide;
  const wait = every ? `, within about ${format.length(format.millisOf(every))}` : "";
  const noun = names.entriesNoun(settings);
  return `This list’s last window did not have this story. If it is new, its ${noun} come with the next one${wait}.`;
}
