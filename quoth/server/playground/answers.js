// Showing a reply: one answer with its runners-up, a list, or fields. `asked` is the request, with the source that it read.

const viewer = new Viewer($("view"));
const DOUBTFUL_BELOW = 0.7;

const isUnclear = (reply) => Boolean(reply.answer) && reply.value === null;
const isDoubtful = (reply) => (reply.accepted === undefined ? reply.score < DOUBTFUL_BELOW || isUnclear(reply) || Boolean(reply.warning) : !reply.accepted);
const readInPart = ({ windows }) => windows && windows.read < windows.total;
const noAnswer = (reply) => (readInPart(reply) || source.warning ? "Not in the parts read" : "Not in the text");
const wording = (reply, type) => (reply.value == null ? reply.answer || noAnswer(reply) : valueWords(reply.value, type));

function extentRead(reply) {
  if (readInPart(reply)) return `read ${reply.windows.read} of ${reply.windows.total} parts`;
  return source.warning ? "read all the text that was found" : "read the whole text";
}

function pageWords(asked, reply) {
  const page = reply.page ?? (asked.inputs.context && pageAt(unitsAfter(asked.inputs.context, reply.start)));
  return page ? `page ${page}` : source.withoutPages;
}

function doubtWords(reply, type) {
  if (!isUnclear(reply)) return isDoubtful(reply) ? `Doubtful: ${reply.answer ? "check it against the document" : "it may be there"}.` : "";
  const wayOut = $("locale").value.trim() || type === "iban" || type === "duration" ? "" : " If the document writes it the way of one country, name that under Locale, such as en-GB.";
  return `No one ${TYPE_NAMES[type] ?? "value"} could be read in these words.${wayOut}`;
}

// A blank has no place, so nothing is marked or cited for it.
function showDetails(asked, reply, type, all) {
  const { answer, evidence, score, start, end } = reply;
  const cited = [wording(reply, type) !== answer && `from “${shortened(answer)}”`, `characters ${start} to ${end}`, pageWords(asked, reply), evidence?.heading && `under “${evidence.heading}”`];
  $("facts").textContent = [`score ${score.toFixed(2)}`, ...(answer ? cited : []), extentRead(reply)].filter(Boolean).join(" · ");
  $("doubt").textContent = doubtWords(reply, type);
  $("answer-warning").textContent = [reply.warning?.replace(source.warning, ""), source.warning].filter(Boolean).join(" ").trim();
  $("evidence").textContent = answer && evidence?.text !== answer ? evidence?.text ?? "" : "";
  for (const each of $("result").querySelectorAll("[aria-pressed]")) each.ariaPressed = each.reply === reply;
  const marks = all.filter((each) => each.answer).map((each) => ({ ...each, kind: isDoubtful(each) ? "doubtful" : "", current: each === reply }));
  viewer.mark([...(answer && evidence ? [{ ...evidence, kind: "evidence" }] : []), ...marks]);
  if (answer) viewer.reveal(reply);
}

function showHeadline(words, className = "") {
  Object.assign($("answer"), { textContent: words, className });
}

function replyButton(reply, type, show, className = "quiet") {
  const made = button(shortened(wording(reply, type)), () => show(reply, type), { reply, className, dir: "auto", "aria-pressed": false });
  made.classList.toggle("doubtful", isDoubtful(reply));
  made.append(" ", element("small", {}, reply.score.toFixed(2) + (isDoubtful(reply) && className ? ", doubtful" : "")));
  return made;
}

function showOne(asked, replies) {
  const { type } = asked.parameters;
  const show = (reply) => {
    showHeadline(wording(reply, type), reply.answer ? `${type === "passage" ? type : ""} ${isDoubtful(reply) ? "doubtful" : ""}` : "none");
    showDetails(asked, reply, type, [reply]);
  };
  if (replies.length > 1) $("runners").replaceChildren(...replies.map((reply) => replyButton(reply, type, show, "")));
  show(replies[0]);
}

function showList(asked, replies) {
  const { type } = asked.parameters;
  const show = (reply) => showDetails(asked, reply, type, replies);
  showHeadline(counted(replies.length, "answer"));
  $("items").replaceChildren(element("ol", {}, ...replies.map((reply) => element("li", {}, replyButton(reply, type, show)))));
  show(replies[0]);
}

function showFields(asked, replies) {
  const all = [];
  const show = (reply, type) => showDetails(asked, reply, type, all);
  const cell = (reply, field) => (all.push(reply), replyButton(reply, kindOf(field), show));
  const table = (rows, columns) => (rows.length ? element("table", {},
    element("tr", {}, ...Object.keys(columns).map((name) => element("th", { scope: "col" }, name))),
    ...rows.map((row) => element("tr", {}, ...Object.entries(columns).map(([name, column]) => element("td", {}, row[name].answer && cell(row[name], column)))))) : "No rows");
  const entries = Object.entries(asked.inputs.fields).flatMap(([name, field]) => {
    const reply = replies[name];
    const shown = reply.error ? [element("span", { className: "warning" }, reply.error)] : field.columns ? [table(reply, field.columns)] : [reply].flat().map((each) => cell(each, field));
    return [element("dt", {}, name), element("dd", {}, ...shown)];
  });
  $("items").replaceChildren(element("dl", {}, ...entries));
  $("facts").textContent = "";
  $("items").querySelector("button")?.click();
}

function showReply(asked, replies) {
  $("view").hidden = false;
  if (!asked.inputs.file) viewer.show({ text: asked.inputs.context });
  if (asked.inputs.fields) showFields(asked, replies);
  else (asked.parameters.many && replies[0].answer ? showList : showOne)(asked, replies);
  for (const id of ["result", "outcome"]) $(id).scrollIntoView({ block: "nearest" });
}
