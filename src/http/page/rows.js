// A ranking's rows: each entry with its headline, movement, bar and course.

/** @import { Entry, ListSettings, Measure } from "./answers.js" */
/** @import { Windows } from "./windows.js" */
import { linePath } from "./chart.js";
import { find, instantiate, offer, setLink, write, writeBreakable } from "./dom.js";
import * as format from "./format.js";
import * as names from "./names.js";

/**
 * @typedef {{text: string, address: (id: string) => string}} StoryLink
 *
 * @typedef {object} Context
 * @property {Measure} measure
 * @property {ListSettings} settings
 * @property {Windows | undefined} windows only the present top has them
 * @property {StoryLink | undefined} link
 */

const COURSE_WINDOWS = 24;

export class Rows {
  #list;
  /** @type {Map<string, HTMLElement>} by URL or key */
  #rows = new Map();

  /** @param {HTMLElement} list */
  constructor(list) {
    this.#list = list;
  }

  /**
   * @param {Entry[]} entries
   * @param {Context} context
   */
  draw(entries, { measure, settings, windows, link }) {
    const [baseline, slots] = [windows?.baseline(), windows?.slots().slice(-COURSE_WINDOWS) ?? []];
    const valueOf = (/** @type {Entry} */ entry) => entry[measure === "growth" ? "score" : measure] ?? 0;
    const highest = Math.max(0, ...entries.map(valueOf));
    this.#list.dataset.measure = measure;
    const ordered = entries.map((entry) => {
      const [name, index] = [names.idOf(entry), windows?.columnOf(entry)];
      const row = this.#rows.get(name) ?? find("li", instantiate("#row"));
      write(".rank", format.number(entry.rank), row).classList.toggle("is-top", entry.rank <= 3);
      drawStory(row, entry, link);
      find(".bar", row).style.width = `${highest && (100 * Math.max(0, valueOf(entry))) / highest}%`;
      drawMovement(row, entry.rank, index === undefined ? undefined : baseline?.ranks?.[index]);
      write(".value", format.measured(valueOf(entry), measure), row);
      write(".detail", details(entry, measure, settings), row);
      drawCourse(row, index === undefined ? [] : slots.map((window) => window?.values?.[index]));
      return /** @type {const} */ ([name, row]);
    });
    this.#arrange(new Map(ordered));
  }

  clear() {
    this.#arrange(new Map());
  }

  /**
   * Puts the rows in order, and lets those that moved glide from where they were.
   * @param {Map<string, HTMLElement>} next
   */
  #arrange(next) {
    const [list, focused] = [this.#list, document.activeElement];
    const before = new Map([...this.#rows.values()].map((row) => [row, row.offsetTop - list.offsetTop]));
    const order = [...next.values()];
    if (order.length === list.children.length && order.every((row, index) => list.children[index] === row))
      return;
    list.replaceChildren(...order);
    this.#rows = next;
    if (focused instanceof HTMLElement && list.contains(focused)) focused.focus({ preventScroll: true });
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    for (const row of order) {
      const top = row.offsetTop - list.offsetTop;
      const distance = (before.get(row) ?? top) - top;
      if (distance !== 0)
        row.animate({ translate: [`0 ${distance}px`, "0 0"] }, { duration: 500, easing: "ease-out" });
    }
  }
}

/**
 * The address is always in sight, since anyone can send a view with any host and any title.
 * @param {HTMLElement} row
 * @param {Entry} entry
 * @param {StoryLink | undefined} link
 */
function drawStory(row, entry, link) {
  const name = entry.url === undefined ? names.visible(entry.key ?? "") : names.address(entry.url);
  const title = names.headline(entry);
  const headline = writeBreakable(".headline", title ?? name, row);
  headline.classList.toggle("is-title", title !== undefined);
  headline.title = [title, names.visible(names.idOf(entry))].filter(Boolean).join("\n");
  setLink(headline, names.linkTo(entry.url));
  const author = names.prose(entry.labels?.author);
  write(".url", [author, title === undefined ? "" : name].filter(Boolean).join(" · "), row);

  write(".more", link?.text ?? "", row).setAttribute("aria-label", `${link?.text} of ${title ?? name}`);
  offer(".more", link?.address(names.idOf(entry)) ?? false, row);
}

/**
 * @param {HTMLElement} row
 * @param {number} rank
 * @param {number | null | undefined} before null if it was not ranked, undefined if that is not known
 */
function drawMovement(row, rank, before) {
  let [kind, symbol, label] = ["new", "new", "new"];
  if (before === undefined) {
    [kind, symbol, label] = ["unknown", "", ""];
  } else if (before === rank) {
    [kind, symbol, label] = ["still", "", "unchanged"];
  } else if (before !== null) {
    const places = Math.abs(before - rank);
    kind = before > rank ? "up" : "down";
    [symbol, label] = [String(places), `${kind} ${places}`];
  }
  const movement = write(".movement", symbol, row);
  movement.dataset.kind = kind;
  movement.setAttribute("aria-label", label);
}

/**
 * The figures that do not order the list.
 * @param {Entry} entry
 * @param {Measure} measure
 * @param {ListSettings} settings
 */
function details({ views, visitors, sum, previous_views, previous_visitors }, measure, settings) {
  const since = (/** @type {number | undefined} */ before) =>
    before === undefined ? "" : `${format.number(before)} → `;
  return [
    measure !== "views" && views !== undefined && since(previous_views) + format.count(views, "view"),
    measure !== "visitors" &&
      visitors !== undefined &&
      since(previous_visitors) + format.count(visitors, "visitor"),
    measure !== "sum" &&
      sum !== undefined &&
      `${format.measured(sum, "sum")} ${names.fieldName(settings.sum_field)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/**
 * @param {HTMLElement} row
 * @param {(number | null | undefined)[]} values null where it was not ranked, undefined without a window
 */
function drawCourse(row, values) {
  const known = values.filter((value) => typeof value === "number");
  const [lowest, highest] = [Math.min(...known), Math.max(...known)];
  // A page that barely changes gets a flat line, not its noise magnified.
  const range = Math.max(highest - lowest, highest / 4, 1);
  const heights = values.map((value) =>
    typeof value === "number" ? 0.5 + (value - (lowest + highest) / 2) / range : value,
  );
  find(".history path", row).setAttribute("d", linePath(heights));
}
