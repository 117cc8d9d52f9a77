"""What every reader, causal or encoder, takes and gives."""

import heapq
from dataclasses import dataclass, field, replace
from typing import Protocol

from ...engine.jobs import Deadline, Job
from ...errors import InputError
from ...model.tokens import Tokenizer
from ...options import AnswerOptions
from ...results import FinishReason
from ..calibration import State
from ..windows import Window


@dataclass(frozen=True)
class Candidate:
    text: str
    start: int
    end: int
    probability: float
    finish_reason: FinishReason | None = None


@dataclass(frozen=True)
class WindowResult:
    """One window's candidates for one question."""

    window: Window
    candidates: list[Candidate]
    none: float  # the probability that this window holds no answer
    # For models that always pick something: the log of this window's weight against the others.
    strength: float | None = None
    state: State | None = None  # a causal model's, as it is about to answer


@dataclass(eq=False)
class Question:
    """A question on its way to an answer."""

    name: str  # what an error calls it
    text: str  # with single spaces
    window_size: int
    windows: dict[Window, float] = field(default_factory=dict)  # those to read, and the weight that ranking gave
    total: int = 0
    results: list[WindowResult] = field(default_factory=list)
    error: InputError | None = None  # it fails alone, and the others go on
    _best: dict[str, float] = field(default_factory=dict)

    def add(self, result: WindowResult) -> None:
        if result.strength is None:  # made to answer, a causal model can be as sure of any window as of the right one
            weight = self.windows[result.window]
            weighed = [replace(found, probability=found.probability * weight) for found in result.candidates]
            result = replace(result, candidates=weighed)
        self.results.append(result)
        for candidate in result.candidates:
            self._best[candidate.text] = max(candidate.probability, self._best.get(candidate.text, 0.0))

    def floor(self, window: Window, count: int) -> float:
        """The probability that a span of this window must beat to be among the best `count` so far."""
        if len(self._best) < count:
            return 0.0
        self._best = dict(heapq.nlargest(count, self._best.items(), key=lambda pair: pair[1]))
        return min(self._best.values()) / self.windows[window]


@dataclass(frozen=True)
class Sizes:
    """A reader's defaults and limits, in tokens."""

    max_seq_len: int
    doc_stride: int
    max_question_len: int
    max_windows: int
    limit: int  # the largest `max_seq_len`
    separators: int = 0  # the part of `max_seq_len` that the model's own tokens take


class Reader(Protocol):
    tokenizer: Tokenizer

    def sizes(self, options: AnswerOptions) -> Sizes: ...

    def read(self, window: Window, questions: list[Question], options: AnswerOptions, deadline: Deadline) -> Job[None]:
        """Adds a reading of the window to each question, as soon as it is made."""
