"""What was found for a question, before anything is decided."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..calibration import Features, State
from ..errors import InputError, TimeLimitError
from ..results import Answer
from .readers.protocol import WindowResult

Failure = InputError | TimeLimitError  # of one question, while the others go on
# The score of a blank from a text with no value of the type. It may have one in a form that is not known.
NO_SUCH_VALUE = 0.9


@dataclass(frozen=True)
class Prediction:
    spans: Sequence[Answer]  # best first, each scored by its own chance of being right
    blank: Answer  # scored by the chance that there is no answer
    answerable: float = 1.0  # the most that the scores of rival spans may add up to
    threshold: float = 0.0  # what the best span must score to be the reply, unless `min_score` is given
    list_threshold: float = 0.25  # under this `answerable`, a list is empty unless the caller rules that out
    is_mislabelled: bool = False  # the best span stands under another field's label
    knows_ocr: bool = False  # the scores already allow for what OCR may have misread
    check_list: Callable[[Sequence[Answer]], str | None] | None = None  # gives a warning if members may be missing
    # For fitting a calibrator: what the reader made of the best span, and of each passage that it read.
    features: Features = field(default_factory=dict)
    state: State | None = None
    considered: Sequence[tuple[WindowResult, Features]] = ()
