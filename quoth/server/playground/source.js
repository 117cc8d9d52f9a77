// The document: where its text came from, and which page each part of it is on as the user edits it.

const PASTED = "your own text";
const FILE_HINT = $("file-note").textContent;
const SLOWEST_SECONDS = 20;
let loaded = null; // the source before any edit, which an undo comes back to
let source = null;
let opening = null;

// `pieces` are the ranges of the text that came from the source, in UTF-16 units, each with its page.
function loadSource(name, { pieces = [{ start: 0, end: $("context").value.length }], warning = "", ...ofFile } = {}) {
  loaded = { name, text: $("context").value, pieces, warning, ...ofFile };
  showSource(loaded);
}

// Once its text is edited, a file's pages no longer show what is asked.
const shownFile = () => source === loaded && loaded.file;
const sourceName = () => source.name + (source.name === PASTED || source === loaded ? "" : ", edited");
const pageAt = (unit) => source.pieces.find(({ start, end }) => start <= unit && unit < end)?.page;

function showSource(current) {
  const before = source;
  source = current;
  if (source !== before) viewer.show(shownFile()?.pages);
  $("view").hidden = !shownFile();
  $("source").textContent = sourceName();
  $("source-warning").textContent = source.warning;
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

const base64Of = (file) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1)), onerror: reject });
  reader.readAsDataURL(file);
});

// Each question sends the file again, so one that is very large or slow to read is asked as text.
async function withPages(bytes, upload, seconds) {
  if (seconds > SLOWEST_SECONDS || !fitsBody(1.4 * bytes.size)) return null;
  const { pages } = await upload("pages").then((reply) => reply.json(), () => ({ pages: [] }));
  const picture = async (number) => (await upload(`pages/${number}`, null)).blob();
  return pages.length ? { base64: await base64Of(bytes), pages: { pages, picture } } : null;
}

async function readFile(file, signal) {
  // Read first, so that a folder or a file that has gone is not taken for a server that has.
  const content = await file.slice(0, fitsBody(file.size) ? file.size : 1).arrayBuffer().catch(() => { throw new Refusal(0, "It is a folder, or cannot be read."); });
  const [body, began] = [fitsBody(file.size) ? new Blob([content]) : file, Date.now()];
  const upload = (path, until = signal) => send(`${path}?name=${encodeURIComponent(file.name)}`, { body, type: "application/octet-stream", signal: until });
  const { text, page_starts: starts, warning } = await (await upload("read")).json();
  const paged = starts.length ? await withPages(body, upload, (Date.now() - began) / 1000) : null;
  signal.throwIfAborted();
  $("context").value = text;
  const withoutPages = !starts.length && (/\.docx$/i.test(file.name) ? "no page, since this file does not record where its pages break" : "this file has no pages");
  loadSource(file.name, { pieces: starts.length ? pagesOf(text, starts) : undefined, warning: warning ?? "", file: paged, withoutPages });
}

async function openFile(file) {
  if (!file) return;
  opening?.abort();
  const mine = opening = new AbortController();
  clearAnswer();
  clearCode();
  showOpening(file.name);
  try {
    await readFile(file, mine.signal);
    $("question").select();
  } catch (error) {
    const still = `${file.name} was not opened, and the document is still ${sourceName()}.`;
    if (!isCancelled(error)) showErrorAfter($("file-row"), `${still} ${inOwnWords(error)}`);
  }
  if (opening === mine) showOpening(null);
}

$("context").oninput = () => { followEdit(); clearAnswer(); };
$("cancel-file").onclick = () => { opening.abort(); $("file").focus(); };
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
    if (event.dataTransfer.files.length > 1) showErrorAfter($("file-row"), "Drop one file at a time. None of them was opened.");
    else openFile(event.dataTransfer.files[0]);
  });
}
// A browser may put back what was typed before a reload, before this script runs or after.
const nameFirstText = () => loadSource($("context").value === $("context").defaultValue ? "the example" : PASTED);
nameFirstText();
addEventListener("pageshow", () => { if (source.text !== $("context").value) nameFirstText(); });
