// One story: how it does in each list, and where its readers come from.

/** @import { List } from "./answers.js" */
/** @import { Api } from "./api.js" */
/** @import { Layout } from "./layout.js" */
/** @import { Surroundings } from "./panel.js" */
/** @import { PickGroup } from "./picker.js" */
/** @import { Aim } from "./standing.js" */
import { find, setLink, tell, write, writeBreakable } from "./dom.js";
import * as names from "./names.js";
import { Panel } from "./panel.js";
import { Standing } from "./standing.js";

export class Story {
  root = find("#story");
  /** @type {Panel[]} */
  panels = [];
  /** @type {Standing[]} */
  #standings = [];
  #id = "";
  #pickGroup;

  /** @param {PickGroup} pickGroup */
  constructor(pickGroup) {
    this.#pickGroup = pickGroup;
  }

  get states() {
    return [...this.#standings, ...this.panels].map((part) => part.state);
  }

  /** @param {Layout} layout */
  aim(layout) {
    const { list: name = "", group = null, story } = layout.opened ?? {};
    const [lead, id] = [layout.list(name), (this.#id = story ?? "")];
    const { rankers = [], breakdowns = [] } = lead ? layout.relatives(lead) : {};
    for (const part of [...this.#standings.splice(rankers.length), ...this.panels.splice(breakdowns.length)])
      part.root.remove();
    rankers.forEach((list, index) => {
      const derived = groupOf(id, list);
      const chosen = (list === lead ? group : null) ?? derived ?? layout.groupFor(list.name);
      const aim = { list, group: chosen, isGroupCertain: derived !== null && chosen === derived, id };
      (this.#standings[index] ??= this.#addStanding(aim)).aim(aim);
    });
    breakdowns.forEach((list, index) => {
      const subject = { list: list.name, group: this.#rankedId, search: null, offset: 0, at: null };
      (this.panels[index] ??= this.#addPanel()).aim(subject, list, layout.mayAsk);
    });
  }

  /** The page rules may have changed an address that was pasted. */
  get #rankedId() {
    const answer = this.#standings.at(0)?.answer;
    return (answer && names.idOf(answer)) || this.#id;
  }

  /**
   * Rankers are asked one by one, since many lists at once would be too many questions.
   * @param {Api} api
   * @param {boolean} isPaused
   * @param {() => void} onProgress
   */
  async refresh(api, isPaused, onProgress) {
    const ask = async (/** @type {(Standing | Panel)[]} */ parts) => {
      for (const part of parts) await part.refresh(api, isPaused).then(onProgress);
    };
    await Promise.all([ask(this.#standings), ask(this.panels)]);
  }

  /**
   * @param {Layout} layout
   * @param {Surroundings} surroundings
   * @returns {string[]} what it shows, for the page's title
   */
  draw(layout, surroundings) {
    const [header, id] = [find("header", this.root), this.#rankedId];
    const answers = this.#standings.flatMap(({ answer }) => answer ?? []);
    const headline = answers.map(names.headline).find(Boolean) ?? names.knownHeadline(id);
    const name = names.address(id);
    writeBreakable(".title", headline ?? name, header);
    tell(".author", names.prose(answers.map(({ labels }) => labels?.author).find(Boolean)), header);
    tell(".url", headline || names.linkTo(id) ? name : "", header);
    setLink(find(".url", header), names.linkTo(id));
    const back = write(
      ".back",
      layout.place.search?.trim() ? "Back to the search" : "Back to the rankings",
      header,
    );
    setLink(back, layout.board({ offset: layout.place.offset }));
    const parts = [...this.#standings, ...this.panels];
    const unknown = `There is no list “${names.visible(layout.opened?.list ?? "")}”.`;
    tell(
      ".notice",
      parts.length > 0 ? "" : layout.mayAsk ? unknown : "A story’s figures need the token.",
      header,
    );
    for (const part of parts) part.draw(surroundings);
    return [headline ?? name];
  }

  /** @param {Aim} aim */
  #addStanding(aim) {
    const standing = new Standing(aim);
    find(this.#standings.length === 0 ? ".lead" : ".others", this.root).append(standing.root);
    find(".group", standing.root).addEventListener("click", () => {
      const { list } = standing.aimed;
      this.#pickGroup(list, (layout, group) => layout.withGroupOf(list.name, group));
    });
    return standing;
  }

  #addPanel() {
    const panel = new Panel();
    find(".breakdowns", this.root).append(panel.root);
    return panel;
  }
}

/**
 * The group of a page in a list, where its address tells.
 * @param {string} url
 * @param {List} list
 */
function groupOf(url, { settings: { key, group_by: fields } }) {
  if (fields === null || (key ?? "@page") !== "@page") return null;
  const [, host, path] = url.match(/^(?:[a-z]+:\/\/([^/?#]*))?([^?#]*)/i) ?? [];
  const site = host?.replace(/:\d+$/, "").toLowerCase();
  /** @type {Record<string, string | undefined>} */
  const known = { site, "@site": site, "@section": path.match(/\/([^/]*)\//)?.[1] ?? "" };
  const values = fields.split(",").map((field) => known[field.trim()]);
  return values.includes(undefined) ? null : values.join("/");
}
