"""The figures of an evaluation, each with a 95% confidence interval."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..calibration import ModelIdentity
from ..extraction.decision import confidence
from ..options import AnswerOptions
from ..requests import Question
from ..results import Rows
from ..runtime import Runtime
from ..sheet.cells import DOUBTFUL_BELOW
from . import acceptance, marking, metrics
from .data import Example
from .rows import cell_counts
from .trials import Trial, run_trials

Sample = NDArray[np.intp]
_RESAMPLES = 1000
_COVERAGES = [step / 10 for step in range(1, 11)]
LABELS = {
    "exact_match": "Exact match",
    "f1": "F1",
    "hit": "Overlaps a labelled span, %",
    "right_value": "Right date, of those labelled, %",
    "list_f1": "Lists: exact-match F1",
    "cell_f1": "Rows: F1 of their cells",
    "one_span": "Lists of one span, %",
    "exact_quotes": "Exact quotes, %",
    "answerable_exact_match": "Answerable: exact match",
    "answerable_f1": "Answerable: F1",
    "false_blanks": 'Answerable: said "no answer", %',
    "unanswerable_accuracy": 'Unanswerable: said "no answer", %',
    "no_answer_precision": '"No answer" was right, %',
    "calibration_error": "Calibration error",
    "seconds_per_question": "Seconds a question",
}


def _percent(values: metrics.Floats, among: NDArray[np.bool_], rows: Sample) -> float:
    chosen = values[rows][among[rows]]
    return 100 * float(chosen.mean()) if len(chosen) else np.nan


def _calibration_error(scores: metrics.Floats, right: metrics.Floats, among: NDArray[np.bool_], rows: Sample) -> float:
    rows = rows[among[rows]]
    return metrics.calibration_error(scores[rows], right[rows]) if len(rows) else np.nan


def _interval(statistic: Callable[[Sample], float], resamples: list[Sample]) -> list[float]:
    return [round(float(bound), 4) for bound in np.nanpercentile([statistic(rows) for rows in resamples], [2.5, 97.5])]


def _list_f1(counts: metrics.Floats, rows: Sample) -> float:
    right, given, wanted = counts[rows].sum(0)
    return 200 * float(right / (given + wanted)) if given + wanted else 100.0


def summarize(trials: list[Trial], options: AnswerOptions) -> dict[str, Any]:
    """The intervals come from resampling the questions."""
    pairs = [(trial.answers[0], trial.example) for trial in trials]
    lists = np.array([(trial.options or options).many for trial in trials])
    marks = (marking.correctness(t.answers, t.example, many=many) for t, many in zip(trials, lists, strict=True))
    right, overlap = np.array([*marks]).T
    quoted = np.array([float(example.context[reply.start : reply.end] == reply.answer) for reply, example in pairs])
    scores, seconds = np.array([reply.score for reply, _ in pairs]), np.array([trial.seconds for trial in trials])
    answerable = np.array([bool(example.answers) for _, example in pairs])
    abstained, everyone = np.array([not reply.answer for reply, _ in pairs]), np.ones(len(trials), dtype=bool)

    passages, dates = (np.array([reply.type == kind for reply, _ in pairs]) for kind in ("passage", "date"))

    exact = np.where(passages, [metrics.exact_match(reply.answer, example.answers) for reply, example in pairs], right)
    shares = {"exact_match": (exact, everyone), "f1": (overlap, everyone)}
    shares["hit"] = (right, answerable & passages)
    dated = dates & np.array([example.date is not None for _, example in pairs])
    shares["right_value"] = (np.array([float(reply.value == example.date) for reply, example in pairs]), dated)
    shares["one_span"] = (np.array([float(len(trial.answers) == 1) for trial in trials]), lists & ~abstained)
    shares["exact_quotes"] = (quoted, ~abstained)
    if not answerable.all():
        shares |= {"answerable_exact_match": (exact, answerable), "answerable_f1": (overlap, answerable)}
    if options.may_abstain or abstained.any():
        shares["false_blanks"] = (abstained.astype(float), answerable)
    shares |= {"unanswerable_accuracy": (right, ~answerable), "no_answer_precision": (right, abstained)}
    statistics: dict[str, Callable[[Sample], float]] = {
        name: functools.partial(_percent, values, among) for name, (values, among) in shares.items() if among.any()
    }
    if lists.any():
        counts = np.array([marking.list_counts(t.answers, t.example) for t in trials], float) * lists[:, None]
        statistics["list_f1"] = functools.partial(_list_f1, counts)
    tables = np.array([isinstance(reply, Rows) for reply, _ in pairs])
    if tables.any():
        cells = [cell_counts(r.rows, example.rows or ()) if isinstance(r, Rows) else (0, 0, 0) for r, example in pairs]
        statistics["cell_f1"] = functools.partial(_list_f1, np.array(cells, float))
    if not (lists | tables).all():  # a score is about one member or one cell, and not about them all
        statistics["calibration_error"] = functools.partial(_calibration_error, scores, right, ~(lists | tables))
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


def _acceptance(runtime: Runtime, trials: list[Trial], options: AnswerOptions) -> acceptance.Figures | None:
    """Of the fields. With no stated precision, those need no check that a sheet would not call doubtful."""
    learnt, cells = runtime.learnt, []
    stated = learnt.acceptance if learnt else None
    for trial in (each for each in trials if each.example.name or each.answers[0].accepted is not None):
        example, own, score = trial.example, trial.options or options, confidence(trial.answers)
        if learnt and stated:
            score *= learnt.is_as_trained(Question("", example.question, example.name), own)
        right, _ = marking.correctness(trial.answers, example, many=own.many)
        cells.append(acceptance.Cell(example.context, score if stated else round(score, 2), bool(right)))
    precision, threshold = (stated.precision, stated.threshold) if stated else (None, DOUBTFUL_BELOW)
    return acceptance.figures_of(cells, precision, threshold) if cells else None


def _about_model(runtime: Runtime) -> dict[str, Any]:
    """A reader that no question needed is not loaded for this."""
    if runtime.is_loaded:
        return dataclasses.asdict(runtime.identity) | {"kernel": runtime.info["kernel"]}
    unknown = [*(field.name for field in dataclasses.fields(ModelIdentity)), "kernel"]
    return dict.fromkeys(unknown) | {"model": str(runtime.settings.model)}


def evaluate(runtime: Runtime, dataset: str, examples: list[Example], parameters: dict[str, Any]) -> dict[str, Any]:
    """A reply of "no answer" is allowed if some questions have none, unless the parameters say otherwise."""
    needed = {} if all(example.answers for example in examples) else {"handle_impossible_answer": True}
    options = runtime.parser.defaults.for_answering(needed | parameters)
    trials = run_trials(runtime, examples, needed | parameters)
    report = {"dataset": dataset, **_about_model(runtime), **summarize(trials, options)}
    figures = _acceptance(runtime, trials, options)
    return report | ({"acceptance": figures} if figures else {})


def _heading(report: dict[str, Any]) -> str:
    return f"{report['questions']} questions, {report['unanswerable']} of them unanswerable (95% intervals in brackets)"


def _cells(report: dict[str, Any]) -> dict[str, str]:
    cells = {}
    for name, (low, high) in report["intervals"].items():
        digits = 3 if name in ("calibration_error", "seconds_per_question") else 1
        cells[LABELS[name]] = f"{report[name]:>7.{digits}f}  [{low:.{digits}f}, {high:.{digits}f}]"
    for row in report["coverage"][1::2]:
        label, (low, high) = f"Right among the surest {row['coverage']:.0%}", row["interval"]
        cells[label] = f"{100 * row['accuracy']:>7.1f}  [{100 * low:.1f}, {100 * high:.1f}]"
    return cells


def as_text(report: dict[str, Any]) -> str:
    rows = (f"{label:<36}{cell}" for label, cell in _cells(report).items())
    accepted = ["", acceptance.describe(report["acceptance"])] if "acceptance" in report else []
    return "\n".join([_heading(report), *rows, *accepted])


def side_by_side(reports: dict[str, dict[str, Any]]) -> str:
    """Several reports on the same questions."""
    columns = [{"": f"{name:>7}"} | _cells(report) for name, report in reports.items()]
    labels = dict.fromkeys(label for column in columns for label in column)
    rows = (f"{label:<36}" + "".join(f"{column.get(label, ''):<28}" for column in columns) for label in labels)
    return "\n".join([_heading(next(iter(reports.values()))), *map(str.rstrip, rows)])
