"""One run of `quoth train`: learn the fields, compare them with the untrained reader, calibrate."""

import dataclasses
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..calibration import Calibrator
from ..errors import InputError
from ..evaluation.acceptance import Cell, advice, figures_of, threshold_for
from ..evaluation.data import Example
from ..evaluation.plot import draw_precision
from ..evaluation.trials import Trial
from ..extraction.learnt.model import Acceptance, Learnt
from ..fields import Field
from ..runtime import Runtime
from . import baseline, output
from .choices import ChoiceLearner
from .datasets import datasets_of, key_of
from .habits import habits_of
from .learning import Learner, Learning
from .scoring import Asker, key_for, marks
from .summary import Summary
from .tables import TableLearner

_MOST_SAMPLED, _MOST_CALIBRATED = 120, 600
_FEWEST_OTHERS = 50  # questions that do not recur, for the untuned reader to get a new calibration


class Trainer:
    """`values` are the settings to write. Shares of `seconds`, counted from `began`, bound the slow parts."""

    def __init__(
        self,
        runtime: Runtime,
        examples: Sequence[Example],
        values: dict[str, Any],
        began: float,
        seconds: float,
        precision: float,
    ) -> None:
        if locale := output.locale_in(values):
            defaults = runtime.settings.parameters
            answering = {**defaults.answering, "locale": locale}
            runtime = runtime.with_settings(parameters=dataclasses.replace(defaults, answering=answering))
        self._runtime, self._labels, self._values = runtime, examples, dict(values)
        self._examples = [each for each in examples if each.field is None or each.field.is_quote]
        self._precision, self._habits = precision, habits_of(examples)
        self._began, self._seconds = began, seconds
        self._base, self._fingerprint = runtime.engine.checkpoint, runtime.identity.fingerprint
        self._fields = datasets_of(runtime, examples)
        self._datasets = [each for each in self._fields if each.field.is_quote]
        # A sheet's fields may be absent, whether or not its checked rows show it.
        self._blanks = any(example.name or not example.answers for example in examples)
        self._asker = Asker(self._datasets, self._habits, blanks=self._blanks)
        self._learnt: Learnt | None = None

    def _until(self, share: float) -> float:
        return self._began + share * self._seconds - time.monotonic()

    def _summary(self, before: Sequence[Trial]) -> Summary:
        documents = len({example.context for example in self._labels})
        return Summary(len(self._labels), documents, marks(before), datasets=self._fields)

    def _learner(self, runtime: Runtime) -> Learner:
        return Learner(runtime, self._datasets, self._habits, blanks=self._blanks)

    def _choose(self, learning: Learning, summary: Summary) -> None:
        """Between what was learnt and the reader, for each field. `summary.trained` has any marks of a tuned reader."""
        by_reader, learnt = dict(summary.trained or summary.untrained), marks([*learning.held_out.values()])
        summary.dropped = baseline.kept_by_reader(self._datasets, learnt, by_reader)
        kept = {t: f for t, f in zip(self._datasets, learning.learnt.fields, strict=True) if t not in summary.dropped}
        for dataset in self._datasets:
            keys, own = [key_for(case.example) for case in dataset.cases], learnt if dataset in kept else by_reader
            summary.trained |= {key: own[key] for key in keys if key in own}
        summary.unread = learning.unread
        summary.reading = {dataset for dataset, field in kept.items() if field.span_ranker and field.reads}
        self._learnt = dataclasses.replace(learning.learnt, fields=[*kept.values()])

    def _add_choices_and_tables(self, learnt: Learnt, summary: Summary) -> Learnt:
        """They need no reader."""
        choices, trials, tables = None, list[Trial](), []
        if datasets := [each for each in self._fields if each.field.choices]:
            choices, trials = ChoiceLearner(self._runtime, datasets, self._habits).finish()
        for learner in (TableLearner(self._runtime, each, self._habits) for each in self._fields if each.field.columns):
            tables.append(learner.fit())
            trials += learner.held_out()
        summary.trained |= marks(trials)
        return dataclasses.replace(learnt, choices=choices, tables=tables)

    def _random_cells(self, summary: Summary) -> Iterator[Cell]:
        """Documents that were chosen for being hard teach, but say nothing of how the others will do."""
        for dataset in self._fields:
            for key in (key_for(case.example) for case in dataset.cases if case.example.is_random):
                mark = summary.trained.get(key)
                if dataset in summary.dropped:
                    yield Cell(key[1], 0.0, bool(mark and mark.right))
                elif mark:
                    yield Cell(key[1], mark.confidence, bool(mark.right))

    def _finish(self, summary: Summary) -> None:
        """Learns the rest, and finds the score from which the cells of all fields are accepted."""
        if not self._fields:
            return
        learnt = self._add_choices_and_tables(self._learnt or Learnt(habits=self._habits), summary)
        summary.sample = cells = [*self._random_cells(summary)]
        acceptance = Acceptance(self._precision, threshold_for(cells, self._precision) if cells else None)
        if cells:
            summary.acceptance = figures_of(cells, self._precision, acceptance.threshold)
            summary.advice = advice(cells, self._precision) if acceptance.threshold is None else ""
        if not all(each.is_random for each in self._labels):
            count = len({each.document for each in cells})
            summary.notes.append(f"Only the documents that were drawn at random count for the precision: {count}.")
        languages = sorted({case.text.document.language or "" for each in self._fields for case in each.cases} - {""})
        self._learnt = dataclasses.replace(learnt, acceptance=acceptance, languages=languages)

    def _keep(self, calibrator: Calibrator | None, summary: Summary) -> None:
        if calibrator:
            self._values["calibration"] = calibrator.to_dict()
            summary.notes.append(f"The scores of other questions are calibrated on {calibrator.questions} of them.")

    def fit(self) -> Summary:
        known = {key_of(dataset.cases[0].example) for dataset in self._datasets}
        others = [each for each in self._examples if key_of(each) not in known]
        calibrates = sum(bool(each.answers) and self._asker.is_plain(each) for each in others) >= _FEWEST_OTHERS
        if not (self._fields or calibrates):
            raise InputError(
                "There is too little to learn from. Check two or more rows of a sheet, label the same question in "
                f"three or more documents, or label {_FEWEST_OTHERS} different questions."
            )
        summary = self._summary([])
        if self._datasets:
            learner = self._learner(self._runtime)
            learning = learner.finish(self._runtime, time.monotonic() + self._until(0.35 if calibrates else 0.65))
            sample = baseline.to_ask(self._datasets, marks([*learning.held_out.values()]))[:_MOST_SAMPLED]
            summary.untrained = marks(self._asker.ask_in_order(self._runtime, sample, 0.25 * self._seconds))
            self._choose(learning, summary)
        self._finish(summary)
        if calibrates:
            trials = self._asker.ask(self._runtime, others, self._until(0.8), _MOST_CALIBRATED)
            self._keep(self._asker.calibrate(self._runtime, trials, self._until(0.92)), summary)
        if others:
            summary.notes.append(f"{len(others):,} labels are of questions that do not recur. `--tune` learns those.")
        return summary

    def write(self, staged: Path, fields: Mapping[str, Field] | None, summary: Summary) -> None:
        """Without `fields`, the questions that most documents have become the model's own."""
        usual = (dataset for dataset in self._fields if 2 * len(dataset.cases) > summary.documents)
        fields = fields or {dataset.name or dataset.field.question: dataset.field for dataset in usual}
        stored = {"fields": {name: field.to_json() for name, field in fields.items()}} if fields else {}
        if summary.acceptance:
            draw_precision(summary.acceptance, staged / output.PLOT)
        output.write_folder(staged, self._values | stored, self._learnt, self._base, self._fingerprint, str(summary))
