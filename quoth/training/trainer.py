"""One run of `quoth train`: score the untrained reader, tune it, learn the fields, calibrate."""

import dataclasses
import hashlib
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..calibration import Calibrator
from ..errors import InputError
from ..evaluation.data import Example
from ..evaluation.trials import Trial
from ..fields import Field
from ..model.checkpoint import find_checkpoint
from ..model.fingerprint import fingerprint
from ..qa.learnt.model import Learnt
from ..runtime import Runtime
from ..settings import FILE_NAME, MODEL_SOURCE, Settings, write_file
from . import baseline, output
from .cases import folds_of, key_of, topics_of
from .learning import Learner
from .lessons import Lessons
from .scoring import Asker, is_clearly_worse, key_for, marks
from .summary import Summary

if TYPE_CHECKING:
    from .tuning import Tuner

_MOST_SAMPLED, _MOST_SET_ASIDE, _MOST_CALIBRATED, _FEWEST_READ = 120, 120, 600, 40
_FEWEST_OTHERS = 50  # questions that do not recur, for the untuned reader to get a new calibration
_EPOCHS, _LEAST_LESSONS_SEEN, _LAST_STAGE = 3, 200, 0.92


class Trainer:
    """`values` are the settings to write. Shares of `seconds`, counted from `began`, bound the slow parts."""

    def __init__(
        self, runtime: Runtime, examples: Sequence[Example], values: dict[str, Any], began: float, seconds: float
    ) -> None:
        self._runtime, self._examples, self._values = runtime, examples, dict(values)
        self._began, self._seconds = began, seconds
        self._base, self._fingerprint = runtime.engine.checkpoint, runtime.identity.fingerprint
        self._topics = topics_of(runtime, examples)
        # A sheet's fields may be absent, whether or not its checked rows show it.
        self._blanks = any(example.name or not example.answers for example in examples)
        self._asker = Asker(self._topics, blanks=self._blanks)
        self._learnt: Learnt | None = None

    def _until(self, share: float) -> float:
        return self._began + share * self._seconds - time.monotonic()

    def _summary(self, before: Sequence[Trial]) -> Summary:
        documents = len({example.context for example in self._examples})
        return Summary(len(self._examples), documents, marks(before), topics=self._topics)

    def _learn(
        self, learner: Learner, reader: Runtime, unseen: set[str] | None, summary: Summary, seconds: float
    ) -> None:
        """`summary.trained` comes with the marks of the reader alone."""
        learning = learner.finish(reader, time.monotonic() + seconds, unseen)
        by_reader, learnt = dict(summary.trained or summary.untrained), marks([*learning.held_out.values()])
        summary.dropped = baseline.kept_by_reader(self._topics, learnt, by_reader)
        kept = {t: f for t, f in zip(self._topics, learning.learnt.fields, strict=True) if t not in summary.dropped}
        for topic in self._topics:
            own = learnt if topic in kept else by_reader
            summary.trained |= {key: own[key] for case in topic.cases if (key := key_for(case.example)) in own}
        summary.unread = {topic for topic, field in kept.items() if not field.reads}
        self._learnt = dataclasses.replace(learning.learnt, fields=[*kept.values()]) if kept else None

    def _keep(self, calibrator: Calibrator | None, summary: Summary) -> None:
        if calibrator:
            self._values["calibration"] = calibrator.to_dict()
            summary.notes.append(f"The scores of other questions are calibrated on {calibrator.questions} of them.")

    def fit(self) -> Summary:
        """Without tuning."""
        known = {key_of(topic.cases[0].example) for topic in self._topics}
        others = [each for each in self._examples if key_of(each) not in known]
        calibrates = sum(bool(each.answers) and self._asker.is_plain(each) for each in others) >= _FEWEST_OTHERS
        if not (self._topics or calibrates):
            raise InputError(
                "There is too little to learn from. Check two or more rows of a sheet, label the same question in "
                f"three or more documents, or label {_FEWEST_OTHERS} different questions."
            )
        sample = baseline.to_ask(self._topics)[:_MOST_SAMPLED]
        summary = self._summary(self._asker.ask_in_order(self._runtime, sample, 0.25 * self._seconds))
        if self._topics:
            learner = Learner(self._runtime, self._topics, blanks=self._blanks)
            self._learn(learner, self._runtime, None, summary, self._until(0.55 if calibrates else 0.85))
        if calibrates:
            trials = self._asker.ask(self._runtime, others, self._until(0.8), _MOST_CALIBRATED)
            self._keep(self._asker.calibrate(self._runtime, trials, self._until(0.92)), summary)
        if others:
            summary.notes.append(f"{len(others):,} labels are of questions that do not recur. `--tune` learns those.")
        return summary

    def _set_aside(self) -> set[str]:
        folds = folds_of(self._examples, 8)
        held = [example.context for example in self._examples if folds[example.context] == 0]
        return set(held[:_MOST_SET_ASIDE]) if len(folds) > 1 else set()

    def _checkpoint(self, folder: Path, template: str | None) -> Path:
        digest = hashlib.sha256(f"{self._runtime.identity} {template}".encode())
        for each in self._examples:
            digest.update(repr((each.question, each.places, len(each.context), each.context[:200])).encode())
        return folder.with_name(f".{folder.name}.tuning-{digest.hexdigest()[:16]}.safetensors")

    def _load(self, tuner: "Tuner", staged: Path, values: Mapping[str, Any]) -> Runtime:
        tuner.save(staged)
        write_file(staged / FILE_NAME, values)
        return Runtime(staged, {"model": str(staged), "template": values.get("template")})

    def tune(self, staged: Path, folder: Path, template: str | None) -> tuple[Summary, Path]:
        """Leaves the tuned weights in `staged`. Also returns the checkpoint, to remove once they are safe."""
        from .course import Stage, run_stage
        from .tuning import Tuner

        untuned, unseen = self._runtime, self._set_aside()
        values = {name: value for name, value in self._values.items() if name not in (*MODEL_SOURCE, "calibration")}
        values |= {"model": "."} | ({"template": template} if template else {})
        lessons = Lessons(untuned.with_settings(template=template) if template else untuned)
        aside = [example for example in self._examples if example.context in unseen]
        first, last = lessons.of([each for each in self._examples if each.context not in unseen]), lessons.of(aside)
        if not first:
            raise InputError("No label can be tuned on: none of the answers is in its context.")
        before = self._asker.ask(untuned, aside, 0.05 * self._seconds)
        summary, checkpoint = self._summary(before), self._checkpoint(folder, template)
        learner = Learner(untuned, self._topics, blanks=self._blanks) if self._topics else None
        tuner, epochs = Tuner(untuned.settings), max(_EPOCHS, min(10, _LEAST_LESSONS_SEEN / len(first)))
        rehearsals = lessons.rehearsals(min(len(first), 500))
        steps = run_stage(tuner, Stage(first, rehearsals, epochs, self._until(0.78), (0, _LAST_STAGE)), checkpoint)

        tuned = self._load(tuner, staged, values)
        after = self._asker.ask(tuned, aside, 0.05 * self._seconds)
        if worse := is_clearly_worse(marks(after), summary.untrained):
            summary.notes.append("Tuning made the reader clearly worse, so the untuned one is kept.")
            shutil.rmtree(staged)
            staged.mkdir()
        else:
            self._runtime, self._values, summary.trained = tuned, values, marks(after)
        if learner:
            # The tuned reader is too sure of what it has seen. With little else, the untuned one stands in for it.
            enough = not worse and sum(map(len, learner.to_read(unseen).values())) >= _FEWEST_READ
            self._learn(
                learner, tuned if enough else untuned, unseen if enough else None, summary, 0.04 * self._seconds
            )
        if not worse:
            calibrator = self._asker.calibrate(tuned, after, 0.02 * self._seconds)
            steps += run_stage(tuner, Stage(last, rehearsals[::-1], 1, 0.05 * self._seconds, (_LAST_STAGE, 1)))
            tuner.save(staged)
            self._fingerprint = fingerprint(find_checkpoint(Settings(model=str(staged))))
            summary.notes.append(f"The reader was tuned for {steps:,} steps.")
            self._calibrate_tuned(calibrator, untuned, folder.name, summary)
        return summary, checkpoint

    def _calibrate_tuned(self, own: Calibrator | None, untuned: Runtime, name: str, summary: Summary) -> None:
        """The last steps are few and small, so a fit from just before them still holds."""
        identity = dataclasses.replace(self._runtime.identity, model=name, fingerprint=self._fingerprint)
        if own:
            self._keep(dataclasses.replace(own, identity=identity), summary)
            return
        if untuned.router.calibrator and not untuned.causal:  # a probe would not outlive the tuning
            self._values["calibration"] = dataclasses.replace(untuned.router.calibrator, identity=identity).to_dict()
        summary.notes.append("Too few labels were set aside to calibrate other questions. Run `quoth calibrate`.")

    def write(self, staged: Path, fields: Mapping[str, Field] | None, summary: Summary) -> None:
        """Without `fields`, the questions that most documents have become the model's own."""
        usual = (topic for topic in self._topics if 2 * len(topic.cases) > summary.documents)
        fields = fields or {topic.name or topic.field.question: topic.field for topic in usual}
        stored = {"fields": {name: field.to_json() for name, field in fields.items()}} if fields else {}
        output.write_folder(staged, self._values | stored, self._learnt, self._base, self._fingerprint, str(summary))
