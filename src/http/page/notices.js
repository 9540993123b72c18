// What the page says above the rankings about the service as a whole.

/** @import { Listing } from "./answers.js" */
/** @import { State } from "./state.js" */
import { tell } from "./dom.js";
import { visible } from "./names.js";

const MAX_HIDE_NOTES = 5;

/**
 * @param {State} state
 * @param {Listing | undefined} listing
 */
export function drawNotices(state, listing) {
  tell("#trouble", explainTrouble(state, listing));
  const { problems = [], unmatched_lines: lines = [] } = listing?.hide_file ?? {};
  const more = problems.length > MAX_HIDE_NOTES ? "; the log has more" : "";
  const named = visible(problems.slice(0, MAX_HIDE_NOTES).join("; "));
  tell("#hide-problems", named && `In the hide file, ${named}${more}.`);
  // New lines are mostly added at the end.
  const numbers = (lines.length > MAX_HIDE_NOTES ? "… " : "") + lines.slice(-MAX_HIDE_NOTES).join(", ");
  const subject =
    lines.length === 1
      ? `Line ${numbers} of the hide file matches`
      : `Lines ${numbers} of the hide file match`;
  const hint = "Check the spelling, unless the page was hidden earlier or is not among the top.";
  tell("#hide-unmatched", numbers && `${subject} nothing in the recent rankings. ${hint}`);
}

/**
 * @param {State} state
 * @param {Listing | undefined} listing
 */
function explainTrouble(state, listing) {
  if (state === "disconnected")
    return "The service cannot be reached, so nothing here is updating. Trying again.";
  const cause = listing?.trouble ? ` It says: ${listing.trouble}` : "";
  return state === "unready" ? `The service is not ready, so these figures may not be current.${cause}` : "";
}
