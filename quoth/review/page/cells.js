// One field in the panel. Each value in it is a slot: {name, row, column}, where `row` also counts a list's members.

const ROWS_SHOWN = 40;
const CELL_DOUBTFUL_BELOW = 0.7;
const spoken = (name) => name.replaceAll("_", " ");
const columnsOf = (field) => Object.entries(field.columns ?? {}).map(([name, column]) => [name, wholeField(column)]);
const fieldAt = ({ name, column }) => (column ? wholeField(review.fields.get(name).columns[column]) : review.fields.get(name));
const isAt = (label, { row, column }) => label.row === row && label.column === column;
const rowCount = (labels) => labels.reduce((count, label) => Math.max(count, label.row + 1), 0);
const labelWords = (label, field) => (label.value == null ? label.text.replace(/\s+/g, " ") : valueWords(label.value, field.type));

function labelAt(labels, slot) {
  const field = review.fields.get(slot.name);
  if (field.choices) return labels.find((label) => label.text === field.choices[slot.row]);
  return field.columns ? labels.find((label) => isAt(label, slot)) : labels[slot.row];
}

// The labels with one put into a slot, or with null taken out of it.
function withLabel(labels, slot, label) {
  const field = review.fields.get(slot.name);
  if (field.columns) return [...labels.filter((each) => !isAt(each, slot)), ...(label ? [{ ...label, row: slot.row, column: slot.column }] : [])];
  if (!field.many) return label ? [label] : [];
  const others = field.choices ? labels.filter((each) => each.text !== field.choices[slot.row]) : labels.toSpliced(slot.row, 1);
  return label ? others.toSpliced(field.choices ? others.length : slot.row, 0, label) : others;
}

function editField(name, edit, onRefusal) {
  const file = review.open;
  return change(file, () => new Map([[name, edit(labelsOf(file, name) ?? [])]]), onRefusal);
}

const put = (slot, label, onRefusal) => editField(slot.name, (labels) => withLabel(labels, slot, label), onRefusal);

function textSlot(slot, label, placeholder) {
  const [field, isRow] = [fieldAt(slot), Boolean(slot.column)];
  const where = isRow ? `, row ${slot.row + 1}, ${spoken(slot.column)}` : field.many ? `, ${label ? slot.row + 1 : "another"}` : "";
  const input = element(isRow ? "input" : "textarea", {
    className: "slot", at: slot, defaultValue: label ? labelWords(label, field) : "", placeholder, dir: "auto", autocomplete: "off",
    spellcheck: false, "aria-label": spoken(slot.name) + where, "aria-describedby": `about-${[...review.fields.keys()].indexOf(slot.name)}`,
  });
  if (isRow) Object.assign(input, { type: "text", title: input.defaultValue });
  else input.rows = 1;
  input.classList.toggle("doubtful", isRow && Boolean(label) && (label.score < CELL_DOUBTFUL_BELOW || Boolean(label.readings)));
  return input;
}

function listBody(name, labels, placeholder) {
  const members = labels.map((label, row) => element("div", { className: "member" }, textSlot({ name, row }, label, ""),
    button("×", () => put({ name, row }, null), { className: "quiet only-active", tabIndex: -1, "aria-label": `Remove ${label.text}` })));
  const another = textSlot({ name, row: labels.length }, null, labels.length ? "Add another" : placeholder);
  return element("div", {}, ...members, element("div", { className: `member ${labels.length ? "spare" : ""}` }, another));
}

// The last slot stands for none of them.
function choose({ name, row }) {
  const [field, labels] = [review.fields.get(name), labelsOf(review.open, name)];
  if (row === field.choices.length) return editField(name, () => []);
  if (!labelAt(labels ?? [], { name, row })) return put({ name, row }, { text: field.choices[row] });
  return field.many ? put({ name, row }, null) : confirmField(name);
}

