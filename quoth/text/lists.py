"""The lists of a text: its items, the cells of a row or a column, and "A, B and C" within a sentence."""

import bisect
import itertools
from collections.abc import Iterator, Sequence

import regex

from .cutting import Span
from .model_text import Cell, ModelText
from .terms import terms
from .whole import make_whole

_LONGEST_LIST = 500  # segments, for a passage
_JOINT = regex.compile(
    r"\([^()]*\)|(?P<joint>(?: ?[,;\u3001\uff0c])? (?:and|or|as well as|along with|und|et|y) "
    r"| ?[;\u3001\uff0c] ?| ?,(?! ?(?:Inc|Ltd|LLC|L\.L\.C|LLP|L\.P|N\.A|Jr|Sr|Co|Corp|plc)\b)"
    r"(?<!\p{L} \d\d? ?,(?= \d{4})) |\n)"
)
_CAPITALISED = r"\p{Lu}[\w'\u2019-]*+(?:(?<=\b\p{Lu}|Inc|Ltd)\.)?"
_NAME = rf"{_CAPITALISED}(?: (?:(?:of|de|van|von|-) )?{_CAPITALISED}){{0,5}}"
_ASIDE = r"(?: ?\([^()]{0,80}\))?"
_MORE_NAMES = regex.compile(rf"(?:{_ASIDE} ?, {_NAME}){{0,30}}{_ASIDE}(?: ?,)? (?:and|or) (?:the )?{_NAME}")
_EARLIER_NAMES = regex.compile(rf"(?r)\b(?:{_NAME}{_ASIDE} ?, ){{0,30}}(?:{_NAME}{_ASIDE}(?: ?,)? (?:and|or) )?")
_DESCRIBES = regex.compile(r"(?:an?|which|who|whose|with|having|hereinafter|located|respectively|including) ")
_DRESSING = regex.compile(r"^(?:(?:the|an?|both|and|by|in|between|``) )+| ?\([^()]*\)$| ''$")
_ONE_THOUGHT = regex.compile(r"(?i)why\b|how (?:do|does|did|is|was|can)\b")
_SINGULAR = regex.compile(
    r"(?i)\b(?:what|which|who)(?: \w+(?<!s)){0,3} (?:is|was) (?:the|an?)\b"
    r"(?! (?:\w+ )?(?:list|order|\w+s)\b)|^name an? "
)
_LONGEST_MEMBER = 12  # words


def asks_for_one(question: str) -> bool:
    """Whether an English question is plainly in the singular. Names beside its answer are then not answers too."""
    return bool(_SINGULAR.search(question))


def items_from(model_text: ModelText, index: int, most: int = _LONGEST_LIST) -> range:
    """The segments of the list that goes on from this one. A step keeps the text and the code that stand under it."""
    segments, end = model_text.segments, index
    for at in range(index, min(len(segments), index + most)):
        segment, first = segments[at], segments[index]
        if segment.kind == "item" and segment.indent >= first.indent:
            end = at + 1
        elif end == index or segment.kind == "heading" or not (segment.kind == "code" or segment.indent > first.indent):
            break
        else:
            end = at + 1
    return range(index, end)


def list_around(model_text: ModelText, index: int, most: int = _LONGEST_LIST) -> range:
    """The whole list that an item is in, at its depth."""
    segments, first = model_text.segments, index
    for at in range(index - 1, max(-1, index - most), -1):
        under = segments[at].kind == "code" or segments[at].indent > segments[index].indent
        is_sibling = (segments[at].kind, segments[at].indent) == ("item", segments[index].indent)
        if segments[at].kind == "heading" or not (under or is_sibling):
            break
        first = first if under else at
    return items_from(model_text, first, most)


def _matches(model_text: ModelText, span: Span | None, asked: set[str]) -> int:
    return len(asked.intersection(terms(model_text.text[span[0] : span[1]]))) if span else 0


def _sibling_items(model_text: ModelText, span: Span, asked: set[str]) -> list[Span]:
    """All items, if the span is most of one that the question does not single out."""
    index = model_text.segment_at(span[1] - 1)
    segment = model_text.segments[index]
    if segment.kind != "item" or 2 * (span[1] - span[0]) < segment.end - segment.body:
        return []
    around = [model_text.segments[at] for at in list_around(model_text, index, len(model_text.segments))]
    items = [next(same) for _, same in itertools.groupby(around, lambda each: each.block)]
    bodies = [(item.body, item.end) for item in items if (item.kind, item.indent) == ("item", segment.indent)]
    lead = model_text.segments[max(0, model_text.segment_at(around[0].start) - 1)]
    if _matches(model_text, (segment.body, segment.end), asked) > _matches(model_text, lead[:2], asked):
        return []
    return [body for body in bodies if body[0] < body[1]]


