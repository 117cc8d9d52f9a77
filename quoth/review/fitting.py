"""The process that trains on a review's labels. It takes its job as JSON, and prints how well the model does."""

import json
import os
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..annotations.store import Store
from ..errors import QuothError
from ..evaluation.data import Example
from ..evaluation.labels import load_labels
from ..machine import end_with
from ..model.source import resolve
from ..runtime import Runtime
from ..training import output
from ..training.scoring import key_for
from ..training.summary import Summary
from ..training.trainer import Trainer
from ..writing import alone, scratch_folder

_FEWEST_TO_COMPARE = 10  # documents
_SECONDS = 480  # they bound the reader's share of the work


def _beats_given(store: Store, examples: Sequence[Example], summary: Summary) -> bool:
    """Whether it is right as often as the answers that were shown, in enough documents. Neither had seen those."""
    names, gains = {each.digest: each.name for each in store.documents()}, dict[tuple[str, str | None], float]()
    was_right = {
        (names[digest], name): {each.meaning for each in cell.shown} == {each.meaning for each in cell.labels}
        for digest, cells in store.all_cells()
        for name, cell in cells.items()
        if cell.shown is not None and cell.labels is not None
    }
    for example in examples:
        if (cell := (example.article, example.name or "")) in was_right and key_for(example) in summary.trained:
            gains[cell] = summary.trained[key_for(example)].right - was_right[cell]
    return len({name for name, _ in gains}) >= _FEWEST_TO_COMPARE and sum(gains.values()) >= 0


def _figures(summary: Summary) -> dict[str, Any]:
    cells, acceptance = summary.sample, summary.acceptance
    accepts = acceptance and acceptance["threshold"] is not None
    return {
        "documents": summary.documents,
        "random": len({each.document for each in cells}),
        "right": statistics.fmean(each.is_right for each in cells) if cells else None,
        "accepted": acceptance["cells"] if acceptance and accepts else None,
    }


def fit(
    labels: str, out: str, model: str | None, locale: str | None, precision: float, has_own: bool
) -> dict[str, Any]:
    """A `model` that was trained elsewhere stays in use until this review has one of its own that does as well."""
    began, store, folder, settings = time.monotonic(), Store(Path(labels)), Path(out), resolve(model, {})
    output.check_folder(folder, settings)
    values, fields = output.inherited(model, settings, folder, locale), store.fields()
    examples = load_labels([store.file], fields, output.locale_in(values), to_learn=True).examples
    with alone(folder, "quoth train"), scratch_folder(folder.parent) as staged:
        trainer = Trainer(Runtime(model, {}, quiet=True), examples, values, began, _SECONDS, precision)
        summary = trainer.fit()
        if settings.learnt and not has_own and not _beats_given(store, examples, summary):
            return {"kept_given": True}
        trainer.write(staged, fields, summary)
        output.move_in(staged, folder)
    return {"figures": _figures(summary)}


def _main(parent: int) -> None:
    end_with(parent)
    if hasattr(os, "nice"):
        os.nice(10)  # the person's page comes first
    try:
        result = fit(**json.load(sys.stdin))
    except (QuothError, OSError) as error:
        result = {"error": str(error)}
    print(json.dumps(result))


if __name__ == "__main__":
    _main(int(sys.argv[1]))