function choiceBody(name, labels) {
  const { choices } = review.fields.get(name);
  const buttons = [...choices, "Absent"].map((text, row) => {
    const isNone = row === choices.length;
    const isChosen = isNone ? labels?.length === 0 : Boolean(labels?.some((label) => label.text === text));
    const className = `slot ${isNone ? "none" : ""} ${isChosen || choices.length < 4 ? "" : "only-active"}`;
    return button(text, () => choose({ name, row }), { className, at: { name, row }, "aria-pressed": isChosen });
  });
  return element("div", { className: "row choices" }, ...buttons);
}

// Only so many rows are drawn, around the one that is being edited.
function tableBody(name, labels, first) {
  const columns = columnsOf(review.fields.get(name));
  const [count, byRow] = [rowCount(labels), Map.groupBy(labels, (label) => label.row)];
  const className = ({ type }) => (type === "money" || type === "number" ? "figure" : "");
  const rows = Array.from({ length: Math.min(ROWS_SHOWN, count + 1 - first) }, (_, index) => first + index).map((row) =>
    element("tr", { className: row === count && count ? "spare" : "" }, ...columns.map(([column, field], index) => {
      const label = byRow.get(row)?.find((each) => each.column === column);
      return element("td", { className: className(field) }, textSlot({ name, row, column }, label, row === count && !index ? "Add a row" : ""));
    })));
  const header = element("tr", {}, ...columns.map(([column, field]) => element("th", { scope: "col", className: className(field) }, spoken(column))));
  const turn = (words, row) => button(words, () => focusSlot({ name, row, column: columns[0][0] }));
  const pager = count >= ROWS_SHOWN && element("div", { className: "row soft" }, `Rows ${first + 1} to ${Math.min(count, first + ROWS_SHOWN)}`,
    first > 0 && turn("Earlier rows", first - ROWS_SHOWN), first + ROWS_SHOWN <= count && turn("Later rows", first + ROWS_SHOWN));
  return element("div", { className: "wide" }, element("table", { "aria-label": spoken(name) }, element("thead", {}, header), element("tbody", {}, ...rows)), pager);
}

function rowButtons(name) {
  const shifted = (labels, after, by) => labels.map((label) => (label.row > after ? { ...label, row: label.row + by } : label));
  const insert = async ({ row, column }) => {
    if (await editField(name, (labels) => shifted(labels, row, 1))) focusSlot({ name, row: row + 1, column });
  };
  const remove = ({ row }) => editField(name, (labels) => shifted(labels.filter((label) => label.row !== row), row, -1));
  return [button("Insert a row below", () => insert(panel.slot)), button("Remove this row", () => remove(panel.slot))];
}

function offerButton(words, note, place, take) {
  const show = () => markDocument(place);
  const events = { onfocus: show, onpointerenter: show, onblur: () => markDocument(), onpointerleave: () => markDocument() };
  const made = button(shortened(words, 60), take, { dir: "auto", ...events });
  if (note) made.append(element("small", {}, note));
  return made;
}

// What else the field could be: the runners-up, what an unclear value may mean, and what was there before.
function offers(file, name, labels) {
  const [field, { labels: own = [], rivals = [] }] = [review.fields.get(name), file.suggestions.get(name) ?? {}];
  const isNew = (label) => !labels.some((each) => labelWords(each, field) === labelWords(label, field));
  const runnersUp = (field.columns || field.choices ? [] : [...own, ...rivals].filter(isNew)).map((label) =>
    offerButton(labelWords(label, field), label.score.toFixed(2), label.place, () => put({ name, row: field.many ? labels.length : 0 }, label)));
  const readings = labels.flatMap((label, row) => (field.columns ? [] : label.readings ?? []).map((value) =>
    offerButton(valueWords(value, field.type), "", label.place, () => put({ name, row }, { ...label, value }))));
  const earlier = !isChecked(file, name) && file.earlier.get(name);
  const earlierWords = earlier && (field.columns ? counted(rowCount(earlier), "row") : earlier.map((each) => labelWords(each, field)).join(", "));
  const absent = !field.choices && (labels.length || !labelsOf(file, name)) && button(field.columns ? "No rows" : "Absent", () => editField(name, () => []));
  return [
    ...readings, ...runnersUp, earlier && offerButton(earlierWords, "as before", null, () => editField(name, () => earlier)),
    ...(field.columns && labels.length ? rowButtons(name) : []), absent,
  ].filter(Boolean);
}

