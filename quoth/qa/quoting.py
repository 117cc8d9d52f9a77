"""From a span of a view to what the caller gets: a slice of their own text, with its evidence and its value."""

import bisect
from collections.abc import Sequence
from dataclasses import replace

from ..options import AnswerOptions
from ..results import Answer, Evidence
from ..text.cutting import Span
from ..text.terms import coverage
from ..text.view import View
from .readers.protocol import WindowResult
from .windows import TokenizedDocument, Window


def _evidence(view: View, span: Span) -> Evidence:
    """For a span of the source."""
    first = view.parts[min(len(view.parts) - 1, bisect.bisect_right(view.parts, span[0], key=lambda p: p.source[1]))]
    last = view.parts[max(0, bisect.bisect_left(view.parts, span[1], key=lambda part: part.source[0]) - 1)]
    start, end = view.with_markup(min(first.source[0], span[0]), max(last.source[1], span[1]))
    return Evidence(view.source[start:end], start, end, view.heading_of(first))


def _about(answer: Answer, document: TokenizedDocument, options: AnswerOptions) -> Answer:
    return replace(answer, document=document.given.id, metadata=document.given.metadata, type=options.type)


def quote_source(answer: Answer, document: TokenizedDocument, span: Span, options: AnswerOptions) -> Answer:
    evidence = _evidence(document.view, span) if options.evidence else None
    text = document.view.source[span[0] : span[1]]
    return replace(_about(answer, document, options), answer=text, start=span[0], end=span[1], evidence=evidence)


def quote(span: Answer, window: Window, options: AnswerOptions) -> Answer:
    """A span with no offsets is one that a model wrote in its own words."""
    if span.start < 0:
        return _about(span, window.document, options)
    mention = next((each for each in window.mentions or () if each[:2] == (span.start, span.end)), None)
    valued = replace(span, value=mention.value() if mention else None)
    return quote_source(valued, window.document, window.document.view.to_source(span.start, span.end), options)


def quote_parts(document: TokenizedDocument, parts: range, options: AnswerOptions) -> Answer:
    view = document.view
    span = view.with_markup(view.parts[parts[0]].source[0], view.parts[parts[-1]].source[1])
    return quote_source(Answer("", 0.0, 0, 0), document, span, options)


def _nearness(question: str, result: WindowResult, index: int) -> float:
    """Mostly by the question's words, and else by where the reader looked."""
    view = result.window.document.view
    part = view.parts[index]
    looked = max((span.score for span in result.spans if part.start <= span.start < part.end), default=0.0)
    shared = coverage(question, view.shown(part)) + coverage(question, view.under_heading(part.start, part.end))
    return shared + min(1.0, looked / max(result.mass, 1e-12)) / 2 - 3 * (part.level > 0)


def blank(question: str, results: Sequence[WindowResult], options: AnswerOptions) -> Answer:
    """The reply "no answer", not yet scored. With `evidence`, it has the nearest passage of the windows read."""
    if not options.evidence:
        return Answer("", 0.0, 0, 0, type=options.type)
    places = ((result, index) for result in results for index in result.window.parts)
    result, index = max(places, key=lambda place: _nearness(question, *place))
    nearest = quote_parts(result.window.document, result.window.passage or range(index, index + 1), options)
    return replace(nearest, answer="", start=0, end=0)
