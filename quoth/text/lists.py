"""The lists of a text: its items, the cells of a row or a column, and "A, B and C" within a sentence."""

import bisect
import itertools
from collections.abc import Iterator, Sequence

import regex

from .cutting import Span
from .terms import terms
from .view import Cell, View
from .whole import make_whole

_LONGEST_LIST = 500  # parts, for a passage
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


def items_from(view: View, index: int, most: int = _LONGEST_LIST) -> range:
    """The parts of the list that goes on from this one. A step keeps the text and the code that stand under it."""
    parts, end = view.parts, index
    for at in range(index, min(len(parts), index + most)):
        part, first = parts[at], parts[index]
        if part.kind == "item" and part.indent >= first.indent:
            end = at + 1
        elif end == index or part.kind == "heading" or not (part.kind == "code" or part.indent > first.indent):
            break
        else:
            end = at + 1
    return range(index, end)


def list_around(view: View, index: int, most: int = _LONGEST_LIST) -> range:
    """The whole list that an item is in, at its depth."""
    parts, first = view.parts, index
    for at in range(index - 1, max(-1, index - most), -1):
        under = parts[at].kind == "code" or parts[at].indent > parts[index].indent
        if parts[at].kind == "heading" or not (
            under or (parts[at].kind, parts[at].indent) == ("item", parts[index].indent)
        ):
            break
        first = first if under else at
    return items_from(view, first, most)


def _matches(view: View, span: Span | None, asked: set[str]) -> int:
    return len(asked.intersection(terms(view.text[span[0] : span[1]]))) if span else 0


def _sibling_items(view: View, span: Span, asked: set[str]) -> list[Span]:
    """All items, if the span is most of one that the question does not single out."""
    index = view.part_at(span[1] - 1)
    part = view.parts[index]
    if part.kind != "item" or 2 * (span[1] - span[0]) < part.end - part.body:
        return []
    around = [view.parts[at] for at in list_around(view, index, len(view.parts))]
    items = [next(same) for _, same in itertools.groupby(around, lambda each: each.block)]
    bodies = [(item.body, item.end) for item in items if (item.kind, item.indent) == ("item", part.indent)]
    lead = view.parts[max(0, view.part_at(around[0].start) - 1)]
    if _matches(view, (part.body, part.end), asked) > _matches(view, lead[:2], asked):
        return []
    return [body for body in bodies if body[0] < body[1]]


def cell_at(view: View, span: Span) -> Cell | None:
    at = bisect.bisect_right(view.cells, span[0], key=lambda cell: cell.start) - 1
    return view.cells[at] if at >= 0 and span[1] <= view.cells[at].end else None


def row_of(view: View, cell: Cell) -> Sequence[Cell]:
    part = view.parts[view.part_at(cell.start)]
    first, last = (bisect.bisect_left(view.cells, at, key=lambda each: each.start) for at in (part.start, part.end))
    return view.cells[first:last]


def column_meant(view: View, span: Span, question: str) -> Cell | None:
    """A cell of the column that a span stands for. A question that names no row wants the column."""
    cell, asked = cell_at(view, span), set(terms(question))
    row = row_of(view, cell) if cell else ()
    if cell is None or any(_matches(view, each[:2], asked) for each in row if each is not cell):
        return None
    if cell.header is None and cell is not row[0] and len(row) < 3:  # a label and its value
        return None
    return next((each for each in row if 0 < _matches(view, each.header, asked) == len(asked)), cell)


def _rest_of_row(view: View, span: Span, asked: set[str]) -> list[Span]:
    """A question that names a row and no column wants the row."""
    cell = cell_at(view, span)
    if cell is None or cell.header is None or _matches(view, cell.header, asked):
        return []
    return [each[:2] for each in row_of(view, cell)[1:]]


def _pieces(text: str, start: int, end: int) -> Iterator[Span]:
    for found in _JOINT.finditer(text, start, end):
        if found["joint"]:
            yield start, found.start()
            start = found.end()
    yield start, end


def _enumerated(view: View, span: Span, *, widen: bool) -> list[Span]:
    text, (start, end), part = view.text, span, view.parts[view.part_at(span[0])]
    is_name = text[start].isupper() and regex.search(r"\p{Lu}\S*$", text[start:end])
    if widen and is_name:  # it may have others beside it
        left, right = view.room(start)
        after = _MORE_NAMES.match(text, end, min(right, part.end))
        end = after.end() if after else end
        before = _EARLIER_NAMES.match(text, max(left, part.start), start)
        if before and before.start() > part.start and regex.search(r" (?:and|or) ", text[before.start() : end]):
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


def members(view: View, span: Span, question: str, *, within_sentences: bool) -> list[Span]:
    """The answers that one span stands for, when all of them are wanted and it stands for no column."""
    asked = set(terms(question))
    found = _rest_of_row(view, span, asked) or _sibling_items(view, span, asked)
    if not within_sentences:
        return found or [span]
    found = found or (
        [span] if _ONE_THOUGHT.match(question) else _enumerated(view, span, widen=not asks_for_one(question))
    )
    return [make_whole(view, *member) for member in found if view.is_quotable(*member)]
