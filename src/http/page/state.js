// Words for the states that the service reports, and for the page's own.

/** @import { List } from "./answers.js" */
import * as format from "./format.js";

/** The worst first. */
export const LABELS = {
  locked: "Locked",
  disconnected: "Disconnected",
  past: "Not live",
  connecting: "Connecting",
  stalled: "Stalled",
  unready: "Not ready",
  starting: "Starting",
  catching_up: "Catching up",
  paused: "Paused",
  waiting: "Waiting",
  live: "Live",
};

/** @typedef {keyof typeof LABELS} State */

/** @param {State[]} states */
export function worst(states) {
  return /** @type {State[]} */ (Object.keys(LABELS)).find((state) => states.includes(state)) ?? "live";
}

/**
 * Whether figures may be older than they seem.
 * @param {State} state
 */
export function isStale(state) {
  return !["live", "paused", "past"].includes(state);
}

/**
 * @param {HTMLElement} element
 * @param {State} state
 */
export function drawState(element, state) {
  if (element.dataset.state === state) return;
  element.dataset.state = state;
  element.textContent = LABELS[state];
}

/**
 * Why a list's figures are not current; empty if they are.
 * @param {List} list
 */
export function explain({ state, unread_records: unread, seconds_left: seconds }) {
  const backlog = unread ? ` ${format.count(unread, "record")} still to read` : "";
  const estimate = backlog && seconds !== null ? `, about ${format.roughly(seconds * format.SECOND)}` : "";
  return {
    live: "",
    starting: "The service is starting.",
    catching_up: `This list is catching up${backlog && ":"}${backlog}${estimate}.`,
    stalled: "This list has stalled, so its figures are not current.",
  }[state];
}
