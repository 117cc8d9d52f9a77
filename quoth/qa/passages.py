"""Answers that are whole sentences or lists. Each passage is ranked, and the likeliest are read one by one."""

import functools
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources

import numpy as np
import regex

from ..calibration import Calibrator, Features, log_odds, sigmoid
from ..options import AnswerOptions
from ..results import Answer, Windows
from ..text.lists import items_from, list_around
from ..text.model_text import ModelText
from ..text.terms import coverage
from . import selection
from .many import partial_list_warning
from .prediction import Prediction
from .questions import AUXILIARY
from .quoting import blank, quote_segments
from .ranking import Ranking, affordable
from .readers.protocol import WindowResult
from .targets import overlaps
from .windows import TokenizedDocument, Window

# Unless `max_windows` says otherwise, this many are read, and more while they would all fit in one window.
_LEAST_READ, _LEAST_TOKENS = 8, 12
FEATURES = ("rank", "read", "read_lead", "in_passage")
# How much a passage gains from its own words, its heading's and its neighbours', and loses by being a fragment.
# Fitted on tuning contracts, papers and policies, where they took the first passage from 41% right to 49%.
_OWN, _HEADING, _NEIGHBOURS, _FRAGMENT = 5.6, 3.3, 4.6, -2.0
_AROUND, _FRAGMENT_TOKENS = np.array([1, 1, 1, 0, 1, 1, 1]) / 6, 10
_YES_OR_NO = regex.compile(rf"(?i){AUXILIARY}(?: there an?y? (?:clause|provision|section)\b)?")
_HOW_TO = regex.compile(r"(?i)\bhow (?:do|does one|can|should|would|to)\b|\b(?:steps|instructions|procedure)\b")


@dataclass(frozen=True)
class Weights:
    """Two logistic models, as in a `Calibrator`. They serve every reader, since `read` is on one scale for all."""

    right: Mapping[str, float]
    answerable: Mapping[str, float]
    least_answerable: float


@functools.cache
def shipped_weights() -> Weights:
    return Weights(**json.loads(resources.files(__package__).joinpath("passages.json").read_bytes()))


def with_its_list(model_text: ModelText, index: int) -> range:
    """A sentence that ends in a colon is nothing without what follows."""
    segments = model_text.segments
    leads_on = model_text.shown(segments[index]).endswith((":", "\uff1a"))
    if not leads_on or index + 1 == len(segments) or segments[index + 1].level:
        return range(index, index + 1)
    nested = segments[index].kind != "item" or segments[index + 1].indent > segments[index].indent
    return range(index, max(index + 2, items_from(model_text, index + 1).stop if nested else 0))


def cut(document: TokenizedDocument, size: int, overlap: int) -> Iterator[Window]:
    """A window for each segment, or several for a long one. A list is read as far as one window holds."""
    model_text = document.model_text
    for index, segment in enumerate(model_text.segments):
        passage = with_its_list(model_text, index)
        first, last = document.token_at(segment.start), document.token_at(segment.end - 1) + 1
        last = max(last, min(first + size, document.token_at(model_text.segments[passage[-1]].end - 1) + 1))
        yield from (replace(window, passage=passage) for window in document.windows(size, overlap, first, last))


class Neighbourhood:
    """Ranks passages by their own scores and by those around them."""

    def __init__(self, windows: Sequence[Window]) -> None:
        places = {(window.document, window.segments[0]): at for at, window in enumerate(windows)}
        segments = [window.document.model_text.segments[window.segments[0]] for window in windows]
        above = ((window.document, segment.heading) for window, segment in zip(windows, segments, strict=True))
        self._headings = np.array([places.get(place, len(windows)) for place in above], np.intp)  # type: ignore[arg-type]
        self.is_heading = np.array([segment.level > 0 for segment in segments])
        self._fragments = np.array([len(window.ids) < _FRAGMENT_TOKENS for window in windows])

    def rerank(self, ranking: Ranking) -> Ranking:
        own = ranking.scores / max(float(ranking.scores.max()), 1e-9)
        around = np.convolve(own, _AROUND)[3 : 3 + len(own)]
        scores = _OWN * own + _HEADING * np.append(own, 0)[self._headings] + _NEIGHBOURS * around
        scores += _FRAGMENT * self._fragments - 30 * self.is_heading
        shares = np.exp(scores - scores.max())
        return Ranking(scores, shares / shares.sum())


