"""The figures of an evaluation, each with a 95% confidence interval."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime import Runtime
from . import metrics
from .data import Example
from .trials import Trial, run_trials

Rows = NDArray[np.intp]
_RESAMPLES = 1000
_COVERAGES = [step / 10 for step in range(1, 11)]
LABELS = {
    "exact_match": "Exact match",
    "f1": "F1",
    "exact_quotes": "Exact quotes, %",
    "answerable_exact_match": "Answerable: exact match",
    "answerable_f1": "Answerable: F1",
    "unanswerable_accuracy": 'Unanswerable: said "no answer", %',
    "no_answer_precision": '"No answer" was right, %',
    "calibration_error": "Calibration error",
    "seconds_per_question": "Seconds a question",
}


def _percent(values: metrics.Floats, among: NDArray[np.bool_], rows: Rows) -> float:
    chosen = values[rows][among[rows]]
    return 100 * float(chosen.mean()) if len(chosen) else np.nan


def _interval(statistic: Callable[[Rows], float], resamples: list[Rows]) -> list[float]:
    return [round(float(bound), 4) for bound in np.nanpercentile([statistic(rows) for rows in resamples], [2.5, 97.5])]


def summarize(trials: list[Trial]) -> dict[str, Any]:
    """A reply is right if it is an exact match. The intervals come from resampling the questions."""
    pairs = [(trial.prediction.answers[0], trial.example) for trial in trials]
    right = np.array([metrics.exact_match(reply.answer, example.answers) for reply, example in pairs])
    overlap = np.array([metrics.f1(reply.answer, example.answers) for reply, example in pairs])
    quoted = np.array([float(example.context[reply.start : reply.end] == reply.answer) for reply, example in pairs])
    scores, seconds = np.array([reply.score for reply, _ in pairs]), np.array([trial.seconds for trial in trials])
    answerable = np.array([bool(example.answers) for _, example in pairs])
    abstained, everyone = np.array([not reply.answer for reply, _ in pairs]), np.ones(len(trials), dtype=bool)

    shares = {"exact_match": (right, everyone), "f1": (overlap, everyone), "exact_quotes": (quoted, ~abstained)}
    if not answerable.all():
        shares |= {"answerable_exact_match": (right, answerable), "answerable_f1": (overlap, answerable)}
    shares |= {"unanswerable_accuracy": (right, ~answerable), "no_answer_precision": (right, abstained)}
    statistics: dict[str, Callable[[Rows], float]] = {
        name: functools.partial(_percent, values, among) for name, (values, among) in shares.items() if among.any()
    }
    statistics["calibration_error"] = lambda rows: metrics.calibration_error(scores[rows], right[rows])
    statistics["seconds_per_question"] = lambda rows: float(seconds[rows].mean())

    resamples = list(np.random.default_rng(0).integers(len(trials), size=(_RESAMPLES, len(trials))))

    def coverage_row(coverage: float) -> dict[str, Any]:
        interval = _interval(lambda rows: metrics.accuracy_at(coverage, scores[rows], right[rows]), resamples)
        return {
            "coverage": coverage,
            "accuracy": round(metrics.accuracy_at(coverage, scores, right), 4),
            "interval": interval,
        }

    return {
        "questions": len(trials),
        "unanswerable": int((~answerable).sum()),
        "windows_read": sum(reply.windows.read for reply, _ in pairs),
        "windows_total": sum(reply.windows.total for reply, _ in pairs),
        **{name: round(statistic(np.arange(len(trials))), 4) for name, statistic in statistics.items()},
        "intervals": {name: _interval(statistic, resamples) for name, statistic in statistics.items()},
        "reliability": [
            {"score": round(score, 4), "accuracy": round(share, 4), "count": count}
            for score, share, count in metrics.reliability(scores, right)
        ],
        "coverage": [coverage_row(coverage) for coverage in _COVERAGES],
    }


def evaluate(runtime: Runtime, dataset: str, examples: list[Example], parameters: dict[str, Any]) -> dict[str, Any]:
    """A reply of "no answer" is allowed if some questions have none, unless the parameters say otherwise."""
    needed = {} if all(example.answers for example in examples) else {"handle_impossible_answer": True}
    return report_on(runtime, dataset, run_trials(runtime, examples, needed | parameters))


def report_on(runtime: Runtime, dataset: str, trials: list[Trial]) -> dict[str, Any]:
    identity = dataclasses.asdict(runtime.identity)
    return {"dataset": dataset, **identity, "kernel": runtime.info["kernel"], **summarize(trials)}


def as_text(report: dict[str, Any]) -> str:
    lines = [
        f"{report['questions']} questions, {report['unanswerable']} of them unanswerable (95% intervals in brackets)"
    ]
    for name, (low, high) in report["intervals"].items():
        digits = 3 if name in ("calibration_error", "seconds_per_question") else 1
        lines.append(f"{LABELS[name]:<36}{report[name]:>7.{digits}f}  [{low:.{digits}f}, {high:.{digits}f}]")
    for row in report["coverage"][1::2]:
        label, (low, high) = f"Right among the surest {row['coverage']:.0%}", row["interval"]
        lines.append(f"{label:<36}{100 * row['accuracy']:>7.1f}  [{100 * low:.1f}, {100 * high:.1f}]")
    return "\n".join(lines)
