// Asking, and showing the answer with what was and was not read. Any change of the document clears it.

let asking = null;

function clearAnswer(facts = "The answer appears here, as a quote from your document.") {
  asking?.abort();
  for (const id of ["error", "asked", "answer", "answer-warning", "runners", "view", "waited"]) $(id).replaceChildren();
  $("facts").textContent = facts;
  $("view").hidden = $("waiting").hidden = true;
}

const hasValue = () => !["text", "passage"].includes($("type").value);

function questionRequest() {
  const parameters = { mode: "span", reply: "object", type: $("type").value, evidence: true };
  Object.assign(parameters, $("many").checked ? { many: true } : { top_k: 3 }, { handle_impossible_answer: $("may-abstain").checked });
  if (hasValue() && $("locale").value.trim()) parameters.locale = $("locale").value.trim();
  if ($("read-all").checked) parameters.max_windows = "all";
  return { inputs: { question: $("question").value, context: $("context").value }, parameters };
}

const readInPart = ({ windows }) => windows && windows.read < windows.total;
const wording = (reply) => reply.answer || (readInPart(reply) || source.warning ? "Not in the parts read" : "Not in the text");

function extentRead(reply) {
  if (readInPart(reply)) return `read ${reply.windows.read} of ${reply.windows.total} parts`;
  return source.warning ? "read all the text that was found" : "read the whole text";
}

const shortened = (text) => ([...text].length > 80 ? `${[...text].slice(0, 80).join("")}…` : text);

function valueWords({ value }) {
  if (value === null) return "its value is unclear";
  return `value ${typeof value === "object" ? `${value.amount} ${value.currency ?? ""}`.trim() : value}`;
}

// Takes places in the text's order. Returns the mark of the chosen one.
function markPlaces(context, places, chosen, className) {
  const pieces = [];
  let [units, codePoints, chosenMark] = [0, 0, null];
  for (const place of places) {
    const start = unitsAfter(context, place.start - codePoints, units);
    const end = unitsAfter(context, place.end - place.start, start);
    const mark = element("mark", { textContent: context.slice(start, end), className });
    if (place === chosen) chosenMark = mark;
    if (places.length > 1) mark.setAttribute("aria-current", place === chosen);
    pieces.push(context.slice(units, start), mark);
    [units, codePoints] = [end, place.end];
  }
  $("view").replaceChildren(...pieces, context.slice(units));
  return chosenMark;
}

function showAnswer({ inputs: { context }, parameters }, replies, chosen) {
  const place = chosen.answer ? chosen : chosen.evidence;
  const [facts, page] = [[`score ${chosen.score.toFixed(2)}`], pageAt(unitsAfter(context, place.start))];
  if (chosen.answer && "value" in chosen) facts.unshift(valueWords(chosen));
  if (parameters.many && replies.length > 1) facts.unshift(`answer ${replies.indexOf(chosen) + 1} of ${replies.length}`);
  facts.push(chosen.answer ? `characters ${chosen.start} to ${chosen.end}` : "the nearest passage is underlined");
  if (page) facts.push(`page ${page}`);
  if (chosen.evidence.heading) facts.push(`under “${chosen.evidence.heading}”`);
  $("answer").textContent = wording(chosen);
  $("answer").className = chosen.answer && parameters.type === "passage" ? "passage" : "";
  $("facts").textContent = [...facts, extentRead(chosen)].join(" · ");
  $("answer-warning").textContent = [chosen.warning, source.warning].filter(Boolean).join(" ");
  [...$("runners").children].forEach((button, index) => button.setAttribute("aria-pressed", replies[index] === chosen));
  $("view").hidden = false;
  const mark = markPlaces(context, parameters.many && chosen.answer ? replies : [place], place, chosen.answer ? "" : "nearest");
  $("view").scrollTop = mark.offsetTop - $("view").clientHeight / 3;
  for (const id of ["result", "outcome"]) $(id).scrollIntoView({ block: "nearest" });
}

$("ask-form").onsubmit = async (event) => {
  event.preventDefault();
  clearAnswer("Reading…");
  const [request, began, { signal }] = [questionRequest(), Date.now(), asking = new AbortController()];
  const clock = setInterval(() => { $("waited").textContent = `${Math.round((Date.now() - began) / 1000)} s`; }, 1000);
  $("asked").textContent = `“${request.inputs.question.trim()}” in ${sourceName()}`;
  $("waiting").hidden = false;
  $("outcome").scrollIntoView({ block: "nearest" });
  try {
    const body = await (await call("./", { body: JSON.stringify(request), signal })).json();
    const replies = body.result ?? body; // the settings may ask for the text too
    signal.throwIfAborted();
    const show = (reply) => showAnswer(request, replies, reply);
    const buttons = replies.map((reply) =>
      element("button", { textContent: `${shortened(wording(reply))} · ${reply.score.toFixed(2)}`, onclick: () => show(reply) }));
    if (buttons.length > 1) $("runners").replaceChildren(...buttons);
    $("waiting").hidden = true;
    show(replies[0]);
  } catch (error) {
    if (signal.aborted) return;
    clearAnswer("");
    report(error);
  } finally {
    clearInterval(clock);
  }
};
$("cancel").onclick = () => clearAnswer("Cancelled.");
$("type").onchange = () => { $("locale-label").hidden = !hasValue(); };
$("type").onchange();
clearAnswer();
