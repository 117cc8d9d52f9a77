"""Finding in a document what a person typed or pasted, and a spreadsheet may have rewritten."""

import functools
import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

import regex

from ..errors import InputError
from ..fields import Field
from ..results import VALUE_TYPES, Value
from ..text.cutting import Span
from ..text.edges import UNSPACED
from ..text.tidying import view_of
from ..text.view import ADDED
from ..values.mentions import Mentions

DAY_FIRST, MONTH_FIRST = "de-DE", "en-US"  # they differ in their decimal marks too
EITHER = (MONTH_FIRST, DAY_FIRST)
_WORD = regex.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})[\p{{L}}\p{{N}}\p{{M}}]|(?<=\d)[.,](?=\d))+")
_AROUND_A_DATE = regex.compile(r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)\w*\.?,? |[ T]\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?$")
_SHORT_MONTH = regex.compile(r"(\p{L}{3,4})\.?[- ](\d\d)")
_DAY_ZERO, _LONGEST_VALUE, _LONGEST_MEMBER = date(1899, 12, 30), 80, 80

Meaning = str | float


def _folded(word: str) -> str:
    return (
        regex.sub(r"\p{M}", "", unicodedata.normalize("NFKD", word.casefold())) if not word.isascii() else word.lower()
    )


class _Letters:
    """A text as its letters and digits alone."""

    def __init__(self, text: str) -> None:
        found = list(_WORD.finditer(text))
        words = [_folded(each[0]) for each in found]
        edges = list(itertools.accumulate(map(len, words), initial=0))
        self._text, self._letters = text, "".join(words)
        self._starts = {at: each.start() for at, each in zip(edges, found, strict=False)}
        self._ends = {at: each.end() for at, each in zip(edges[1:], found, strict=True)}

    def find(self, label: str) -> list[Span]:
        """A question mark may be a letter that the sheet's encoding lacks."""
        pieces = ["".join(map(_folded, _WORD.findall(piece))) for piece in label.split("?")]
        if not any(pieces):
            return []
        found = regex.finditer(".?".join(map(regex.escape, pieces)), self._letters, overlapped=True)
        if "?" in label:
            exact = self.find(label.replace("?", " "))
            if exact:
                return exact
        whole = (each.span() for each in found if each.start() in self._starts and each.end() in self._ends)
        return [self._with_signs(label, self._starts[start], self._ends[end]) for start, end in whole]

    def _with_signs(self, label: str, start: int, end: int) -> Span:
        """Those at the label's edges, such as the stop of "Ltd." and a currency, where the text has them too."""
        words = list(_WORD.finditer(label))
        lead, tail = label[: words[0].start()], label[words[-1].end() :]
        before = next(
            size for size in range(len(lead), -1, -1) if self._text.endswith(lead[len(lead) - size :], 0, start)
        )
        after = next(size for size in range(len(tail), -1, -1) if self._text.startswith(tail[:size], end))
        return start - len(self._text[start - before : start].lstrip()), end + len(tail[:after].rstrip())


def _meaning(value: Value) -> Meaning | None:
    return value.get("amount") if isinstance(value, dict) else value


def meanings(cell: str, kind: str, locales: Iterable[str]) -> set[Meaning]:
    """What a cell may mean, if it is all one value."""
    if len(cell) > _LONGEST_VALUE or not cell.strip():
        return set()
    cell = unicodedata.normalize("NFKC", cell)
    if kind == "date":
        cell = _AROUND_A_DATE.sub("", cell)
        if regex.fullmatch(r"[1-7]\d{4}", cell):  # as a spreadsheet counts days
            return {(_DAY_ZERO + timedelta(int(cell))).isoformat()}
        if regex.fullmatch(r"\d{4}-\d\d", cell):
            return {cell}
        if short := _SHORT_MONTH.fullmatch(cell):
            return {each for age in (19, 20) for each in meanings(f"{short[1]} {age}{short[2]}", kind, locales)}
    view, found = view_of(cell), set()
    for each, locale in itertools.product(("money", "number") if kind in ("money", "number") else (kind,), locales):
        for start, end, value in Mentions(view, each, locale).within(0, len(view.text)):
            if not _WORD.search(view.text[:start] + " " + view.text[end:]):
                found.add(_meaning(value()))
    return {each for each in found if each is not None}


