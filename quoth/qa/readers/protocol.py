"""Read: what every reader, causal or encoder, takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from ...calibration import State
from ...engine.jobs import Pace, Yielding
from ...errors import InputError
from ...model.tokens import Tokenizer
from ...options import AnswerOptions
from ...requests import Question
from ...results import Answer
from ..windows import Sizes, Window

# How a reader's windows compare. Under "softmax" they share one unit of probability, by their logits.
# Under "max" they are separate opinions, and the best one stands.
Pooling = Literal["softmax", "max"]


@dataclass(frozen=True)
class WindowResult:
    """What one window says to one question."""

    window: Window
    spans: list[Answer]  # scored by their raw probabilities
    none: float  # the probability that this window holds no answer
    logit: float = 0.0  # for "softmax" pooling
    state: State | None = None  # a causal model's, as it is about to answer


ReadJob = Yielding[tuple[Question, WindowResult | InputError]]


class Reader(Protocol):
    tokenizer: Tokenizer
    pooling: Pooling

    def sizes(self, options: AnswerOptions) -> Sizes: ...

    def read(self, window: Window, floors: Mapping[Question, float], options: AnswerOptions, pace: Pace) -> ReadJob:
        """Yields each question with its result as soon as that is made, or with the error that fails it alone.

        Under "max" pooling, a span that is less likely than its question's floor need not be found.
        """
