"""Finding a label's place again, in the text that another parser or OCR has made of the same file."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz import fuzz

from ..document import Box, Document
from ..sheet.aligning import Aligner
from ..text.cutting import Span
from .labels import LEAD, Label, Place


def _overlap(first: Sequence[Box], second: Sequence[Box]) -> float:
    return sum(
        max(0, min(a.right, b.right) - max(a.left, b.left)) * max(0, min(a.bottom, b.bottom) - max(a.top, b.top))
        for a, b in itertools.product(first, second)
        if a.page == b.page
    )


def _is_under(box: Box, boxes: Sequence[Box]) -> bool:
    return 2 * _overlap([box], boxes) > _overlap([box], [box])


def _under_boxes(place: Place, document: Document) -> Span | None:
    """The first run of words there. Where a word holds more than the quote, as `No.12` does, the quote alone."""
    pages = sorted({box.page for box in place.boxes})
    words = [word for number in pages for word in document.words.on_page(number)]
    for is_touched, run in itertools.groupby(words, lambda word: _overlap([word.box], place.boxes) > 0):
        touched = [*run] if is_touched else []
        if touched and (at := document.text.find(place.quote, touched[0].start, touched[-1].end)) >= 0:
            return at, at + len(place.quote)
        if under := [word for word in touched if _is_under(word.box, place.boxes)]:
            return under[0].start, under[-1].end
    return None


def _after_lead(place: Place, text: str, aligner: Aligner) -> Span | None:
    exact = [each.span() for each in re.finditer(re.escape(place.quote), text)]

    def likeness(span: Span) -> tuple[float, int]:
        return fuzz.ratio(place.lead, text[max(0, span[0] - LEAD) : span[0]]), -abs(span[0] - place.start)

    return max([*exact, *aligner.places_of_words(place.quote)], key=likeness, default=None)


def located(label: Label, document: Document, aligner: Aligner) -> Label:
    """It keeps its text and value, and loses its place only if those words are gone."""
    place = label.place
    if place is None or document.text[max(0, place.start - LEAD) : place.end] == place.lead + place.quote:
        return label
    has_boxes = bool(place.boxes and document.words)
    span = _under_boxes(place, document) if has_boxes else _after_lead(place, document.text, aligner)
    return replace(label, place=span and Place.at(document, span, place.boxes if has_boxes else ()))
