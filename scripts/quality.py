"""Measures the recommended models on public data: python scripts/quality.py DATA MODEL [RUN...]

DATA is a folder of SQuAD-format files named as in SETS. A RUN is a set's name, with `:fp32` for the
unquantized model, `:all` to read every window, or `:calibrated` for a calibrator of its own. Results go to
docs/results/quality.jsonl. The run `ship` writes the model's shipped calibrator instead.
"""

import dataclasses
import json
import random
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock

from quoth.calibration import Calibrator
from quoth.evaluation.data import Example, load_examples, sample
from quoth.evaluation.fitting import calibrate, fit_trials
from quoth.evaluation.report import evaluate, report_on
from quoth.evaluation.trials import Trial, run_trials
from quoth.options import AnswerOptions
from quoth.qa.selection import decide
from quoth.runtime import Runtime

ROOT = Path(__file__).parents[1]
FITS, RESULTS = ROOT / "quoth/fits.json", ROOT / "docs/results/quality.jsonl"
# Prompts were tuned on these articles, so no figure is reported on them.
TUNING_ARTICLES = ("Computational_complexity_theory", "Harvard_University", "Immune_system")
# How many questions are drawn. Every model gets the same ones.
SETS = {
    "squad2": 1400,
    "xquad.en": 200,
    "xquad.de": 100,
    "xquad.es": 100,
    "xquad.zh": 100,
    "covidqa": 60,
    "policyqa": 100,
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


def rescored(trials: list[Trial], calibrator: Calibrator, *, abstain: bool) -> list[Trial]:
    options = AnswerOptions(handle_impossible_answer=abstain)
    return [dataclasses.replace(trial, prediction=decide(trial.prediction, options, calibrator)) for trial in trials]


def cross_validate(runtime: Runtime, examples: list[Example]) -> dict[str, Any]:
    """Scores each article under a calibrator that was fitted on the others."""
    trials, scored = run_trials(runtime, examples, {}), []
    for article in sorted({example.article for example in examples} - set(TUNING_ARTICLES)):
        calibrator = fit_trials([trial for trial in trials if trial.example.article != article], runtime.identity)
        scored += rescored([trial for trial in trials if trial.example.article == article], calibrator, abstain=True)
    return report_on(runtime, "squad2", scored)


def recalibrate(runtime: Runtime, name: str, examples: list[Example]) -> dict[str, Any]:
    """Fits on every second article, and reports on the others, beside the shipped fit."""
    fitted = set(list(dict.fromkeys(example.article for example in examples))[::2])
    own, others = (
        sample([example for example in examples if (example.article in fitted) == side], _CALIBRATION_QUESTIONS, seed=0)
        for side in (True, False)
    )
    trials = run_trials(runtime, others, {})
    before = report_on(runtime, name, trials)
    report = report_on(runtime, name, rescored(trials, calibrate(runtime, own), abstain=False))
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
        if name in ("squad2", "ship"):
            examples = whole_contexts(load_examples(data / "squad2.json"), SETS["squad2"])
            if name == "ship":
                ship(calibrate(runtime, examples))
                runtimes = {}  # later runs load the new calibrator
                continue
            report = cross_validate(runtime, examples)
        elif variant == "calibrated":
            report = recalibrate(runtime, name, load_examples(data / f"{name}.json"))
        else:
            parameters = {"max_windows": "all"} if variant == "all" else {}
            report = evaluate(runtime, name, held_out(data, name, SETS[name]), parameters)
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
