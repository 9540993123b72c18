// The dialog in which a group is searched for and picked.

/** @import { Group, Groups, List } from "./answers.js" */
/** @import { Api } from "./api.js" */
/** @import { Layout } from "./layout.js" */
import { Unanswered } from "./api.js";
import { find, instantiate, write } from "./dom.js";
import * as format from "./format.js";
import * as names from "./names.js";

/**
 * @typedef {(list: List, addressOf: (layout: Layout, group: string) => string) => void} PickGroup
 * @typedef {{list: List, pick: (group: string) => void, busiest?: Promise<Groups>}} Task
 */

const MAX_CHOICES = 200;

export class Picker {
  #api;
  #dialog = /** @type {HTMLDialogElement} */ (find("#picker"));
  #search = /** @type {HTMLInputElement} */ (find("#search"));
  #choices = find("#choices");
  /** @type {Task | undefined} */
  #task;
  #drawnFor = "";

  /** @param {Api} api */
  constructor(api) {
    this.#api = api;
    this.#search.addEventListener("input", () => void this.refresh());
    this.#dialog.addEventListener("keydown", (event) => this.#onKey(event));
    this.#dialog.addEventListener("click", (event) => event.target === this.#dialog && this.close());
  }

  /**
   * @param {List} list
   * @param {(group: string) => void} pick
   */
  open(list, pick) {
    this.#task = { list, pick };
    this.#search.value = "";
    this.#search.placeholder = `Search for a ${names.groupNoun(list.settings)}`;
    this.#search.setAttribute("aria-label", this.#search.placeholder);
    this.#choices.replaceChildren();
    write("#choices-hint", "");
    this.#dialog.showModal();
    void this.refresh();
  }

  close() {
    this.#dialog.close();
  }

  /** @returns {Promise<string | undefined>} the best match, if the answer is to what is still being asked */
  async refresh() {
    const [task, text] = [this.#task, this.#search.value];
    if (!task || !this.#dialog.open) return;
    try {
      const found = await this.#find(task, text.trim().toLowerCase());
      if (task !== this.#task || text !== this.#search.value || !this.#dialog.open) return;
      if (text !== this.#drawnFor) this.#choices.replaceChildren();
      this.#drawnFor = text;
      this.#draw(task.list, found);
      return found.groups.at(0)?.group;
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error;
      task.busiest = undefined;
      write("#choices-hint", "The service does not answer.");
    }
  }

  /**
   * The service searches, since it lists only the busiest groups. But only this page knows them by headline.
   * @param {Task} task
   * @param {string} text in lower case
   * @returns {Promise<Groups>} a whole name first, then a name's beginning, and else the busiest
   */
  async #find(task, text) {
    const { list } = task;
    if (!text) return (task.busiest = this.#api.groups(list.name));
    task.busiest ??= this.#api.groups(list.name);
    const [found, busiest] = await Promise.all([this.#api.groups(list.name, text), task.busiest]);
    const nameOf = (/** @type {Group} */ { group }) => names.groupName(list, group).toLowerCase();
    const known = new Set(found.groups.map(({ group }) => group));
    const byName = busiest.groups.filter((it) => !known.has(it.group) && nameOf(it).includes(text));
    const distance = (/** @type {Group} */ it) =>
      [nameOf(it), it.group.toLowerCase()].includes(text) ? 0 : nameOf(it).startsWith(text) ? 1 : 2;
    const groups = [...found.groups, ...byName].sort((one, other) => distance(one) - distance(other));
    return { total: found.total + byName.length, groups };
  }

  /**
   * A choice stays where it is, so that it does not move from under the pointer or lose the focus.
   * @param {List} list
   * @param {Groups} listing
   */
  #draw(list, { total, groups }) {
    const listed = new Map(groups.slice(0, MAX_CHOICES).map((it) => [it.group, it]));
    const shown = new Map(this.#buttons().map((button) => [button.value, button]));
    for (const [group, button] of shown) if (!listed.has(group)) button.parentElement?.remove();
    for (const { group, views, visitors } of listed.values()) {
      const button = shown.get(group) ?? this.#add(group);
      write("bdi", names.groupName(list, group), button);
      const counts = Object.entries({ visitor: visitors, view: views });
      const texts = counts.flatMap(([noun, count]) =>
        typeof count === "number" ? format.count(count, noun) : [],
      );
      write(".caption", texts.join(" · "), button);
    }
    const more =
      total > listed.size ? `${format.number(total - listed.size)} more; search to find them.` : "";
    write("#choices-hint", total === 0 ? "Nothing found." : more);
  }

  /** @param {string} group */
  #add(group) {
    const item = this.#choices.appendChild(find("li", instantiate("#choice")));
    const button = /** @type {HTMLButtonElement} */ (find("button", item));
    button.value = group;
    button.addEventListener("click", () => this.#pick(group));
    return button;
  }

  /** @param {string | undefined} group */
  #pick(group) {
    if (group === undefined) return;
    this.close();
    this.#task?.pick(group);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const stops = [this.#search, ...this.#buttons()];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === this.#search && !event.isComposing)
      void this.refresh().then((best) => this.#pick(best));
    else return;
    event.preventDefault();
  }

  #buttons() {
    return [...this.#choices.querySelectorAll("button")];
  }
}
