// Making elements, of which a child that is false or null is left out. A document's words only ever become text nodes and attributes.

const $ = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") made.setAttribute(name, value);
    else made[name] = value;
  }
  made.append(...children.filter(Boolean));
  return made;
}

const button = (text, onclick, properties = {}) => element("button", { type: "button", onclick, ...properties }, text);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const shortened = (text, most = 80) => ([...text].length > most ? `${[...text].slice(0, most).join("")}…` : text);
const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
const withoutTicks = (message) => message.replaceAll("`", "");

// Closing the message gives the focus back.
function showError(message, ...actions) {
  const from = document.activeElement;
  const close = button("×", () => { showError(""); from?.focus(); }, { className: "quiet", "aria-label": "Dismiss" });
  $("error").replaceChildren(...(message ? [element("span", {}, message), ...actions, close] : []));
}

const shownError = () => $("error").firstChild?.textContent;

// The server counts code points, and JavaScript counts UTF-16 units.
function unitsAfter(text, codePoints, units = 0) {
  while (codePoints-- > 0) units += text.codePointAt(units) > 0xffff ? 2 : 1;
  return units;
}
