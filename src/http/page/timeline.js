// The recent windows of one group, built from the stream of rankings.

/** @import { Entry, Ranking } from "./api.js" */
import { MINUTE } from "./format.js";

/**
 * @typedef {object} RankedWindow
 * @property {number} end
 * @property {Ranking} ranking the newest
 * @property {Map<string, Entry>} entries by URL
 * @property {number | undefined} onTimeViews before any correction
 */

const MAX_WINDOWS = 120;
const MIN_SLOTS = 12;

export class Timeline {
  /** @type {Ranking | undefined} */
  latest;
  /** @type {RankedWindow[]} oldest first */
  windows = [];

  /** @param {Ranking} ranking */
  add(ranking) {
    const end = Date.parse(ranking.window_end);
    const earlier = this.windows.find((window) => window.end === end);
    const onTimeViews = ranking.status === "on_time" ? ranking.views : earlier?.onTimeViews;
    const entries = new Map(ranking.top.map((entry) => [entry.url, entry]));
    if (ranking.latest) this.latest = ranking;
    // Any window beyond the latest was provisional, or was counted before a reset.
    const others = this.windows.filter((window) => window.end < end || (window.end > end && !ranking.latest));
    this.windows = [...others, { end, ranking, entries, onTimeViews }]
      .sort((a, b) => a.end - b.end)
      .slice(-MAX_WINDOWS);
  }

  /** The distance between windows, if there are two to tell it from. */
  slide() {
    const gaps = this.windows.slice(1).map((window, index) => window.end - this.windows[index].end);
    return gaps.length > 0 ? Math.min(...gaps) : undefined;
  }

  /** The windows on an even time axis, with a hole where one is missing. The newest is last. */
  slots() {
    const [newest, slide] = [this.windows.at(-1)?.end ?? 0, this.slide() ?? 1];
    const bySlot = new Map(this.windows.map((window) => [Math.round((newest - window.end) / slide), window]));
    const length = Math.max(
      MIN_SLOTS,
      ...[...bySlot.keys()].filter((n) => n < MAX_WINDOWS).map((n) => n + 1),
    );
    return Array.from({ length }, (_, index) => bySlot.get(length - 1 - index));
  }

  /** What movement is measured against. Neighbours overlap too much to differ, so it is a minute back. */
  baseline() {
    const newest = this.windows.at(-1)?.end ?? 0;
    const older = this.windows.slice(0, -1);
    return older.findLast((window) => window.end <= newest - MINUTE) ?? older.at(0);
  }

  /**
   * Rankings do not say what they are ordered by, but their order shows it.
   * @returns {"views" | "visitors" | "score"}
   */
  measure() {
    const first = this.latest?.top.at(0);
    if (first?.score !== undefined) return "score";
    if (first?.visitors === undefined) return "views";
    const byViews = this.windows.every(({ ranking: { top } }) =>
      top.every((entry, index) => index === 0 || top[index - 1].views >= entry.views),
    );
    return byViews ? "views" : "visitors";
  }
}
