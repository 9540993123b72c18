// The tabs of the lists.

/** @import { Layout } from "./layout.js" */
import { find, instantiate, setLabel, setLink, write } from "./dom.js";

let revealed = "";

/** @param {Layout} layout */
export function drawTabs(layout) {
  const [nav, { lists, choices }] = [find("#lists"), layout];
  while (nav.children.length > lists.length) nav.lastElementChild?.remove();
  lists.forEach(({ name }, index) => {
    const tab = nav.children[index] ?? nav.appendChild(find(".tab", instantiate("#list-tab")));
    const panel = choices.findLastIndex((choice) => choice.list === name);
    const [isShown, choice] = [panel >= 0, { list: name, group: layout.groupFor(name) }];
    const [alone, beside] = [write(".alone", name, tab), write(".beside", isShown ? "×" : "+", tab)];
    alone.setAttribute("aria-current", String(isShown && !layout.opened));
    setLink(alone, layout.board({ choices: [choice] }));
    setLink(beside, isShown ? layout.without(panel) : layout.board({ choices: [...choices, choice] }));
    setLabel(beside, isShown ? `Close ${name}` : `Show ${name} alongside`);
    beside.hidden = layout.opened !== undefined || (isShown && choices.length === 1);
  });
  reveal(nav, nav.children[lists.findIndex(({ name }) => name === choices.at(-1)?.list)]);
}

/**
 * A phone's strip scrolls. Only a change moves it, since the reader may be looking through it.
 * @param {HTMLElement} nav
 * @param {Element | undefined} tab
 */
function reveal(nav, tab) {
  const situation = `${nav.clientWidth} ${tab?.textContent}`;
  if (!tab || situation === revealed) return;
  revealed = situation;
  const [strip, box] = [nav.getBoundingClientRect(), tab.getBoundingClientRect()];
  nav.scrollLeft += box.left - strip.left - (strip.width - box.width) / 2;
}
