// What an address shows of the lists, and the addresses that the page's links lead to.

/** @import { Place } from "./address.js" */
/** @import { List, Listing } from "./answers.js" */
import { addressOf } from "./address.js";

/** @type {Map<string | null | undefined, string>} the group last shown, by `group-by` */
const lastGroups = new Map();

export class Layout {
  /**
   * @param {Listing} listing
   * @param {Place} place
   */
  constructor({ lists, public_only }, place) {
    this.lists = lists;
    /** The public may not ask for any page, or for the past. */
    this.mayAsk = !public_only;
    this.place = place;
    this.choices = place.choices.map((choice) => ({ ...choice, list: choice.list ?? lists[0].name }));
  }

  /** @param {string} name */
  list(name) {
    return this.lists.find((list) => list.name === name);
  }

  /** The choice from which a story is open. */
  get opened() {
    return this.choices.find(({ story }) => typeof story === "string");
  }

  /** The first list shown that keeps its past. */
  get listWithPast() {
    const shown = this.choices.map(({ list }) => this.list(list));
    return this.mayAsk ? shown.find((list) => list?.settings.history) : undefined;
  }

  /**
   * The lists that rank the same things as this one, and those that break each of them down, sources first.
   * @param {List} list
   */
  relatives(list) {
    const subject = (/** @type {List} */ { settings }) => settings.key ?? "@page";
    const breaksDown = (/** @type {List} */ other) => other.settings.group_by === subject(list);
    const others = this.lists.filter((it) => it !== list && subject(it) === subject(list) && !breaksDown(it));
    const lateness = (/** @type {List} */ { settings }) => Number(settings.key !== "@referrer");
    return {
      rankers: this.mayAsk ? [list, ...others] : [],
      breakdowns: this.lists.filter(breaksDown).sort((one, other) => lateness(one) - lateness(other)),
    };
  }

  /**
   * The group that is shown, or was last shown, of the lists that are grouped like this one.
   * @param {string} name
   */
  groupFor(name) {
    const shown = this.choices.find(({ list }) => this.#areGroupedAlike(list, name));
    return shown?.group ?? lastGroups.get(this.#groupBy(name)) ?? null;
  }

  rememberGroups() {
    for (const { list, group } of this.choices)
      if (group !== null) lastGroups.set(this.#groupBy(list), group);
  }

  /**
   * This address with some changes. A service's only list goes without its name.
   * @param {Partial<Place>} [changes]
   */
  address(changes) {
    const place = { ...this.place, choices: this.choices, download: false, ...changes };
    const isOnly = [place.choices.map(({ list }) => list), this.lists.map(({ name }) => name)].every(
      (names) => names.join() === "default",
    );
    return addressOf(isOnly ? { ...place, choices: [{ ...place.choices[0], list: null }] } : place);
  }

  /**
   * The same, with no story open and from the first page found.
   * @param {Partial<Place>} changes
   */
  board({ choices = this.choices, ...changes }) {
    return this.address({
      choices: choices.map(({ list, group }) => ({ list, group })),
      offset: 0,
      ...changes,
    });
  }

  /**
   * The other lists that are grouped the same way follow.
   * @param {number} panel
   * @param {string} group
   */
  withGroup(panel, group) {
    const { list } = this.choices[panel];
    const follows = (/** @type {string} */ other) => other !== list && this.#areGroupedAlike(other, list);
    const choices = this.choices.map((it, index) =>
      index === panel || follows(it.list) ? { ...it, group } : it,
    );
    return this.address({ choices, offset: 0 });
  }

  /**
   * The same for a list that may have no panel yet.
   * @param {string} list
   * @param {string} group
   */
  withGroupOf(list, group) {
    const panel = this.choices.findIndex((choice) => this.#areGroupedAlike(choice.list, list));
    return panel >= 0
      ? this.withGroup(panel, group)
      : this.address({ choices: [...this.choices, { list, group }] });
  }

  /**
   * @param {number} panel
   * @param {string} story
   */
  withStory(panel, story) {
    return this.address({ choices: this.choices.with(panel, { ...this.choices[panel], story }), at: null });
  }

  /** @param {number} panel */
  without(panel) {
    return this.board({ choices: this.choices.toSpliced(panel, 1) });
  }

  /** @param {string} name */
  #groupBy(name) {
    return this.list(name)?.settings.group_by;
  }

  /**
   * @param {string} one
   * @param {string} other
   */
  #areGroupedAlike(one, other) {
    return this.#groupBy(one) === this.#groupBy(other);
  }
}
