// Asks for the token, and keeps it for as long as the tab where the browser allows that.

import { find, write } from "./dom.js";

const STORAGE_KEY = "hotpages-token";
const LAPSED = "Your token is no longer accepted. Ask whoever runs this service for the new one.";

export class TokenForm {
  #form = find("#unlock");
  #field = /** @type {HTMLInputElement} */ (find("#token"));
  #attempts = 0;
  #isChecking = false;

  /** @param {(token: string) => void} use is called with a kept token too, or an empty one */
  constructor(use) {
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      const token = this.#field.value.trim();
      this.#attempts += 1;
      if (!/^[!-~]+$/.test(token)) {
        this.#refuse("A token is one word of ASCII letters, digits and punctuation, without spaces.");
        return;
      }
      this.#isChecking = true;
      write("#unlock-hint", "Checking…");
      remember(token);
      use(token);
    });
    queueMicrotask(() => use(remember()));
  }

  get isOpen() {
    return !this.#form.hidden;
  }

  /** Opens the form, and says what became of the token if there was one. */
  ask(/** @type {boolean} */ hadToken) {
    remember("");
    if (this.#isChecking) this.#refuse("That token was not accepted.");
    else if (hadToken) write("#unlock-hint", LAPSED);
    else if (!this.isOpen) write("#unlock-hint", "Ask whoever runs this service for it.");
    this.#isChecking = false;
    this.#form.hidden = false;
    this.#field.focus();
  }

  /** Closes the form if a token was being checked, or if none is needed any more. */
  admit(/** @type {boolean} */ toAllLists) {
    if (!toAllLists && !this.#isChecking) return;
    [this.#attempts, this.#isChecking, this.#field.value, this.#form.hidden] = [0, false, "", true];
  }

  /** @param {string} reason */
  #refuse(reason) {
    write("#unlock-hint", this.#attempts > 1 ? `${reason} (Attempt ${this.#attempts})` : reason);
    this.#field.select();
  }
}

/** @param {string} [token] replaces the kept one */
function remember(token) {
  try {
    if (token !== undefined) sessionStorage.setItem(STORAGE_KEY, token);
    return sessionStorage.getItem(STORAGE_KEY) ?? "";
  } catch {
    return "";
  }
}
