"""Reading with a `...ForQuestionAnswering` encoder, which scores each token as a start and as an end."""

import bisect
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...engine.core import Engine
from ...engine.jobs import Pace, logits_of
from ...engine.pairs import pair_request
from ...errors import InputError
from ...options import AnswerOptions
from ...requests import NO_GENERATION, Question
from ...results import Answer
from ...text.edges import Edges
from ..windows import Sizes, Window
from .protocol import Pooling, ReadJob, WindowResult

_WINDOW, _OVERLAP, _QUESTION, _WINDOWS_READ = 384, 128, 192, 5
# Pairs of tokens that are added up into spans before the best spans are picked.
_PAIRS = 64


class EncoderReader:
    pooling: Pooling = "softmax"

    def __init__(self, engine: Engine) -> None:
        self.tokenizer, self._max_tokens = engine.tokenizer, engine.max_tokens

    def sizes(self, options: AnswerOptions) -> Sizes:
        if options.mode == "generate":
            raise InputError(f'`mode` is "generate". {NO_GENERATION}')
        window = min(_WINDOW, self._max_tokens)
        separators = sum(side is None for side, _, _ in self.tokenizer.pair_layout)
        return Sizes(window, _OVERLAP, min(_QUESTION, window // 2), _WINDOWS_READ, self._max_tokens, separators)

    def read(self, window: Window, floors: Mapping[Question, float], options: AnswerOptions, pace: Pace) -> ReadJob:
        edges = window.document.edges(window.start, window.end, words=options.align_to_words)
        for question in floors:
            request = pair_request(self.tokenizer, self.tokenizer.encode_plain(question.text).ids, window.ids.tolist())
            logits = yield from logits_of(request, pace.deadline)
            starts, ends = logits.double().softmax(1).numpy()
            spans = _best_spans(window, edges, np.outer(starts[1:], ends[1:]), options)
            logit = float(logits[:, 1:].logsumexp(1).sum()) if spans else -1e9
            yield question, WindowResult(window, spans, float(starts[0] * ends[0]), logit)


def _widen(text: str, edges: Edges, start: int, end: int) -> tuple[int, int] | None:
    """The smallest span with proper edges that holds the visible part of `text[start:end]`."""
    inner = text[start:end]
    start, end = end - len(inner.lstrip().lstrip("\ufeff")), start + len(inner.rstrip())
    left, right = bisect.bisect_right(edges.starts, start) - 1, bisect.bisect_left(edges.ends, end)
    if start >= end or left < 0 or right == len(edges.ends):
        return None
    return edges.starts[left], edges.ends[right]


def _best_spans(window: Window, edges: Edges, pairs: np.ndarray, options: AnswerOptions) -> list[Answer]:
    """Pairs of tokens that widen to the same text are one answer, and their probabilities add up."""
    text = window.document.text
    lengths = np.arange(len(pairs)) - np.arange(len(pairs))[:, None]
    firsts, lasts = np.nonzero((lengths >= 0) & (lengths < options.max_answer_len))
    probabilities = pairs[firsts, lasts]
    found: dict[str, Answer] = {}
    for rank, pair in enumerate(np.argsort(-probabilities)):
        if rank >= _PAIRS and len(found) >= options.top_k:
            break
        span = _widen(text, edges, int(window.offsets[firsts[pair], 0]), int(window.offsets[lasts[pair], 1]))
        if span is None:
            continue
        quote = text[span[0] : span[1]]
        known = found.setdefault(quote, Answer(quote, 0.0, *span, window.document.id))
        if rank < _PAIRS or not known.score:  # so that `top_k` does not move a score
            found[quote] = replace(known, score=min(1.0, known.score + float(probabilities[pair])))
    return list(found.values())
