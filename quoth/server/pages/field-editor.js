// A form for fields. They go in and come out as pairs of a name and a field, in the API's shape.

const KINDS = {
  text: "Text", date: "Date", money: "Money", number: "Number", duration: "Duration", iban: "IBAN",
  passage: "Passage", choice: "Choice", table: "Table",
};
const wholeField = (field) => (typeof field === "string" ? { question: field } : field);
const kindOf = (field) => (field.columns ? "table" : field.choices ? "choice" : field.type ?? "text");
const questionFor = (name) => `What is the ${name.trim().replaceAll("_", " ") || "total"}?`;

class FieldEditor {
  constructor(pairs, noun = "field") {
    this.noun = noun;
    this.list = element("ol");
    this.adder = button(`Add a ${noun}`, () => this.#add("", {}).querySelector("input").focus());
    const ready = noun === "field" ? Object.entries(READY_SETS) : [];
    this.starters = element("span", { className: "row soft" }, ready.length > 0 && "or start from",
      ...ready.map(([name, fields]) => button(name, () => this.#startFrom(fields))));
    this.root = element("div", { className: "field-editor" }, this.list, element("div", { className: "row" }, this.adder, this.starters));
    for (const [name, field] of pairs) this.#add(name, wholeField(field)).was = name;
  }

  #changed() {
    this.starters.hidden = this.read().length > 0;
    this.root.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #startFrom(fields) {
    this.list.replaceChildren();
    for (const [name, field] of Object.entries(fields)) this.#add(name, wholeField(field));
    this.list.querySelector("input").focus();
  }

  #add(given, field) {
    const isColumn = this.noun === "column";
    const input = (className, value, label) => element("input", { type: "text", className, value, dir: "auto", "aria-label": label, autocomplete: "off" });
    const [name, question] = [input("name", given, `Name of the ${this.noun}`), input("question", field.question ?? "", `Question of the ${this.noun}`)];
    const kinds = Object.entries(KINDS).filter(([kind]) => !isColumn || !["table", "passage"].includes(kind));
    const kind = element("select", { "aria-label": "Kind" }, ...kinds.map(([value, words]) => element("option", { value }, words)));
    const many = element("input", { type: "checkbox", checked: Boolean(field.many) });
    const choices = element("textarea", { rows: 3, value: (field.choices ?? ["yes", "no"]).join("\n"), "aria-label": "Choices, one a line" });
    const columns = !isColumn && new FieldEditor(Object.entries(field.columns ?? {}), "column");
    const [more, list] = [element("div", { className: "more" }), element("label", { className: "soft", hidden: isColumn }, many, " List")];
    const remove = button("×", () => { row.remove(); this.adder.focus(); this.#changed(); }, { className: "quiet" });
    const row = element("li", { parts: { name, question, kind, many, choices, columns }, field }, name, question, kind, list, remove, more);
    name.placeholder = "name";
    name.oninput = () => {
      question.placeholder = questionFor(name.value);
      remove.setAttribute("aria-label", `Remove the ${this.noun} ${name.value}`);
    };
    kind.value = kindOf(field);
    kind.onchange = () => {
      more.replaceChildren(...({ choice: [choices], table: [columns.root] }[kind.value] ?? []));
      many.disabled = kind.value === "table";
    };
    name.oninput();
    kind.onchange();
    this.list.append(row);
    this.#changed();
    return row;
  }

  get #rows() {
    return [...this.list.children].filter(({ parts }) => parts.name.value.trim() || parts.question.value.trim());
  }

  #fieldOf({ parts: { name, question, kind, many, choices, columns }, field: was }) {
    const field = { question: question.value.trim() || questionFor(name.value) };
    if (kind.value === "table") return { ...field, columns: Object.fromEntries(columns.read()) };
    if (kind.value === "choice") field.choices = choices.value.split("\n").map((each) => each.trim()).filter(Boolean);
    else if (kind.value !== "text" || was.type) field.type = kind.value;
    if (many.checked) field.many = true;
    if (was.checks) field.checks = [was.checks].flat();
    return field;
  }

  // Each old name, and last the new one. A column's old name comes after its table's.
  renamed() {
    return this.#rows.filter((row) => row.was).flatMap(({ was, parts: { name, columns } }) => [
      ...(was === name.value.trim() ? [] : [[was, name.value.trim()]]),
      ...(columns ? columns.renamed().map((names) => [was, ...names]) : []),
    ]);
  }

  // Checks follow a new name. One that names what is no longer a figure goes, and `dropped` has its field.
  read() {
    const pairs = this.#rows.map((row) => [row.parts.name.value.trim(), this.#fieldOf(row)]);
    const isFigure = ({ type }) => type === "money" || type === "number";
    const terms = new Map(this.#rows.flatMap((row, index) => {
      const [[name, field], was] = [pairs[index], row.was ?? pairs[index][0]];
      const columns = field.columns ? row.parts.columns.#rows : [];
      const own = columns.map((each) => [each.was ?? each.parts.name.value.trim(), each.parts.name.value.trim()]);
      return isFigure(field) ? [[was, name]] : own.filter(([, now]) => isFigure(field.columns[now])).map(([old, now]) => [`${was}.${old}`, `${name}.${now}`]);
    }));
    this.dropped = [];
    for (const [name, field] of pairs.filter(([, each]) => each.checks)) {
      const moved = field.checks.map((check) => Object.fromEntries(Object.entries(check).map(([key, names]) => [key, [names].flat().map((each) => terms.get(each))])));
      field.checks = moved.filter((check) => isFigure(field) && !field.many && Object.values(check).flat().every(Boolean));
      if (field.checks.length < moved.length) this.dropped.push(name);
      if (!field.checks.length) delete field.checks;
    }
    return pairs;
  }

  // What an object of names would lose without a word.
  problem() {
    const names = this.#rows.map(({ parts }) => parts.name.value.trim());
    const twice = names.find((name, index) => names.indexOf(name) < index);
    if (names.includes("")) return `Each ${this.noun} needs a name.`;
    if (twice) return `Two ${this.noun}s are named “${twice}”. Rename one.`;
    const tables = this.#rows.filter(({ parts }) => parts.kind.value === "table").map(({ parts }) => parts.columns);
    return tables.map((each) => (each.read().length ? each.problem() : "A table needs a column. Add one.")).find(Boolean);
  }
}
