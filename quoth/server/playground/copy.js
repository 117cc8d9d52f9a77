// The request that the page would send, as code to run elsewhere.

function pythonLiteral(value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(pythonLiteral).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map((pair) => pair.map(pythonLiteral).join(": ")).join(", ")}}`;
}

// The key is named, never copied. The quoted here-document keeps the shell away from the text.
const asCurl = (url, body, keyed) =>
  `curl '${url.replaceAll("'", "%27")}' -H 'Content-Type: application/json'${keyed ? ' -H "Authorization: Bearer $QUOTH_API_KEY"' : ""} --data-binary @- <<'JSON'\n${JSON.stringify(body)}\nJSON\n`;
const asPython = (url, body, keyed) =>
  `${keyed ? "import os\n" : ""}import requests\n\nreply = requests.post(\n    ${JSON.stringify(url)},\n    json=${pythonLiteral(body)},\n` +
  `${keyed ? '    headers={"Authorization": "Bearer " + os.environ["QUOTH_API_KEY"]},\n' : ""})\nprint(reply.json())\n`;

for (const [id, format] of [["curl", asCurl], ["python", asPython]]) {
  $(id).onclick = async () => {
    const turns = $("message").value.trim() || !messages.length ? withTurn($("message").value) : messages.slice(0, -1);
    const [path, body] = $("chat").hidden ? ["./", questionRequest()] : ["v1/chat/completions", { messages: turns }];
    $("code").textContent = format(new URL(path, location.href).href, body, !$("key-form").hidden);
    $("code").hidden = false;
    try {
      await navigator.clipboard.writeText($("code").textContent);
      $("copied").textContent = "Copied.";
    } catch {
      getSelection().selectAllChildren($("code"));
      $("copied").textContent = "Selected. Copy it from below.";
    }
  };
}