const warningsOf = (suggestion) => [suggestion?.error, ...suggestion?.warnings ?? []].filter(Boolean).map(withoutTicks);

// What many fields have, such as the language, is said once above them all.
function commonWarnings(file) {
  const same = Map.groupBy([...file.suggestions.values()].flatMap(warningsOf), (words) => words);
  return [...same.keys()].filter((words) => same.get(words).length > Math.max(2, file.suggestions.size / 2));
}

function cautions(file, name, labels) {
  const [field, suggestion] = [review.fields.get(name), isChecked(file, name) ? null : file.suggestions.get(name)];
  const own = labels.flatMap((label) => {
    const [where, words] = [label.column ? `Row ${label.row + 1}: ` : "", `“${shortened(label.text, 40)}”`];
    const type = TYPE_NAMES[fieldAt({ name, column: label.column }).type];
    if (label.readings?.length > 1) return [`${where}${words} can be read in two ways. ${label.column ? "Type" : "Take"} the right one.`];
    if (label.readings) return [`${where}No ${type} could be read in ${words}. Type it.`];
    return label.places?.length === 0 && !field.choices ? [`${words} is not in the document. It is exported, but teaches nothing.`] : [];
  });
  const common = commonWarnings(file);
  return [...warningsOf(suggestion).filter((each) => !common.includes(each)), ...own.slice(0, 3)];
}

function stateOf(file, name) {
  const suggestion = file.suggestions.get(name);
  if (isChecked(file, name)) return { kind: "checked", sign: "✓", words: "Checked." };
  if (!suggestion) return { kind: "waiting", sign: "", words: "The model is reading." };
  if (suggestion.error) return { kind: "doubtful", sign: "?", words: "No answer." };
  const sign = suggestion.score.toFixed(2);
  return { kind: suggestion.doubtful ? "doubtful" : "sure", sign, words: `${suggestion.doubtful ? "Doubtful" : "Likely right"}, score ${sign}.` };
}

function cellElement(file, name, firstRow = 0) {
  const [field, known, state] = [review.fields.get(name), labelsOf(file, name), stateOf(file, name)];
  const [labels, placeholder] = [known ?? [], known ? "Absent" : state.kind === "waiting" ? "Reading…" : "Pick or type it"];
  const summary = field.columns && element("span", { className: "name" }, known ? counted(new Set(labels.map((each) => each.row)).size, "row") : placeholder);
  const body = field.columns ? tableBody(name, labels, firstRow)
    : field.choices ? choiceBody(name, known)
      : field.many ? listBody(name, labels, placeholder) : textSlot({ name, row: 0 }, labels[0], placeholder);
  const id = `about-${[...review.fields.keys()].indexOf(name)}`;
  const hint = field.choices && labels.some((label) => !label.place) && "Pick the sentence that says so, and the model learns sooner.";
  const notes = element("div", { id }, element("span", { className: "unseen" }, state.words),
    element("p", { className: "only-active", dir: "auto" }, field.question), hint && element("p", { className: "only-active" }, hint),
    ...cautions(file, name, labels).map((words) => element("p", { className: "caution" }, words)));
  const about = element("div", { className: "about" }, notes, element("div", { className: "row only-active" }, ...offers(file, name, labels)));
  const className = `cell ${state.kind} ${field.columns ? "table" : ""}`;
  return element("div", { className, field: name, firstRow, role: "group", "aria-label": spoken(name) },
    element("span", { className: "name", dir: "auto" }, spoken(name)), summary, !summary && body,
    element("span", { className: "state", "aria-hidden": true }, state.sign), summary && body, about);
}
