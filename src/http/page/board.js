// Everything that the page says about the latest ranking.

/** @import { Ranking } from "./api.js" */
/** @import { RankedWindow, Timeline } from "./timeline.js" */
import { Chart } from "./chart.js";
import { show, write } from "./dom.js";
import * as format from "./format.js";
import { drawRanking } from "./ranking.js";

const TITLES = { views: "Most viewed", visitors: "Most visitors", score: "Rising fastest" };
/** Covers the delay, the lateness that final rankings wait for, and a failover, all at their defaults. */
const USUAL_WAIT = 2 * format.MINUTE;

const traffic = new Chart("#traffic", "area");
const disorder = new Chart("#disorder", "bars");
let drawn = { end: 0, freshUntil: Infinity };

/**
 * @param {Ranking} ranking
 * @param {Timeline} timeline
 * @param {number} now
 */
export function drawBoard(ranking, timeline, now) {
  const [start, end] = [Date.parse(ranking.window_start), Date.parse(ranking.window_end)];
  drawn = { end, freshUntil: end + (timeline.slide() ?? end - start) + USUAL_WAIT };
  const extent = end > now && ranking.status === "early" ? "so far" : `over ${format.length(end - start)}`;
  write("#title", `${TITLES[timeline.measure()]} ${extent}`);
  write("#period", format.period(start, end));
  for (const status of ["early", "corrected", "final"]) show(`#${status}`, ranking.status === status);
  show("#incomplete", ranking.incomplete === true);

  write("#total-views", format.number(ranking.views));
  write("#total-pages", format.number(ranking.pages));
  write("#total-visitors", format.number(ranking.visitors ?? 0));
  show("#with-visitors", ranking.visitors !== undefined);

  drawRanking(ranking, timeline);
  const slots = timeline.slots();
  drawTraffic(slots);
  drawDisorder(slots);
}

/**
 * Says how old the board is, and returns whether a newer ranking is overdue.
 * @param {number} now
 */
export function drawAge(now) {
  const running = drawn.end > now + 2 * format.SECOND;
  write("#age", running ? "still running" : `ended ${format.age(now - drawn.end)}`);
  return now > drawn.freshUntil;
}

/** @param {(RankedWindow | undefined)[]} slots */
function drawTraffic(slots) {
  const points = slots.map((window) => {
    if (!window) return undefined;
    const { views, status } = window.ranking;
    return {
      end: window.end,
      value: views,
      text: format.count(views, "view") + (status === "early" ? ", early" : ""),
    };
  });
  const peak = Math.max(0, ...points.map((point) => point?.value ?? 0));
  traffic.draw(points, { text: points.at(-1)?.text ?? "", detail: `peak ${format.number(peak)}` });
}

/** @param {(RankedWindow | undefined)[]} slots */
function drawDisorder(slots) {
  const points = slots.map((window) => {
    if (window?.onTimeViews === undefined) return undefined;
    const added = Math.max(0, window.ranking.views - window.onTimeViews);
    return { end: window.end, value: added, text: `${format.count(added, "view")} added` };
  });
  const known = points.filter((point) => point !== undefined);
  const corrected = known.filter((point) => point.value > 0).length;
  const text =
    corrected > 0 ? `${corrected} of ${format.count(known.length, "window")} corrected` : "None seen";
  disorder.draw(points, { text, detail: "" });
}
