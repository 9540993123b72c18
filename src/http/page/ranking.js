// The ranking: a row for each page, with its movement, bar and history.

/** @import { Entry, Ranking } from "./api.js" */
/** @import { RankedWindow, Timeline } from "./timeline.js" */
import { linePath } from "./chart.js";
import { find, instantiate, show, write } from "./dom.js";
import * as format from "./format.js";

const MAX_ROWS = 100;
const HISTORY_WINDOWS = 24;

/** @type {Map<string, HTMLElement>} by URL */
let rows = new Map();

/**
 * @param {Ranking} ranking
 * @param {Timeline} timeline
 */
export function drawRanking(ranking, timeline) {
  const [measure, baseline] = [timeline.measure(), timeline.baseline()];
  const slots = timeline.slots().slice(-HISTORY_WINDOWS);
  const entries = ranking.top.slice(0, MAX_ROWS);
  const highest = Math.max(0, ...entries.map((entry) => entry[measure] ?? 0));
  const ordered = entries.map((entry) => {
    const row = rows.get(entry.url) ?? find("li", instantiate("#page-row"));
    write(".rank", String(entry.rank), row);
    write(".url", format.visible(entry.url), row).title = format.visible(entry.url);
    find(".bar", row).style.width = `${highest && (100 * Math.max(0, entry[measure] ?? 0)) / highest}%`;
    drawMovement(row, entry, baseline);
    drawFigures(row, entry, measure);
    drawHistory(
      row,
      slots.map((window) => window && (window.entries.get(entry.url)?.[measure] ?? null)),
    );
    return /** @type {const} */ ([entry.url, row]);
  });
  arrange(new Map(ordered));

  show("#nobody", entries.length === 0);
  const since =
    baseline && entries.length > 0 ? `Arrows show places moved since ${format.instant(baseline.end)}. ` : "";
  const cut = ranking.top.length > MAX_ROWS ? `These are the first ${MAX_ROWS}; the API has the rest.` : "";
  write("#legend", since + cut);
}

/**
 * @param {HTMLElement} row
 * @param {Entry} entry
 * @param {RankedWindow | undefined} baseline
 */
function drawMovement(row, entry, baseline) {
  const before = baseline ? baseline.entries.get(entry.url)?.rank : entry.rank;
  let [kind, symbol, label] = ["new", "new", "new"];
  if (before === entry.rank) {
    [kind, symbol, label] = ["still", "", "unchanged"];
  } else if (before !== undefined) {
    const places = Math.abs(before - entry.rank);
    kind = before > entry.rank ? "up" : "down";
    [symbol, label] = [String(places), `${kind} ${places}`];
  }
  const movement = write(".movement", symbol, row);
  movement.dataset.kind = kind;
  movement.setAttribute("aria-label", label);
}

/**
 * @param {HTMLElement} row
 * @param {Entry} entry
 * @param {"views" | "visitors" | "score"} measure
 */
function drawFigures(row, { views, visitors, previous_views: previous }, measure) {
  const people = visitors === undefined ? "" : format.count(visitors, "visitor");
  let [value, details] = [format.number(views), [people]];
  if (measure === "visitors") {
    [value, details] = [format.number(visitors ?? 0), [format.count(views, "view")]];
  } else if (previous !== undefined) {
    details = [`from ${format.number(previous)}`, people];
  }
  write(".value", value, row);
  write(".detail", details.filter(Boolean).join("\n"), row);
}

/**
 * @param {HTMLElement} row
 * @param {(number | null | undefined)[]} values null where the page was not ranked, undefined without a window
 */
function drawHistory(row, values) {
  const known = values.filter((value) => typeof value === "number");
  const [lowest, highest] = [Math.min(...known), Math.max(...known)];
  // A page that barely changes gets a flat line, not its noise magnified.
  const range = Math.max(highest - lowest, Math.abs(highest) / 4, 1);
  const heights = values.map((value) =>
    typeof value === "number" ? 0.5 + (value - (lowest + highest) / 2) / range : value,
  );
  find(".history path", row).setAttribute("d", linePath(heights));
}

/**
 * Puts the rows in order, and lets those that moved glide from where they were.
 * @param {Map<string, HTMLElement>} next
 */
function arrange(next) {
  const list = find("#pages");
  const before = new Map([...rows.values()].map((row) => [row, row.offsetTop]));
  for (const [url, row] of rows) if (!next.has(url)) row.remove();
  [...next.values()].forEach((row, index) => {
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
  });
  rows = next;
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const row of rows.values()) {
    const distance = (before.get(row) ?? row.offsetTop) - row.offsetTop;
    if (distance !== 0)
      row.animate({ translate: [`0 ${distance}px`, "0 0"] }, { duration: 400, easing: "ease-out" });
  }
}
