// The list of fields: its order, which slot is current, and what keys and picks do to that.

const panel = { slot: null, isTouched: false, isRedrawing: false, entered: new Set() }; // those whose Enter is being saved
const GROUPS = { doubtful: "To check", waiting: "Being read", sure: "Likely right", checked: "Checked" };

const cellElements = () => [...$("cells").querySelectorAll(".cell")];
const cellOf = (name) => cellElements().find((cell) => cell.field === name);
const slotElement = (slot) => [...cellOf(slot.name)?.querySelectorAll(".slot") ?? []].find(({ at }) => isAt(at, slot));
const isEdited = (input) => input.defaultValue !== undefined && input.value !== (input.sent ?? input.defaultValue);
const typingIn = () => [...$("cells").querySelectorAll(".slot")].find(isEdited);
const say = (words) => { $("spoken").textContent = words; };
const placeAt = (slot) => {
  const label = labelAt(labelsOf(review.open, slot.name) ?? [], slot);
  return label?.place ?? label?.places?.[0];
};

// Where a field that may be absent would most likely stand.
function likeliestFor({ name }) {
  const { labels, rivals, doubtful } = review.open.suggestions.get(name) ?? {};
  return doubtful && !isChecked(review.open, name) && labels?.length === 0 ? rivals[0]?.place : undefined;
}

// With `offered`, that place is shown too, as it would be if it were taken.
function markDocument(offered) {
  const [file, { slot }] = [review.open, panel];
  if (!file?.cells) return;
  const marks = [...review.fields.keys()].flatMap((name) => {
    const [labels, { kind }] = [labelsOf(file, name) ?? [], stateOf(file, name)];
    const current = name === slot?.name && labelAt(labels, slot);
    const isShown = name === slot?.name || !review.fields.get(name).choices;
    return (isShown ? labels : []).flatMap((label) => (label.place
      ? [{ ...label.place, kind, current: label === current }]
      : (label === current ? label.places ?? [] : []).map((place) => ({ ...place, kind: "possible" }))));
  });
  const possible = offered ?? (slot && likeliestFor(slot));
  viewer.mark([...marks, ...(possible ? [{ ...possible, kind: "possible" }] : [])]);
  if (offered) viewer.reveal(offered);
}

function fitHeights(cell) {
  for (const input of cell.querySelectorAll("textarea")) {
    input.style.height = "auto";
    if (input.scrollHeight) input.style.height = `${input.scrollHeight + 2}px`;
  }
}

function makeCurrent(input) {
  const isNew = panel.slot?.name !== input.at.name || !isAt(panel.slot, input.at);
  panel.slot = input.at;
  for (const cell of cellElements()) cell.classList.toggle("active", cell.field === input.at.name);
  $("cells").querySelector(".current")?.classList.remove("current");
  input.classList.add("current");
  fitHeights(cellOf(input.at.name));
  markDocument();
  const place = placeAt(input.at) ?? likeliestFor(input.at);
  if (isNew && place) viewer.reveal(place);
}

// The slot that is nearest to the one named, which may be gone. Without a row, a choice starts at the chosen one.
function nearestSlot({ name, row, column }) {
  const field = review.fields.get(name);
  const first = Math.floor(Math.min(row ?? 0, rowCount(labelsOf(review.open, name) ?? [])) / ROWS_SHOWN) * ROWS_SHOWN;
  if (field.columns && first !== cellOf(name).firstRow) replaceCell(name, first);
  const slots = [...cellOf(name).querySelectorAll(".slot")];
  const inColumn = slots.filter(({ at }) => at.column === (column ?? slots[0].at.column));
  if (row === undefined) return slots.find((each) => each.matches("[aria-pressed=true]")) ?? slots[0];
  return inColumn.find(({ at }) => at.row === row) ?? inColumn.at(-1) ?? slots[0];
}

function focusSlot(slot) {
  const input = nearestSlot(slot);
  makeCurrent(input);
  if (document.querySelector("dialog[open]")) return;
  input.focus({ preventScroll: true });
  input.select?.();
  input.scrollTop = 0;
  for (const each of [cellOf(slot.name), input]) each.scrollIntoView({ block: "nearest" });
}

// What is being typed, and the focus, outlast the elements.
function keepingPlace(draw) {
  const [typing, { slot }, focused] = [typingIn(), panel, document.activeElement];
  const cellInFocus = focused?.closest(".cell");
  panel.isRedrawing = true;
  draw();
  const input = slot && cellOf(slot.name) && nearestSlot(slot);
  if (input) makeCurrent(input);
  if (input && cellInFocus && !focused.isConnected) focusSlot(input.at);
  const again = typing && !typing.isConnected && slotElement(typing.at);
  if (again) {
    again.value = typing.value;
    again.setSelectionRange(typing.selectionStart, typing.selectionEnd);
  }
  panel.isRedrawing = false;
}

