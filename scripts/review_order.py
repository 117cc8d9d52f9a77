"""Compares orders in which to check documents: python scripts/review_order.py SET ORDER SEED...

SET is a folder as for business.py. A simulated reviewer checks 20 of its first 60 documents, by giving their labels.
The model is trained after every fourth. It is scored on the documents after the 60th, and on those of the 60 that are
left. ORDER is `random`; `doubt`, which takes the most doubtful two times in three from the fifth on; or `review`, which
does so once cells are accepted. The results go to docs/results.
"""

import itertools
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from business import FOR_TRAINING, ROOT
from filelock import FileLock

from quoth.cli.common import FIELDS_MODEL
from quoth.engine.core import Engine
from quoth.evaluation.data import Example
from quoth.evaluation.labels import load_labels
from quoth.evaluation.trials import run_trials
from quoth.extraction.decision import confidence
from quoth.fields import Field, parse_fields
from quoth.review.ordering import CANDIDATES, doubt_of, is_turn_of_random
from quoth.runtime import Runtime
from quoth.training.scoring import marks
from quoth.training.trainer import Trainer

RESULTS = ROOT / "docs/results/review.json"
SCORED_AFTER, _TRAINED_EVERY, _PRECISION, _SECONDS = (12, 20), 4, 0.95, 10**6
ORDERS = ("random", "doubt", "review")
_PARAMETERS = {"top_k": 1, "reply": "object"}
Labelled = list[Example]  # the fields of one document


def _remember_passes() -> None:
    """The runs read the same windows again and again."""
    forward, seen = Engine.forward, dict[int, Any]()

    def remembering(engine: Engine, requests: list[Any]) -> list[Any]:
        keys = [hash((*each.tokens, *each.wanted)) for each in requests]
        if new := {key: each for key, each in zip(keys, requests, strict=True) if key not in seen}:
            seen.update(zip(new, forward(engine, [*new.values()]), strict=True))
        return [seen[key].clone() for key in keys]

    Engine.forward = remembering  # type: ignore[method-assign, assignment]


def _trained(base: Runtime, fields: dict[str, Field], checked: Sequence[Labelled]) -> Runtime:
    trainer = Trainer(
        base, [*itertools.chain(*checked)], {"model": FIELDS_MODEL}, time.monotonic(), _SECONDS, _PRECISION
    )
    with tempfile.TemporaryDirectory() as folder:
        trainer.write(Path(folder), fields, trainer.fit())
        return Runtime(folder, {}, quiet=True)


def _scored(model: Runtime, documents: Sequence[Labelled]) -> dict[str, float]:
    trials = run_trials(model, [*itertools.chain(*documents)], _PARAMETERS)
    right = fmean(each.right for each in marks(trials).values())
    return {
        "right": round(100 * right, 2),
        "accepted": round(100 * fmean(bool(t.answers[0].accepted) for t in trials), 2),
    }


def _reviewed(
    base: Runtime, fields: dict[str, Field], pool: list[Labelled], order: str
) -> Iterator[tuple[Runtime, list[Labelled]]]:
    """At each count that is scored, the model and the unchecked documents. A draw passes over no checked one."""
    checked, drawn, model, doubts = list[int](), 0, base, dict[int, float]()
    for count in range(1, SCORED_AFTER[-1] + 1):
        left = [at for at in range(len(pool)) if at not in checked]
        accepts = model.learnt is not None and (order == "doubt" or model.learnt.accepts)
        if order != "random" and not is_turn_of_random(len(checked), accepts=accepts):
            for at in (at for at in left[:CANDIDATES] if at not in doubts):
                doubts[at] = doubt_of(confidence(each.answers) for each in run_trials(model, pool[at], _PARAMETERS))
            checked.append(max(left[:CANDIDATES], key=doubts.__getitem__))
        else:
            checked.append(left[0])
            drawn = left[0] + 1
        if count in SCORED_AFTER or (order != "random" and count % _TRAINED_EVERY == 0):
            labels = [[replace(each, is_random=at < drawn) for each in pool[at]] for at in checked]
            model, doubts = _trained(base, fields, labels), {}
        if count in SCORED_AFTER:
            yield model, [each for at, each in enumerate(pool) if at not in checked]


def main(data: Path, order: str, seeds: Sequence[int]) -> None:
    _remember_passes()
    fields = parse_fields("fields", json.loads((data / "fields.json").read_text()))
    examples = load_labels([data / "labels.jsonl"], fields).examples
    documents = [[*same] for _, same in itertools.groupby(examples, lambda each: each.article)]
    base = Runtime(FIELDS_MODEL, {}, quiet=True)
    for seed in seeds:
        pool = random.Random(seed).sample(documents[:FOR_TRAINING], FOR_TRAINING)
        for count, (model, left) in zip(SCORED_AFTER, _reviewed(base, fields, pool, order), strict=True):
            scores = _scored(model, documents[FOR_TRAINING:]) | {"left": _scored(model, left)["right"]}
            figures = {f"{data.name} {order} {count} {seed}": scores}
            print(figures, flush=True)
            with FileLock(ROOT / ".results.lock"):
                known = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
                RESULTS.write_text(json.dumps(known | figures, sort_keys=True) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[2] not in ORDERS:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2], [int(each) for each in sys.argv[3:]])
