// Asking, and showing the answer with what was and was not read. Any change of the document clears it.

let asking = null;

function clearAnswer(facts = "The answer appears here, as a quote from your document.") {
  asking?.abort();
  for (const id of ["error", "asked", "answer", "answer-warning", "runners", "view", "waited"]) $(id).replaceChildren();
  $("facts").textContent = facts;
  $("view").hidden = $("waiting").hidden = true;
}

function questionRequest() {
  const parameters = { mode: "span", reply: "object", top_k: 3, handle_impossible_answer: $("may-abstain").checked };
  if ($("read-all").checked) parameters.max_windows = "all";
  return { inputs: { question: $("question").value, context: $("context").value }, parameters };
}

const readInPart = ({ windows }) => windows && windows.read < windows.total;
const wording = (reply) => reply.answer || (readInPart(reply) || source.warning ? "Not in the parts read" : "Not in the text");

function extentRead(reply) {
  if (readInPart(reply)) return `read ${reply.windows.read} of ${reply.windows.total} parts`;
  return source.warning ? "read all the text that was found" : "read the whole text";
}

function showAnswer(context, replies, chosen) {
  const [start, end] = [unitsAfter(context, chosen.start), unitsAfter(context, chosen.end)];
  const facts = [`score ${chosen.score.toFixed(2)}`];
  if (chosen.answer) facts.push(`characters ${chosen.start} to ${chosen.end}`);
  if (chosen.answer && pageAt(start)) facts.push(`page ${pageAt(start)}`);
  $("answer").textContent = wording(chosen);
  $("facts").textContent = [...facts, extentRead(chosen)].join(" · ");
  $("answer-warning").textContent = source.warning;
  [...$("runners").children].forEach((button, index) => button.setAttribute("aria-pressed", replies[index] === chosen));
  $("view").hidden = !chosen.answer;
  const mark = element("mark", { textContent: context.slice(start, end) });
  $("view").replaceChildren(context.slice(0, start), chosen.answer && mark, context.slice(end));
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
    const replies = await (await call("./", { body: JSON.stringify(request), signal })).json();
    signal.throwIfAborted();
    const show = (reply) => showAnswer(request.inputs.context, replies, reply);
    const buttons = replies.map((reply) =>
      element("button", { textContent: `${wording(reply)} · ${reply.score.toFixed(2)}`, onclick: () => show(reply) }));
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
clearAnswer();
