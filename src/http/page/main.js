// Keeps a stream open, and shows the screen that fits its state.

import { Api, Refused } from "./api.js";
import { drawAge, drawBoard } from "./board.js";
import { find, show, write } from "./dom.js";
import { SECOND, visible } from "./format.js";
import { Timeline } from "./timeline.js";

const LABELS = {
  connecting: "Connecting",
  locked: "Locked",
  disconnected: "Disconnected",
  busy: "Disconnected",
  waiting: "Waiting",
  paused: "Paused",
  behind: "Behind",
  live: "Live",
};
/** @type {Partial<typeof LABELS>} */
const TROUBLES = {
  disconnected: "The connection to the service is lost, so nothing here is updating. Trying again.",
  busy: "The service is unavailable or has too many readers, so nothing here is updating. Trying again.",
  behind: "A newer ranking is overdue. The service is catching up, or it is not getting page views.",
};
const REDRAW_AFTER = SECOND / 4;
const RETRY_AFTER = 2 * SECOND;
const LIST_GROUPS_EVERY = 15 * SECOND;

const api = new Api();
const groupChoice = /** @type {HTMLSelectElement} */ (find("#group"));
const tokenField = /** @type {HTMLInputElement} */ (find("#token"));

/** @type {"connecting" | "open" | "locked" | "disconnected" | "busy"} */
let connection = "connecting";
let group = new URLSearchParams(location.search).get("group");
let timeline = new Timeline();
let paused = false;
let redrawIsDue = false;
let session = new AbortController();

/** Follows the chosen group until another session replaces this one, or a token is needed. */
async function connect() {
  session.abort();
  const { signal } = (session = new AbortController());
  while (!signal.aborted) {
    const ending = await follow(signal).catch(explain);
    if (signal.aborted) return;
    connection = ending;
    drawState();
    if (ending === "locked") return askForToken();
    // At random, so that all readers do not come back at once.
    await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER * (0.5 + Math.random())));
  }
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<typeof connection>}
 */
async function follow(signal) {
  const groups = await api.groups(signal);
  if (groups.length > 0) group ??= groups[0];
  drawGroups(groups);
  // What is on screen stays until the new stream has something to replace it with.
  const fresh = new Timeline();
  for await (const rankings of api.follow(groups.length > 0 ? group : null, signal)) {
    connection = "open";
    for (const ranking of rankings) fresh.add(ranking);
    if (fresh.latest) timeline = fresh;
    if (!redrawIsDue) setTimeout(redraw, REDRAW_AFTER);
    redrawIsDue = true;
  }
  // The service ends a stream in good order only when it learns that rankings are grouped, or are not.
  return "connecting";
}

/**
 * @param {unknown} error
 * @returns {typeof connection}
 */
function explain(error) {
  if (error instanceof Refused && error.status === 401) return "locked";
  return error instanceof Refused && error.status === 503 ? "busy" : "disconnected";
}

function redraw() {
  redrawIsDue = false;
  show("#board", connection !== "locked" && timeline.latest !== undefined);
  if (timeline.latest && !paused) drawBoard(timeline.latest, timeline, api.now());
  drawState();
}

function drawState() {
  const overdue = drawAge(api.now());
  /** @type {keyof typeof LABELS} */
  let state = overdue ? "behind" : "live";
  if (connection !== "open") state = connection;
  else if (!timeline.latest) state = "waiting";
  else if (paused) state = "paused";

  write("#connection", LABELS[state]).dataset.state = state;
  write("#trouble", TROUBLES[state] ?? "").hidden = !(state in TROUBLES);
  write("#pause", paused ? "Resume" : "Pause").hidden = find("#board").hidden;
  show("#waiting", state === "waiting");
  show("#unlock", state === "locked");
}

/** @param {string[]} groups */
function drawGroups(groups) {
  const names = [...new Set(group === null ? groups : [group, ...groups])].sort((a, b) => a.localeCompare(b));
  groupChoice.replaceChildren(
    ...names.map((name) => new Option(visible(name) || "(none)", name, false, name === group)),
  );
  groupChoice.hidden = groups.length === 0;
}

function askForToken() {
  write("#unlock-hint", api.token ? "That token was not accepted." : "Ask whoever runs this service for it.");
  redraw();
  tokenField.focus();
}

/**
 * Keeps the token for as long as the tab, where the browser allows it.
 * @param {string} [token]
 */
function useToken(token) {
  try {
    if (token !== undefined) sessionStorage.setItem("hotpages-token", token);
    api.token = sessionStorage.getItem("hotpages-token") ?? "";
  } catch {
    api.token = token ?? "";
  }
  void connect();
}

find("#unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  useToken(tokenField.value.trim());
  tokenField.value = "";
});

find("#pause").addEventListener("click", () => {
  paused = !paused;
  redraw();
});

groupChoice.addEventListener("change", () => {
  [group, timeline, paused, connection] = [groupChoice.value, new Timeline(), false, "connecting"];
  history.replaceState(null, "", `?${new URLSearchParams({ group })}`);
  redraw();
  void connect();
});

setInterval(() => redrawIsDue || drawState(), SECOND);
setInterval(() => {
  if (connection !== "open" || groupChoice.hidden || document.activeElement === groupChoice) return;
  // The stream reports an outage, so a failure here needs no word of its own.
  api.groups(session.signal).then(drawGroups, () => {});
}, LIST_GROUPS_EVERY);
useToken();