function replaceCell(name, firstRow = cellOf(name).firstRow) {
  const cell = cellElement(review.open, name, firstRow);
  cellOf(name).replaceWith(cell);
  fitHeights(cell);
}

// A field stays where it is when it is checked, so that nothing jumps.
function redraw(names) {
  keepingPlace(() => names.filter(cellOf).forEach((name) => replaceCell(name)));
  markDocument();
  showTitle();
}

function drawPanel() {
  const file = review.open;
  const kinds = Map.groupBy(file?.cells ? review.fields.keys() : [], (name) => stateOf(file, name).kind);
  kinds.get("doubtful")?.sort((a, b) => file.suggestions.get(a).confidence - file.suggestions.get(b).confidence);
  const groups = Object.entries(GROUPS).filter(([kind]) => kinds.has(kind));
  const none = !review.fields.size && element("div", { className: "stack" },
    element("span", {}, "What do you want from these documents? Name a field, such as the total, and the model looks for it."),
    button("Add fields", openFields, { className: "main" }));
  keepingPlace(() => {
    $("cells").replaceChildren(...(none ? [none] : []),
      ...groups.flatMap(([kind, title]) => [element("h3", {}, title), ...kinds.get(kind).map((name) => cellElement(file, name))]));
    cellElements().forEach(fitHeights);
  });
  if (!panel.isTouched) panel.slot = null;
  if (!panel.slot || !cellOf(panel.slot.name)) {
    panel.slot = null;
    if (groups.length) focusSlot({ name: cellElements()[0].field });
    else if (!document.querySelector("dialog[open]")) (none?.lastChild ?? $("skip")).focus();
  }
  showTitle();
}

function showRefusal(input, message) {
  const now = slotElement(input.at);
  if (!now || input.file !== review.open) return showError(`“${input.value}” was not saved. ${message}`);
  Object.assign(now, { value: input.value, sent: undefined }).setAttribute("aria-invalid", true);
  const cell = cellOf(input.at.name);
  cell.querySelector(".wrong")?.remove();
  cell.querySelector(".about").prepend(element("p", { className: "wrong", role: "alert" }, `${withoutTicks(message)} Esc puts the value back.`));
}

// Resolves to whether all that was typed is saved.
function saveTyped(input = typingIn()) {
  if (!input || !isEdited(input)) return queue.then(() => !$("cells").querySelector("[aria-invalid=true]"));
  const [typed, place] = [input.value.trim(), labelAt(labelsOf(review.open, input.at.name) ?? [], input.at)?.place];
  Object.assign(input, { sent: input.value, file: review.open });
  return put(input.at, typed ? { typed, place, decimal_mark: (0.5).toLocaleString()[1] } : null, (message) => showRefusal(input, message));
}

function confirmField(name) {
  const file = review.open;
  return change(file, () => new Map(isChecked(file, name) || !labelsOf(file, name) ? [] : [[name, labelsOf(file, name)]]));
}

function focusNextUnchecked(from) {
  const names = cellElements().map((cell) => cell.field);
  const after = [...names.slice(names.indexOf(from) + 1), ...names.slice(0, names.indexOf(from))];
  const name = after.find((each) => !isChecked(review.open, each) && !panel.entered.has(each));
  if (name) focusSlot({ name });
  else $("confirm").focus();
}

// The focus moves at once, so that quick typing lands where it is meant to. A refusal brings it back.
async function enter(input) {
  const [{ name, row }, field, wasTyped] = [input.at, review.fields.get(input.at.name), isEdited(input)];
  const isNewChoice = field.choices && !field.many && input.ariaPressed === "false" && input.wasReached;
  const saved = wasTyped ? saveTyped(input) : isNewChoice ? choose(input.at) : confirmField(name);
  const staysIn = wasTyped && (field.columns || field.many);
  panel.entered.add(name);
  saved.then(() => panel.entered.delete(name));
  if (!staysIn) focusNextUnchecked(name);
  else if (field.columns) nextInRow(input.at);
  if (!await saved) slotElement(input.at)?.focus();
  else if (staysIn && !field.columns && !typingIn()) focusSlot({ name, row: row + 1 });
}