def cell_at(model_text: ModelText, span: Span) -> Cell | None:
    at = bisect.bisect_right(model_text.cells, span[0], key=lambda cell: cell.start) - 1
    return model_text.cells[at] if at >= 0 and span[1] <= model_text.cells[at].end else None


def row_of(model_text: ModelText, cell: Cell) -> Sequence[Cell]:
    segment = model_text.segment_of(cell.start)
    first, last = (bisect.bisect_left(model_text.cells, at, key=lambda each: each.start) for at in segment[:2])
    return model_text.cells[first:last]


def names_column(model_text: ModelText, cell: Cell, question: str) -> bool:
    return _matches(model_text, cell.header, set(terms(question))) > 0


def column_meant(model_text: ModelText, span: Span, question: str) -> Cell | None:
    """A cell of the column that a span stands for. A question that names no row wants the column."""
    cell, asked = cell_at(model_text, span), set(terms(question))
    row = row_of(model_text, cell) if cell else ()
    if cell is None or any(_matches(model_text, each[:2], asked) for each in row if each is not cell):
        return None
    if cell.header is None and cell is not row[0] and len(row) < 3:  # a label and its value
        return None
    return next((each for each in row if 0 < _matches(model_text, each.header, asked) == len(asked)), cell)


def _rest_of_row(model_text: ModelText, span: Span, asked: set[str]) -> list[Span]:
    """A question that names a row and no column wants the row."""
    cell = cell_at(model_text, span)
    if cell is None or cell.header is None or _matches(model_text, cell.header, asked):
        return []
    return [each[:2] for each in row_of(model_text, cell)[1:]]


def _pieces(text: str, start: int, end: int) -> Iterator[Span]:
    for found in _JOINT.finditer(text, start, end):
        if found["joint"]:
            yield start, found.start()
            start = found.end()
    yield start, end


def _enumerated(model_text: ModelText, span: Span, *, widen: bool) -> list[Span]:
    text, (start, end), segment = model_text.text, span, model_text.segment_of(span[0])
    is_name = text[start].isupper() and regex.search(r"\p{Lu}\S*$", text[start:end])
    if widen and is_name:  # it may have others beside it
        left, right = model_text.room(start)
        after = _MORE_NAMES.match(text, end, min(right, segment.end))
        end = after.end() if after else end
        before = _EARLIER_NAMES.match(text, max(left, segment.start), start)
        if before and before.start() > segment.start and regex.search(r" (?:and|or) ", text[before.start() : end]):
            start = before.start()
    pieces = [(a, b) for a, b in _pieces(text, start, end) if any(map(str.isalnum, text[a:b]))]
    joined = len(pieces) > 2 or regex.search(
        r"[;\n\u3001]| (?:and|or|as well as|along with|und|et|y) ", text[start:end]
    )
    if pieces and text[pieces[0][0]].isupper():  # Alder Ltd., a company of Ireland
        pieces = [(a, b) for a, b in pieces if not _DESCRIBES.match(text, a, b)]
    sizes = [len(text[a:b].split()) for a, b in pieces]
    # Neither "old and new bridges" nor "Lyon, France" is a list.
    share_a_noun = len(sizes) == 2 and sizes[0] == 1 < sizes[1] and text[slice(*pieces[1])].islower()
    if not pieces or not joined or share_a_noun or max(sizes) > _LONGEST_MEMBER:
        return [span]
    members = []
    for left, right in pieces:
        for dressing in _DRESSING.finditer(text[left:right]) if len(pieces) > 1 else ():
            left, right = (left + len(dressing[0]), right) if not dressing.start() else (left, right - len(dressing[0]))
        members += [(left, right)] if left < right else []
    return members or [span]


def members(model_text: ModelText, span: Span, question: str, *, within_sentences: bool) -> list[Span]:
    """The answers that one span stands for, when all of them are wanted and it stands for no column."""
    asked = set(terms(question))
    found = _rest_of_row(model_text, span, asked) or _sibling_items(model_text, span, asked)
    if not within_sentences:
        return found or [span]
    if not found and not _ONE_THOUGHT.match(question):
        found = _enumerated(model_text, span, widen=not asks_for_one(question))
    found = found or [span]
    return [make_whole(model_text, *member) for member in found if model_text.is_quotable(*member)]
