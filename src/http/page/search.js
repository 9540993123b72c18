// The search box.

/** @import { Layout } from "./layout.js" */
import { find } from "./dom.js";

/** Every search is work for a ranker, so it waits for a pause in the typing. */
const PAUSE = 300;

const form = find("#finder");
const field = /** @type {HTMLInputElement} */ (find("input", form));
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;
/** @type {string | null} as the address last had it */
let current = null;

/** @param {(text: string | null) => void} search */
export function onSearch(search) {
  const send = () => {
    clearTimeout(timer);
    search((current = field.value.trim() || null));
  };
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(send, PAUSE);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send();
  });
}

/** @param {Layout | undefined} layout */
export function drawSearch(layout) {
  form.hidden = !layout?.mayAsk || layout.place.at !== null;
  if (!layout || layout.place.search === current) return;
  clearTimeout(timer);
  current = layout.place.search;
  field.value = current ?? "";
}
