// The list of files, the fields, and the export.

const STATE_NAMES = { unchecked: "Not checked", started: "Begun", changed: "Changed", checked: "Checked", unreadable: "Cannot be read" };
const EXPORT_POLL_MS = 1000;
let listing = null;
let editor = null;
let exporting = null;

async function listFiles(after = "") {
  listing?.abort();
  const { signal } = listing = new AbortController();
  const query = new URLSearchParams({ name: $("file-name").value.trim(), after, ...($("file-state").value && { state: $("file-state").value }) });
  try {
    const { files, more } = await api(`files?${query}`, "GET", null, signal);
    const rows = files.map(({ id, name, state, error }) => element("li", {},
      button(name, () => { $("files").close(); leaveFor(() => goTo(id)); }, { className: "quiet", dir: "auto" }),
      element("span", { className: `badge ${state}` }, state !== "unchecked" && STATE_NAMES[state]), error && element("p", { className: "soft" }, error)));
    $("file-list").replaceChildren(...(after ? $("file-list").children : []), ...rows);
    if (after) rows[0]?.firstChild.focus();
    Object.assign($("more-files"), { hidden: !more, onclick: () => listFiles(files.at(-1).name) });
    $("files-note").textContent = $("file-list").children.length ? "" : "There is no such file.";
  } catch (error) {
    if (!isCancelled(error)) $("files-note").textContent = causeOf(error);
  }
}

function openFiles() {
  const [chosen, counts] = [$("file-state").value, progress?.counts ?? {}];
  const states = Object.entries(STATE_NAMES).filter(([state]) => counts[state]);
  $("file-state").replaceChildren(element("option", { value: "" }, "All"),
    ...states.map(([value, words]) => element("option", { value, selected: value === chosen }, `${words} (${counts[value].toLocaleString()})`)));
  $("files").showModal();
  listFiles();
}

async function openFields() {
  await saveTyped();
  editor = Object.assign(new FieldEditor([...review.fields]), { version: review.version });
  $("editor").replaceChildren(editor.root);
  $("fields-note").textContent = "";
  $("fields").showModal();
  if (review.fields.size) editor.root.querySelector("input").focus();
  else editor.adder.click();
}

async function saveFields(event) {
  event.preventDefault();
  try {
    if (editor.problem()) throw new Refusal(0, editor.problem());
    useFields(await api("fields", "PUT", { version: editor.version, fields: editor.read(), renamed: editor.renamed() }));
  } catch (error) {
    $("fields-note").textContent = withoutTicks(causeOf(error)) + (error.status === 409 ? " Close this, and open it again." : "");
    if (error.status === 409) useFields(await api("fields"));
    return;
  }
  $("fields").close();
  await (review.open ? openFile(review.open.id) : goOn());
  if (editor.dropped.length) showError(`A check of ${editor.dropped.join(" and ")} named a figure that is gone, and was removed with it.`);
}

// For the shell of any system, a path with a space or a sign in it is quoted.
const asArgument = (path) => (/^[\w./:-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`).replace(/^('?)-/, "$1./-");

function showExport() {
  const { counts, training, model } = progress;
  const total = Object.values(counts).reduce((sum, count) => sum + count);
  $("all-rows").textContent = `All ${counted(total, "file")}. The model reads those that you have not checked.`;
  $("checked-rows").textContent = `Only the ${counts.checked.toLocaleString()} that you have checked.`;
  const state = training.running || training.behind ? "It is still to learn your last changes." : "It has learnt all that you checked.";
  $("model-note").textContent = training.figures ? `${state} Use it on other documents, or behind an endpoint:` : `There is none yet. ${learningWords(progress).join("")}`;
  const commands = [`quoth extract --model ${asArgument(model)} FOLDER --out results.xlsx`, `quoth deploy --model ${asArgument(model)} --name NAME`];
  const text = training.figures ? commands.join("\n") : "";
  if ($("commands").textContent !== text) $("commands").textContent = text;
}

async function download(event) {
  event.preventDefault();
  if (exporting) return;
  const { signal } = exporting = new AbortController();
  const { format, rows } = Object.fromEntries(new FormData($("export-form")));
  const ask = () => call("api/export", { body: JSON.stringify({ format, only_checked: rows === "checked" }), signal });
  const note = (words) => { $("export-note").textContent = words; };
  $("stop-export").hidden = false;
  note("Writing…");
  try {
    await queue;
    let reply;
    while ((reply = await ask()).status === 202) {
      note(`Reading ${counted((await reply.json()).left, "more file")}. You can close this and go on checking.`);
      await pause(EXPORT_POLL_MS);
    }
    const [name, href] = [reply.headers.get("Content-Disposition").split('"')[1], URL.createObjectURL(await reply.blob())];
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    note(`Downloaded as ${name}.`);
  } catch (error) {
    note(isCancelled(error) ? "Stopped. What was read is kept." : causeOf(error));
    if (!isCancelled(error) && !$("export").open) showError(`The export failed. ${causeOf(error)}`);
    api("export", "DELETE").catch(() => {});
  }
  if (document.activeElement === $("stop-export")) $("download").focus();
  $("stop-export").hidden = true;
  exporting = null;
}

function openExport() {
  if (!progress) return;
  showExport();
  $("export").showModal();
}

$("open-files").onclick = openFiles;
$("file-name").oninput = $("file-state").onchange = () => listFiles();
$("open-fields").onclick = openFields;
$("fields-form").onsubmit = saveFields;
$("open-export").onclick = openExport;
$("export-form").onsubmit = download;
$("stop-export").onclick = () => exporting.abort();
$("open-keys").onclick = () => $("keys").showModal();
for (const dialog of document.querySelectorAll("dialog")) dialog.onclose = () => panel.slot && focusSlot(panel.slot);
