// Going from document to document, and the keys that work everywhere.

const viewer = new Viewer($("viewer"), pick);
const SLOW_MS = 250; // a wait that is shorter shows nothing
const STILL_READING = "The model is still reading. Wait a moment, or fill in the fields yourself.";
let opening = new AbortController();
let isLeaving = false;

const emptyDesk = (title, ...rest) => element("div", { className: "empty" }, element("h2", {}, title), ...rest);

function showTitle() {
  const file = review.open;
  const isDone = file?.cells && review.fields.size > 0 && !uncheckedIn(file).length;
  const [kind, words] = isDone ? ["checked", "Checked"] : file?.state === "changed" ? ["changed", "Changed"] : ["", file?.random ? "Random sample" : ""];
  Object.assign($("badge"), { className: `badge ${kind}`, textContent: words });
  $("badge").title = words === "Random sample" ? "The stated precision rests on such documents, so look at every field." : "";
  $("name").textContent = $("name").title = file?.name ?? "";
  document.title = file ? `${file.name} · Quoth` : "Quoth";
  const changed = kind === "changed" && "This file has changed since it was checked. Each field offers what it was before.";
  $("notice").textContent = [changed, file?.warning, ...(file?.cells && !isDone ? commonWarnings(file) : [])].filter(Boolean).join(" ");
  $("confirm").disabled = !file?.cells || !review.fields.size;
  $("back").disabled = !review.trail.length;
  $("zoom").hidden = !file?.cells;
}

function show(file, ...instead) {
  saveTyped();
  if (file?.id !== review.open?.id) showError("");
  review.open = file;
  Object.assign(panel, { slot: null, isTouched: false });
  $("cells").replaceChildren();
  $("cells").inert = false;
  $("scroller").scrollTop = 0;
  history.replaceState(null, "", file ? `#${file.id}` : location.pathname);
  viewer.show(file?.source, ...instead);
  drawPanel();
}

// The document is usable meanwhile, since the untrained model can take many seconds.
async function awaitSuggestions(file, signal) {
  const waiting = () => uncheckedIn(file).filter((name) => !file.suggestions.has(name));
  while (!signal.aborted && waiting().length) {
    const before = waiting().length;
    try {
      await loadSuggestions(file, signal);
    } catch (error) {
      if (error.status === 409) return inTurn(() => signal.aborted || openFile(file.id));
      await pause(RETRY_MS);
    }
    if (!signal.aborted && waiting().length < before) drawPanel();
    else if (file.fields !== review.version || (progress && progress.fields !== file.fields && await hasOtherFields(file))) return;
  }
  if (!signal.aborted && shownError() === STILL_READING) showError("");
}

async function hasOtherFields(file) {
  const { version } = await api("fields").catch(() => ({ version: file.fields }));
  if (version !== file.fields) inTurn(() => file === review.open && openFile(file.id));
  return version !== file.fields;
}

// `early` is the same file as it was loaded ahead, with its first page.
async function openFile(id, early) {
  opening.abort();
  const { signal } = opening = new AbortController();
  $("cells").inert = true; // what is typed now is meant for another document
  const slow = setTimeout(() => signal.aborted || show({ id, name: "" }, emptyDesk("Reading…")), SLOW_MS);
  try {
    const file = await loadDocument(id, signal);
    if (file.cells) await loadSuggestions(file, signal, { wait: false });
    const ready = await Promise.race([early, null]);
    signal.throwIfAborted();
    if (file.cells && ready?.version === file.version) file.source = ready.source;
    show(file, emptyDesk("This file cannot be read", element("p", {}, file.error)));
    say(file.cells ? `${file.name}, ${counted(uncheckedIn(file).length, "field")} to confirm.` : file.error);
    if (file.cells) awaitSuggestions(file, signal);
    lookAhead();
  } catch (error) {
    if (!signal.aborted) show({ id, name: "" }, emptyDesk("This file was not opened", element("p", {}, causeOf(error)), button("Try again", () => openFile(id))));
  } finally {
    clearTimeout(slow);
  }
}

function goTo(id, early) {
  if (review.open && review.open.id !== id) review.trail.push(review.open.id);
  return openFile(id, early);
}

function goBack(id = review.trail.at(-1)) {
  if (review.trail.at(-1) === id) review.trail.pop();
  if (review.open) review.forward.push(review.open.id);
  return openFile(id);
}

