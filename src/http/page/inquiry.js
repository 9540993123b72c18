// A question that is asked again and again, and its newest answer.

import { Unanswered } from "./api.js";
import { SECOND } from "./format.js";
import { visible } from "./names.js";

/** Rankers answer only so many questions a second, for all readers together. */
export const ASK_RANKERS_EVERY = 5 * SECOND;
const RETRY_AFTER = 4 * SECOND;

/** @template T */
export class Inquiry {
  /** @type {T | undefined} stays through an outage */
  answer;
  /** @type {Unanswered | undefined} of the last request */
  refusal;
  #question = "";
  #due = 0;
  #lastRequest = 0;

  get isPending() {
    return !this.answer && !this.refusal;
  }

  /**
   * Forgets all if the question is another, and tells whether it is.
   * @param {unknown} question
   */
  aim(question) {
    if (JSON.stringify(question) === this.#question) return false;
    this.#question = JSON.stringify(question);
    [this.answer, this.refusal, this.#due] = [undefined, undefined, 0];
    this.#lastRequest += 1;
    return true;
  }

  /**
   * Throws what concerns the whole page: a service that is out of reach, or that wants the token.
   * @param {() => Promise<T>} ask
   * @param {number} every it is not asked more often
   */
  async refresh(ask, every) {
    if (performance.now() < this.#due) return;
    const request = ++this.#lastRequest;
    this.#due = performance.now() + every;
    try {
      const answer = await ask();
      if (request === this.#lastRequest) [this.answer, this.refusal] = [answer, undefined];
    } catch (error) {
      if (request !== this.#lastRequest) return;
      this.#due = 0;
      if (!isRefusal(error)) throw error;
      this.#due = performance.now() + Math.min(every, RETRY_AFTER);
      this.refusal = error;
      if (error.status === 404) this.answer = undefined;
    }
  }
}

/**
 * @param {unknown} error
 * @returns {error is Unanswered}
 */
function isRefusal(error) {
  if (!(error instanceof Unanswered) || error.status === 401) return false;
  return error.reason !== "" || error.status === 429 || error.status === 503;
}

/** @param {Unanswered} refusal */
export function explainRefusal({ status, reason }) {
  const cause = reason && ` It says: ${visible(reason)}`;
  if (status === undefined) return "The service cannot be reached.";
  if (status === 401) return "This needs the token.";
  if (status === 429) return "The service has too many questions to answer just now.";
  if (status === 503) return `The service cannot answer this just now.${cause}`;
  return `The service cannot answer this.${cause}`;
}

/**
 * The same, for a question that is asked again.
 * @param {Unanswered} refusal
 */
export function explainWait(refusal) {
  const passes = refusal.status === 429 || refusal.status === 503;
  return explainRefusal(refusal).replace(".", passes ? ". Trying again." : ".");
}
