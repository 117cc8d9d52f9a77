"""The header above a table's first row: its lines, and the columns that they name."""

import itertools
from collections.abc import Iterator, Sequence

import regex

from .lines import MOST_PHRASES, TIGHT, Line, Phrase, Word
from .printed import Column
from .vocabulary import role_of

_MOST_HEADER_LINES, _MOST_TITLES, _MOST_WORDS = 6, 3, 18


def _is_heading(phrase: Phrase) -> bool:
    return len(phrase.words) <= _MOST_WORDS and not phrase.text.endswith(":")


def may_head(line: Line) -> bool:
    """A header may name days, as in 2/4, but it has no amounts."""
    has_amounts = any(regex.search(r"\d[.,]\d", each.text) for each in line.figures)
    is_plain = not line.figures or (len(line.phrases) - len(line.figures) >= 4 and not has_amounts)
    return is_plain and len(line.phrases) <= MOST_PHRASES and all(map(_is_heading, line.phrases))


def _band_at(lines: Sequence[Line], last: int, floor: int) -> list[Line]:
    first = last
    while first > max(floor, last - _MOST_HEADER_LINES + 1) and may_head(lines[first - 1]):
        if lines[first - 1].pitch_to(lines[first]) > TIGHT:
            break
        first -= 1
    band = list(lines[first : last + 1])
    while len(band) > 1 and len(band[0].phrases) == 1 and band[0].pitch_to(band[1]) > 1.25:  # a title
        band.pop(0)
    return band


def _parted_over(phrase: Phrase, below: Sequence[Phrase]) -> Iterator[Phrase]:
    """Closely set headers run together. The cells under them show where one ends."""
    under = [each for each in below if each.overlap(phrase.left, phrase.right) > 0]

    def nearest(word: Word) -> Phrase | None:
        return max(under, key=lambda each: each.overlap(word.left, word.right), default=None)

    return (Phrase(list(words)) for _, words in itertools.groupby(phrase.words, nearest))


def _columns(band: Sequence[Line], row: Line) -> list[Column]:
    """A phrase that spans several columns names each of them."""
    columns = list[Column]()
    for line in reversed(band):
        for phrase in (each for whole in line.phrases for each in _parted_over(whole, row.phrases)):
            named = [each for each in columns if phrase.overlap(each.left, each.right) > 0]
            for column in named:
                column.header = f"{phrase.text} {column.header}"
            if len(named) == 1:
                named[0].left, named[0].right = min(named[0].left, phrase.left), max(named[0].right, phrase.right)
            elif not named:
                columns.append(Column(phrase.left, phrase.right, phrase.text))
    return sorted(columns, key=lambda each: each.left)


def _covers(columns: Sequence[Column], row: Line) -> bool:
    """Whether most of the row's figures have a header above them, or nearly so."""
    slack = 2 * row.height
    named = sum(any(each.overlap(c.left, c.right) > -slack for c in columns) for each in row.figures)
    if len(columns) < max(2, len(row.phrases) / 2) or named < 0.6 * len(row.figures):
        return False
    # An address or an item's name may stand above figures too. Words that are not known must be set as a header is.
    known = {role_of(each.header) for each in columns} - {None}
    gaps = sorted(after.left - before.right for before, after in itertools.pairwise(columns))
    is_over_last = any(row.figures[-1].overlap(each.left, each.right) > -slack for each in columns)
    is_spread = gaps[len(gaps) // 2] > 1.5 * row.height and named == len(row.figures)
    return len(known) >= 2 or (is_over_last and is_spread)


def _begins_an_item(line: Line, row: Line) -> bool:
    """A few words alone, well left of the row's amount, are no part of the header above them."""
    first, *others = line.phrases
    return not others and len(first.words) > 1 and first.left < row.figures[-1].left - 4 * row.height


def header_above(lines: Sequence[Line], row: Line, floor: int) -> tuple[list[Line], list[Column]]:
    """A few lines may stand between, such as a section's title or the start of the first item."""
    best: tuple[list[Line], list[Column]] = [], []
    for last in range(row.number - 1, max(floor, row.number - 1 - _MOST_TITLES) - 1, -1):
        if may_head(lines[last]):
            band = _band_at(lines, last, floor)
            while len(band) > 1 and band[-2].pitch_to(band[-1]) > 0.8 and _begins_an_item(band[-1], row):
                band.pop()
            if _covers(columns := _columns(band, row), row) and len(columns) > len(best[1]):
                best = band, columns
    return best
