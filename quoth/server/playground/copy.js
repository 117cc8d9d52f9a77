// The request that the page would send, as code to run elsewhere.

function pythonLiteral(value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(pythonLiteral).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map((pair) => pair.map(pythonLiteral).join(": ")).join(", ")}}`;
}

// The key and a file are named, never copied. Quotes keep the shell away from the text.
const FILE = "\0"; // it stands for the file's bytes in a request
const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const aroundFile = (code) => [code.slice(0, code.lastIndexOf('"\\u0000"')), code.slice(code.lastIndexOf('"\\u0000"') + '"\\u0000"'.length)];

function asCurl(url, body, keyed) {
  const curl = `curl ${forShell(url)} -H 'Content-Type: application/json'${keyed ? ' -H "Authorization: Bearer $QUOTH_API_KEY"' : ""} --data-binary @-`;
  if (!body.inputs?.file) return `${curl} <<'JSON'\n${JSON.stringify(body)}\nJSON\n`;
  const [before, after] = aroundFile(JSON.stringify(body));
  return `{ printf %s ${forShell(`${before}"`)}; base64 < ${forShell(body.inputs.filename)} | tr -d '\\n'; printf %s ${forShell(`"${after}`)}; } |\n  ${curl}\n`;
}

function asPython(url, body, keyed) {
  const name = body.inputs?.file && JSON.stringify(body.inputs.filename);
  const json = name ? aroundFile(pythonLiteral(body)).join(`base64.b64encode(Path(${name}).read_bytes()).decode()`) : pythonLiteral(body);
  const imports = [name && "import base64", keyed && "import os", name && "from pathlib import Path", "import requests"].filter(Boolean);
  return `${imports.join("\n")}\n\nreply = requests.post(\n    ${JSON.stringify(url)},\n    json=${json},\n` +
    `${keyed ? '    headers={"Authorization": "Bearer " + os.environ["QUOTH_API_KEY"]},\n' : ""})\nprint(reply.json())\n`;
}

for (const [id, format] of [["curl", asCurl], ["python", asPython]]) {
  $(id).onclick = async () => {
    const turns = $("message").value.trim() || !messages.length ? withTurn($("message").value) : messages.slice(0, -1);
    const [path, body] = $("chat").hidden ? ["./", questionRequest(FILE)] : ["v1/chat/completions", { messages: turns }];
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
