// Charts over time, drawn in a 100 by 100 box that CSS stretches.

import { find, instantiate, write } from "./dom.js";
import * as format from "./format.js";

/**
 * @typedef {object} Point
 * @property {number} end of its window
 * @property {number} [start] where it stands for a stretch of time
 * @property {number} value
 * @property {string} text
 */

/**
 * From 0 to 1, one for each slot. A line bridges an undefined height and breaks at a null.
 * @typedef {(number | null | undefined)[]} Heights
 */

/** One window's figure is read with the pointer or the arrow keys, as on a slider. */
export class Chart {
  #root;
  #shape;
  /** @type {(Point | undefined)[]} */
  #slots = [];
  #summary = { text: "", detail: "" };
  /** @type {number | undefined} */
  #chosenEnd;

  /**
   * @param {HTMLElement} root
   * @param {"area" | "bars"} shape
   */
  constructor(root, shape) {
    this.#root = root;
    this.#shape = shape;
    root.append(instantiate("#chart-parts"));
    root.tabIndex = 0;
    root.setAttribute("role", "slider");
    root.addEventListener("pointermove", (event) => this.#point(event));
    root.addEventListener("pointerdown", (event) => this.#point(event));
    root.addEventListener(
      "pointerleave",
      (event) => event.pointerType === "mouse" && this.#choose(undefined),
    );
    root.addEventListener("blur", () => this.#choose(undefined));
    root.addEventListener("keydown", (event) => this.#step(event));
  }

  /**
   * @param {(Point | undefined)[]} slots
   * @param {{text: string, detail: string}} summary shown while no window is chosen
   */
  draw(slots, summary) {
    [this.#slots, this.#summary] = [slots, summary];
    const points = slots.filter((point) => point !== undefined);
    const ceiling = roundUp(Math.max(1, ...points.map((point) => point.value)));
    const heights = slots.map((point) => point && point.value / ceiling);
    const area = this.#shape === "area";
    find(".fill", this.#root).setAttribute("d", area ? areaPath(heights) : barsPath(heights));
    find(".line", this.#root).setAttribute("d", area ? linePath(heights) : "");
    write(".scale", format.number(ceiling), this.#root);
    const [first, last] = [slots.at(0), slots.at(-1)];
    write(".from", first ? format.instant(first.start ?? first.end) : "", this.#root);
    write(".to", last ? format.instant(last.end) : "", this.#root);
    this.#choose(this.#chosenEnd);
  }

  /** @param {PointerEvent} event */
  #point(event) {
    const box = this.#root.getBoundingClientRect();
    this.#choose(this.#slots[Math.floor(((event.clientX - box.left) / box.width) * this.#slots.length)]?.end);
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const ends = this.#slots.flatMap((point) => point?.end ?? []);
    const now = this.#chosenEnd === undefined ? ends.length : ends.indexOf(this.#chosenEnd);
    const next = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: ends.length }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    this.#choose(ends[Math.max(0, Math.min(next, ends.length - 1))]);
  }

  /** @param {number | undefined} end */
  #choose(end) {
    const index = this.#slots.findIndex((point) => point !== undefined && point.end === end);
    const point = this.#slots[index];
    const { text, detail } = point ? { text: point.text, detail: when(point) } : this.#summary;
    this.#chosenEnd = point?.end;
    write(".reading strong", text, this.#root);
    write(".reading span", detail, this.#root);
    find(".cursor", this.#root).setAttribute("d", point ? `M${x(index, this.#slots.length)} 0V100` : "");
    this.#root.setAttribute("aria-valuemax", String(this.#slots.length));
    this.#root.setAttribute("aria-valuenow", String(point ? index + 1 : this.#slots.length));
    this.#root.setAttribute("aria-valuetext", `${text} ${detail}`);
  }
}

/** @param {Point} point */
function when({ start, end }) {
  return start === undefined ? format.instant(end) : format.period(start, end);
}

/** @param {Heights} heights */
export function linePath(heights) {
  let drawing = false;
  const steps = heights.map((height, index) => {
    if (height === undefined) return "";
    const command = drawing ? "L" : "M";
    drawing = height !== null;
    // With `h0` a line of one point shows as a dot.
    return height === null ? "" : `${command}${x(index, heights.length)} ${100 - 100 * height}h0`;
  });
  return steps.join("");
}

/** @param {Heights} heights */
function areaPath(heights) {
  const first = coordinates(heights).at(0);
  return first ? `${linePath(heights)}V100H${first[0]}Z` : "";
}

/** @param {Heights} heights */
function barsPath(heights) {
  const width = 70 / heights.length;
  return coordinates(heights)
    .map(([x, y]) => `M${x - width / 2} 100V${y}h${width}V100Z`)
    .join("");
}

/** @param {Heights} heights */
function coordinates(heights) {
  return heights.flatMap((height, index) =>
    typeof height === "number" ? [[x(index, heights.length), 100 - 100 * height]] : [],
  );
}

/**
 * @param {number} slot
 * @param {number} slots
 */
function x(slot, slots) {
  return (100 * (slot + 0.5)) / slots;
}

/**
 * To a round number.
 * @param {number} value
 */
function roundUp(value) {
  const step = Math.max(1, 10 ** Math.floor(Math.log10(value)) / 2);
  return Math.ceil(value / step) * step;
}
