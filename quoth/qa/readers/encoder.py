"""Reading with a `...ForQuestionAnswering` encoder, which scores each token as a start and as an end."""

import bisect
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ...engine.core import Engine
from ...engine.jobs import Job, Pace, logits_of_each, size_of
from ...engine.pairs import pair_request
from ...engine.sequences import ForwardRequest
from ...errors import InputError
from ...options import AnswerOptions
from ...requests import NO_GENERATION, Question
from ...results import Answer
from ...text.cutting import Span
from ...text.edges import Edges
from ...text.model_text import ADDED, ModelText
from ..targets import Targets, overlaps
from ..windows import Sizes, Window
from .protocol import Pooling, ReadJob, WindowResult, spans_wanted

_WINDOW, _OVERLAP, _QUESTION, _WINDOWS_READ = 384, 128, 192, 5
# Pairs of tokens that are added up into spans before the best spans are picked.
_PAIRS = 64

Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]


class EncoderReader:
    pooling: Pooling = "softmax"

    def __init__(self, engine: Engine) -> None:
        self.tokenizer, self._max_tokens, self.shared_tokens = engine.tokenizer, engine.max_tokens, engine.shared_tokens

    def sizes(self, options: AnswerOptions) -> Sizes:
        if options.mode == "generate":
            raise InputError(f'`mode` is "generate". {NO_GENERATION}')
        window = min(_WINDOW, self._max_tokens)
        separators = sum(side is None for side, _, _ in self.tokenizer.pair_layout)
        return Sizes(window, _OVERLAP, min(_QUESTION, window // 2), _WINDOWS_READ, self._max_tokens, separators, True)

    def _request(self, window: Window, question: Question) -> ForwardRequest:
        return pair_request(self.tokenizer, self.tokenizer.encode_plain(question.text).ids, window.ids.tolist())

    def prompt(self, window: Window, question: Question) -> list[int]:
        return self._request(window, question).tokens

    def batches(self, window: Window, questions: Iterable[Question]) -> Iterator[dict[Question, ForwardRequest]]:
        batch: dict[Question, ForwardRequest] = {}
        for question in questions:
            request = self._request(window, question)
            if batch and size_of([*batch.values(), request]) > self.shared_tokens:
                yield batch
                batch = {}
            batch[question] = request
        yield from filter(None, [batch])

    def read(self, window: Window, floors: Mapping[Question, float], options: AnswerOptions, pace: Pace) -> ReadJob:
        spans = Spans(window, options, pace)
        for batch in self.batches(window, floors):
            each = yield from logits_of_each([*batch.values()], pace.deadline)
            for question, logits in zip(batch, each, strict=True):
                yield question, (yield from spans.result(logits))


class Spans:
    """Those of one window, whatever the question."""

    def __init__(self, window: Window, options: AnswerOptions, pace: Pace) -> None:
        self.window, self._options, self._pace, self._targets = window, options, pace, Targets(window, options)
        self._firsts, self._lasts = _pairs(window, self._targets, options.max_answer_len)
        self._bounds = np.stack([window.offsets[self._firsts, 0], window.offsets[self._lasts, 1]], 1)

    def result(self, logits: Tensor, most: int = _PAIRS, least: float = 0) -> Job[WindowResult]:
        """The `most` likeliest pairs of tokens add up into spans, but for those under a share of the best."""
        own = logits.double().numpy()  # for so few numbers, waking torch's threads would be most of the time
        window, (starts, ends) = self.window, np.exp(own - np.logaddexp.reduce(own, 1, keepdims=True))
        probabilities = starts[1:][self._firsts] * ends[1:][self._lasts]
        summed = min(most, int((probabilities >= least * probabilities.max(initial=0)).sum()))
        spans = yield from self._best(probabilities, summed)
        # A window counts by its spans, and for a type by those of that type alone.
        mass, none = float(probabilities.sum()), float(starts[0] * ends[0])
        logit = float(np.logaddexp.reduce(own[:, 1:], 1).sum()) if spans else -1e9
        logit += 0 if window.mentions is None else math.log(max(mass / (starts[1:].sum() * ends[1:].sum()), 1e-30))
        return WindowResult(window, spans, none, logit, mass=mass)

    def _best(self, probabilities: NDArray[np.float64], summed: int) -> Job[list[Answer]]:
        """Pairs of tokens that mean the same text are one answer, and their probabilities add up."""
        model_text, found = self.window.document.model_text, dict[str, Answer]()
        targets, bounds = self._targets, self._bounds

        def meant(pair: int) -> Iterator[Answer]:
            span = _widen(model_text, targets.edges, *bounds[pair].tolist())
            spans = targets.meant(*span) if span else ()
            return (Answer(model_text.text[a:b], float(probabilities[pair]) / len(spans), a, b) for a, b in spans)

        order = np.argsort(-probabilities)
        for answer in (answer for pair in order[:summed] for answer in meant(pair)):
            known = found.get(answer.answer)
            found[answer.answer] = (
                replace(known, score=min(1.0, known.score + answer.score)) if known is not None else answer
            )
        taken, (count, share) = list[Span](), spans_wanted(self._options)
        for answer in sorted(found.values(), key=lambda answer: -answer.score):
            if not overlaps((answer.start, answer.end), taken):
                taken.append((answer.start, answer.end))
        # The likeliest pairs are mostly one answer with other edges. Later ones add to no score, so `top_k` moves none.
        for pair in order[summed:]:
            if len(taken) >= count or probabilities[pair] < share * probabilities[order[0]]:
                break
            yield from self._pace.spend(1 + len(taken) // 8)
            for answer in () if overlaps(bounds[pair].tolist(), taken) else meant(pair):
                if answer.answer not in found and not overlaps((answer.start, answer.end), taken):
                    found[answer.answer] = answer
                    taken.append((answer.start, answer.end))
        return list(found.values())


def _pairs(window: Window, targets: Targets, longest: int) -> Pairs:
    """The first and last tokens of the spans that compete."""
    count = len(window.ids)
    firsts, lengths = np.nonzero(np.arange(count)[:, None] + np.arange(min(longest, count)) < count)
    lasts = firsts + lengths
    admitted = targets.admits(window.offsets[firsts, 0], window.offsets[lasts, 1])
    return firsts[admitted], lasts[admitted]


def _widen(model_text: ModelText, edges: Edges, start: int, end: int) -> Span | None:
    """The smallest span with proper edges that holds what `model_text.text[start:end]` shows of the source."""
    while start < end and (model_text.text[start].isspace() or model_text.origins[start] == ADDED):
        start += 1
    while start < end and (model_text.text[end - 1].isspace() or model_text.origins[end - 1] == ADDED):
        end -= 1
    left, right = bisect.bisect_right(edges.starts, start) - 1, bisect.bisect_left(edges.ends, end)
    if start >= end or left < 0 or right == len(edges.ends):
        return None
    return edges.starts[left], edges.ends[right]
