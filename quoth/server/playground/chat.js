// The chat. A message that is sent during a reply waits for its turn.

let messages = [];
let waiting = [];
let chatting = null;

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const whole = (rest + chunk.value).split("\n\n");
    rest = whole.pop();
    for (const event of whole) if (event !== "data: [DONE]") yield JSON.parse(event.slice("data: ".length));
  }
}

const withTurn = (content) => [...messages, { role: "user", content }];
const newLine = (className, textContent) => element("div", { className: `text ${className}`, dir: "auto", textContent });

// The log follows new text only for a reader who is at its end.
function changeLog(change) {
  const log = $("log");
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
  change();
  if (atEnd) log.scrollTop = log.scrollHeight;
}

// Returns the words that mark how the reply ended, if it did not end by itself.
async function streamReply(turns, reply, mark) {
  const body = JSON.stringify({ messages: turns, stream: true });
  for await (const { error, choices } of events(await send("v1/chat/completions", { body, signal: chatting.signal }))) {
    if (error) throw new Refusal(error.http_status_code, error.message);
    const [{ delta, finish_reason: reason, loop_detected: looped }] = choices;
    changeLog(() => {
      reply.append(delta.content);
      mark.textContent = reply.textContent ? "" : "Thinking…";
    });
    if (reason) return reason !== "length" ? "" : looped ? "Stopped: it began to repeat itself." : "Cut off at the length limit.";
  }
  throw new Error("The stream ended early.");
}

async function takeTurn(line) {
  const [turns, reply, mark] = [withTurn(line.textContent), newLine("assistant", ""), newLine("soft", "Thinking…")];
  let [ending, failed] = ["", false];
  line.classList.remove("waiting");
  changeLog(() => line.after(reply, mark));
  try {
    ending = await streamReply(turns, reply, mark);
  } catch (error) {
    failed = !isCancelled(error);
    ending = failed ? "Cut off by an error." : "Stopped.";
    if (failed) showErrorAfter($("log"), inOwnWords(error));
  }
  if (!line.isConnected) return;
  if (failed && !reply.textContent) {
    // Nothing was answered, so what the user wrote goes back into the box.
    const unsent = [line, ...waiting.splice(0)];
    $("message").value = [...unsent.map((each) => each.textContent), $("message").value].filter(Boolean).join("\n");
    for (const each of [...unsent, reply, mark]) each.remove();
    return;
  }
  messages = [...turns, { role: "assistant", content: reply.textContent }];
  changeLog(() => { if (ending) mark.textContent = ending; else mark.remove(); });
}

$("chat-form").onsubmit = async (event) => {
  event.preventDefault();
  if (!$("message").value.trim()) return;
  waiting.push($("log").appendChild(newLine("user waiting", $("message").value)));
  $("message").value = "";
  showError("");
  clearCode();
  $("log").scrollTop = $("log").scrollHeight;
  if (chatting) return;
  $("stop").disabled = false;
  while (waiting.length) {
    chatting = new AbortController();
    await takeTurn(waiting.shift());
  }
  chatting = null;
  $("stop").disabled = true;
};
$("message").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("chat-form").requestSubmit();
};
$("stop").onclick = () => { chatting?.abort(); $("message").focus(); };
$("clear").onclick = () => {
  chatting?.abort();
  [messages, waiting] = [[], []];
  $("log").replaceChildren();
  showError("");
  clearCode();
  $("message").focus();
};
