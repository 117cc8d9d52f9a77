"""One run of `quoth train`: score the untrained reader, learn the fields, calibrate."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..calibration import Calibrator
from ..errors import InputError
from ..evaluation.data import Example
from ..evaluation.trials import Trial
from ..extraction.learnt.model import Learnt
from ..fields import Field
from ..runtime import Runtime
from . import baseline, output
from .datasets import datasets_of, key_of
from .learning import Learner
from .scoring import Asker, key_for, marks
from .summary import Summary

_MOST_SAMPLED, _MOST_CALIBRATED = 120, 600
_FEWEST_OTHERS = 50  # questions that do not recur, for the untuned reader to get a new calibration


class Trainer:
    """`values` are the settings to write. Shares of `seconds`, counted from `began`, bound the slow parts."""

    def __init__(
        self, runtime: Runtime, examples: Sequence[Example], values: dict[str, Any], began: float, seconds: float
    ) -> None:
        self._runtime, self._examples, self._values = runtime, examples, dict(values)
        self._began, self._seconds = began, seconds
        self._base, self._fingerprint = runtime.engine.checkpoint, runtime.identity.fingerprint
        self._datasets = datasets_of(runtime, examples)
        # A sheet's fields may be absent, whether or not its checked rows show it.
        self._blanks = any(example.name or not example.answers for example in examples)
        self._asker = Asker(self._datasets, blanks=self._blanks)
        self._learnt: Learnt | None = None

    def _until(self, share: float) -> float:
        return self._began + share * self._seconds - time.monotonic()

    def _summary(self, before: Sequence[Trial]) -> Summary:
        documents = len({example.context for example in self._examples})
        return Summary(len(self._examples), documents, marks(before), datasets=self._datasets)

    def _learn(
        self, learner: Learner, reader: Runtime, unseen: set[str] | None, summary: Summary, seconds: float
    ) -> None:
        """`summary.trained` comes with the marks of the reader alone."""
        learning = learner.finish(reader, time.monotonic() + seconds, unseen)
        by_reader, learnt = dict(summary.trained or summary.untrained), marks([*learning.held_out.values()])
        summary.dropped = baseline.kept_by_reader(self._datasets, learnt, by_reader)
        kept = {t: f for t, f in zip(self._datasets, learning.learnt.fields, strict=True) if t not in summary.dropped}
        for dataset in self._datasets:
            own = learnt if dataset in kept else by_reader
            summary.trained |= {key: own[key] for case in dataset.cases if (key := key_for(case.example)) in own}
        summary.unread = {dataset for dataset, field in kept.items() if not field.reads}
        self._learnt = dataclasses.replace(learning.learnt, fields=[*kept.values()]) if kept else None

    def _keep(self, calibrator: Calibrator | None, summary: Summary) -> None:
        if calibrator:
            self._values["calibration"] = calibrator.to_dict()
            summary.notes.append(f"The scores of other questions are calibrated on {calibrator.questions} of them.")

    def fit(self) -> Summary:
        known = {key_of(dataset.cases[0].example) for dataset in self._datasets}
        others = [each for each in self._examples if key_of(each) not in known]
        calibrates = sum(bool(each.answers) and self._asker.is_plain(each) for each in others) >= _FEWEST_OTHERS
        if not (self._datasets or calibrates):
            raise InputError(
                "There is too little to learn from. Check two or more rows of a sheet, label the same question in "
                f"three or more documents, or label {_FEWEST_OTHERS} different questions."
            )
        sample = baseline.to_ask(self._datasets)[:_MOST_SAMPLED]
        summary = self._summary(self._asker.ask_in_order(self._runtime, sample, 0.25 * self._seconds))
        if self._datasets:
            learner = Learner(self._runtime, self._datasets, blanks=self._blanks)
            self._learn(learner, self._runtime, None, summary, self._until(0.55 if calibrates else 0.85))
        if calibrates:
            trials = self._asker.ask(self._runtime, others, self._until(0.8), _MOST_CALIBRATED)
            self._keep(self._asker.calibrate(self._runtime, trials, self._until(0.92)), summary)
        if others:
            summary.notes.append(f"{len(others):,} labels are of questions that do not recur. `--tune` learns those.")
        return summary

    def write(self, staged: Path, fields: Mapping[str, Field] | None, summary: Summary) -> None:
        """Without `fields`, the questions that most documents have become the model's own."""
        usual = (dataset for dataset in self._datasets if 2 * len(dataset.cases) > summary.documents)
        fields = fields or {dataset.name or dataset.field.question: dataset.field for dataset in usual}
        stored = {"fields": {name: field.to_json() for name, field in fields.items()}} if fields else {}
        output.write_folder(staged, self._values | stored, self._learnt, self._base, self._fingerprint, str(summary))
