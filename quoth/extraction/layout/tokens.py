"""A text as words and marks, each with its place. Text with no boxes is placed by its lines and cells."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import regex
from numpy.typing import NDArray

from ...document import Document, unpack_runs
from ...text.cutting import Span
from ...text.edges import UNSPACED
from ...text.model_text import ModelText

Indices = NDArray[np.intp]
Floats = NDArray[np.floating]

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED.pattern}]"
_TOKEN = regex.compile(rf"(?:{_LETTER}+|(?<=\d)[.,](?=\d)|(?<=\p{{L}})['\u2019](?=\p{{L}})(?!s\b))+|(?=\S)\X", regex.V1)
_WIDE = 0.9  # a gap of this many times the text's height parts two phrases


class Gap(IntEnum):
    """What stands before a token."""

    NONE = 0
    SPACE = 1
    WIDE = 2
    LINE = 3
    BLOCK = 4
    WALL = 5  # no answer crosses it


@dataclass(frozen=True, eq=False)
class Tokens:
    texts: list[str]
    starts: Indices  # in the source, as are the ends
    ends: Indices
    gaps: Indices
    pages: Indices
    boxes: Floats  # left, top, right and bottom, with the text upright, in heights of its page
    has_boxes: bool

    def __len__(self) -> int:
        return len(self.texts)

    def covering(self, span: Span) -> tuple[int, int]:
        """The first and the last that a span of the source touches."""
        first = min(len(self) - 1, int(np.searchsorted(self.ends, span[0], "right")))
        return first, max(first, int(np.searchsorted(self.starts, span[1])) - 1)


def count_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def _gap(between: str) -> Gap:
    if "\t" in between or ("|" in between and "\n" not in between):
        return Gap.WALL
    return {0: Gap.SPACE if between else Gap.NONE, 1: Gap.LINE}.get(between.count("\n"), Gap.BLOCK)


def _upright(document: Document, pages: Indices, boxes: Floats) -> Floats:
    turns = np.array([page.angle // 90 for page in document.pages])[pages - 1]
    aspects = np.array([(page.width or 1) / (page.height or 1) for page in document.pages])[pages - 1]
    for turn in (1, 2, 3):
        left, top, right, bottom = boxes[turns >= turn].T
        boxes[turns >= turn] = np.column_stack([top, 1 - right, bottom, 1 - left])
    boxes[:, ::2] *= np.where(turns % 2, 1 / aspects, aspects)[:, None]
    return boxes


def _printed_at(document: Document, starts: Indices, ends: Indices) -> tuple[Indices, Floats]:
    """A token has its share of the length of its glyph runs."""
    runs = np.array([(length, *vars(box).values()) for length, box in unpack_runs(document.words.runs)])
    lengths, pages, offsets = runs[:, 0], runs[:, 1].astype(np.intp), np.array(document.words.starts)
    left, top, right, bottom = _upright(document, pages, runs[:, 2:]).T
    first, last = (np.searchsorted(offsets, at, "right") - 1 for at in (starts, ends - 1))
    lefts, rights = (
        left[run] + (right - left)[run] * (at - offsets[run]) / lengths[run]
        for run, at in ((first, starts), (last, ends))
    )
    return pages[first], np.column_stack([lefts, top[first], rights, bottom[first]])


def _typed_at(betweens: list[str]) -> Floats:
    """Each line is a row, and each of its cells a column. Empty cells count."""
    boxes, row, column, at = [], 0, 0, 0
    for between in betweens:
        _, newline, last = between.rpartition("\n")
        cells = last.count("\t") + last.count("|")
        row, column = (row + min(2, between.count("\n")), cells) if newline else (row, column + cells)
        at = 0 if newline or cells else at + 1
        boxes.append((column + at / (at + 9), row, column + (at + 1) / (at + 10), row + 0.9))
    return np.array(boxes, float).reshape(-1, 4) / (8, 60, 8, 60)


def tokens_of(document: Document, model_text: ModelText) -> Tokens:
    """Only what the model's text shows, so no markup and nothing struck."""
    source, origins = document.text, np.array(model_text.origins, np.intp)
    is_shown = np.zeros(len(source) + 1, bool)
    is_shown[origins] = True
    spans = np.array([found.span() for found in _TOKEN.finditer(source)], np.intp).reshape(-1, 2)
    starts, ends = spans[is_shown[spans[:, 0]]].T
    texts = [source[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    betweens = [source[end:start] for end, start in zip([0, *ends.tolist()], starts.tolist(), strict=False)]
    known = {between: _gap(between) for between in set(betweens)}
    gaps = np.array([known[between] for between in betweens], np.intp)
    if has_boxes := bool(document.words and texts):
        pages, boxes = _printed_at(document, starts, ends)
        (left, top, right, bottom), seen = boxes.T, np.zeros(len(gaps), np.intp)
        heights = np.maximum((bottom - top)[1:], (bottom - top)[:-1])
        seen[1:][np.abs(left[1:] - right[:-1]) > _WIDE * heights] = Gap.WIDE
        seen[1:][np.abs(np.diff(top + bottom)) > 1.5 * heights] = Gap.LINE
        gaps = np.where(gaps == Gap.SPACE, np.maximum(gaps, seen), gaps)
    else:
        pages, boxes = np.ones(len(gaps), np.intp), _typed_at(betweens)
    gaps[:1] = Gap.BLOCK
    return Tokens(texts, starts, ends, gaps, pages, boxes, has_boxes)
