"""Read: what every reader, causal or encoder, takes and gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from ...calibration import State
from ...engine.jobs import Pace, Yielding
from ...errors import InputError
from ...model.tokens import Tokenizer
from ...options import AnswerOptions
from ...requests import Question
from ...results import Answer
from ..windows import Sizes, Window, Windowing

# How a reader's windows compare. Under "softmax" they share one unit of probability, by their logits.
# Under "max" they are separate opinions, and the best one stands.
Pooling = Literal["softmax", "max"]
# With `many`, a span counts if it is at least this likely beside the best, and a window gives this many at most.
LEAST_SHARE, _MOST_SPANS = 0.04, 32


def spans_wanted(options: AnswerOptions) -> tuple[int, float]:
    """How many spans that do not overlap a reader must find, and the share of the best under which it may stop."""
    return (_MOST_SPANS, LEAST_SHARE) if options.many else (options.top_k, 0.0)


@dataclass(frozen=True)
class WindowResult:
    """What one window says to one question."""

    window: Window
    spans: list[Answer]  # scored by their raw probabilities, with offsets into the model's text
    none: float  # the probability that this window holds no answer
    logit: float = 0.0  # for "softmax" pooling
    state: State | None = None  # a causal model's, as it is about to answer
    mass: float = 1.0  # the probability of all spans together


ReadJob = Yielding[tuple[Question, WindowResult | InputError]]


class Reader(Protocol):
    tokenizer: Tokenizer
    pooling: Pooling
    shared_tokens: int  # how many tokens of its windows may share a pass. With 1, each is read after the other

    def sizes(self, options: AnswerOptions) -> Sizes: ...

    def prompt(self, window: Window, question: Question) -> list[int]:
        """The tokens that `read` gives the model."""

    def read(self, window: Window, floors: Mapping[Question, float], options: AnswerOptions, pace: Pace) -> ReadJob:
        """Yields each question with its result as soon as that is made, or with the error that fails it alone.

        Under "max" pooling, a span that is less likely than its question's floor need not be found.
        """


Read = Callable[[Window, Mapping[Question, float], AnswerOptions, Pace], ReadJob]
# Takes all the windows of each question, and gives a quicker `read` for them. It finds the best span of plain text.
Shortcut = Callable[[Mapping[Question, Sequence[Window]]], Read]


def windowing_for(reader: Reader, options: AnswerOptions) -> Windowing:
    return Windowing(reader.tokenizer, reader.sizes(options), options)
