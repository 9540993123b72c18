// Beside a ranking: its totals, and how they came about.

/** @import { ListSettings, Ranking } from "./answers.js" */
/** @import { Windows } from "./windows.js" */
import { Chart } from "./chart.js";
import { find, write } from "./dom.js";
import * as format from "./format.js";
import * as names from "./names.js";

/**
 * Hides the figures that a list does not have.
 * @param {HTMLElement} root
 * @param {ListSettings} settings
 * @param {Pick<Ranking, "views" | "visitors" | "sum" | "pages"> & {score?: number}} figures
 */
export function drawFigures(root, settings, figures) {
  write(".sum-name", names.capitalized(names.fieldName(settings.sum_field)), root);
  for (const name of /** @type {const} */ (["views", "visitors", "sum", "score", "pages"])) {
    const holder = root.querySelector(`.total-${name}`)?.parentElement;
    if (!holder) continue;
    holder.hidden = figures[name] === undefined;
    write("dd", format.measured(figures[name] ?? 0, name === "score" ? "growth" : "sum"), holder);
  }
}

export class Totals {
  #root;
  #traffic;
  #disorder;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.#root = root;
    this.#traffic = new Chart(find(".traffic", root), "area");
    this.#disorder = new Chart(find(".disorder", root), "bars");
  }

  /**
   * @param {ListSettings} settings
   * @param {Ranking} ranking
   * @param {Windows | undefined} windows
   */
  draw(settings, ranking, windows) {
    write(".pages-name", names.capitalized(names.entriesNoun(settings)), this.#root);
    drawFigures(this.#root, settings, ranking);
    if (windows) this.#drawCharts(windows);
  }

  /** @param {Windows} windows */
  #drawCharts(windows) {
    const slots = windows.slots();
    const traffic = slots.map(
      (it) => it && { end: it.end, value: it.views ?? 0, text: format.count(it.views ?? 0, "view") },
    );
    const peak = Math.max(...traffic.map((point) => point?.value ?? 0));
    this.#traffic.draw(traffic, { text: traffic.at(-1)?.text ?? "", detail: `peak ${format.number(peak)}` });

    const disorder = slots.map((window) => {
      if (window?.views === undefined || typeof window.on_time_views !== "number") return undefined;
      const added = Math.max(0, window.views - window.on_time_views);
      return { end: window.end, value: added, text: `${format.count(added, "view")} added` };
    });
    const known = disorder.filter((point) => point !== undefined);
    const corrected = known.filter((point) => point.value > 0).length;
    const text =
      corrected > 0 ? `${corrected} of ${format.count(known.length, "window")} corrected` : "None seen";
    this.#disorder.draw(disorder, { text, detail: "" });
  }
}
