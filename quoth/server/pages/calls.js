// Calling the server. A call that is refused for its key waits until another is typed, so nothing is dropped.

const GONE = "The server cannot be reached. Check that it is still running, then try again.";

class Refusal extends Error {
  constructor(status, said = `The server answered ${status}.`) {
    super(said);
    this.status = status;
  }
}

// Whatever is not a refusal is a connection that failed or broke.
const causeOf = (error) => (error instanceof Refusal ? error.message : GONE);
const isCancelled = (error) => error.name === "AbortError";

function noteKey(message, wrong) {
  $("key-note").textContent = message;
  $("key-note").classList.toggle("wrong", wrong);
  $("key").setAttribute("aria-invalid", wrong);
}

function anotherKey(refused, signal) {
  $("key-form").hidden = false;
  const hint = /["'\u2018-\u201f]/.test(refused) ? "Paste it without the quotation marks." : "Check it, and try again.";
  noteKey(refused ? `That is not this server's key. ${hint}` : "This server needs its key.", Boolean(refused));
  $("key").focus();
  $("key-form").scrollIntoView({ block: "nearest" });
  return new Promise((resolve, reject) => {
    $("key-form").addEventListener("submit", resolve, { once: true });
    signal?.addEventListener("abort", () => reject(signal.reason));
  });
}

async function call(path, { body, method = body ? "POST" : "GET", type = "application/json", signal } = {}) {
  for (;;) {
    const headers = body ? { "Content-Type": type } : {};
    const key = $("key").value.replace(/[\0-\x1f\x7f]/g, "").trim();
    // A header holds bytes, and the server compares them with its key in UTF-8.
    if (key) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
    const response = await fetch(path, { method, headers, body, signal });
    if (response.status === 401) {
      await anotherKey(key, signal);
      continue;
    }
    if (key) $("key-form").dispatchEvent(new Event("accepted"));
    if (response.ok) return response;
    const { error } = await response.json().catch(() => ({}));
    throw new Refusal(response.status, error?.message ?? error);
  }
}

$("key-form").onsubmit = (event) => event.preventDefault();
$("key-form").addEventListener("accepted", () => noteKey("The key was accepted.", false));
