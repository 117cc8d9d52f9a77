// The document: where its text came from, and which page each part of it is on as the user edits it.

const PASTED = "your own text";
const FILE_HINT = $("file-note").textContent;
let loaded = null; // the source before any edit, which an undo comes back to
let source = null;
let opening = null;

// `pieces` are the ranges of the text that came from the source, in UTF-16 units, each with its page.
function loadSource(name, pieces = [{ start: 0, end: $("context").value.length }], warning = "") {
  showSource(loaded = { name, text: $("context").value, pieces, warning });
}

const sourceName = () => source.name + (source.name === PASTED || source === loaded ? "" : ", edited");
const pageAt = (unit) => source.pieces.find(({ start, end }) => start <= unit && unit < end)?.page;

function showSource(current) {
  source = current;
  $("source").textContent = sourceName();
  $("source-warning").textContent = source.warning;
}

// The server counts code points, and JavaScript counts UTF-16 units.
function unitsAfter(text, codePoints, units = 0) {
  while (codePoints-- > 0) units += text.codePointAt(units) > 0xffff ? 2 : 1;
  return units;
}

// A text area turns CRLF into LF, so each page is measured as it will stand there.
function pagesOf(text, starts) {
  let [from, end] = [0, 0];
  return starts.map((first, index) => {
    const to = index + 1 < starts.length ? unitsAfter(text, starts[index + 1] - first, from) : text.length;
    const start = end;
    end += text.slice(from, to).replaceAll("\r\n", "\n").length;
    from = to;
    return { start, end, page: index + 1 };
  });
}

function followEdit() {
  const [old, text] = [source.text, $("context").value];
  const shorter = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === text[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  const shift = text.length - old.length;
  const kept = source.pieces.flatMap(({ start, end, page }) => [
    { start, end: Math.min(end, head), page },
    { start: Math.max(start, old.length - tail) + shift, end: end + shift, page },
  ]).filter(({ start, end }) => start < end);
  const length = kept.reduce((sum, { start, end }) => sum + end - start, 0);
  const isMostlyNew = 2 * length <= Math.min(text.length, loaded.text.length);
  if (text === loaded.text) showSource(loaded);
  else if (isMostlyNew) showSource({ name: PASTED, text, pieces: [], warning: "" });
  else showSource({ ...source, text, pieces: kept });
}

function showOpening(name) {
  $("file-note").textContent = name ? `Opening ${name}…` : FILE_HINT;
  $("cancel-file").hidden = !name;
  $("submit").disabled = $("context").readOnly = Boolean(name);
  $("context").setAttribute("aria-busy", Boolean(name));
  if (name) $("cancel-file").scrollIntoView({ block: "nearest" });
}

async function openFile(file) {
  if (!file) return;
  opening?.abort();
  const mine = opening = new AbortController();
  clearAnswer();
  showOpening(file.name);
  try {
    // Read first, so that a folder or a file that has gone is not taken for a server that has.
    await file.slice(0, 1).arrayBuffer().catch(() => { throw new Refusal(0, "It is a folder, or cannot be read."); });
    const reply = await call(`read?name=${encodeURIComponent(file.name)}`, { body: file, type: "application/octet-stream", signal: mine.signal });
    const { text, page_starts: starts, warning } = await reply.json();
    $("context").value = text;
    loadSource(file.name, starts.length ? pagesOf(text, starts) : undefined, warning ?? "");
    $("question").select();
  } catch (error) {
    report(error);
    if ($("error").textContent && error.name !== "AbortError") {
      showError(`${file.name} was not opened, and the document is still ${sourceName()}. ${$("error").textContent}`);
    }
  }
  if (opening === mine) showOpening(null);
}

$("context").oninput = () => { clearAnswer(); followEdit(); };
$("cancel-file").onclick = () => opening.abort();
$("file").onchange = () => {
  openFile($("file").files[0]);
  $("file").value = "";
};
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("context").classList.toggle("over", type === "dragover");
    if (type !== "drop") return;
    openTab(tabs[0]);
    if (event.dataTransfer.files.length > 1) showError("Drop one file at a time. None of them was opened.");
    else openFile(event.dataTransfer.files[0]);
  });
}
// A browser may put back what was typed before a reload, before this script runs or after.
const nameFirstText = () => loadSource($("context").value === $("context").defaultValue ? "the example" : PASTED);
nameFirstText();
addEventListener("pageshow", () => { if (source.text !== $("context").value) nameFirstText(); });
