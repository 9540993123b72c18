// The read API. The page polls it: a browser has six connections to a host, and a stream would hold one.

/** @import { Groups, List, Listing, Ranking, Standing, Trend } from "./answers.js" */
import { SECOND } from "./format.js";

/**
 * @typedef {object} Subject which ranking is meant
 * @property {string} list
 * @property {string | null} group
 * @property {string | null} search
 * @property {number} offset
 * @property {string | null} at
 *
 * @typedef {{ranking: Ranking, trend?: Trend, tag?: string}} Shown only the present top has a trend
 * @typedef {Record<string, string | number | null>} Query null leaves a parameter out
 */

export const PAGES_SHOWN = 100;
export const PAGES_SAVED = 10_000;
const ENTRIES_OF_A_TREND = 100;
const PATIENCE = 8 * SECOND;
const PATIENCE_FOR_A_FILE = 60 * SECOND;

/** The service gave no answer, or one with this status and reason. */
export class Unanswered extends Error {
  /** @param {number} [status] */
  constructor(status, reason = "") {
    super(status ? `the service answered ${status}` : "the service cannot be reached");
    this.status = status;
    this.reason = reason;
  }
}

export class Api {
  token = "";
  #clockOffset = 0;
  /** Keeps a cache that ignores `Vary` from answering the token with what it holds for the public. */
  #ownKey = Math.random().toString(36).slice(2);

  /** The service's time, so that a wrong clock here does not make fresh data look old. */
  now() {
    return Date.now() + this.#clockOffset;
  }

  /** @returns {Promise<Listing>} */
  async lists() {
    const { response, body } = await this.#get("lists", {});
    // No cache keeps this answer, so its date is now. It has whole seconds, so a small difference means nothing.
    const offset = Date.parse(response.headers.get("Date") ?? "") - Date.now();
    this.#clockOffset = Math.abs(offset) > 3 * SECOND ? offset : 0;
    return body;
  }

  /**
   * The busiest first.
   * @param {string} list
   * @returns {Promise<Groups>}
   */
  async groups(list, search = "") {
    return (await this.#get("groups", { list, search })).body;
  }

  /**
   * @param {Subject} subject
   * @param {Shown} [known] is returned if nothing has changed
   * @returns {Promise<Shown>}
   */
  async ranking(subject, known) {
    const [path, query] = routeOf(subject, PAGES_SHOWN);
    if (subject.at !== null || subject.search !== null)
      return { ranking: (await this.#get(path, query)).body };
    const { response, body: trend } = await this.#get("rankings/trend", query, known?.tag);
    if (known && response.status === 304) return known;
    const mayBeCut = trend.ranking.top.length >= ENTRIES_OF_A_TREND;
    const ranking = mayBeCut ? (await this.#get(path, query)).body : trend.ranking;
    return { ranking, trend, tag: response.headers.get("ETag") ?? "" };
  }

  /**
   * @param {Subject} subject
   * @returns {Promise<Blob>}
   */
  async csv(subject) {
    const [path, query] = routeOf(subject, PAGES_SAVED);
    return (await this.#get(path, { ...query, format: "csv" })).body;
  }

  /**
   * @param {List} list
   * @param {string | null} group
   * @param {string} id a URL or a key
   * @returns {Promise<Standing>}
   */
  async standing({ name, settings }, group, id) {
    return (await this.#get("page", { list: name, group, [settings.key === null ? "url" : "key"]: id })).body;
  }

  /**
   * @param {string} path relative, so that the page works under a proxy's path prefix
   * @param {Query} query
   * @param {string} [tag]
   */
  async #get(path, query, tag) {
    const headers = new Headers(this.token ? { Authorization: `Bearer ${this.token}` } : {});
    if (tag) headers.set("If-None-Match", tag);
    const parameters = new URLSearchParams(this.token ? { _: this.#ownKey } : {});
    for (const [name, value] of Object.entries(query))
      if (value !== null) parameters.set(name, String(value));
    const isFile = "format" in query;
    let status, reason;
    try {
      const signal = AbortSignal.timeout(isFile ? PATIENCE_FOR_A_FILE : PATIENCE);
      const response = await fetch(`api/v1/${path}?${parameters}`, { headers, cache: "no-store", signal });
      if (response.status === 304) return { response, body: undefined };
      if (response.ok) return { response, body: await (isFile ? response.blob() : response.json()) };
      status = response.status;
      reason = (await response.json()).error;
    } catch {
      // Without a status, or with a proxy's.
    }
    throw new Unanswered(status, reason);
  }
}

/**
 * @param {Subject} subject
 * @param {number} limit
 * @returns {[string, Query]}
 */
function routeOf({ list, group, search, offset, at }, limit) {
  if (at !== null) return ["rankings", { list, group, at }];
  if (search !== null) return ["pages", { list, group, search: search.trim() || null, offset, limit }];
  return ["rankings/latest", { list, group }];
}
