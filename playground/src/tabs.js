// The three ways in, as tabs that the arrow keys move between.

import { byId } from "./dom.js";

const tabs = [...document.querySelectorAll("[role=tab]")];

export const selectedTab = () => tabs.find((tab) => tab.tabIndex === 0);

/** The list of tabs gets a change event. */
export function selectTab(chosen) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  chosen.parentElement.dispatchEvent(new Event("change"));
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => selectTab(tab));
  tab.addEventListener("keydown", (event) => {
    const next = { ArrowRight: index + 1, ArrowLeft: index - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    const target = tabs.at(next % tabs.length);
    selectTab(target);
    target.focus();
  });
});
