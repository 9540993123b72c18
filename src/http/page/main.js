// Polls the service for what the address names, and keeps the page true to its answers.

/** @import { Listing } from "./answers.js" */
/** @import { PickGroup } from "./picker.js" */
import { readAddress } from "./address.js";
import { Api, Unanswered } from "./api.js";
import { Board } from "./board.js";
import { find, show, write } from "./dom.js";
import { download } from "./download.js";
import { fitToScreen } from "./fit.js";
import * as format from "./format.js";
import { Layout } from "./layout.js";
import { drawNotices } from "./notices.js";
import { drawPast, onTimeChosen } from "./past.js";
import { Picker } from "./picker.js";
import { drawSearch, onSearch } from "./search.js";
import { drawState, worst } from "./state.js";
import { Story } from "./story.js";
import { drawTabs } from "./tabs.js";
import { TokenForm } from "./token.js";

const POLL_EVERY = 2 * format.SECOND;
const POLL_HIDDEN_EVERY = 30 * format.SECOND;

const api = new Api();
const picker = new Picker(api);
/** @type {PickGroup} */
const pickGroup = (list, addressOf) => picker.open(list, (group) => go((layout) => addressOf(layout, group)));
const [board, story] = [new Board(pickGroup), new Story(pickGroup)];
const tokenForm = new TokenForm((token) => {
  api.token = token;
  void poll();
});

/** @type {Listing | undefined} */
let listing;
/** @type {"connecting" | "live" | "locked" | "disconnected"} */
let connection = "connecting";
let isPaused = false;
let lastPoll = 0;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let nextPoll;

/** Takes over from any poll that is under way. */
async function poll() {
  clearTimeout(nextPoll);
  const thisPoll = ++lastPoll;
  const isWanted = () => thisPoll === lastPoll;
  const failure = await refresh(isWanted).catch((error) => {
    if (error instanceof Unanswered) return error;
    reportError(error);
    return new Unanswered();
  });
  if (!isWanted()) return draw();
  connection = failure ? (failure.status === 401 ? "locked" : "disconnected") : "live";
  if (connection !== "locked") {
    nextPoll = setTimeout(poll, document.hidden ? POLL_HIDDEN_EVERY : POLL_EVERY);
  } else {
    picker.close();
    tokenForm.ask(api.token !== "");
    // Without the wrong token, there may still be public lists.
    if (api.token) nextPoll = setTimeout(poll);
    api.token = "";
  }
  draw();
}

/** @param {() => boolean} isWanted */
async function refresh(isWanted) {
  const fresh = await api.lists();
  const layout = new Layout(fresh, readAddress());
  // The busiest group is preselected, and goes into the address so that a bookmark keeps it.
  for (const choice of layout.choices) {
    const list = layout.list(choice.list);
    if (list?.settings.group_by === null) choice.group = null;
    else if (list && !layout.opened)
      choice.group ??= (await api.groups(list.name)).groups.at(0)?.group ?? null;
  }
  if (!isWanted()) return;
  listing = fresh;
  tokenForm.admit(layout.mayAsk);
  if (layout.address() !== location.pathname + location.search)
    history.replaceState(null, "", layout.address());
  if (layout.place.download) void download(api, layout);
  await Promise.all([picker.refresh(), aimedView(layout).refresh(api, isPaused, draw)]);
}

/** @param {string} [query] */
function layoutOf(query) {
  return listing && new Layout(listing, readAddress(query));
}

/** @param {Layout} layout */
function aimedView(layout) {
  const view = layout.opened ? story : board;
  layout.rememberGroups();
  view.aim(layout);
  return view;
}

function draw() {
  const layout = connection === "locked" ? undefined : layoutOf();
  const [view, now] = [layout && aimedView(layout), api.now()];
  const state = worst([
    connection,
    layout?.place.at ? "past" : "live",
    listing?.ready === false ? "unready" : "live",
    isPaused ? "paused" : "live",
  ]);
  for (const it of [board, story]) it.root.hidden = it !== view;
  show("#lists", layout !== undefined && layout.lists.length > 1);
  show("#sign-in", layout?.mayAsk === false && listing?.takes_token === true && !tokenForm.isOpen);
  write("#pause", isPaused ? "Resume" : "Pause").hidden = !layout || state === "past";
  drawNotices(state, layout && listing);
  drawState(find("#connection"), worst([state, ...(view?.states ?? [])]));
  const times =
    view === board ? board.panels.map(({ shown }) => Date.parse(shown?.trend?.sent_at ?? "") || 0) : [];
  write("#updated", times.some(Boolean) ? `Updated ${format.instant(Math.max(...times))}` : "");
  drawSearch(layout);
  const when = drawPast(layout, board.panels.at(0)?.shown?.ranking, now);
  if (!layout || !view) return;

  drawTabs(layout);
  const subjects = view.draw(layout, { state, now });
  document.title = [...new Set([when, ...subjects, "Hot pages"])].filter(Boolean).join(" · ");
  const areShown = view.panels.map(({ shown }) => shown !== undefined);
  fitToScreen([location.search, state, ...view.states, ...areShown].join());
}

/**
 * @param {(layout: Layout) => string} addressOf
 * @param {(layout: Layout) => boolean} [isAmendment] which leaves no step for the Back button
 */
async function go(addressOf, isAmendment) {
  const layout = layoutOf();
  if (!layout) return;
  const address = addressOf(layout);
  const replaces = isAmendment?.(layout) || address === location.pathname + location.search;
  history[replaces ? "replaceState" : "pushState"](null, "", address);
  const panelsBefore = board.panels.length;
  await followAddress();
  if (panelsBefore > 0 && board.panels.length > panelsBefore && !layout.opened) board.revealLast();
}

function followAddress() {
  picker.close();
  draw();
  return poll();
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a[href]:not([target])") : null;
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const target = layoutOf(link.search);
  if (target?.place.download) return void download(api, target);
  void go(() => link.pathname + link.search);
  // A link that has gone takes the reader's place on the page with it.
  if (link.checkVisibility()) return;
  find(".title", (target?.opened ? story : board).root).focus({ preventScroll: true });
  scrollTo(0, 0);
});
onSearch((search) =>
  go(
    (layout) => layout.board({ search }),
    (layout) => search !== null && Boolean(layout.place.search) && !layout.opened,
  ),
);
onTimeChosen((at) =>
  go(
    (layout) => layout.board({ at }),
    () => true,
  ),
);
find("#pause").addEventListener("click", () => {
  isPaused = !isPaused;
  void followAddress();
});
find("#sign-in").addEventListener("click", () => {
  tokenForm.ask(false);
  draw();
});
addEventListener("popstate", followAddress);
addEventListener("resize", draw);
document.addEventListener(
  "visibilitychange",
  () => document.hidden || connection === "locked" || void poll(),
);
