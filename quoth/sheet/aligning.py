"""Finding in a document what a person typed or pasted, and a spreadsheet may have rewritten."""

import functools
import itertools
import unicodedata
from collections.abc import Hashable, Sequence
from datetime import date, timedelta

import regex
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from ..document import Document
from ..errors import InputError
from ..fields import Field
from ..results import VALUE_TYPES, Value
from ..text.cutting import Span
from ..text.edges import UNSPACED
from ..text.lists import cell_at
from ..text.model_text import ADDED
from ..text.normalizing import model_text_of
from ..values.conventions import Mention
from ..values.equality import comparable, essence
from ..values.mentions import Mentions

DAY_FIRST, MONTH_FIRST = "de-DE", "en-US"  # they differ in their decimal marks too
EITHER = (MONTH_FIRST, DAY_FIRST)
BY_DECIMAL_MARK = {".": (MONTH_FIRST,), ",": (DAY_FIRST,), None: EITHER}
_WORD = regex.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})[\p{{L}}\p{{N}}\p{{M}}]|(?<=\d)[.,](?=\d))+")
_AROUND_A_DATE = regex.compile(r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)\w*\.?,? |[ T]\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?$")
_SHORT_YEAR = regex.compile(r"(\p{L}{3,4}\.?[- ]|\d\d?([./-])\w+\2|\d\d? \p{L}+\.? )(?P<year>\d\d)")
_IS_SIGNED = regex.compile(r"[-\u2212]\p{Sc}?\d")
_YES_OR_NO = regex.compile(r"(?i)(?:yes|no|y|n|true|false|ja|nein|nee|oui|non|s[i\u00ed]|none|n/a|x)\.?")
_DAY_ZERO, _LONGEST_VALUE, _LONGEST_MEMBER = date(1899, 12, 30), 80, 80
_SHORTEST_MISREAD, _LETTERS_A_SLIP, _LONGEST_MISREAD = 6, 20, 400

Meaning = str | float


def is_yes_or_no(label: str) -> bool:
    """Such a word is in most texts, and is a quote only where a form has it as its answer."""
    return bool(_YES_OR_NO.fullmatch(label.strip()))


def _folded(word: str) -> str:
    return (
        regex.sub(r"\p{M}", "", unicodedata.normalize("NFKD", word.casefold())) if not word.isascii() else word.lower()
    )


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, _folded(text)))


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

    def find_nearly(self, label: str) -> list[Span]:
        """The place that differs least from it, if by no more than a letter in twenty or so."""
        wanted = "".join(map(_folded, _WORD.findall(label)))
        most = (len(wanted) >= _SHORTEST_MISREAD) + len(wanted) // _LETTERS_A_SLIP
        if (
            not most
            or len(wanted) > _LONGEST_MISREAD
            or not (near := fuzz.partial_ratio_alignment(wanted, self._letters))
        ):
            return []
        starts = (at for at in range(near.dest_start - most, near.dest_start + most + 1) if at in self._starts)
        ends = (at for at in range(near.dest_end - most, near.dest_end + most + 1) if at in self._ends)
        tried = [(Levenshtein.distance(wanted, self._letters[a:b]), a, b) for a, b in itertools.product(starts, ends)]
        slips, start, end = min(tried, default=(most + 1, 0, 0))
        return [self._with_signs(label, self._starts[start], self._ends[end])] if slips <= most else []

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


def meanings(cell: str, kind: str, locales: Sequence[str]) -> frozenset[Meaning]:
    """What a cell may mean, if it is all one value."""
    if len(cell) > _LONGEST_VALUE or not cell.strip():
        return frozenset()
    cell, lead = unicodedata.normalize("NFKC", cell), ""
    if kind == "date":
        cell, lead = _AROUND_A_DATE.sub("", cell), "Date: "
        if regex.fullmatch(r"[1-7]\d{4}", cell):  # as a spreadsheet counts days
            return frozenset([(_DAY_ZERO + timedelta(int(cell))).isoformat()])
        if short := _SHORT_YEAR.fullmatch(cell):
            return frozenset().union(*(meanings(f"{short[1]}{age}{short['year']}", kind, locales) for age in (19, 20)))
    model_text, found = model_text_of(lead + cell), set()
    for each, locale in itertools.product(("money", "number") if kind in ("money", "number") else (kind,), locales):
        for start, end, value, _ in Mentions(model_text, each, locale).within(0, len(model_text.text)):
            if not _WORD.search(model_text.text[len(lead) : start] + " " + model_text.text[end:]):
                found.add(_meaning(value()))
    return frozenset(each for each in found if each is not None)