def how_many(ranked: Iterable[Window], size: int, options: AnswerOptions) -> int:
    """How many of the likeliest passages to read."""
    costs = (max(len(window.ids), _LEAST_TOKENS) for window in ranked)
    return options.max_windows or max(_LEAST_READ, affordable(costs, size), options.top_k)


def _read(question: str, result: WindowResult, calibrator: Calibrator | None) -> float:
    """The log odds, by the reader, that a passage holds an answer."""
    if calibrator is None or not result.spans:
        return min(3.0, max(-5.0, -log_odds(result.none))) if result.spans else -5.0
    features = selection.features_of(question, max(result.spans, key=lambda span: span.score), result)
    return log_odds(sigmoid(calibrator.answerable, calibrator.with_probe(features, result.state)))


def features_of(
    question: str, results: Sequence[WindowResult], priors: selection.Priors, calibrator: Calibrator | None
) -> list[Features]:
    windows = [result.window for result in results]
    ranks = [math.log(max(priors[window], 1e-12)) for window in windows]
    yes_or_no = _YES_OR_NO.match(question)
    topic = question[yes_or_no.end() :] if yes_or_no else question
    held = [coverage(topic, window.document.model_text.under_heading(window.start, window.end)) for window in windows]
    read = np.array([_read(question, result, calibrator) for result in results])
    if yes_or_no:  # there may be no span to find, so a passage with all of its words will do
        read = np.where(np.equal(held, 1), np.maximum(read, 1), read)
    rows = zip(ranks, read.tolist(), (read - np.logaddexp.reduce(read)).tolist(), held, strict=True)
    return [dict(zip(FEATURES, row, strict=True)) for row in rows]


def segments_for(question: str, window: Window) -> range:
    """For a how-to question, one step or the sentence before the first stands for all steps."""
    model_text, passage = window.document.model_text, window.segments
    if not _HOW_TO.search(question) or len(passage) > 1:
        return passage
    if model_text.segments[passage[0]].kind == "item":
        steps = list_around(model_text, passage[0])
        length = model_text.segments[steps[-1]].end - model_text.segments[steps[0]].start
        if length >= 400 * len(steps):  # clauses, and not steps
            return passage
        is_led = steps.start > 0 and len(with_its_list(model_text, steps.start - 1)) > 1
        return range(steps.start - is_led, steps.stop)
    for at in range(passage.stop, min(len(model_text.segments), passage.stop + 3)):
        if model_text.segments[at].kind in ("item", "heading"):
            steps = items_from(model_text, at)
            return range(passage.start, max(passage.stop, steps.stop)) if steps else passage
    return passage


def predict(
    question: str,
    results: Sequence[WindowResult],
    features: Sequence[Features],
    windows: Windows,
    options: AnswerOptions,
    weights: Weights,
) -> Prediction:
    ranked = sorted(zip(results, features, strict=True), key=lambda pair: -sigmoid(weights.right, pair[1]))
    answerable = sigmoid(weights.answerable, ranked[0][1])
    spans = list[Answer]()
    for result, each in ranked:
        score = answerable * sigmoid(weights.right, each)
        span = quote_segments(result.window.document, segments_for(question, result.window), options)
        if not overlaps((span.start, span.end), ((s.start, s.end) for s in spans if s.document == span.document)):
            spans.append(replace(span, score=score, windows=windows))
    listed = (replace(span, warning=partial_list_warning(windows)) for span in spans)
    spans = [span for span in listed if span.score >= spans[0].score / 2] if options.many else spans[: options.top_k]
    none = replace(blank(question, [ranked[0][0]], options), score=1 - answerable, windows=windows)
    return Prediction(
        spans,
        none,
        answerable,
        threshold=0 if answerable >= weights.least_answerable else math.inf,
        list_threshold=0,
        considered=list(zip(results, features, strict=True)),
    )
