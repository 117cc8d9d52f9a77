// Calling the server, its key, and its refusals in the page's own words.

const GONE = "The server cannot be reached. Check that it is still running, then try again.";
const BY_STATUS = {
  413: "That is more than this server takes at once. Use a smaller file, or a part of the text.",
  429: "The server is busy. Try again in a moment.",
  502: GONE,
  503: "The model is not ready yet. Try again in a moment.",
  504: "The server took too long to reply. Try a shorter text.",
};
// The API's messages name fields that the page does not show.
const BY_MESSAGE = [
  [/^`max_seconds`/, "The server's time limit ran out. Try a shorter document, or turn off “Read every part of a long text”."],
  [/^`context` is blank/, "The document is empty. Paste some text, or choose a file."],
  [/^`question` is blank/, "Type a question first."],
  [/lone surrogate/, "The text holds half of an emoji, or another broken character. Remove it."],
  [/^`context` has .* limit is ([\d,]+\d).*/, "The document is too long: the limit is $1 characters. Ask about a part of it."],
  [/^`question` (has|leaves)/, "The question is too long for this model. Shorten it."],
  [/^No whole word/, "The document has no words that can be quoted."],
  [/^(The prompt|`messages`) has/, "The conversation is too long for this model. Shorten the message, or start a new chat."],
  [/^Every `content`/, "Type a message first."],
  [/need a chat template/, "This model has no chat template, so it cannot chat. The server's owner can set one."],
  [/ran out of memory/, "The server ran out of memory. Try a shorter text."],
];
let info = null;
let retry = null;

class Refusal extends Error {
  constructor(status, said = `The server answered ${status}.`) {
    const [pattern, words] = BY_MESSAGE.find(([each]) => each.test(said)) ?? [];
    super(BY_STATUS[status] ?? words?.replace("$1", said.match(pattern)[1]) ?? said);
    this.status = status;
  }
}

// Whatever is not a refusal is a connection that failed or broke. A wrong key is shown at its field.
function report(error) {
  if (error.name !== "AbortError" && error.status !== 401) showError(error instanceof Refusal ? error.message : GONE);
}

function noteKey(message, wrong) {
  $("key-note").textContent = message;
  $("key-note").classList.toggle("wrong", wrong);
  $("key").setAttribute("aria-invalid", wrong);
}

function askForKey(key) {
  $("key-form").hidden = false;
  const hint = /["'\u2018-\u201f]/.test(key) ? "Paste it without the quotation marks." : "Check it, and try again.";
  noteKey(key ? `That is not this server's key. ${hint}` : "This server needs its key.", Boolean(key));
  $("key").focus();
  $("key-form").scrollIntoView({ block: "nearest" });
}

async function call(path, { body, type = "application/json", signal } = {}) {
  const headers = body ? { "Content-Type": type } : {};
  const key = $("key").value.replace(/[\0-\x1f\x7f]/g, "").trim();
  // A header holds bytes, and the server compares them with its key in UTF-8.
  if (key) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
  // The server refuses it before it has all arrived, which a browser can report as a broken connection.
  if (body && new Blob([body]).size > info?.max_body_mb * 2 ** 20) {
    throw new Refusal(0, `That is larger than this server's limit of ${info.max_body_mb} MB. Use a smaller file, or a part of the text.`);
  }
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal });
  if (response.status === 401) askForKey(key);
  else if (key) noteKey("The key was accepted.", false);
  if (response.ok && !info && path !== "info") showModel();
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, error?.message ?? error);
}

async function showModel() {
  clearTimeout(retry);
  try {
    info = await (await call("info")).json();
    $("model").textContent = `${info.model} · ${info.precision} on ${info.device}`;
    $("no-chat").hidden = info.kind === "causal";
    $("log").hidden = $("chat-form").hidden = info.kind !== "causal";
  } catch (error) {
    $("model").textContent = { 401: "Needs a key", 503: "The model is loading…" }[error.status] ?? "Not connected";
    if (error.status !== 401) retry = setTimeout(showModel, 1000);
  }
}
$("key-form").onsubmit = (event) => { event.preventDefault(); showModel(); };
showModel();
