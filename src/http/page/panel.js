// One list's panel: its latest ranking, a past one or the pages found, or why there is none.

/** @import { List, Ranking } from "./answers.js" */
/** @import { Api, Shown, Subject } from "./api.js" */
/** @import { StoryLink } from "./rows.js" */
/** @import { State } from "./state.js" */
import { find, instantiate, show, tell, write } from "./dom.js";
import * as format from "./format.js";
import { ASK_RANKERS_EVERY, Inquiry } from "./inquiry.js";
import * as names from "./names.js";
import { Rows } from "./rows.js";
import { drawState, explain, isStale, worst } from "./state.js";
import { Totals } from "./totals.js";
import { Windows } from "./windows.js";
import * as wording from "./wording.js";

/**
 * @typedef {object} Surroundings
 * @property {State} state of the whole page
 * @property {number} now
 */

/** The past changes only when a page is hidden. */
const ASK_THE_PAST_EVERY = 30 * format.SECOND;

export class Panel {
  root = find(".panel", instantiate("#panel"));
  /** @type {List | undefined} undefined if there is none of that name */
  list;
  /** @type {Subject} */
  subject = { list: "", group: null, search: null, offset: 0, at: null };
  /** @type {Inquiry<Shown>} */
  #inquiry = new Inquiry();
  #whyNotAsked = "";
  #rows = new Rows(find(".rows", this.root));
  #totals = new Totals(find("aside", this.root));

  get shown() {
    return this.#inquiry.answer;
  }

  /** @returns {State} */
  get state() {
    const { refusal, isPending } = this.#inquiry;
    if (this.subject.at !== null) return "past";
    if (!this.list || this.#whyNotAsked) return "live";
    const own = isPending ? "connecting" : refusal && refusal.status !== 404 ? "waiting" : "live";
    return worst([this.list.state, own]);
  }

  /**
   * @param {Subject} subject
   * @param {List | undefined} list
   * @param {boolean} mayAsk
   */
  aim(subject, list, mayAsk) {
    if (this.#inquiry.aim([subject, mayAsk, list !== undefined])) this.#rows.clear();
    [this.subject, this.list] = [subject, list];
    this.#whyNotAsked = list
      ? wording.whyNotAsked(list, subject, mayAsk)
      : `There is no list “${names.visible(subject.list)}”, or it needs the token.`;
  }

  /**
   * @param {Api} api
   * @param {boolean} isPaused
   */
  async refresh(api, isPaused) {
    if (this.#whyNotAsked || (isPaused && this.shown)) return;
    const { at, search } = this.subject;
    const every = at !== null ? ASK_THE_PAST_EVERY : search !== null ? ASK_RANKERS_EVERY : 0;
    await this.#inquiry.refresh(() => api.ranking(this.subject, this.shown), every);
  }

  /**
   * @param {Surroundings} surroundings
   * @param {StoryLink} [link]
   */
  draw({ state: pageState, now }, link) {
    const { root, list, subject, shown } = this;
    const state = worst([pageState, this.state]);
    root.classList.toggle("is-stale", isStale(state));
    write(".name", subject.list, root);
    drawState(find(".state", root), state);
    show(".kicker", list !== undefined, root);
    write(".title", list ? wording.title(list, shown?.ranking, now) : "Unknown list", root);
    write(".group bdi", list && subject.group !== null ? names.groupName(list, subject.group) : "", root);
    show(".group", list !== undefined && subject.group !== null, root);
    tell(".notice", this.#notice(), root);
    // A screen reader is told of answers, but not of figures that change with every poll.
    find(".notice", root).role = list?.state === "catching_up" ? null : "status";
    find(".extent", root).role = subject.search === null ? null : "status";
    const hasCounts = shown?.ranking.views !== undefined;
    root.classList.toggle("has-no-counts", !hasCounts);
    root.classList.toggle("has-no-course", !shown?.trend);
    for (const part of [".dateline", ".ranking"]) show(part, shown !== undefined, root);
    show("aside", hasCounts, root);
    if (!list || !shown) return;

    const { ranking, trend } = shown;
    const windows = trend && new Windows(trend.windows, trend.ranking.top);
    this.#drawDateline(ranking, now);
    this.#totals.draw(list.settings, ranking, windows);
    this.#drawRanking(list, ranking, windows, link);
  }

  #notice() {
    const [{ list, subject }, { refusal }] = [this, this.#inquiry];
    if (!list || this.#whyNotAsked) return this.#whyNotAsked;
    const refused = refusal ? wording.whyRefused(list, subject, refusal, this.shown !== undefined) : "";
    return subject.at !== null || refusal?.status === 404 ? refused : explain(list) || refused;
  }

  /**
   * @param {Ranking} ranking
   * @param {number} now
   */
  #drawDateline(ranking, now) {
    const [start, end] = [Date.parse(ranking.window_start), Date.parse(ranking.window_end)];
    const [isPast, isRunning] = [this.subject.at !== null, wording.isRunning(ranking, now)];
    write(".period", (isPast ? format.dated : format.period)(start, end), this.root);
    write(".age", isRunning ? "still running" : `ended ${format.age(now - end)}`, this.root);
    for (const status of ["past", "early", "corrected", "final"])
      show(`.${status}`, status === (isPast ? "past" : ranking.status), this.root);
    show(".incomplete", ranking.incomplete === true, this.root);
    show(".estimated", ranking.estimated === true, this.root);
  }

  /**
   * @param {List} list
   * @param {Ranking} ranking
   * @param {Windows | undefined} windows
   * @param {StoryLink | undefined} link
   */
  #drawRanking(list, ranking, windows, link) {
    const [measure, baseline, { subject }] = [wording.measureOf(list, ranking), windows?.baseline(), this];
    // A ranking by growth is filled up with what falls least.
    const entries = ranking.top.filter((entry) => subject.search !== null || (entry.score ?? 1) > 0);
    this.#rows.draw(entries, { measure, settings: list.settings, windows, link });
    tell(".nobody", entries.length > 0 ? "" : wording.whyEmpty(subject, measure), this.root);
    write(".extent", wording.extent(subject, entries.length, ranking.total ?? ranking.pages), this.root);
    const legend = [
      entries.at(0)?.score !== undefined &&
        "The score is the rise over the window before, against what chance would bring.",
      baseline && `Arrows show places moved since ${format.instant(baseline.end)}.`,
    ];
    write(".legend", entries.length > 0 ? legend.filter(Boolean).join(" ") : "", this.root);
  }
}
