// The tabs, and what the other scripts share.

const tabs = [$("ask-tab"), $("chat-tab")];

function clearCode() {
  $("copied").textContent = $("code").textContent = "";
  $("code").hidden = true;
}

// A model that cannot chat has no request to copy there.
function showCopying() {
  $("copying").hidden = !$("chat").hidden && $("chat-form").hidden;
}

// Beside what it is about, and not over it.
function showErrorAfter(place, message) {
  place.after($("error"));
  showError(message);
  $("error").scrollIntoView({ block: "nearest" });
}

function openTab(chosen) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    $(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  showError("");
  clearCode();
  showCopying();
  chosen.focus();
}
tabs.forEach((tab, index) => {
  tab.onclick = () => openTab(tab);
  tab.onkeydown = ({ key }) => { if (key === "ArrowLeft" || key === "ArrowRight") openTab(tabs[1 - index]); };
});
