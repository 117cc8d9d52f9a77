"""One run of `quoth train --tune`: tune the reader, learn the fields with it, and keep it unless it is worse."""

import dataclasses
import hashlib
import random
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..calibration import Calibrator
from ..errors import InputError
from ..model.checkpoint import find_checkpoint
from ..model.fingerprint import fingerprint
from ..runtime import Runtime
from ..settings import FILE_NAME, MODEL_SOURCE, Settings, write_file
from ..training.datasets import groups_of
from ..training.scoring import is_clearly_worse, marks
from ..training.summary import Summary
from ..training.trainer import Trainer
from .loop import Stage, run_stage
from .lora import Tuner
from .samples import SampleBuilder

_MOST_SET_ASIDE, _FEWEST_READ = 120, 40
_EPOCHS, _LEAST_SAMPLES_SEEN, _LAST_STAGE = 3, 200, 0.92


class TuningTrainer(Trainer):
    def _set_aside(self) -> set[str]:
        """An eighth of the contexts. A stored checkpoint was trained on all the others, so the draw must not change."""
        groups = groups_of(self._examples)
        names = list(dict.fromkeys(groups.values()))
        drawn = set(random.Random(0).sample(names, len(names))[::8])
        held = [example.context for example in self._examples if groups[example.context] in drawn]
        return set(held[:_MOST_SET_ASIDE]) if len(groups) > 1 else set()

    def _checkpoint(self, folder: Path, template: str | None) -> Path:
        digest = hashlib.sha256(f"{self._runtime.identity} {template}".encode())
        for each in (each for each in self._examples if each.places or not each.answers):  # no other is tuned on
            digest.update(repr((each.question, each.places, len(each.context), each.context[:200])).encode())
        return folder.with_name(f".{folder.name}.tuning-{digest.hexdigest()[:16]}.safetensors")

    def _load(self, tuner: Tuner, staged: Path, values: Mapping[str, Any]) -> Runtime:
        tuner.save(staged)
        write_file(staged / FILE_NAME, values)
        return Runtime(staged, {"model": str(staged), "template": values.get("template")})

    def tune(self, staged: Path, folder: Path, template: str | None) -> tuple[Summary, Path]:
        """Leaves the tuned weights in `staged`. Also returns the checkpoint, to remove once they are safe."""
        untuned, unseen = self._runtime, self._set_aside()
        values = {name: value for name, value in self._values.items() if name not in (*MODEL_SOURCE, "calibration")}
        values |= {"model": "."} | ({"template": template} if template else {})
        samples = SampleBuilder(untuned.with_settings(template=template) if template else untuned)
        aside = [example for example in self._examples if example.context in unseen]
        first, last = samples.of([each for each in self._examples if each.context not in unseen]), samples.of(aside)
        if not first:
            raise InputError("No label can be tuned on: none of the answers is a quote from its context.")
        before = self._asker.ask(untuned, aside, 0.05 * self._seconds)
        summary, checkpoint = self._summary(before), self._checkpoint(folder, template)
        learner = self._learner(untuned) if self._datasets else None
        tuner, epochs = Tuner(untuned.settings), max(_EPOCHS, min(10, _LEAST_SAMPLES_SEEN / len(first)))
        rehearsals = samples.rehearsals(min(len(first), 500))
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
            reader, stop_at = tuned if enough else untuned, time.monotonic() + 0.04 * self._seconds
            self._choose(learner.finish(reader, stop_at, unseen if enough else None), summary)
        self._finish(summary)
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
        earlier = untuned.load().extractor.calibrator
        if earlier and not untuned.causal:  # a probe would not outlive the tuning
            self._values["calibration"] = dataclasses.replace(earlier, identity=identity).to_dict()
        summary.notes.append("Too few labels were set aside to calibrate other questions. Run `quoth calibrate`.")
