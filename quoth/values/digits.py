"""Runs of digits, with their groups, their decimal mark and any power."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import regex

from .conventions import Excerpt, any_of
from .currencies import in_use

_RUN = regex.compile(r"(?:(?<![\w.)])\.)?\d++(?:[.,']\d++)*+")
_SPACED = regex.compile(r"[1-9]\d{0,2}(?: \d{3}(?!\d)){1,6}+(?P<decimals>[.,]\d++)?+(?![.,']?\d| ?%|-\p{L})")
_GROUPED = regex.compile(r"\d*|[1-9]\d{0,2}([.,' ])(?:\d{3}\1)*\d{3}|[1-9]\d?(,)(?:\d\d,)+\d{3}")  # the last is India's
_EITHER_WAY = regex.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_MOST_CHARACTERS = 28
_SHOWS = {
    ".": regex.compile(r"(?<![\d.,])(?:\d{1,3}(?:[,']\d{3})+\.\d+|\d{1,3}(?:,\d{3}){2,}|\d+\.\d\d)(?![.,]?\d)"),
    ",": regex.compile(r"(?<![\d.,])(?:\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,}|\d+,\d\d)(?![.,]?\d)"),
}
_COMMAS = regex.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3})+\.\d")
_NUMBER_BEFORE, _NUMBER_AFTER = regex.compile(r"(?r)\d "), regex.compile(r" \d")
_OPENS_AN_AMOUNT = regex.compile(
    rf"(?r)(?:^|[\n(\p{{Sc}}\u2212-]|(?<!(?i:items?|total qty)\W*):"
    rf"|\b(?:{any_of(in_use())}|R|Rs\.?|kr\.?|is|was|of|to)) *"
)
_CURRENCY_AFTER = regex.compile(rf" ?(?:\p{{Sc}}|(?:{any_of(in_use())}|kr|z\u0142)\b)")

_SUPERSCRIPT = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079\u207b\u207a"
_LOWER = str.maketrans(_SUPERSCRIPT + "\u2212", "0123456789-+-")
_RAISED = rf"(?:\^\(?(?P<raised>[-+\u2212]?\d++)\)?|(?P<raised>[{_SUPERSCRIPT}]++))"
# A part number such as 4E12 has neither a decimal mark nor a sign.
_POWER = regex.compile(
    rf"(?:(?:(?<=[.,]\d+)[eE]|[eE](?=[-+]))(?P<raised>[-+\u2212]?\d++)| ?[x\u00d7\u00b7*] ?10{_RAISED}"
    r"|(?<=[.,]\d+) ?[x\u00d7\u00b7] ?10(?P<raised>[-\u2212]\d++))"
)
_RAISED_ALONE = regex.compile(_RAISED)
_FOOTNOTE = regex.compile(rf"(?m)^\^?(\d\d?(?= )|[{_SUPERSCRIPT}]+) ?\p{{Lu}}")
_PRICE = regex.compile(r"(?r)\p{Sc} ?")


class Figure(NamedTuple):
    """A number without its sign and its unit."""

    start: int
    end: int
    amount: Decimal | None  # None if it was not all understood
    in_words: bool = False
    scaled: bool = False  # by a word such as "million"
    doubtful_mark: str | None = None  # that of 1.200 or 1,200: `amount` takes it for a decimal mark


def decimal_marks(text: str) -> list[str]:
    """Those that a text's figures show."""
    return [mark for mark, pattern in _SHOWS.items() if pattern.search(text)]


def _groups_with_commas(text: str) -> bool:
    return bool(_COMMAS.search(text))


def _footnotes(text: str) -> set[str]:
    return {number.translate(_LOWER) for number in _FOOTNOTE.findall(text)}


def _amount(digits: str) -> Decimal | None:
    for mark in ".," if len(digits) <= _MOST_CHARACTERS else ():
        whole, _, fraction = digits.partition(mark)
        if _GROUPED.fullmatch(whole) and (fraction.isdecimal() or not fraction):
            return Decimal(regex.sub(r"\D", "", whole) + "." + fraction)
    return None


def _spaces_group(excerpt: Excerpt, found: regex.Match[str]) -> bool | None:
    """Whether 2 150.00 is one number, and not a quantity and a price. None if nothing tells."""
    model_text, text, (start, end) = excerpt.conventions.model_text, excerpt.text, found.span()
    space = model_text.origins[excerpt.in_model_text(text.index(" ", start))]
    if space >= 0 and model_text.source[space] in "\u00a0\u2007\u2009\u202f":
        return True
    is_opened = _OPENS_AN_AMOUNT.match(text, 0, start)
    if " 0" in found[0]:  # no second number would begin so
        return True
    if excerpt.shown(_groups_with_commas, start):
        return None if is_opened or "," in found[0] else False
    if _NUMBER_BEFORE.match(text, 0, start) or _NUMBER_AFTER.match(text, end):
        return None
    plain = not (found["decimals"] or "").startswith(".") or found[0].count(" ") > 1
    return True if plain or is_opened or _CURRENCY_AFTER.match(text, end) else None


def _with_raised(excerpt: Excerpt, figure: Figure) -> Figure:
    """What is raised may be a power, a footnote's number, or the cents of a price."""
    text, (start, end, amount, *_) = excerpt.text, figure
    found = _POWER.match(text, end) or _RAISED_ALONE.match(text, end)
    if not found:
        return figure
    raised, digits, unknown = found["raised"].translate(_LOWER), text[start:end], Figure(start, found.end(), None)
    if amount is None or not regex.fullmatch(r"[-+]?\d{1,2}", raised):
        return unknown
    if found.re is _POWER:
        return unknown._replace(amount=amount.scaleb(int(raised)))
    is_note, is_price = raised in excerpt.shown(_footnotes, start), _PRICE.match(text, 0, start)
    if is_price and len(raised) == 2 and raised.isdecimal() and _GROUPED.fullmatch(digits):
        return unknown if is_note else unknown._replace(amount=Decimal(regex.sub(r"\D", "", digits) + f".{raised}"))
    if digits in ("10", "2"):
        return unknown if is_note or is_price else unknown._replace(amount=amount ** int(raised))
    return figure._replace(end=found.end()) if is_note or is_price else unknown


def in_digits(excerpt: Excerpt) -> Iterator[Figure]:
    text, at = excerpt.text, 0
    while found := _RUN.search(text, at):
        spaced = _SPACED.match(text, found.start())
        is_one = _spaces_group(excerpt, spaced) if spaced else False
        found = spaced if spaced and is_one is not False else found
        mark = _EITHER_WAY.fullmatch(found[0])
        amount = _amount(found[0].replace(",", ".") if mark else found[0]) if is_one is not None else None
        figure = _with_raised(excerpt, Figure(*found.span(), amount, doubtful_mark=mark[1] if mark else None))
        yield figure
        at = figure.end
