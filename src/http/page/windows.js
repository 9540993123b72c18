// The recent windows of a trend, arranged for drawing.

/** @import { Entry, TrendWindow } from "./answers.js" */
import { MINUTE } from "./format.js";
import { idOf } from "./names.js";

/** @typedef {TrendWindow & {end: number}} DatedWindow */

const MAX_SLOTS = 120;
const MIN_SLOTS = 12;

export class Windows {
  #columns;

  /**
   * @param {TrendWindow[]} windows newest first
   * @param {Entry[]} followed the entries whose ranks and values they have
   */
  constructor(windows, followed) {
    this.#columns = new Map(followed.map((entry, index) => [idOf(entry), index]));
    /** @type {DatedWindow[]} */
    this.windows = windows.map((window) => ({ ...window, end: Date.parse(window.window_end) }));
  }

  /** @param {Entry} entry */
  columnOf(entry) {
    return this.#columns.get(idOf(entry));
  }

  /** On an even time axis, with a hole where a window is missing. The newest is last. */
  slots() {
    const gaps = this.windows.slice(1).map((window, index) => this.windows[index].end - window.end);
    const [newest, slide] = [this.windows[0].end, Math.min(...gaps)];
    const byAge = new Map(this.windows.map((window) => [Math.round((newest - window.end) / slide), window]));
    const length = Math.max(
      MIN_SLOTS,
      ...[...byAge.keys()].filter((age) => age < MAX_SLOTS).map((age) => age + 1),
    );
    return Array.from({ length }, (_, index) => byAge.get(length - 1 - index));
  }

  /** What movement is measured against. Neighbours overlap too much to differ, so it is a minute back. */
  baseline() {
    const older = this.windows.slice(1).filter((window) => window.ranks);
    return older.find((window) => window.end <= this.windows[0].end - MINUTE) ?? older.at(-1);
  }
}
