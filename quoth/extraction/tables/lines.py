"""A document as printed lines of phrases, whatever order its text has. Typed text is placed by its characters."""

import itertools
import statistics
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from ...document import Document
from ...text.model_text import ModelText
from ..layout.tokens import Gap, tokens_of

TIGHT = 1.6  # the widest pitch of one cell's own lines, in heights of a line
MOST_PHRASES = 100  # in a row
_CURRENCY = r"(?:\p{Lu}{0,2}\p{Sc}|EUR|USD|GBP|CHF|RM|kr\.?)"
_IS_CURRENCY = regex.compile(_CURRENCY)
_AMOUNT = regex.compile(rf"[-+(\u2212]?{_CURRENCY}?-?\d[\d.,'\u2019]*[.,]\d\d{_CURRENCY}?[-)]?\p{{Lu}}{{0,2}}")
_THOUSANDS = regex.compile(r"-?\d{1,3} \d{3}(?:[.,]\d+)?")
_OPENS_A_FIGURE = regex.compile(rf"[-+(\u2212:]?(?:{_CURRENCY} ?)?[-(]?\d")
_HAS_CELLS = regex.compile(r"\t|\|")
_LETTER, _DIGIT = regex.compile(r"\p{L}"), regex.compile(r"\d")
_LONGEST_UNIT, _LONGEST_FIGURE = 7, 32
_FEWEST_SPACES = 5
_LONGEST_RUN = 500  # words. A line with more is no row, and the work on one cannot pause
# Gaps, in characters. A space is one in a typewriter's font, about half of one in any other, and more after OCR.
_NARROW_SPACE, _TYPED_SPACE, _WIDEST_SPACE, _LEAST_WIDE = 0.55, 1.0, 2.2, 1.45
_WIDER, _WIDE_SPACES, _WALL = 1.25, 1.7, 0.7  # of a usual space, and the last of a wide gap


class Word(NamedTuple):
    text: str
    start: int
    end: int
    left: float
    right: float
    middle: float
    height: float
    page: int
    follows: Gap  # how it is parted from the word before it in the text
    number: int  # in the text's order


def is_figure(text: str) -> bool:
    """An amount, a count with its unit, a date, a time or a code that is mostly digits."""
    if len(text) > _LONGEST_FIGURE or not (digits := len(_DIGIT.findall(text))):
        return False
    letters = len(_LETTER.findall(text))
    return letters <= digits or (letters <= _LONGEST_UNIT and bool(_OPENS_A_FIGURE.match(text)))


class Phrase:
    """Words that stand together, on the page and in the text."""

    def __init__(self, words: Sequence[Word]) -> None:
        self.words, self.text = words, " ".join(word.text for word in words)
        self.left, self.right, self.is_figure = words[0].left, words[-1].right, is_figure(self.text)

    @property
    def is_amount(self) -> bool:
        return self.is_figure and any(_AMOUNT.fullmatch(word.text) for word in self.words)

    def overlap(self, left: float, right: float) -> float:
        """Under zero, it is how far apart they are."""
        return min(self.right, right) - max(self.left, left)


@dataclass(eq=False)
class Line:
    phrases: list[Phrase]
    page: int
    middle: float
    height: float
    number: int = 0

    @property
    def words(self) -> list[Word]:
        return [word for each in self.phrases for word in each.words]

    @property
    def wording(self) -> str:
        return " ".join(word.text for word in self.words).casefold()

    @property
    def figures(self) -> list[Phrase]:
        return [each for each in self.phrases if each.is_figure]

    @property
    def has_amount(self) -> bool:
        return any(each.is_amount for each in self.phrases)

    def pitch_to(self, below: "Line") -> float:
        """In heights of a line."""
        return (below.middle - self.middle) / max(self.height, below.height) if below.page == self.page else 1000.0


def _printed_words(document: Document, model_text: ModelText) -> Iterator[Word]:
    tokens = tokens_of(document, model_text)
    firsts = [at for at, gap in enumerate(tokens.gaps.tolist()) if gap != Gap.NONE]
    boxes, starts, ends = tokens.boxes.tolist(), tokens.starts.tolist(), tokens.ends.tolist()
    for number, (first, stop) in enumerate(itertools.pairwise([*firsts, len(tokens)])):
        (left, top, _, bottom), start, end = boxes[first], starts[first], ends[stop - 1]
        place = left, boxes[stop - 1][2], (top + bottom) / 2, max(bottom - top, 1e-4), int(tokens.pages[first])
        yield Word(document.text[start:end], start, end, *place, Gap(tokens.gaps[first]), number)


def _typed_words(model_text: ModelText) -> Iterator[Word]:
    """Only spaces line a text's columns up. Tabs and bars are the cells of a table that is known already."""
    source, shown, numbers, page = model_text.source, model_text.shown_at, itertools.count(), 1
    for row, line in enumerate(regex.finditer(r"(?m)^.*$", source)):
        page += "\f" in line[0]
        if _HAS_CELLS.search(line[0]):
            continue
        found = regex.finditer(r"\S+", source, pos=line.start(), endpos=line.end())
        for at, word in enumerate(each for each in found if shown[each.start()] >= 0):
            left, right = (edge - line.start() for edge in word.span())
            gap = Gap.SPACE if at else Gap.LINE
            yield Word(word[0], *word.span(), left, right, 2.0 * row, 2.0, page, gap, next(numbers))


