// Saves a ranking as CSV. A plain link could not carry the token.

/** @import { Api } from "./api.js" */
/** @import { Layout } from "./layout.js" */
import { Unanswered } from "./api.js";
import { write } from "./dom.js";
import { SECOND } from "./format.js";
import { explainRefusal } from "./inquiry.js";

const NOTE_STAYS = 10 * SECOND;
const MAX_NAME_LENGTH = 100;

/** @type {ReturnType<typeof setTimeout> | undefined} */
let noteTimer;

/**
 * @param {Api} api
 * @param {Layout} layout whose first panel is saved
 */
export async function download(api, { choices: [{ list, group }], place: { search, at } }) {
  clearTimeout(noteTimer);
  write("#download-note", "Preparing the file…");
  const words = [list, group, search].filter(Boolean).join("-").slice(0, MAX_NAME_LENGTH);
  const time = (at ?? new Date(api.now()).toISOString()).replace(/\.\d+/, "").replaceAll(":", "");
  const name = `${`${words}-${time}`.replace(/[^\p{Letter}\p{Mark}\d.]+/gu, "-")}.csv`;
  try {
    const href = URL.createObjectURL(await api.csv({ list, group, search, offset: 0, at }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), NOTE_STAYS);
    write("#download-note", `Downloading ${name}`);
  } catch (error) {
    if (!(error instanceof Unanswered)) throw error;
    write("#download-note", `Nothing was downloaded. ${explainRefusal(error)}`);
  }
  noteTimer = setTimeout(() => write("#download-note", ""), NOTE_STAYS);
}
