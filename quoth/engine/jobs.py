"""Jobs: work written as generators that stop before each forward pass.

A job yields a list of `ForwardRequest`s for one pass, and is sent their logits. It may also yield a `Piece` of its
reply, None to let others run, or a `Future` to be resumed once that is done. Whoever drives it decides when passes run
and which of them are shared.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import sys
import time
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import NumericError, OutOfMemoryError, TimeLimitError
from ..results import Piece
from ..text.cutting import BLOCK
from .sequences import ForwardRequest

if TYPE_CHECKING:
    from torch import Tensor

T = TypeVar("T")
Step = list[ForwardRequest] | Piece | Future[Any] | None
Reply = list["Tensor"] | Exception | None
Job = Generator[Step, Any, T]
# A job that yields its values one at a time, so that a deadline loses none of those that are done.
Yielding = Generator[Step | T, Any, None]
Forward = Callable[[list[ForwardRequest]], list["Tensor"]]


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds if seconds else math.inf

    def extend(self, seconds: float) -> None:
        self._end += seconds

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end

    def check(self) -> None:
        if self.passed:
            raise TimeLimitError(
                f"`max_seconds` ({self._seconds:g}) ran out before this was answered. "
                "Send less in one request, or raise that setting."
            )


class Pace:
    """Pauses work on text as often as passes would, so that other requests run and the deadline holds."""

    def __init__(self, deadline: Deadline) -> None:
        self.deadline, self._work = deadline, 0

    def spend(self, work: int) -> Job[None]:
        """Call it before each step. A unit of `work` is about what tokenizing one character takes."""
        self._work += work
        if self._work > BLOCK:
            self._work = work
            yield None
            self.deadline.check()

    def run(self, steps: Generator[int, None, T]) -> Job[T]:
        """Drives work that knows nothing of jobs, and yields what each step costs."""
        while True:
            try:
                work = next(steps)
            except StopIteration as stop:
                result: T = stop.value
                return result
            yield from self.spend(work)


def check_finite(logits: Tensor) -> None:
    """Minus infinity is a fair way to rule a token out. NaN and plus infinity are not."""
    if logits.numel() and not logits.amax(-1).isfinite().all():
        raise NumericError(
            "The model's logits are NaN or infinite. If its weights are whole, they overflow float16: set `dtype` to "
            '"bfloat16" or "float32". bitsandbytes itself works in float16, so `quantization` may need to be "none".'
        )


def logits_of_each(requests: list[ForwardRequest], deadline: Deadline) -> Job[list[Tensor]]:
    """No pass begins after the deadline."""
    deadline.check()
    each: list[Tensor] = yield requests
    for logits in each:
        check_finite(logits)
    return each


def logits_of(request: ForwardRequest, deadline: Deadline) -> Job[Tensor]:
    return (yield from logits_of_each([request], deadline))[0]


def size_of(requests: list[ForwardRequest]) -> int:
    return sum(len(request.tokens) for request in requests)


def together(jobs: Iterable[Job[None]], most_tokens: int, deadline: Deadline) -> Job[None]:
    """Runs jobs side by side, in passes of up to `most_tokens`. Each starts only when a pass has room for more."""
    unstarted, waiting = iter(jobs), dict[Job[None], list[ForwardRequest]]()

    def resume(job: Job[None], reply: Reply) -> Job[None]:
        with contextlib.suppress(StopIteration):
            step = job.send(reply)
            while not isinstance(step, list):
                step = job.send((yield step))
            waiting[job] = step

    while True:
        while sum(map(size_of, waiting.values())) < most_tokens and (job := next(unstarted, None)):
            yield from resume(job, None)
        if not waiting:
            return
        totals = itertools.accumulate(map(size_of, waiting.values()))
        taken = {job: waiting.pop(job) for job in [*waiting][: max(1, sum(total <= most_tokens for total in totals))]}
        deadline.check()
        logits = iter((yield [*itertools.chain(*taken.values())]))
        for job, requests in taken.items():
            yield from resume(job, [*itertools.islice(logits, len(requests))])


@contextlib.contextmanager
def named_memory_errors() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        import torch

        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "allocate memory" not in str(error):
            raise
        # The frames hold the failed pass's tensors, and those that are still running hold the error in a cycle.
        traceback.clear_frames(error.__traceback__)
        error.__traceback__ = None
        torch.cuda.empty_cache()
        raise OutOfMemoryError(
            "This request ran out of memory. Send less text, lower `max_new_tokens`, or use a larger instance."
        ) from None


def _inference_mode() -> contextlib.AbstractContextManager[Any]:
    """torch takes seconds to import, and a job that has not needed it yet has no tensors."""
    if "torch" not in sys.modules:
        return contextlib.nullcontext()
    import torch

    return torch.inference_mode()


def advance(job: Job[T], reply: Reply) -> Step:
    """Runs a job up to its next stop. A failed pass is raised inside the job that asked for it."""
    with _inference_mode(), named_memory_errors():
        return job.throw(reply) if isinstance(reply, Exception) else job.send(reply)


def stream(job: Job[T], forward: Forward) -> Generator[Piece, None, T]:
    """Drives one job alone."""
    reply: Reply = None
    with contextlib.closing(job):
        while True:
            try:
                step, reply = advance(job, reply), None
            except StopIteration as stop:
                result: T = stop.value
                return result
            if isinstance(step, Piece):
                yield step
            elif isinstance(step, Future):
                wait([step])
            elif step is not None:
                try:
                    reply = forward(step)
                except OutOfMemoryError as error:
                    reply = error


def finish(job: Job[T], forward: Forward) -> T:
    pieces = stream(job, forward)
    while True:
        try:
            next(pieces)
        except StopIteration as stop:
            result: T = stop.value
            return result


def receive(job: Yielding[T], take: Callable[[T], object]) -> Job[None]:
    """Hands a job's values to `take`, and passes its steps on."""
    reply = None
    with contextlib.closing(job), contextlib.suppress(StopIteration):
        while True:
            step, reply = job.send(reply), None
            if isinstance(step, list | Piece | Future | None):
                reply = yield step
            else:
                take(step)
