// What the other scripts share, and the tabs.

"use strict";
const $ = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const showError = (message) => { $("error").textContent = message; };

const tabs = [$("ask-tab"), $("chat-tab")];
function openTab(chosen) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    $(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  $("error").textContent = $("copied").textContent = "";
  $("code").hidden = true;
  chosen.focus();
}
tabs.forEach((tab, index) => {
  tab.onclick = () => openTab(tab);
  tab.onkeydown = ({ key }) => { if (key === "ArrowLeft" || key === "ArrowRight") openTab(tabs[1 - index]); };
});