async function showEnd() {
  await refreshStatus();
  const { counts, listing: isListing } = progress;
  if (isListing) return pause(SLOW_MS).then(goOn);
  const isEmpty = !counts.checked && !counts.started && !counts.unchecked && !counts.changed;
  const left = counts.started + counts.unchecked + counts.changed;
  if (left) return showError("This is the last file that is not checked.");
  opening.abort();
  if (review.open) review.trail.push(review.open.id);
  const unreadable = counts.unreadable > 0 && element("p", {}, `${counted(counts.unreadable, "file")} could not be read. The list of files says why.`);
  const next = isEmpty ? button("See the files", openFiles) : button("Export", openExport, { className: "main" });
  show(null, emptyDesk(isEmpty ? "This folder has nothing to read" : "All files are checked", unreadable, next));
  next.focus();
}

// A file that turns out to be unreadable, or that has been checked since it was loaded ahead, is passed over.
async function goOn() {
  if (review.forward.length) return goTo(review.forward.pop());
  const [ahead, besides] = [review.ahead, review.open?.id];
  review.ahead = null;
  let next = await ahead;
  if (!next || next.id === besides) next = await loadNext(besides);
  if (!next) return showEnd();
  isLeaving = false;
  await goTo(next.id, next.early);
  next.loading.abort();
  if (review.open?.id !== next.id || !["unreadable", "checked"].includes(review.open.state)) return;
  review.open = null;
  await goOn();
}

// Nothing is left while a change is not saved. A second press meanwhile does not pass over a document.
async function leaveFor(go) {
  if (isLeaving) return;
  isLeaving = true;
  try {
    if (await saveTyped()) await go();
    else $("cells").querySelector("[aria-invalid=true]")?.focus();
  } catch (error) {
    showError(causeOf(error));
  }
  isLeaving = false;
}

async function confirmAll(file) {
  const unknown = uncheckedIn(file).find((name) => !labelsOf(file, name));
  if (unknown) {
    focusSlot({ name: unknown });
    return showError(file.suggestions.has(unknown) ? `Give “${spoken(unknown)}” a value, or mark it absent.` : STILL_READING);
  }
  showError("");
  if (!await change(file, () => new Map(uncheckedIn(file).map((name) => [name, labelsOf(file, name)])))) return;
  file.isLeft = true;
  await goOn();
  file.isLeft = false;
}

// The second click of a double one would confirm a document that nobody has seen.
$("confirm").onclick = ({ detail: clicks }) => {
  const file = review.open;
  if (!file.isLeft && clicks < 2) leaveFor(() => confirmAll(file));
};
$("skip").onclick = () => leaveFor(goOn);
$("back").onclick = () => leaveFor(goBack);
$("undo").onclick = undo;
$("zoom-in").onclick = () => viewer.zoom(1.25);
$("zoom-out").onclick = () => viewer.zoom(1 / 1.25);
$("key-form").addEventListener("accepted", () => { $("key-form").hidden = true; });

function onKey(event) {
  const [isCommand, key] = [event.ctrlKey || event.metaKey, event.key.toLowerCase()];
  const press = (id) => event.repeat || $(id).click();
  if (isCommand && key === "enter") press("confirm");
  else if (isCommand && (key === "z" || key === "y") && !typingIn()) (event.shiftKey || key === "y" ? redo : undo)();
  else if (event.altKey && (key === "arrowdown" || key === "arrowup")) press(key === "arrowdown" ? "skip" : "back");
  else if (!isCommand && (key === "pagedown" || key === "pageup")) $("viewer").scrollBy(0, (key === "pagedown" ? 0.85 : -0.85) * $("viewer").clientHeight);
  else if (key === "enter" && event.repeat) return event.preventDefault();
  else if (key === "arrowup" && event.target === $("confirm") && panel.slot) focusSlot({ name: cellElements().at(-1).field });
  else return;
  event.preventDefault();
}

addEventListener("keydown", (event) => { if (event.key && !document.querySelector("dialog[open]") && event.target !== $("key")) onKey(event); });
addEventListener("hashchange", () => location.hash && leaveFor(() => goTo(encodeURIComponent(location.hash.slice(1)))));

async function start() {
  useFields(await api("fields"));
  watchStatus();
  await (location.hash ? openFile(encodeURIComponent(location.hash.slice(1))) : goOn());
}
start().catch((error) => showError(causeOf(error)));
