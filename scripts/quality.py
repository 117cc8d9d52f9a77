"""Measures the recommended models on public data: python scripts/quality.py DATA MODEL [RUN...]

DATA is a folder of SQuAD-format files named as in SETS. A RUN is a set's name, with `:fp32` for the
unquantized model, `:all` to read every window, or `:calibrated` for a fit of its own. Results go to
docs/results/quality.jsonl. The run `squad2` also writes the model's shipped fit, so it comes first.
"""

import dataclasses
import json
import random
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock

from quoth.evaluation.data import Example, load_examples, sample
from quoth.evaluation.fitting import calibrate, fit_trials
from quoth.evaluation.report import evaluate, summarize
from quoth.evaluation.trials import Trial, run_trials
from quoth.qa.calibration import Calibrator, predict
from quoth.results import Answer
from quoth.runtime import Runtime

ROOT = Path(__file__).parents[1]
FITS, RESULTS = ROOT / "quoth/qa/fits.json", ROOT / "docs/results/quality.jsonl"
# Prompts were tuned on these articles, so no figure is reported on them.
TUNING_ARTICLES = ("Computational_complexity_theory", "Harvard_University", "Immune_system")
# How many questions a causal model and an encoder get.
SETS = {
    "squad2": (1400, 1200),
    "xquad.en": (200, 400),
    "xquad.de": (100, 300),
    "xquad.es": (100, 300),
    "xquad.zh": (100, 300),
    "covidqa": (60, 100),
    "policyqa": (100, 300),
}
_CALIBRATION_QUESTIONS = 300


def whole_contexts(examples: list[Example], count: int) -> list[Example]:
    """All questions of randomly chosen contexts, until there are `count`. Long texts are then read fewer times."""
    contexts = list(dict.fromkeys(example.context for example in examples))
    random.Random(0).shuffle(contexts)
    return [example for context in contexts for example in examples if example.context == context][:count]


def held_out(data: Path, name: str, count: int) -> list[Example]:
    examples = [example for example in load_examples(data / f"{name}.json") if example.article not in TUNING_ARTICLES]
    if name == "covidqa":
        # The ranking of windows was tuned on the other half of the papers.
        papers = set(list(dict.fromkeys(example.context for example in examples))[1::2])
        examples = [example for example in examples if example.context in papers]
    return whole_contexts(examples, count) if name == "covidqa" else sample(examples, count, seed=0)


def rescored(trial: Trial, calibrator: Calibrator) -> Trial:
    """The reply that the model gives under this fit, when "no answer" is allowed."""
    signals = {**trial.prediction.signals, "probe": calibrator.read_state(trial.prediction.state)}
    answerable, span = predict(calibrator.answerable, signals), trial.prediction.answers[0]
    reply = dataclasses.replace(span, score=answerable * predict(calibrator.right, signals))
    if reply.score < calibrator.threshold:
        reply = Answer("", 1 - answerable, 0, 0, windows=span.windows)
    return dataclasses.replace(trial, prediction=dataclasses.replace(trial.prediction, answers=[reply]))


def cross_validate(runtime: Runtime, examples: list[Example]) -> tuple[dict[str, Any], Calibrator]:
    """Scores each article under a fit of the others. The fit of them all is the one to ship."""
    trials, scored = run_trials(runtime, examples, runtime.settings.parameters.for_answering({})), []
    for article in sorted({example.article for example in examples} - set(TUNING_ARTICLES)):
        calibrator = fit_trials([trial for trial in trials if trial.example.article != article], runtime.identity)
        scored += [rescored(trial, calibrator) for trial in trials if trial.example.article == article]
    identity = {"dataset": "squad2", **dataclasses.asdict(runtime.identity), "kernel": runtime.info["kernel"]}
    return identity | summarize(scored), fit_trials(trials, runtime.identity)


def recalibrate(runtime: Runtime, name: str, examples: list[Example]) -> dict[str, Any]:
    """Fits on every second article, and reports on the others, beside the shipped fit."""
    fitted = set(list(dict.fromkeys(example.article for example in examples))[::2])
    own, others = (
        sample([example for example in examples if (example.article in fitted) == side], _CALIBRATION_QUESTIONS, seed=0)
        for side in (True, False)
    )
    before, shipped = evaluate(runtime, name, others, {}), runtime.pipeline.calibrator
    runtime.pipeline.calibrator = calibrate(runtime, own)
    report = evaluate(runtime, name, others, {})
    runtime.pipeline.calibrator = shipped
    report["intervals"]["shipped_error"] = before["intervals"]["calibration_error"]
    return report | {"shipped_error": before["calibration_error"], "fitted_on": len(own)}


def ship(calibrator: Calibrator) -> None:
    with FileLock(ROOT / ".results.lock"):
        others = [other for other in json.loads(FITS.read_text()) if other["model"] != calibrator.identity.model]
        FITS.write_text(
            json.dumps(sorted([*others, calibrator.to_dict()], key=lambda one: one["model"]), indent=2) + "\n"
        )


def load_results() -> dict[tuple[str, str], dict[str, Any]]:
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    return {(report["model"], report["run"]): report for report in map(json.loads, lines)}


def measure(data: Path, model: str, runs: list[str]) -> None:
    runtimes: dict[bool, Runtime] = {}
    for run in runs:
        name, _, variant = run.partition(":")
        exact = variant == "fp32"
        if exact not in runtimes:
            runtimes = {exact: Runtime(model, {"quantization": "none" if exact else "auto"})}
        runtime = runtimes[exact]
        count = SETS[name][runtime.info["kind"] == "encoder"]
        if name == "squad2":
            report, calibrator = cross_validate(runtime, whole_contexts(load_examples(data / "squad2.json"), count))
            if not exact:
                ship(calibrator)
                runtime.pipeline.calibrator = calibrator
        elif variant == "calibrated":
            report = recalibrate(runtime, name, load_examples(data / f"{name}.json"))
        else:
            parameters = {"max_windows": "all"} if variant == "all" else {}
            report = evaluate(runtime, name, held_out(data, name, count), parameters)
        # Time belongs to scripts/benchmark, which has the machine to itself.
        del report["seconds_per_question"], report["intervals"]["seconds_per_question"]
        print(model, run, {key: value for key, value in report.items() if isinstance(value, int | float)}, flush=True)
        with FileLock(ROOT / ".results.lock"):
            results = load_results() | {(model, run): {"run": run, **report}}
            RESULTS.write_text("".join(json.dumps(results[key]) + "\n" for key in sorted(results)))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    measure(Path(sys.argv[1]), sys.argv[2], sys.argv[3:] or list(SETS))
