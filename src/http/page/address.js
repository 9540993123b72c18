// The address is the page's whole state, so that a bookmark and the Back button work.
// In `?list=a&list=b&group=x`, each group or story belongs to the list before it.

/**
 * @typedef {object} Choice what one panel shows; null is the default
 * @property {string | null} list
 * @property {string | null} group
 * @property {string | null} [story] opened from this panel
 *
 * @typedef {object} Place
 * @property {Choice[]} choices never empty
 * @property {string | null} search for all pages with this text, in place of the top; it may be empty
 * @property {number} offset into the pages found
 * @property {string | null} at a past time, in place of the present
 * @property {boolean} download
 */

const OF_A_CHOICE = /** @type {const} */ (["list", "group", "story"]);
const BLANK = { list: null, group: null, story: null };

/** @returns {Place} */
export function readAddress(queryText = location.search) {
  const query = new URLSearchParams(queryText);
  /** @type {Choice[]} */
  const choices = [];
  for (const [name, value] of query) {
    const [last, field] = [choices.at(-1), OF_A_CHOICE.find((field) => field === name)];
    if (field && last?.[field] === null) last[field] = value;
    else if (field) choices.push({ ...BLANK, [field]: value });
  }
  // Stories and searches are of the present alone.
  const at = (!query.has("story") && query.get("at")) || null;
  const search = at === null ? query.get("search") : null;
  const offset = search === null ? 0 : Math.max(0, Number.parseInt(query.get("offset") ?? "") || 0);
  const download = query.has("download");
  return { choices: choices.length > 0 ? choices : [BLANK], search, offset, at, download };
}

/** @param {Place} place */
export function addressOf({ choices, search, offset, at, download }) {
  const query = new URLSearchParams();
  const add = (/** @type {string} */ name, /** @type {string | null} */ value = null) =>
    value === null || query.append(name, value);
  for (const choice of choices) for (const field of OF_A_CHOICE) add(field, choice[field]);
  add("search", search);
  add("offset", offset > 0 ? String(offset) : null);
  add("at", at);
  add("download", download ? "csv" : null);
  return location.pathname + (query.size > 0 ? `?${query}` : "");
}
