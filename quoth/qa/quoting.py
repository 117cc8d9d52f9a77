"""From a span of the model's text to a slice of the caller's own, with its evidence and its value."""

import bisect
from collections.abc import Sequence
from dataclasses import replace

from ..options import AnswerOptions
from ..results import Answer, Evidence
from ..text.cutting import Span
from ..text.model_text import ModelText
from ..text.terms import coverage
from .normalized import NormalizedDocument
from .readers.protocol import WindowResult
from .windows import Window


def _evidence(model_text: ModelText, span: Span) -> Evidence:
    """For a span of the source."""
    segments = model_text.segments
    at = min(len(segments) - 1, bisect.bisect_right(segments, span[0], key=lambda each: each.source[1]))
    first = segments[at]
    last = segments[max(0, bisect.bisect_left(segments, span[1], key=lambda each: each.source[0]) - 1)]
    start, end = model_text.with_markup(min(first.source[0], span[0]), max(last.source[1], span[1]))
    return Evidence(model_text.source[start:end], start, end, model_text.section_of(at))


def _about(answer: Answer, document: NormalizedDocument, options: AnswerOptions) -> Answer:
    return replace(answer, document=document.given.id, metadata=document.given.metadata, type=options.type)


def quote_source(answer: Answer, document: NormalizedDocument, span: Span, options: AnswerOptions) -> Answer:
    evidence = _evidence(document.model_text, span) if options.evidence else None
    text = document.model_text.source[span[0] : span[1]]
    return replace(_about(answer, document, options), answer=text, start=span[0], end=span[1], evidence=evidence)


def quote(span: Answer, window: Window, options: AnswerOptions) -> Answer:
    """A span with no offsets is one that a model wrote in its own words."""
    if span.start < 0:
        return _about(span, window.document, options)
    mention = next((each for each in window.mentions or () if each[:2] == (span.start, span.end)), None)
    valued = replace(span, value=mention.value() if mention else None)
    return quote_source(valued, window.document, window.document.model_text.to_source(span.start, span.end), options)


def quote_segments(document: NormalizedDocument, segments: range, options: AnswerOptions) -> Answer:
    model_text = document.model_text
    first, last = model_text.segments[segments[0]], model_text.segments[segments[-1]]
    span = model_text.with_markup(first.source[0], last.source[1])
    return quote_source(Answer("", 0.0, 0, 0), document, span, options)


def _nearness(question: str, result: WindowResult, index: int) -> float:
    """Mostly by the question's words, and else by where the reader looked."""
    model_text = result.window.document.model_text
    segment = model_text.segments[index]
    looked = max((span.score for span in result.spans if segment.start <= span.start < segment.end), default=0.0)
    with_heading = model_text.under_heading(segment.start, segment.end)
    shared = coverage(question, model_text.shown(segment)) + coverage(question, with_heading)
    return shared + min(1.0, looked / max(result.mass, 1e-12)) / 2 - 3 * (segment.level > 0)


def blank(question: str, results: Sequence[WindowResult], options: AnswerOptions) -> Answer:
    """The reply "no answer", not yet scored. With `evidence`, it has the nearest passage of the windows read."""
    if not options.evidence:
        return Answer("", 0.0, 0, 0, type=options.type)
    places = ((result, index) for result in results for index in result.window.segments)
    result, index = max(places, key=lambda place: _nearness(question, *place))
    nearest = quote_segments(result.window.document, result.window.passage or range(index, index + 1), options)
    return replace(nearest, answer="", start=0, end=0)
