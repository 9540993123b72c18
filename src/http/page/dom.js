// Finding and filling elements. Data only ever enters the page as text.

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 */
export function find(selector, root = document) {
  const element = root.querySelector(selector);
  if (!element) throw new Error(`the page has no ${selector}`);
  return /** @type {HTMLElement} */ (element);
}

/**
 * Leaves unchanged text alone, which keeps a selection and spares screen readers a repeat.
 * @param {string} selector
 * @param {string} text
 * @param {ParentNode} [root]
 */
export function write(selector, text, root = document) {
  const element = find(selector, root);
  if (element.textContent !== text) element.textContent = text;
  return element;
}

/**
 * Like `write`, for text that may be a URL: a line may break after any slash.
 * @param {string} selector
 * @param {string} text
 * @param {ParentNode} root
 */
export function writeBreakable(selector, text, root) {
  const element = find(selector, root);
  if (element.textContent === text) return element;
  element.replaceChildren(...text.split(/(?<=\/)/).flatMap((part) => [part, document.createElement("wbr")]));
  return element;
}

/**
 * @param {string} selector
 * @param {boolean} shown
 * @param {ParentNode} [root]
 */
export function show(selector, shown, root = document) {
  find(selector, root).hidden = !shown;
}

/**
 * @param {HTMLElement} anchor
 * @param {string | undefined} address without one, it is plain text
 */
export function setLink(anchor, address) {
  if (address === undefined) anchor.removeAttribute("href");
  else anchor.setAttribute("href", address);
}

/**
 * Names a control that shows only a sign.
 * @param {HTMLElement} control
 * @param {string} label
 */
export function setLabel(control, label) {
  control.title = label;
  control.setAttribute("aria-label", label);
}

/**
 * Like `write`, for an element that is hidden while it has no text.
 * @param {string} selector
 * @param {string} text
 * @param {ParentNode} [root]
 */
export function tell(selector, text, root = document) {
  write(selector, text, root).hidden = !text;
}

/**
 * A link that is hidden while it leads nowhere.
 * @param {string} selector
 * @param {string | false} address
 * @param {ParentNode} [root]
 */
export function offer(selector, address, root = document) {
  const anchor = find(selector, root);
  setLink(anchor, address || undefined);
  anchor.hidden = !address;
}

/** @param {string} selector of a template */
export function instantiate(selector) {
  return document.importNode(/** @type {HTMLTemplateElement} */ (find(selector)).content, true);
}
