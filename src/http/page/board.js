// The panels side by side, and the links that lead on from each.

/** @import { Api } from "./api.js" */
/** @import { Layout } from "./layout.js" */
/** @import { Surroundings } from "./panel.js" */
/** @import { PickGroup } from "./picker.js" */
import { PAGES_SAVED, PAGES_SHOWN } from "./api.js";
import { find, offer, setLabel, write } from "./dom.js";
import * as format from "./format.js";
import * as names from "./names.js";
import { Panel } from "./panel.js";

export class Board {
  root = find("#panels");
  /** @type {Panel[]} */
  panels = [];
  #pickGroup;

  /** @param {PickGroup} pickGroup */
  constructor(pickGroup) {
    this.#pickGroup = pickGroup;
  }

  get states() {
    return this.panels.map((panel) => panel.state);
  }

  /** @param {Layout} layout */
  aim(layout) {
    const { search, offset, at } = layout.place;
    for (const panel of this.panels.splice(layout.choices.length)) panel.root.remove();
    layout.choices.forEach(({ list, group }, index) => {
      const panel = (this.panels[index] ??= this.#add(index));
      panel.aim({ list, group, search, offset, at }, layout.list(list), layout.mayAsk);
    });
    this.root.dataset.count = String(this.panels.length);
    this.root.classList.toggle("is-plain", this.panels.length > 1 || search !== null || at !== null);
  }

  /**
   * @param {Api} api
   * @param {boolean} isPaused
   */
  async refresh(api, isPaused) {
    await Promise.all(this.panels.map((panel) => panel.refresh(api, isPaused)));
  }

  /**
   * @param {Layout} layout
   * @param {Surroundings} surroundings
   * @returns {string[]} what it shows, for the page's title
   */
  draw(layout, surroundings) {
    this.panels.forEach((panel, index) => {
      panel.draw(surroundings, storyLink(layout, panel, index));
      drawLinks(layout, panel, index);
    });
    const { search } = layout.place;
    return [
      search === null ? "" : search.trim() ? `“${names.prose(search)}”` : "Full ranking",
      ...this.panels.map(({ list, subject: { group } }) =>
        list && group !== null ? names.groupName(list, group) : "",
      ),
      ...this.panels.map(({ subject }) => (layout.lists.length > 1 ? subject.list : "")),
    ];
  }

  /** Where panels do not fit side by side, a new one opens below the others. */
  revealLast() {
    const { root } = this.panels[this.panels.length - 1];
    if (root.offsetTop === this.panels[0].root.offsetTop) return;
    find(".title", root).focus({ preventScroll: true });
    root.scrollIntoView();
  }

  /** @param {number} index */
  #add(index) {
    const panel = new Panel();
    this.root.append(panel.root);
    find(".group", panel.root).addEventListener("click", () => {
      if (panel.list) this.#pickGroup(panel.list, (layout, group) => layout.withGroup(index, group));
    });
    return panel;
  }
}

/**
 * The public gets a story's sources alone, if those are public.
 * @param {Layout} layout
 * @param {Panel} panel
 * @param {number} index
 */
function storyLink(layout, { list }, index) {
  const address = (/** @type {string} */ id) => layout.withStory(index, id);
  if (layout.mayAsk) return { text: layout.place.at === null ? "Details" : "Now", address };
  const sources = list && layout.relatives(list).breakdowns.at(0);
  return sources && { text: names.capitalized(names.entriesNoun(sources.settings)), address };
}

/**
 * @param {Layout} layout
 * @param {Panel} panel
 * @param {number} index
 */
function drawLinks(layout, { root, subject, shown }, index) {
  const { list, group, search, offset, at } = subject;
  offer(".close", layout.choices.length > 1 && layout.without(index), root);
  setLabel(find(".close", root), `Close this panel of ${list}`);
  if (!shown) return;
  const { top, pages = 0, total = pages } = shown.ranking;
  const [isSearch, hasMore, choices] = [search !== null, offset + top.length < total, [{ list, group }]];
  offer(
    ".all",
    layout.mayAsk && !isSearch && at === null && hasMore && layout.board({ choices, search: "" }),
    root,
  );
  offer(".only-top", isSearch && layout.board({ search: null }), root);
  offer(".previous", offset > 0 && layout.address({ offset: Math.max(0, offset - PAGES_SHOWN) }), root);
  offer(".next", isSearch && hasMore && layout.address({ offset: offset + PAGES_SHOWN }), root);
  offer(".download", top.length > 0 && layout.board({ choices, download: true }), root);
  const isCut = isSearch && total > PAGES_SAVED;
  write(".download", isCut ? `Download the first ${format.number(PAGES_SAVED)}` : "Download CSV", root);
}