def _gap(one: Word, other: Word) -> float:
    character = (one.right - one.left + other.right - other.left) / (len(one.text) + len(other.text))
    return (other.left - one.right) / max(character, 0.3 * one.height)


def _usual_space(runs: Sequence[Sequence[Word]]) -> float:
    pairs = (pair for run in runs[:500] for pair in itertools.pairwise(run) if pair[0].text.isalpha())
    spaces = [gap for pair in pairs if (gap := _gap(*pair)) < _WIDEST_SPACE and pair[1].text.isalpha()]
    return statistics.median_low(spaces) if len(spaces) >= _FEWEST_SPACES else _NARROW_SPACE


def _is_apart(one: Word, other: Word, space: float) -> bool:
    wide = max(_LEAST_WIDE, _WIDE_SPACES * space)
    if other.number != one.number + 1 or other.follows == Gap.LINE or _gap(one, other) > wide:
        return True
    # The parser parts the words of a typewriter's font too, but it knows 12 450.00 from a quantity and a price.
    are_figures = is_figure(one.text) and is_figure(other.text)
    if other.follows == Gap.WALL and (are_figures or _gap(one, other) > _WALL * wide):
        return True
    if _THOUSANDS.fullmatch(f"{one.text} {other.text}"):
        return "." in other.text and _gap(one, other) > _WIDER * space  # who groups by spaces seldom has that mark
    return bool(_DIGIT.match(one.text[-1]) and _AMOUNT.fullmatch(other.text) and is_figure(one.text))


def _without_last_amount(words: list[Word]) -> list[list[Word]]:
    """A narrow receipt may leave one space before a price."""
    at = len(words) - 1 - bool(_IS_CURRENCY.fullmatch(words[-1].text))
    if at < 1 or not _AMOUNT.fullmatch(words[at].text) or is_figure(" ".join(each.text for each in words)):
        return [words]
    at -= bool(
        _IS_CURRENCY.fullmatch(words[at - 1].text) or _THOUSANDS.fullmatch(f"{words[at - 1].text} {words[at].text}")
    )
    return [words[:at], words[at:]] if at else [words]


def _phrases(words: Iterable[Word], space: float) -> list[Phrase]:
    groups = list[list[Word]]()
    for word in sorted(words, key=lambda each: each.left):
        last = groups[-1] if groups else []
        # An accountant's format sets the sign at the cell's left edge.
        is_signed = len(last) == 1 and _IS_CURRENCY.fullmatch(last[0].text) and word.number == last[0].number + 1
        if last and (not _is_apart(last[-1], word, space) or (is_signed and _AMOUNT.fullmatch(word.text))):
            last.append(word)
        else:
            groups.append([word])
    groups[-1:] = _without_last_amount(groups[-1])
    phrases = list(map(Phrase, groups))
    may_head = not any(each.is_amount for each in phrases)  # where a sign alone may name a column
    return [
        each for each in phrases if any(map(str.isalnum, each.text)) or (may_head and _IS_CURRENCY.fullmatch(each.text))
    ]


def _runs(words: Iterable[Word]) -> Iterator[list[Word]]:
    """Stretches of the text that go on from left to right. They hold together on a crooked scan."""
    run = list[Word]()
    for word in words:
        last = run[-1] if run else word
        is_level = abs(word.middle - last.middle) < 0.45 * max(word.height, last.height)
        if run and not (word.page == last.page and is_level and word.left > last.left and len(run) < _LONGEST_RUN):
            yield run
            run = []
        run.append(word)
    yield from filter(None, [run])


def _level(run: Sequence[Word]) -> tuple[int, float, float]:
    return run[0].page, sum(each.middle for each in run) / len(run), sorted(each.height for each in run)[len(run) // 2]


def lines_of(document: Document, model_text: ModelText) -> Generator[int, None, list[Line]]:
    yield 4 * len(document.text)
    words = _printed_words(document, model_text) if document.words else _typed_words(model_text)
    runs = list[list[Word]]()
    for run in _runs(words):
        yield 10 * len(run)
        runs.append(run)
    space = _usual_space(runs) if document.words else _TYPED_SPACE
    levels, groups = list[tuple[int, float, float]](), list[list[Word]]()
    for (page, middle, height), run in sorted(((_level(run), run) for run in runs), key=lambda each: each[0]):
        if levels and levels[-1][0] == page and middle - levels[-1][1] < 0.3 * max(height, levels[-1][2]):
            groups[-1] += run
        else:
            levels.append((page, middle, height))
            groups.append(run)
    lines = list[Line]()
    for level, group in zip(levels, groups, strict=True):
        yield 20 * len(group)
        if phrases := _phrases(group[:_LONGEST_RUN], space):
            lines.append(Line(phrases, *level, len(lines)))
    return lines
