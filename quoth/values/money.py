"""Amounts of money, and their currencies as ISO 4217 codes."""

import functools
from collections.abc import Iterator
from datetime import date

import babel
import regex
from babel.core import get_global
from babel.numbers import get_territory_currencies

from ..results import Value
from .conventions import Conventions, Mention, any_of
from .numbers import Figure, as_json, figures, joined, signed

# A sign or a word that several currencies share, with those that it may mean. The first is how English reads it.
_DOLLARS = ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "ARS", "CLP", "COP", "TWD")
_SHARED: dict[str, tuple[str | None, ...]] = {
    **dict.fromkeys(("$", "dollar", "dollars"), _DOLLARS),
    **dict.fromkeys(("\u00a3", "pounds"), ("GBP", "EGP")),
    **dict.fromkeys(("\u00a5", "\uffe5"), (None, "JPY", "CNY")),
    **dict.fromkeys(("kr", "kronor", "kroner"), (None, "SEK", "NOK", "DKK", "ISK")),
    **dict.fromkeys(("Rs", "Rs.", "rupees"), (None, "INR", "PKR", "LKR", "NPR")),
    **dict.fromkeys(("Fr.", "francs"), (None, "CHF", "XOF", "XAF")),
    "pesos": (None, "MXN", "ARS", "CLP", "COP", "PHP"),
}
_OTHERS = {"US$": "USD", "U.S. dollars": "USD", "C$": "CAD", "AU$": "AUD", "S$": "SGD", "z\u0142": "PLN", "yen": "JPY"}
_OTHERS |= {"yuan": "CNY", "RMB": "CNY", "\u5143": "CNY", "\u5186": "JPY", "pounds sterling": "GBP"}
_WORDS_TOO = {"ALL", "TOP", "TRY", "CUP", "MAD", "PEN", "BOB", "GEL", "MOP", "SOS"}
_LIKE_MONEY = regex.compile(r"[\d.,' ]*\d[.,]\d\d|\d{1,3}(?:[.,]\d{3})+")
_UNIT = regex.compile(r" ?%| (?:kg|km|cm|mm|m|g|l|kWh|GB|MB|TB|units?|items?|days?|hours?|years?|months?)\b")


@functools.cache
def _names() -> dict[str, tuple[str | None, ...]]:
    english = babel.Locale("en")
    codes = {
        code for land in get_global("territory_currencies") for code in get_territory_currencies(land, date.today())
    }
    names = {code: code for code in codes - _WORDS_TOO}
    names |= {
        symbol: code for code, symbol in english.currency_symbols.items() if code in codes and not symbol.isalpha()
    }
    for code in codes:
        names |= {babel.numbers.get_currency_name(code, count, english): code for count in (1, 2)}
    return {name: (code,) for name, code in (names | _OTHERS).items()} | _SHARED


@functools.cache
def _patterns() -> tuple[regex.Pattern[str], regex.Pattern[str], regex.Pattern[str]]:
    """A currency before a figure, after one, and anywhere. Words count in any letter case, and codes in capitals."""
    signs = [name for name in _names() if len(name) < 4 or name.isupper()]
    words = any_of(name for name in _names() if name not in signs)
    name = rf"(?<!\p{{Latin}})(?P<name>(?i:{words})|{any_of(signs)})(?!(?<=\p{{Latin}})\p{{Latin}})"
    before = rf"(?<!\p{{Latin}})(?<!\d)(?P<name>{any_of(signs)})(?: ?\$)? ?(?P<minus>[-\u2212])?$"
    return regex.compile(before), regex.compile(rf" ?{name}(?! ?\d)"), regex.compile(name)


def _meanings(name: str) -> tuple[str | None, ...]:
    return _names().get(name) or next(codes for known, codes in _names().items() if known.casefold() == name.casefold())


def _currency(conventions: Conventions, name: str | None, at: int) -> str | None:
    meanings = _meanings(name) if name else ()
    if len(meanings) == 1:
        return meanings[0]
    seen = set(_patterns()[2].findall(conventions.surroundings(at)))
    named = {codes[0] for codes in map(_meanings, seen) if len(codes) == 1 and (not name or codes[0] in meanings)}
    if len(named) == 1:
        return named.pop()
    if name is None:  # a bare amount is in the document's one currency
        shown = {_currency(conventions, other, at) for other in seen}
        return shown.pop() if len(shown) == 1 else None
    land = conventions.locale and conventions.locale.territory
    local = [code for code in get_territory_currencies(land) if code in meanings] if land else []
    return local[0] if local else None if named else meanings[0]


def _value(conventions: Conventions, figure: Figure, name: str | None) -> Value:
    if figure.amount is None:
        return None
    return {"amount": as_json(figure.amount), "currency": _currency(conventions, name, figure.start)}


def _stands_alone(conventions: Conventions, figure: Figure) -> bool:
    """Whether it is all that a cell or a field holds."""
    view = conventions.view
    part = view.parts[view.part_at(figure.start)]
    return figure[:2] in (view.room(figure.start), (part.body, part.end)) and part.kind in ("row", "field")


def find_money(conventions: Conventions, start: int, end: int) -> Iterator[Mention]:
    (leading, trailing, _), text = _patterns(), conventions.text
    found, names = list[Figure](), {}
    for figure in figures(conventions, start, end):
        left = max(found[-1].end if found else 0, figure.start - 8)
        before, after = leading.search(text, left, figure.start), trailing.match(text, figure.end)
        if before:
            amount = figure.amount and -figure.amount if before["minus"] else figure.amount
            figure = figure._replace(start=before.start(), amount=amount)
        if after and (not before or len(_meanings(before["name"])) > 1):
            figure = figure._replace(end=after.end())
        named = after if after and figure.end == after.end() else before
        like_money = _LIKE_MONEY.fullmatch(text, figure.start, figure.end) and not _UNIT.match(text, figure.end)
        figure = signed(conventions, figure)
        if named or like_money or _stands_alone(conventions, figure):
            found.append(figure)
            names[figure.start] = named["name"] if named else None
    for figure in joined(text, found):
        yield Mention(figure.start, figure.end, functools.partial(_value, conventions, figure, names[figure.start]))
