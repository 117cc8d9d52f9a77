// Asking a question, or fields. Any change of the document, or of the kind of answer, clears the reply.

let asking = null;
let editor = null;

function clearAnswer(facts = "The answer appears here, as a quote from your document.") {
  asking?.abort();
  showError("");
  for (const id of ["asked", "answer", "doubt", "answer-warning", "evidence", "items", "runners", "waited"]) $(id).replaceChildren();
  $("facts").textContent = facts;
  $("waiting").hidden = true;
  $("view").hidden = !shownFile();
  viewer.mark([]);
}

const asksFields = () => $("by-fields").checked;
const takesLocale = () => asksFields() || !["text", "passage"].includes($("type").value);

// `file` stands for the bytes of a PDF or a picture, whose layout the model reads too.
function questionRequest(file) {
  const parameters = { mode: "span", reply: "object", evidence: true };
  const kind = { type: $("type").value, ...($("many").checked ? { many: true } : { top_k: 3 }) };
  Object.assign(parameters, asksFields() ? { top_k: 1 } : kind, { handle_impossible_answer: $("may-abstain").checked });
  if (takesLocale() && $("locale").value.trim()) parameters.locale = $("locale").value.trim();
  if ($("read-all").checked) parameters.max_windows = "all";
  const asked = asksFields() ? { fields: Object.fromEntries(editor.read()) } : { question: $("question").value };
  return { inputs: { ...asked, ...(shownFile() ? { filename: source.name, file } : { context: $("context").value }) }, parameters };
}

function useFields(fields) {
  editor = new FieldEditor(Object.entries(fields));
  $("editor").replaceChildren(editor.root);
}

async function ask(signal) {
  const problem = asksFields() && (editor.problem() ?? (!editor.read().length && "Add a field first."));
  if (problem) throw new Refusal(0, problem);
  const request = questionRequest(shownFile()?.base64);
  $("asked").textContent = `${asksFields() ? counted(editor.read().length, "field") : `“${request.inputs.question.trim()}”`} in ${sourceName()}`;
  $("waiting").hidden = false;
  $("outcome").scrollIntoView({ block: "nearest" });
  const body = await (await send("./", { body: JSON.stringify(request), signal })).json();
  signal.throwIfAborted();
  $("waiting").hidden = true;
  showReply(request, body.page_starts && body.result ? body.result : body); // the settings may ask for the text too
}

$("ask-form").onsubmit = async (event) => {
  event.preventDefault();
  clearAnswer("Reading…");
  const [began, { signal }] = [Date.now(), asking = new AbortController()];
  const clock = setInterval(() => { $("waited").textContent = `${Math.round((Date.now() - began) / 1000)} s`; }, 1000);
  try {
    await ask(signal);
  } catch (error) {
    if (signal.aborted) return;
    clearAnswer("");
    showErrorAfter($("ask-row"), inOwnWords(error));
  } finally {
    clearInterval(clock);
  }
};
$("cancel").onclick = () => { clearAnswer("Cancelled."); $("submit").focus(); };

function showKind() {
  $("locale-label").hidden = !takesLocale();
  $("question").hidden = $("kind").hidden = asksFields();
  $("editor").hidden = !asksFields();
}
for (const id of ["type", "many", "by-question", "by-fields"]) $(id).onchange = () => { showKind(); clearAnswer(); };
$("ask-form").addEventListener("input", clearCode);
useFields({});
showKind();
clearAnswer();
