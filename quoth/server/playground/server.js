// What the server has loaded, and its refusals in the page's own words.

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

function inOwnWords(error) {
  const [pattern, words] = BY_MESSAGE.find(([each]) => each.test(error.message)) ?? [];
  return BY_STATUS[error.status] ?? words?.replace("$1", error.message.match(pattern)[1]) ?? causeOf(error);
}

const fitsBody = (size) => !(size > info?.max_body_mb * 2 ** 20);

// The server refuses a large body before it has all arrived, which a browser can report as a broken connection.
async function send(path, options) {
  if (fitsBody(new Blob([options.body]).size)) return call(path, options);
  throw new Refusal(0, `That is larger than this server's limit of ${info.max_body_mb} MB. Use a smaller file, or a part of the text.`);
}

async function showModel() {
  while (!info) {
    try {
      info = await (await call("info")).json();
    } catch (error) {
      $("model").textContent = error.status === 503 ? "The model is loading…" : "Not connected";
      await pause(1000);
    }
  }
  $("model").textContent = `${info.model} · ${info.precision} on ${info.device}`;
  $("no-chat").hidden = info.kind === "causal";
  $("log").hidden = $("chat-form").hidden = info.kind !== "causal";
  showCopying();
  if (info.fields && !editor.read().length) useFields(info.fields);
}
showModel();
