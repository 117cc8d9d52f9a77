"""A run of tuning against the clock, which a rerun takes up after a kill."""

import itertools
import math
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import safetensors.torch
from tqdm import tqdm

from ..writing import replace_file
from .lessons import Lesson
from .tuning import Tuner

_BATCH, _SECONDS_UNSAVED = 8, 30
_BAR = "Tuning: {percentage:3.0f}%|{bar}| {desc}"


def steps_for(lessons: Sequence[Lesson], epochs: float) -> int:
    return math.ceil(epochs * len(lessons) / _BATCH)


def _batches(lessons: Sequence[Lesson], rehearsals: Sequence[Lesson]) -> Iterator[list[Lesson]]:
    """In a seeded order, without end. Each has one rehearsal."""
    shuffler, others = random.Random(0), itertools.cycle([[each] for each in rehearsals] or [[]])
    while True:
        order = shuffler.sample(lessons, len(lessons))
        yield from (order[at : at + _BATCH] + next(others) for at in range(0, len(order), _BATCH))


class Course:
    """`checkpoint` is read if it is there. Its name must stand for the labels and the model."""

    def __init__(self, tuner: Tuner, checkpoint: Path) -> None:
        self._tuner, self._checkpoint = tuner, checkpoint
        self.steps, self.progress, self._step_in_stage = 0, 0.0, 0
        if checkpoint.exists():
            with safetensors.safe_open(checkpoint, "pt") as saved:
                about = saved.metadata()
            tuner.restore(safetensors.torch.load_file(checkpoint))
            self.steps, self._step_in_stage = int(about["steps"]), int(about["step_in_stage"])
            self.progress = float(about["progress"])

    def _save(self) -> None:
        about = {"version": 1, "steps": self.steps, "step_in_stage": self._step_in_stage, "progress": self.progress}
        content = safetensors.torch.save(self._tuner.state(), {name: str(value) for name, value in about.items()})
        replace_file(self._checkpoint, content)

    def run(
        self,
        lessons: Sequence[Lesson],
        rehearsals: Sequence[Lesson],
        stage: tuple[float, float],
        steps: int,
        seconds: float,
    ) -> None:
        """Takes `progress` from one end of the `stage` to the other, in `steps` or in `seconds`, whichever is less."""
        first, last = stage
        batches = itertools.islice(_batches(lessons, rehearsals), self._step_in_stage, None)
        began = saved = time.monotonic()
        before, loss = self.progress, None
        with tqdm(total=1.0, initial=self.progress, bar_format=_BAR, mininterval=2, leave=False) as bar:
            while self.progress < last:
                started, latest = time.monotonic(), self._tuner.step(next(batches), self.progress)
                now, loss = time.monotonic(), latest if loss is None else 0.9 * loss + 0.1 * latest
                share = max(1 / steps, (now - started) / max(seconds, 1e-3))
                self.progress = min(last, self.progress + share * (last - first) + 1e-12)
                self.steps, self._step_in_stage = self.steps + 1, (self._step_in_stage + 1) * (self.progress < last)
                left = (now - began) * (1 - self.progress) / (self.progress - before)
                bar.set_description_str(f"step {self.steps}, loss {loss:.2f}, {bar.format_interval(left)} left", False)
                bar.update(self.progress - bar.n)
                if now - saved > _SECONDS_UNSAVED:
                    self._save()
                    saved = now
