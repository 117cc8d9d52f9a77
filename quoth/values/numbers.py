"""Numbers, in digits, in words, or in both as contracts have them."""

import contextlib
import functools
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import regex
from babel.numbers import NumberFormatError, parse_decimal
from text_to_num import Token, find_numbers

from ..text.whole import is_bracketed_negative
from .conventions import Conventions, Mention, any_of

_DIGITS = r"(?:\d{1,3}(?:(?:['\u2019]\d{3}){1,6}(?:[.,]\d{1,9})?|(?: \d{3}){1,6}(?:,\d{1,2})?)(?![.,]?\d)"
_DIGITS += r"|\d{1,24}(?:[.,]\d{1,17}){0,6}|(?<![\w.])\.\d{1,9})"
_SCALES = {"k": 3, "K": 3, "thousand": 3, "million": 6, "m": 6, "M": 6, "mn": 6, "Mio": 6, "billion": 9, "bn": 9}
_SCALES |= {"B": 9, "Mrd": 9, "trillion": 12, "Millionen": 6, "millones": 6, "millions": 6, "Million": 6, "Billion": 9}
_SCALE = rf"(?: ?(?P<scale>{any_of(name for name in _SCALES if len(name) > 1)})\b)?"
# 5m is a length, and $5m is five million.
_SHORT_SCALE = regex.compile(r"[kKmMB]\b")
_IN_DIGITS = regex.compile(
    rf"(?<![\p{{Latin}}\d](?<!\b\p{{Lu}}{{3}}))(?<!\d[.,]|\p{{Lu}}-|\^[-\u2212]?)(?P<digits>{_DIGITS})(?!\d){_SCALE}"
)
# A part number such as 4E12 has neither a decimal mark nor a sign. A digit that is raised after $10 is a footnote.
_SCIENTIFIC = regex.compile(
    r"(?:(?P<digits>\d(?:[.,]\d{1,17})?)(?:(?<=[.,]\d+)[eE]|[eE](?=[-+])| ?[x\u00d7] ?10\^)|(?<!\p{Sc} ?)10\^)"
    r"(?P<power>[-+\u2212]?\d\d?)(?!\w)"
)
_AFTER_CURRENCY = regex.compile(r"(?r)\p{Sc} ?")
_MINUS = regex.compile(r"(?r)(?<![\w)%-])[-\u2212\u2013]")
_FRACTION = regex.compile(r" ?([\u00bc\u00bd\u00be])| (\d)/(\d)\b| and (?:a|one)[ -]half\b")
_PERCENT = regex.compile(r" ?%| per ?cent\b", regex.IGNORECASE)
_WORD = regex.compile(r"\p{L}+(?:-\p{L}+)*|\S")
_SPELT_IN = ("en", "de", "es", "fr", "it", "nl", "pt")
_MARKS = {".": "en", ",": "de"}


class Figure(NamedTuple):
    start: int
    end: int
    amount: Decimal | None  # None if it is ambiguous
    in_words: bool = False


class _Word(Token):
    def __init__(self, word: str) -> None:
        self._word = word.lower()

    def text(self) -> str:
        return self._word


def _amount(digits: str, conventions: Conventions) -> Decimal | None:
    plain, readings = regex.sub(r"[ '\u2019]", "", digits), {}
    for mark, language in _MARKS.items():
        whole, _, fraction = plain.partition(mark)
        if regex.fullmatch(r"\d*|[1-9]\d{0,2}(?:[.,]\d\d\d?)*[.,]\d{3}", whole) and regex.fullmatch(r"\d*", fraction):
            with contextlib.suppress(NumberFormatError):
                readings[mark] = parse_decimal(plain, language)
    values = set(readings.values())
    return values.pop() if len(values) == 1 else readings.get(conventions.decimal_mark or "")