class Finder:
    """For one document. `dates` and `numbers` are the locales in which the sheet may have written them."""

    def __init__(self, context: str, dates: Sequence[str] = EITHER, numbers: Sequence[str] = EITHER) -> None:
        self._context, self._dates, self._numbers = context, dates, numbers
        self._view = functools.cache(lambda: view_of(context))
        self._letters, self._values = functools.cache(_Letters), functools.cache(self._values_of)

    def _by_letters(self, label: str) -> list[Span]:
        """In the source, or else in the text as it is shown, without its markup."""
        if found := self._letters(self._context).find(label):
            return found
        view = self._view()
        shown = self._letters(view.text).find(label)
        return [view.to_source(a, b) for a, b in shown if ADDED not in (view.origins[a], view.origins[b - 1])]

    def _values_of(self, kind: str) -> dict[Meaning, list[Span]]:
        """Where the document leaves a value in doubt, it stands under each reading."""
        view, places = self._view(), dict[Meaning, list[Span]]()
        for start, end, value in Mentions(view, kind, None).within(0, len(view.text)):
            own = _meaning(value())
            for each in meanings(view.text[start:end], kind, EITHER) if own is None else [own]:
                places.setdefault(each, []).append(view.to_source(start, end))
        return places

    def _by_value(self, label: str, kind: str, evidence: str) -> list[Span]:
        readings = meanings(label, kind, self._dates if kind == "date" else self._numbers)
        values = self._values(kind) if readings else {}
        if kind == "date" and values.keys().isdisjoint(readings):  # a spreadsheet gives a month its first day
            readings = {str(each)[:7] for each in readings if str(each)[7:] == "-01"}
        found = {tuple(values[each]) for each in readings if each in values}
        quoted = {places for places in found if any(self._context[a:b] in evidence for a, b in places)}
        if len(found) > 1 and len(quoted) != 1:
            both = " or ".join(sorted(map(str, readings)))
            raise InputError(f"may mean {both}, and the document has both. Paste it as the document has it.")
        return list(next(iter(quoted or found), ()))

    def find(self, label: str, kind: str | None = None, evidence: str = "") -> list[Span]:
        """Every place that the label may mean."""
        typed = [kind] if kind in VALUE_TYPES else []
        try:
            found = next(filter(None, (self._by_value(label, each, evidence) for each in typed)), None)
        except InputError:
            if not (found := self._by_letters(label)):
                raise
        others = (self._by_value(label, each, evidence) for each in ("date", "money", "number"))
        return found or self._by_letters(label) or next(filter(None, others), [])

    def members(self, cell: str, field: Field, evidence: str) -> dict[str, list[Span]]:
        """A cell's labels, each with its places. A comma parts a list only where the whole is not found."""
        found: dict[str, list[Span]] = {}
        for piece in _pieces(cell, r"[|\n]") if field.many else [cell]:
            short = field.many and all(len(each) <= _LONGEST_MEMBER for each in piece.split(";"))
            for member in _pieces(piece, ";") if short and field.type != "passage" else [piece]:
                whole = {member: self.find(member, field.type, evidence)}
                parts = _pieces(member, r"[,;]\s|\sand\s") if field.many and not whole[member] else []
                split = {each: self.find(each, field.type, evidence) for each in parts}
                found |= split if split and all(split.values()) else whole
        return found


def _pieces(text: str, between: str) -> list[str]:
    return [each.strip() for each in regex.split(between, text) if each.strip()] or [text]
