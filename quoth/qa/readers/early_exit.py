"""Reading only the likeliest windows of a question to the last layer. The rest keep what a probe made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from torch import Tensor

from ...engine.jobs import Pace, logits_of_each
from ...engine.sequences import Depth, ForwardRequest
from ...options import AnswerOptions
from ...requests import Question
from ..windows import Window
from .encoder import EncoderReader, Spans
from .protocol import ReadJob

# In nats, some three times the probe's error: how far a window may be behind the best, and behind "no answer".
# With 3 and 4 it is a twentieth quicker, and loses the best window for one question in fifty.
_BEHIND_THE_BEST, _BEHIND_NONE = 5.0, 6.0
_MOST_HELD = 6  # for a question, since each holds its hidden states
# How many pairs of tokens add up into a window's spans, and the share of the best under which they are negligible.
_OF_A_FINISHED, _OF_AN_EXITED = (64, 1e-3), (4, 1e-3)


class _Halfway(NamedTuple):
    logit: float
    spans: Spans
    request: ForwardRequest
    logits: Tensor


class EarlyExit:
    """For one request. What becomes of a window depends on its question's other windows, and not on their order."""

    def __init__(self, reader: EncoderReader, windows: Mapping[Question, Sequence[Window]]) -> None:
        self._reader = reader
        self._ranks = {question: {each: at for at, each in enumerate(own)} for question, own in windows.items()}
        self._unread = {question: len(own) for question, own in windows.items()}
        self._held = {question: list[_Halfway]() for question in windows}

    def read(self, window: Window, floors: Mapping[Question, float], options: AnswerOptions, pace: Pace) -> ReadJob:
        spans = Spans(window, options, pace)
        for batch in self._reader.batches(window, floors):
            requests = [
                replace(request, depth=Depth.TO_EXIT if len(self._ranks[question]) > 1 else Depth.LIKELY_TOKENS)
                for question, request in batch.items()
            ]
            each = yield from logits_of_each(requests, pace.deadline)
            for question, request, logits in zip(batch, requests, each, strict=True):
                if request.depth is Depth.TO_EXIT:
                    logit = float(logits[:, 1:].logsumexp(1).sum())
                    yield from self._weigh(question, _Halfway(logit, spans, request, logits), options, pace)
                else:
                    yield question, (yield from spans.result(logits, *_OF_A_FINISHED))

    def _weigh(self, question: Question, new: _Halfway, options: AnswerOptions, pace: Pace) -> ReadJob:
        """Lets go of the windows that are out of the race. With the question's last, finishes the others."""
        ranks = self._ranks[question]
        ranked = sorted([*self._held[question], new], key=lambda each: (-each.logit, ranks[each.spans.window]))
        held = [each for each in ranked[:_MOST_HELD] if each.logit > ranked[0].logit - _BEHIND_THE_BEST]
        self._unread[question] -= 1
        is_last, exited = not self._unread[question], ranked[len(held) :]
        self._held[question] = [] if is_last else held
        if is_last and options.may_abstain and all(e.logit < e.logits[:, 0].sum() - _BEHIND_NONE for e in held):
            exited, held = ranked, []
        for each in exited:
            yield question, (yield from each.spans.result(each.logits, *_OF_AN_EXITED))
        for each in held if is_last else ():
            (logits,) = yield from logits_of_each([replace(each.request, depth=Depth.LIKELY_TOKENS)], pace.deadline)
            yield question, (yield from each.spans.result(logits, *_OF_A_FINISHED))
