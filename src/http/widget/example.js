// Points the example's widget at a list that its reader may see, whatever this service's lists are called.

/**
 * @import { Groups, Listing, Ranking } from "../page/answers.js"
 */

const AIM_EVERY_MILLIS = 2000;

/**
 * @param {string} path
 * @param {Record<string, string>} query
 * @returns {Promise<unknown>}
 */
async function get(path, query = {}) {
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response.json();
}

/** @param {Element} widget */
async function aim(widget) {
  const { lists } = /** @type {Listing} */ (await get("lists"));
  const { name, settings } = lists.find(({ settings }) => !settings.group_by && !settings.key) ?? lists[0];
  /** @type {Record<string, string>} */
  const choice = { list: name };
  if (settings.group_by) choice.group = /** @type {Groups} */ (await get("groups", choice)).groups[0].group;
  for (const [attribute, value] of Object.entries(choice)) widget.setAttribute(attribute, value);
  // A real page names its own hosts.
  const { top } = /** @type {Ranking} */ (await get("rankings/latest", choice));
  const hosts = top.map(({ url = "" }) => (URL.canParse(url) ? new URL(url).host : ""));
  widget.setAttribute("hosts", hosts.join(" "));
}

function keepAiming() {
  const widget = document.querySelector("hotpages-list");
  // Until there is a ranking, the widget shows its fallback.
  if (widget && !document.hidden) aim(widget).catch(() => undefined);
  setTimeout(keepAiming, AIM_EVERY_MILLIS);
}

keepAiming();