class Aligner:
    """For one document, in its `locale`. `dates` and `numbers` are those in which the sheet may have written them."""

    def __init__(
        self,
        document: Document,
        dates: Sequence[str] = EITHER,
        numbers: Sequence[str] = EITHER,
        locale: str | None = None,
    ) -> None:
        self._context, self._dates, self._numbers, self._locale = document.text, dates, numbers, locale
        self._words = document.words
        self.model_text = functools.cache(lambda: model_text_of(document))
        self._letters, self._mentions = functools.cache(_Letters), functools.cache(self._mentions_of)
        self._places = functools.cache(self._places_of)

    def places_of_words(self, label: str) -> list[Span]:
        """In the source, or else in the text as it is shown, without its markup."""
        found, model_text = self._letters(self._context).find(label), self.model_text
        shown = [] if found else self._letters(model_text().text).find(label)
        found += (
            model_text().to_source(a, b)
            for a, b in shown
            if ADDED not in (model_text().origins[a], model_text().origins[b - 1])
        )
        if _IS_SIGNED.match(label):
            return [place for place in found if essence(self._context[slice(*place)]) == essence(label)]
        return [place for place in found if self._stands_alone(place)] if is_yes_or_no(label) else found

    def _misread(self, label: str) -> list[Span]:
        """Only where OCR read the words. Elsewhere, a label that differs is a slip of the person's."""
        found = self._letters(self._context).find_nearly(label) if self._words else []
        return [place for place in found if any(word.confidence is not None for word in self._words.within(*place))]

    def _stands_alone(self, place: Span) -> bool:
        """Whether it is all that a cell or a `Label: value` line holds."""
        model_text = self.model_text()
        shown = model_text.from_source(*place) or (0, 0)
        segment, cell = model_text.segment_of(shown[0]), cell_at(model_text, shown)
        return shown == (cell[:2] if cell else (segment.body, segment.end)) and segment.kind in ("row", "field")

    def _mentions_of(self, kind: str) -> dict[Span, Mention]:
        model_text = self.model_text()
        found = Mentions(model_text, kind, self._locale).within(0, len(model_text.text))
        return {model_text.to_source(each.start, each.end): each for each in found}

    def _places_of(self, kind: str) -> dict[Hashable, list[Span]]:
        """Where the document leaves a value in doubt, it stands under each reading."""
        places = dict[Hashable, list[Span]]()
        for place, mention in self._mentions(kind).items():
            value = (mention.amount or mention.value)()
            for each in meanings(self._context[slice(*place)], kind, EITHER) if value is None else [value]:
                places.setdefault(comparable(each), []).append(place)
        return places

    def _readings(self, label: str, kind: str) -> frozenset[Meaning]:
        return meanings(label, kind, self._dates if kind == "date" else self._numbers)

    def _by_value(self, label: str, kind: str, evidence: str) -> list[Span]:
        readings = {comparable(each): each for each in self._readings(label, kind)}
        places = self._places(kind) if readings else {}
        if kind == "date" and places.keys().isdisjoint(readings):  # a spreadsheet gives a month its first day
            readings = {str(each)[:7]: each for each in readings.values() if str(each)[7:] == "-01"}
        found = {tuple(places[each]) for each in readings if each in places}
        quoted = {places for places in found if any(self._context[a:b] in evidence for a, b in places)}
        if len(found) > 1 and len(quoted) != 1:
            both = " or ".join(sorted(str(readings[each]) for each in readings if each in places))
            raise InputError(f"may mean {both}, and the document has both. Paste it as the document has it.")
        return list(next(iter(quoted or found), ()))

    def _as_pasted(self, label: str, kind: str) -> list[Span]:
        """The 40.00 of `40.00-` or of `40.00 million` is a piece of another value, and not this label."""
        found = self.places_of_words(label)
        return [place for place in found if place in self._mentions(kind)] if self._readings(label, kind) else found

    def find(self, label: str, kind: str | None = None, evidence: str = "") -> list[Span]:
        """Every place that the label may mean."""
        if kind not in VALUE_TYPES:
            others = (self._by_value(label, each, evidence) for each in ("date", "money", "number"))
            return self.places_of_words(label) or next(filter(None, others), []) or self._misread(label)
        try:
            found = self._by_value(label, kind, evidence) or self._as_pasted(label, kind)
        except InputError:
            if not (found := self._as_pasted(label, kind)):
                raise
        return found or (self._by_value(label, "number", evidence) if kind == "money" else [])

    def verbatim(self, quote: str) -> list[Span]:
        """Its first place, even within a word."""
        return [(at, at + len(quote))] if (at := self._context.find(quote)) >= 0 else []

    def as_labelled(self, label: str, kind: str | None, place: Span) -> str:
        """The words at a place, unless OCR misread them: an answer with its slips would be wrong."""
        quote = self._context[slice(*place)]
        if kind in VALUE_TYPES or _bare(label) == _bare(quote):
            return quote
        return label if not self.places_of_words(label) and place in self._misread(label) else quote

    def value_of(self, label: str, kind: str | None, places: Sequence[Span]) -> Value:
        """What a label that was found at these places is worth: as the document has it, or else as it was typed."""
        if kind not in VALUE_TYPES:
            return None
        mentions = filter(None, map(self._mentions(kind).get, places))
        own = next((value for each in mentions if (value := each.value()) is not None), None)
        typed = self._readings(label, kind)
        return next(iter(typed)) if own is None and len(typed) == 1 else own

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
