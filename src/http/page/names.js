// Addresses, headlines, groups and fields as people read them.

/** @import { Entry, List, ListSettings } from "./answers.js" */

/** A longer address loses its middle, since articles differ at the end. */
const MAX_ADDRESS_LENGTH = 200;
const MAX_HEADLINES = 5000;

/** @type {Map<string, string>} by URL or key, the one seen longest ago first */
const headlines = new Map();

/**
 * Spells out the characters that would hide or reorder the rest of a name.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{Control}\p{Bidi_Control}]/gu, encodeURIComponent);
}

/**
 * Without its scheme, and with letters in place of their escapes. Those of ASCII stay, as `%2F` is no slash.
 * @param {string} url
 */
export function address(url) {
  const letters = [...visible(url.replace(/^https?:\/\//i, "").replace(/(%[89a-f][0-9a-f])+/gi, decoded))];
  if (letters.length > MAX_ADDRESS_LENGTH)
    letters.splice(MAX_ADDRESS_LENGTH / 2, letters.length - MAX_ADDRESS_LENGTH, "…");
  return letters.join("");
}

/** @param {string} escapes stay as they are unless they are UTF-8 */
function decoded(escapes) {
  try {
    return decodeURIComponent(escapes);
  } catch {
    return escapes;
  }
}

/**
 * On one line, without the characters that force a direction on it. The marks that only hint at one stay.
 * @param {string | null | undefined} text
 */
export function prose(text) {
  const unforced = (text ?? "").replace(/[\u202a-\u202e\u2066-\u2069]/g, "");
  return unforced.replace(/[\s\p{Control}]+/gu, " ").trim();
}

/** @param {Omit<Entry, "rank">} entry */
export function idOf({ url, key }) {
  return url ?? key ?? "";
}

/**
 * It is remembered, for the places that know a story only by its address.
 * @param {Omit<Entry, "rank">} entry
 */
export function headline(entry) {
  const text = prose(entry.labels?.title ?? entry.labels?.headline);
  if (!text) return undefined;
  headlines.delete(idOf(entry));
  headlines.set(idOf(entry), text);
  if (headlines.size > MAX_HEADLINES) headlines.delete(headlines.keys().next().value ?? "");
  return text;
}

/** @param {string} id */
export function knownHeadline(id) {
  return headlines.get(id);
}

/** @param {string | undefined} url is no link unless it is of the web */
export function linkTo(url) {
  return /^https?:\/\//i.test(url ?? "") ? url : undefined;
}

/**
 * @param {List} list
 * @param {string} group
 */
export function groupName({ settings }, group) {
  if (settings.group_by === "@page") return knownHeadline(group) ?? address(group);
  return (settings.group_by === "@section" ? address(group) : visible(group)) || "(none)";
}

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * The last name in it: `seconds` for `se_value|properties.seconds`.
 * @param {string | null} field
 */
export function fieldName(field) {
  const names = field?.replace(/\[[^\]]*\]/g, "").match(/[^|.@:]+/g);
  return names?.at(-1)?.replaceAll("_", " ") ?? "";
}

/** @param {ListSettings} settings */
export function entriesNoun({ key }) {
  if (key === null) return "pages";
  if (key.startsWith("@query:")) return "searches";
  const nouns = { "@referrer": "sources", "@section": "sections", "@site": "sites", "@page": "pages" };
  return { ...nouns, "@channel": "channels" }[key] ?? `${fieldName(key)} values`;
}

/** @param {ListSettings} settings */
export function groupNoun({ group_by: field }) {
  return (
    { "@page": "story", "@section": "section", "@site": "site", site: "site", host: "site" }[field ?? ""] ??
    "group"
  );
}
