"""Writes a model's shipped calibrator: python scripts/fit.py DATA MODEL [passages]

DATA is a folder of the public sets, in SQuAD's format. With `passages`, it writes the weights that choose a passage,
which all models share. Those that ship were fitted with deepset/roberta-base-squad2.
"""

import dataclasses
import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import question_sets
from filelock import FileLock

from quoth.calibration import Calibrator, sigmoid
from quoth.evaluation.data import Example
from quoth.evaluation.fitting import fit_trials, logistic
from quoth.evaluation.trials import Trial, run_trials
from quoth.options import AnswerOptions
from quoth.qa import passages
from quoth.qa.quoting import quote_segments
from quoth.runtime import Runtime

ROOT = Path(__file__).parents[1]
FITS, PASSAGES = ROOT / "quoth/fits.json", ROOT / "quoth/qa/passages.json"
# How much each kind of text counts in all: its questions that have an answer, and those that have none.
# People mostly ask what a text does say, and SQuAD's unanswerable half was written to mislead.
# With less of SQuAD, roberta loses 4 F1 there and gains little on posts.
SHARES = {
    "causal": {"short": (0.27, 0.08), "reddit": (0.23, 0.11), "wikipedia": (0.15, 0.17)},
    "encoder": {"short": (0.2, 0.1), "reddit": (0.25, 0.1), "wikipedia": (0.15, 0.2)},
}
# The threshold for "no answer" is as high as it can be with this share of the posts' answers lost.
FALSE_BLANKS, FALSE_BLANK_PASSAGES = 0.16, 0.12
# Beside English: those in which a model did well on XQuAD.
LANGUAGES = {"HuggingFaceTB/SmolLM2-1.7B-Instruct": ("de", "es", "zh")}


def kind_of(example: Example) -> tuple[str, bool]:
    kind = next((kind for kind in ("short", "reddit") if example.article.startswith(kind)), "wikipedia")
    return kind, not example.answers


def chances_on_whole_posts(runtime: Runtime, calibrator: Calibrator, data: Path) -> list[float]:
    """A probe is surer of whole posts than of the cut ones in its fit, so those would set its threshold too low."""
    trials = run_trials(runtime, question_sets.for_the_threshold(data), {"handle_impossible_answer": True})
    read = (trial.prediction for trial in trials if trial.prediction.spans)
    return [sigmoid(calibrator.answerable, calibrator.with_probe(each.features, each.state)) for each in read]


def fit_spans(runtime: Runtime, data: Path) -> Calibrator:
    examples = question_sets.for_fitting(data)
    trials, sizes = run_trials(runtime, examples, {"handle_impossible_answer": True}), Counter(map(kind_of, examples))

    def count(example: Example) -> float:
        kind, blank = kind_of(example)
        return SHARES[runtime.info["kind"]][kind][blank] * len(examples) / sizes[kind, blank]

    calibrator, chances = fit_trials(trials, runtime.identity, count)
    if calibrator.probe:
        posts = chances_on_whole_posts(runtime, calibrator, data)
    else:
        posts = [
            chance
            for trial, chance in zip(trials, chances, strict=True)
            if kind_of(trial.example) == ("reddit", False) and trial.example.question.endswith("?")
        ]
    threshold, languages = round(float(np.quantile(posts, FALSE_BLANKS)), 3), LANGUAGES.get(runtime.identity.model, ())
    return dataclasses.replace(calibrator, threshold=0.0, least_answerable=threshold, languages=languages)


def fit_passages(trials: list[Trial]) -> passages.Weights:
    rows, hits = [], []
    for trial in (trial for trial in trials if trial.example.answers):
        for result, features in trial.prediction.considered:
            rows.append(features)
            segments = passages.segments_for(trial.example.question, result.window)
            hits.append(float(trial.example.is_hit(quote_segments(result.window.document, segments, AnswerOptions()))))
    right = logistic(rows, hits, [1] * len(rows), passages.FEATURES)
    best = [max((features for _, features in t.prediction.considered), key=lambda s: sigmoid(right, s)) for t in trials]
    labels = [float(bool(trial.example.answers)) for trial in trials]
    answerable = logistic(best, labels, [1] * len(best), ("read", "in_passage"))
    chances = [sigmoid(answerable, features) for features, label in zip(best, labels, strict=True) if label]
    return passages.Weights(right, answerable, round(float(np.quantile(chances, FALSE_BLANK_PASSAGES)), 3))


def main(data: Path, model: str, what: list[str]) -> None:
    runtime = Runtime(model, {})
    if what == ["passages"]:
        weights = fit_passages(run_trials(runtime, question_sets.for_fitting_passages(data), {"type": "passage"}))
        PASSAGES.write_text(json.dumps(dataclasses.asdict(weights), indent=2) + "\n")
        return
    fitted = fit_spans(runtime, data).to_dict()
    with FileLock(ROOT / ".results.lock"):
        others = [other for other in json.loads(FITS.read_text()) if other["model"] != model]
        FITS.write_text(json.dumps(sorted([*others, fitted], key=lambda one: one["model"]), indent=2) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[3:] not in ([], ["passages"]):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