def _in_digits(conventions: Conventions, start: int, end: int) -> Iterator[Figure]:
    text = conventions.text
    for found in _IN_DIGITS.finditer(text, start, end):
        if raised := _SCIENTIFIC.match(text, found.start()):
            power = int(raised["power"].replace("\u2212", "-"))
            yield Figure(*raised.span(), Decimal((raised["digits"] or "1").replace(",", ".")).scaleb(power))
            continue
        amount, scale, last = _amount(found["digits"], conventions), found["scale"], found.end()
        short = _SHORT_SCALE.match(text, last)
        if short and (short[0] in "kK" or _AFTER_CURRENCY.match(text, max(0, found.start() - 2), found.start())):
            scale, last = short[0], short.end()
        yield Figure(found.start(), last, amount and amount.scaleb(_SCALES.get(scale, 0)))


def in_words(conventions: Conventions, start: int, end: int, *, ordinal: bool = False) -> Iterator[Figure]:
    words = list(_WORD.finditer(conventions.text, start, end))
    for language in dict.fromkeys(("en", conventions.language if conventions.language in _SPELT_IN else "en")):
        for found in find_numbers([_Word(word[0]) for word in words], language, 0):
            if found.is_ordinal == ordinal:
                amount = Decimal(repr(found.value))
                yield Figure(words[found.start].start(), words[found.end - 1].end(), amount, in_words=True)


def _with_fraction(text: str, figure: Figure) -> Figure:
    found = _FRACTION.match(text, figure.end)
    if not found or figure.amount is None or found[3] == "0":
        return figure
    quarters = "\u00bc\u00bd\u00be".index(found[1]) + 1 if found[1] else 2
    part = Decimal(found[2]) / Decimal(found[3]) if found[2] else Decimal(quarters) / 4
    return figure._replace(end=found.end(), amount=figure.amount + part)


def figures(conventions: Conventions, start: int, end: int) -> list[Figure]:
    """In order, and without their signs and units. "Thirty (30)" is one."""
    text, found = conventions.text, list[Figure]()
    for figure in sorted(
        [*_in_digits(conventions, start, end), *in_words(conventions, start, end)], key=lambda f: f[:2]
    ):
        figure = _with_fraction(text, figure)
        last = found[-1] if found else None
        if last and figure.start < last.end:
            continue
        repeats = last and last.in_words != figure.in_words and text[last.end : figure.start] in (" (", "(")
        if last and repeats and text[figure.end : figure.end + 1] == ")":
            found[-1] = Figure(last.start, figure.end + 1, figure.amount if figure.amount == last.amount else None)
        else:
            found.append(figure)
    return found


def signed(conventions: Conventions, figure: Figure) -> Figure:
    start, end, amount, _ = figure
    if is_bracketed_negative(conventions.view, start, end):
        return figure._replace(start=start - 1, end=end + 1, amount=amount and -amount)
    if _MINUS.match(conventions.text[max(0, start - 2) : start]):
        return figure._replace(start=start - 1, amount=amount and -amount)
    return figure


def joined(text: str, found: list[Figure]) -> list[Figure]:
    """Words with their unit, and then the digits in brackets, are one: five percent (5%)."""
    kept: list[Figure] = []
    for figure in found:
        last = kept[-1] if kept else None
        if last and last.in_words and text[last.end : figure.start] + text[figure.end : figure.end + 1] == " ()":
            kept[-1] = Figure(last.start, figure.end + 1, figure.amount if figure.amount == last.amount else None)
        else:
            kept.append(figure)
    return kept


def as_json(amount: Decimal | None) -> int | float | None:
    if amount is None:
        return None
    return int(amount) if amount == amount.to_integral_value() and abs(amount) < 2**53 else float(amount)


def find_plain_numbers(conventions: Conventions, start: int, end: int) -> Iterator[Mention]:
    text, found = conventions.text, []
    for figure in figures(conventions, start, end):
        percent = _PERCENT.match(text, figure.end)
        symbol = _AFTER_CURRENCY.match(text, max(0, figure.start - 2), figure.start)
        left, right = symbol.start() if symbol else figure.start, percent.end() if percent else figure.end
        found.append(signed(conventions, figure._replace(start=left, end=right)))
    for figure in joined(text, found):
        yield Mention(figure.start, figure.end, functools.partial(as_json, figure.amount))
