// The read API. It uses fetch, because EventSource can neither send a token nor see heartbeats.

import { SECOND } from "./format.js";

/**
 * @typedef {object} Entry
 * @property {number} rank
 * @property {string} url
 * @property {number} views
 * @property {number} [visitors]
 * @property {number} [previous_views]
 * @property {number} [score]
 *
 * @typedef {object} Ranking
 * @property {string} window_start
 * @property {string} window_end
 * @property {"on_time" | "corrected" | "early" | "final"} status
 * @property {boolean} latest
 * @property {boolean} [incomplete]
 * @property {number} views
 * @property {number} pages
 * @property {number} [visitors]
 * @property {Entry[]} top
 */

/** More than two heartbeats. */
const SILENCE_LIMIT = 25 * SECOND;

export class Refused extends Error {
  /** @param {number} status */
  constructor(status) {
    super(`the service answered ${status}`);
    this.status = status;
  }
}

export class Api {
  token = "";
  #clockOffset = 0;

  /** The service's time, so that a wrong clock here does not make fresh data look old. */
  now() {
    return Date.now() + this.#clockOffset;
  }

  /**
   * The busiest first; none if rankings are not grouped.
   * @param {AbortSignal} signal
   * @returns {Promise<string[]>}
   */
  async groups(signal) {
    const response = await this.#get("groups", AbortSignal.any([signal, AbortSignal.timeout(SILENCE_LIMIT)]));
    /** @type {{groups: {group: string}[]}} */
    const listing = await response.json();
    return listing.groups.map(({ group }) => group);
  }

  /**
   * Yields the recent rankings and then new ones, in batches. A heartbeat is an empty batch.
   * @param {string | null} group
   * @param {AbortSignal} signal
   * @returns {AsyncGenerator<Ranking[]>}
   */
  async *follow(group, signal) {
    const query = new URLSearchParams({ recent: "true", ...(group !== null && { group }) });
    const request = new AbortController();
    const watchForSilence = () => setTimeout(() => request.abort(), SILENCE_LIMIT);
    let silence = watchForSilence();
    try {
      const response = await this.#get(`rankings/stream?${query}`, AbortSignal.any([signal, request.signal]));
      const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
        clearTimeout(silence);
        silence = watchForSilence();
        const lines = (unfinished + chunk.value).split("\n");
        unfinished = lines.pop() ?? "";
        yield lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5)));
      }
    } finally {
      clearTimeout(silence);
      request.abort();
    }
  }

  /**
   * @param {string} path relative, so that the page works under a proxy's path prefix
   * @param {AbortSignal} signal
   */
  async #get(path, signal) {
    const headers = new Headers(this.token ? { Authorization: `Bearer ${this.token}` } : {});
    const response = await fetch(`api/v1/${path}`, { headers, signal });
    if (!response.ok) throw new Refused(response.status);
    // The header has whole seconds, so a small difference means nothing.
    const offset = Date.parse(response.headers.get("Date") ?? "") - Date.now();
    this.#clockOffset = Math.abs(offset) > 3 * SECOND ? offset : 0;
    return response;
  }
}
