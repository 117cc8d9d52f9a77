// Saving each change at once and in order, and undoing. What the disk or the network refuses is kept, and sent again.

const RETRY_MS = 2000;
const steps = { undo: [], redo: [] };
let queue = Promise.resolve();
let unsaved = 0;

function showSaved(words) {
  $("saved").textContent = words ?? (unsaved ? "Saving…" : "All saved");
  $("undo").disabled = !steps.undo.length;
}

// Runs after all that came before it. Resolves to whether it worked.
function inTurn(work) {
  unsaved++;
  showSaved();
  return queue = queue.then(work).catch((error) => { showError(causeOf(error)); return false; }).finally(() => {
    unsaved--;
    showSaved();
  });
}

async function sendUntilSaved(file, body) {
  for (let hasFailed = false; ; hasFailed = true) {
    try {
      const reply = await api(`${file.path}/labels`, "PUT", body);
      if (hasFailed) showError("");
      return reply;
    } catch (error) {
      if (error.status < 500 && error.status !== 408) throw error;
      const message = `Your last change is not saved yet. Keep this tab open, and it is sent again. ${causeOf(error)}`;
      if (shownError() !== message) showError(message);
      showSaved("Not saved");
      await pause(RETRY_MS);
    }
  }
}

// `changes` has the new labels by field, with null for not checked. Returns the step that undoes it.
async function send(file, changes) {
  const cells = Object.fromEntries([...changes].map(([name, labels]) => {
    const { labels: shown, model } = (!isChecked(file, name) && file.suggestions.get(name)) || {};
    return [name, { after: file.cells.get(name)?.id ?? 0, labels, shown, model }];
  }));
  const before = new Map([...changes.keys()].map((name) => [name, file.cells.get(name)?.labels ?? null]));
  const reply = await sendUntilSaved(file, { fields: file.fields, cells });
  for (const [name, cell] of byName(reply.cells)) file.cells.set(name, cell);
  file.hasChanged = reply.changed;
  const ids = new Map([...changes.keys()].map((name) => [name, file.cells.get(name).id]));
  return { id: file.id, version: file.version, fields: file.fields, changes: before, ids };
}

// What the other tab did is shown, and this change is one click away.
async function showConflict(file, changes, error) {
  await openFile(file.id);
  const { open } = review;
  const isSame = open?.version === file.version && open.fields === file.fields;
  const mine = button("Use mine", () => { showError(""); change(open, () => changes); });
  showError(`${error.message} It is shown as it is now, without your last change.`, ...(isSame ? [mine] : []));
}

// `make` is called when its turn comes, so that it builds on the changes before it.
function change(file, make, onRefusal = (message) => showError(message)) {
  return inTurn(async () => {
    const changes = make();
    if (!changes.size) return true;
    try {
      steps.undo.push(await send(file, changes));
    } catch (error) {
      if (error.status === 409) await showConflict(file, changes, error);
      else onRefusal(causeOf(error));
      return false;
    }
    steps.redo = [];
    await showChanged(file, changes);
    return !file.hasChanged;
  });
}

async function showChanged(file, changes) {
  if (file.hasChanged) await openFile(file.id);
  else if (file === review.open) redraw([...changes.keys()]);
  refreshStatus();
}

function stepThrough(from, to, done) {
  return inTurn(async () => {
    const step = steps[from].pop();
    if (!step) return;
    if (review.open?.id !== step.id) await goBack(step.id);
    const file = review.open;
    const isUntouched = file?.version === step.version && file.fields === step.fields && [...step.ids].every(([name, id]) => file.cells.get(name).id === id);
    if (!isUntouched) throw new Refusal(0, "That step cannot be taken back, since the file, its labels or the fields have changed.");
    const opposite = await send(file, step.changes);
    // The cell is now as the step before this one left it, under a new record.
    for (const [name, id] of opposite.ids) {
      steps[from].findLast((each) => each.id === step.id && each.ids.has(name))?.ids.set(name, id);
    }
    steps[to].push(opposite);
    await showChanged(file, step.changes);
    if (step.changes.size > 1) drawPanel();
    else focusSlot({ name: [...step.changes.keys()][0] });
    say(done);
  });
}

const undo = () => stepThrough("undo", "redo", "Undone.");
const redo = () => stepThrough("redo", "undo", "Redone.");
addEventListener("beforeunload", (event) => { if (unsaved || typingIn()) event.preventDefault(); });