function nextInRow({ name, row, column }) {
  const names = Object.keys(review.fields.get(name).columns);
  const next = names[names.indexOf(column) + 1];
  if (next) focusSlot({ name, row, column: next });
  else queue.then(() => typingIn() || focusSlot({ name, row: row + 1, column: names[0] }));
}

function move({ name, row, column }, step) {
  const [field, labels] = [review.fields.get(name), labelsOf(review.open, name) ?? []];
  const last = field.columns ? rowCount(labels) : field.many && !field.choices ? labels.length : -1;
  const cells = cellElements();
  const other = cells[cells.indexOf(cellOf(name)) + step];
  if (row + step >= 0 && row + step <= last) focusSlot({ name, row: row + step, column });
  else if (other) focusSlot({ name: other.field });
  else if (step > 0) $("confirm").focus();
}

async function pick(span, event) {
  const { slot } = panel;
  if (!slot) return;
  panel.isTouched = true;
  const [field, place, wasEmpty] = [review.fields.get(slot.name), placeAt(slot), !labelAt(labelsOf(review.open, slot.name) ?? [], slot)];
  const picked = event.shiftKey && place ? { start: Math.min(place.start, span.start), end: Math.max(place.end, span.end) } : span;
  if (field.choices && wasEmpty) {
    focusSlot(slot);
    return showError("Take a choice first. Then pick the sentence that says so.");
  }
  const input = slotElement(slot);
  if (isEdited(input)) input.value = input.defaultValue;
  if (!await put(slot, field.choices ? { typed: field.choices[slot.row], place: picked } : { picked })) return;
  const label = labelAt(labelsOf(review.open, slot.name) ?? [], slot);
  if (label) say(`${spoken(slot.column ?? slot.name)} is now ${labelWords(label, fieldAt(slot))}.`);
  if (panel.slot.name !== slot.name || !isAt(panel.slot, slot)) return;
  if (wasEmpty && field.columns) nextInRow(slot);
  else focusSlot(wasEmpty && field.many ? { ...slot, row: slot.row + 1 } : slot);
}

function onSlotKey(event) {
  const input = event.target;
  const isAllSelected = !input.select || (input.selectionStart === 0 && input.selectionEnd === input.value.length && !isEdited(input));
  const sibling = { ArrowLeft: input.previousElementSibling, ArrowRight: input.nextElementSibling }[event.key];
  if (event.key === "Enter") event.repeat || enter(input);
  else if (event.key === "ArrowDown" || event.key === "ArrowUp") move(input.at, event.key === "ArrowDown" ? 1 : -1);
  else if (event.key === "Delete" && isAllSelected) event.repeat || put(input.at, null);
  else if (event.key === "Escape" && input.select) {
    input.value = input.sent = input.defaultValue;
    redraw([input.at.name]);
  } else if (!input.select && sibling?.at) Object.assign(sibling, { wasReached: true }).focus();
  else return;
  event.preventDefault();
}

$("cells").addEventListener("keydown", (event) => {
  panel.isTouched = true;
  if (event.target.at && !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing)) onSlotKey(event);
});
$("cells").addEventListener("keyup", ({ key, target }) => { if (key === "Tab") target.wasReached = true; });
$("cells").addEventListener("focusin", ({ target }) => { if (target.at && !panel.isRedrawing) makeCurrent(target); });
$("cells").addEventListener("focusout", ({ target }) => {
  // Another window may be where the rest of the value is.
  if (!panel.isRedrawing && target.at && isEdited(target) && document.hasFocus()) saveTyped(target);
});
$("cells").addEventListener("input", ({ target }) => fitHeights(target.closest(".cell")));
// Another field folds the current one away, which would move a button from under the pointer before the click.
// So the click moves the focus, and selects the value as a spreadsheet does.
$("cells").addEventListener("mousedown", (event) => {
  panel.isTouched = true;
  if (event.target.closest(".cell") && event.target !== document.activeElement) event.preventDefault();
});
$("cells").addEventListener("click", ({ target }) => {
  const [cell, typing] = [target.closest(".cell"), typingIn()];
  if (!cell) return;
  const isOffer = target.closest("button") && !target.at;
  const field = review.fields.get(cell.field);
  if (isOffer && typing?.at.name === cell.field && !field.many && !field.columns) typing.value = typing.defaultValue;
  else if (isOffer) saveTyped();
  else if (target !== document.activeElement) focusSlot(target.at ?? { name: cell.field });
  if (!isOffer && placeAt(panel.slot)) viewer.reveal(placeAt(panel.slot));
}, { capture: true });
