// How one story does in one list: its rank, its figures and its curve.

/** @import { List, Standing as Answer } from "./answers.js" */
/** @import { Api } from "./api.js" */
/** @import { Surroundings } from "./panel.js" */
/** @import { State } from "./state.js" */
import { Chart } from "./chart.js";
import { find, instantiate, show, tell, write } from "./dom.js";
import * as format from "./format.js";
import { ASK_RANKERS_EVERY, Inquiry, explainWait } from "./inquiry.js";
import * as names from "./names.js";
import { explain, isStale, worst } from "./state.js";
import { drawFigures } from "./totals.js";
import { title } from "./wording.js";

/** @typedef {{list: List, group: string | null, isGroupCertain: boolean, id: string}} Aim */

const MAX_BARS = 60;

export class Standing {
  root = find(".standing", instantiate("#standing"));
  /** @type {Inquiry<Answer>} */
  #inquiry = new Inquiry();
  #curve = new Chart(find(".curve", this.root), "bars");

  /** @param {Aim} aim */
  constructor(aim) {
    this.aimed = aim;
  }

  get answer() {
    return this.#inquiry.answer;
  }

  /** @returns {State} */
  get state() {
    const { refusal, isPending } = this.#inquiry;
    if (this.#lacksGroup) return "live";
    const own = isPending ? "connecting" : refusal && refusal.status !== 404 ? "waiting" : "live";
    return worst([this.aimed.list.state, own]);
  }

  get #lacksGroup() {
    return this.aimed.group === null && this.aimed.list.settings.group_by !== null;
  }

  /** @param {Aim} aim */
  aim(aim) {
    this.aimed = aim;
    this.#inquiry.aim([aim.list.name, aim.group, aim.id]);
  }

  /**
   * @param {Api} api
   * @param {boolean} isPaused
   */
  async refresh(api, isPaused) {
    const { list, group, id } = this.aimed;
    if (this.#lacksGroup || (isPaused && this.answer)) return;
    await this.#inquiry.refresh(() => api.standing(list, group, id), ASK_RANKERS_EVERY);
  }

  /** @param {Surroundings} surroundings */
  draw({ state, now }) {
    const [{ root, answer }, { list, group, isGroupCertain }] = [this, this.aimed];
    root.classList.toggle("is-stale", isStale(worst([state, this.state])));
    const where =
      group === null ? `Choose a ${names.groupNoun(list.settings)}` : names.groupName(list, group);
    write(".name", list.name, root);
    tell(".where", isGroupCertain ? where : "", root);
    write(".group bdi", where, root);
    show(".group", list.settings.group_by !== null && !isGroupCertain, root);
    write("h3", title(list, answer, now), root);
    tell(".notice", this.#notice(), root);
    const isAbsent = answer ? answer.rank === null : this.#inquiry.refusal?.status === 404;
    tell(
      ".nobody",
      !isAbsent ? "" : answer ? "No views in this window." : "Not ranked in this window.",
      root,
    );
    for (const part of [".totals", ".curve"]) show(part, answer !== undefined && !isAbsent, root);
    show(".incomplete", answer?.incomplete === true, root);
    show(".estimated", answer?.estimated === true, root);
    write(
      ".period",
      answer ? format.period(Date.parse(answer.window_start), Date.parse(answer.window_end)) : "",
      root,
    );
    if (!answer || answer.rank === null) return;

    write(".place", format.number(answer.rank), root);
    write(".among", `of ${format.number(answer.pages ?? 0)}`, root);
    drawFigures(root, list.settings, answer);
    this.#drawCurve(answer);
  }

  #notice() {
    const { refusal } = this.#inquiry;
    return explain(this.aimed.list) || (refusal && refusal.status !== 404 ? explainWait(refusal) : "");
  }

  /** @param {Answer} answer */
  #drawCurve({ series, window_end: windowEnd }) {
    const startOf = (/** @type {number} */ slide) => Date.parse(series.at(slide)?.start ?? windowEnd);
    const slidesPerBar = Math.ceil(series.length / MAX_BARS);
    const bars = Array.from({ length: Math.ceil(series.length / slidesPerBar) }, (_, bar) => {
      const [first, next] = [bar * slidesPerBar, (bar + 1) * slidesPerBar];
      const value = series.slice(first, next).reduce((sum, { views }) => sum + views, 0);
      return { start: startOf(first), end: startOf(next), value, text: format.count(value, "view") };
    });
    // One bar would only repeat the total.
    show(".curve", bars.length > 1, this.root);
    if (bars.length < 2) return;
    const peak = Math.max(...bars.map(({ value }) => value));
    const text = `Views per ${format.length(bars[0].end - bars[0].start).replace(/^1 /, "")}`;
    this.#curve.draw(bars, { text, detail: `peak ${format.number(peak)}` });
  }
}
