// Nobody scrolls a wall screen, so long headlines are shortened and the page shrinks until all of it is in view.

const SCALES = [1, 0.96, 0.92, 0.88, 0.84, 0.8, 0.76, 0.72, 0.68];
/** Addresses are shortened last, since they differ at the end. */
const STEPS = [
  { scale: 1, shorten: "" },
  ...["titles", "all"].flatMap((shorten) => SCALES.map((scale) => ({ scale, shorten }))),
];

let [step, fittedTo, isHopeless] = [0, "", false];

/**
 * It grows again only when the screen or the content changes, or the page would twitch with every headline.
 * The style sheet keeps the text of small screens at its usual size.
 * @param {string} content stands for what is shown
 */
export function fitToScreen(content) {
  const root = document.documentElement;
  const apply = (/** @type {number} */ next) => {
    step = next;
    root.style.setProperty("--fit", String(STEPS[step].scale));
    root.dataset.shorten = STEPS[step].shorten;
  };
  const situation = `${innerWidth} ${innerHeight} ${content}`;
  if (situation !== fittedTo) {
    [fittedTo, isHopeless] = [situation, false];
    apply(0);
  }
  // Trying costs a layout for each step, and no step brings three screens into one.
  while (!isHopeless && root.scrollHeight > innerHeight) {
    isHopeless = step === STEPS.length - 1 || root.scrollHeight > 3 * innerHeight;
    apply(isHopeless ? 0 : step + 1);
  }
}
