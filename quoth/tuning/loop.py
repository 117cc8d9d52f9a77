"""A stage of tuning against the clock, which a rerun takes up after a kill."""

import itertools
import math
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
from tqdm import tqdm

from ..errors import InputError
from ..writing import replace_file
from .lora import Tuner
from .samples import TrainingSample

_BATCH, _SECONDS_UNSAVED = 8, 30
_TOGETHER = 4  # questions on one context, which a causal model then reads once
_CHECKPOINT_VERSION = "1"
_BAR = "Tuning: {percentage:3.0f}%|{bar}| {desc}"


@dataclass(frozen=True)
class Stage:
    """It ends after its `epochs` or its `seconds`, whichever comes first."""

    samples: Sequence[TrainingSample]
    rehearsals: Sequence[TrainingSample]
    epochs: float
    seconds: float
    schedule: tuple[float, float]  # its part of the learning rate's course, which runs from 0 to 1

    def batches(self) -> Iterator[list[TrainingSample]]:
        """In a seeded order, without end. Each has one rehearsal."""
        shuffler, others = random.Random(0), itertools.cycle([[each] for each in self.rehearsals] or [[]])
        same: dict[object, list[TrainingSample]] = {}
        for at, sample in enumerate(self.samples):
            same.setdefault(sample.prefix or at, []).append(sample)
        runs = [each[at : at + _TOGETHER] for each in same.values() for at in range(0, len(each), _TOGETHER)]
        while True:
            order = list(itertools.chain(*shuffler.sample(runs, len(runs))))
            yield from (order[at : at + _BATCH] + next(others) for at in range(0, len(order), _BATCH))


def _resume(tuner: Tuner, checkpoint: Path) -> tuple[int, float]:
    try:
        with safetensors.safe_open(checkpoint, "pt") as saved:
            about = saved.metadata()
        if about["version"] != _CHECKPOINT_VERSION:
            raise ValueError(f"its version is {about['version']}")
        tuner.restore(safetensors.torch.load_file(checkpoint))
        return int(about["steps"]), float(about["done"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"Tuning cannot go on from {checkpoint} ({error}). Remove it to start again.") from None


def run_stage(tuner: Tuner, stage: Stage, checkpoint: Path | None = None) -> int:
    """Returns the number of steps. The name of `checkpoint` must stand for the labels and the model."""
    steps, done = _resume(tuner, checkpoint) if checkpoint and checkpoint.exists() else (0, 0.0)
    most_steps, (first, last) = stage.epochs * math.ceil(len(stage.samples) / _BATCH), stage.schedule
    batches, before, loss = itertools.islice(stage.batches(), steps, None), done, None
    began = saved = time.monotonic()
    start = f"going on from step {steps}" if steps else ""
    with tqdm(desc=start, total=1.0, initial=done, bar_format=_BAR, mininterval=2, miniters=0, leave=False) as bar:
        while done < 1 and stage.samples:
            started, latest = time.monotonic(), tuner.step(next(batches), first + done * (last - first))
            now, steps, loss = time.monotonic(), steps + 1, latest if loss is None else 0.9 * loss + 0.1 * latest
            done = min(1.0, done + max(1 / most_steps, (now - started) / max(stage.seconds, 1e-3)) + 1e-9)
            left = bar.format_interval((now - began) * (1 - done) / (done - before))
            bar.set_description_str(f"step {steps}, loss {loss:.2f}, {left} left", refresh=steps == 1)
            bar.update(done - bar.n)
            if checkpoint and (done == 1 or now - saved > min(_SECONDS_UNSAVED, stage.seconds / 10)):
                about = {"version": _CHECKPOINT_VERSION, "steps": str(steps), "done": str(done)}
                replace_file(checkpoint, safetensors.torch.save(tuner.state(), about))
                saved = now
    return steps
