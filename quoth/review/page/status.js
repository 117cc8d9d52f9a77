// How far the folder is checked, and how well the model does.

const STATUS_POLL_MS = 2000;
let progress = null;

const asPercent = (share) => `${Math.floor(100 * share)}%`;

// In pieces, of which every second is a figure.
function learningWords({ loading, failure, training: { figures, precision, running, needs, error, kept_given: keptGiven } }) {
  const now = running ? " Training…" : "";
  if (failure) return [`The model did not load. ${failure}`];
  if (error && !running) return [`The last training failed. ${withoutTicks(error)}`];
  if (keptGiven && !figures) return [`The model that you gave stays in use until a new one has done as well on ten documents.${now}`];
  if (!figures && loading) return ["Loading the model…"];
  if (!figures) return [needs ? `It starts to learn after ${counted(needs, "more document")}.` : `It has yet to learn from your labels.${now}`];
  const learnt = `Learnt from ${counted(figures.documents, "document")}. `;
  if (figures.right === null) return [`${learnt}How well it does shows once you have checked a random one.${now}`];
  const right = [`${learnt}On ${counted(figures.random, "random one")}, `, `${asPercent(figures.right)} of cells are right`];
  const stated = `a precision of ${+(100 * precision).toFixed(2)}%`;
  if (figures.accepted === null) return [...right, `. That does not yet show ${stated} for any, so all need a check.${now}`];
  return [...right, ", and ", `${asPercent(figures.accepted)} need no check`, ` at ${stated}.${now}`];
}

function showStatus() {
  const { counts, listing: isListing } = progress;
  const total = Object.values(counts).reduce((sum, count) => sum + count) - counts.unreadable;
  const unreadable = counts.unreadable ? `, ${counts.unreadable.toLocaleString()} unreadable` : "";
  $("progress").textContent = `${counts.checked.toLocaleString()} of ${counted(total, "file")}${isListing ? " so far" : ""} checked${unreadable}`;
  $("bar").value = counts.checked / (total || 1);
  $("learning").replaceChildren(...learningWords(progress).map((words, index) => (index % 2 ? element("b", {}, words) : words)));
  if ($("export").open) showExport();
}

async function refreshStatus() {
  try {
    progress = await api("status");
    showStatus();
  } catch (error) {
    $("learning").textContent = causeOf(error);
  }
}

async function watchStatus() {
  for (;;) {
    if (!document.hidden || !progress) await refreshStatus();
    await pause(STATUS_POLL_MS);
  }
}
