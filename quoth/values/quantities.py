"""The whole numeric expressions of a text: a figure with its affixes, and with whatever restates or continues it."""

from collections.abc import Iterator

import regex
from babel.numbers import get_currency_precision, get_decimal_symbol

from .affixes import Affixes, Quantity
from .conventions import Excerpt
from .digits import decimal_marks
from .figures import figures

_RANGE = regex.compile(r"(?P<dash>[-~\u2014\u301c])| ?[-~\u2014] ?| (?:to|or|bis|\u00e0|a|tot|oder|ou) ")
_FROM, _BETWEEN = regex.compile(r"(?ir)\bfrom "), regex.compile(r"(?ir)\b(?:between|zwischen|entre) ")
_LINK = regex.compile(r"[/:^x\u00d7_]?| ?\^ ?| [.,]")
# PDFs and scans put stray spaces into figures: $1, 234.56 and 12. 50
_TORN = regex.compile(r"\d{1,3}, \d{3}[.,]\d|[\d,]+(?:\. | \.)\d\d(?=\.?$|\.?\n)|(?<=\p{Sc} ?)\d \d[\d ]*[.,]\d")
_RESTATES = regex.compile(r":? ?\([^\d()]{0,6}")
_SUFFIX = regex.compile(r"[\p{Latin}\p{No}_]\w*|(?:(?=\p{Han})\p{Numeric_Type=Numeric})+")
_OF_A_CODE = regex.compile(r"(?r)\p{Latin}|\p{Lu}-|\^-?")  # as in INV-0482
_AFTER_A_LETTER = regex.compile(r"(?<=\b\p{Lu})\d+[.,]\d\d")  # R1,250 is no code
_PER = regex.compile(r" ?/ ?\p{L}| (?:per|a|each|pro|par|je)\b")
_IN_ENGLISH = regex.compile(
    r"(?i)\b(?:the|and|of|is|for|with|amount|price|due|fee|cost|invoice|revenue|quantity|units|hours|days|years)\b"
    r"|[$\u00a3]"
)


def _reads_as_english(text: str) -> bool:
    return bool(_IN_ENGLISH.search(text))


def _is_decimal_mark(excerpt: Excerpt, quantity: Quantity, mark: str, *, money: bool) -> bool | None:
    """For the mark of 1.200 or 1,200. Money seldom has three decimals, so that reading needs more than a language."""
    conventions, at = excerpt.conventions, quantity.start
    shown = excerpt.shown(decimal_marks, at)
    if conventions.locale:
        local = str(get_decimal_symbol(conventions.locale))
        return None if shown and local not in shown else local == mark
    if len(shown) == 1:
        return shown[0] == mark
    in_mills = any(codes and all(get_currency_precision(code) == 3 for code in codes) for codes in quantity.currencies)
    is_plain_money = (money or bool(quantity.currencies)) and not (
        in_mills or quantity.scaled or _PER.match(excerpt.text, quantity.end)
    )
    if conventions.language == "en" or (not conventions.language and excerpt.shown(_reads_as_english, at)):
        return None if (is_plain_money or shown) and mark == "." else mark == "."
    if conventions.language and not shown and get_decimal_symbol(conventions.language) != mark:
        return False
    in_euros = frozenset(["EUR"]) in quantity.currencies
    as_in_europe = mark == "," and (conventions.language or in_euros) and quantity.start == quantity.figure.start
    return False if is_plain_money and not as_in_europe else None


def _settled(excerpt: Excerpt, quantity: Quantity, *, money: bool) -> Quantity:
    if (mark := quantity.figure.doubtful_mark) and quantity.amount is not None:
        is_decimal = _is_decimal_mark(excerpt, quantity, mark, money=money)
        quantity.amount = None if is_decimal is None else quantity.amount * (1 if is_decimal else 1000)
    if not quantity.figure.in_words and excerpt.text[quantity.end - 1].isdigit():
        quantity.suffix = suffix[0] if (suffix := _SUFFIX.match(excerpt.text, quantity.end)) else ""
    return quantity


def _is_range(text: str, first: Quantity, second: Quantity) -> bool:
    """In "rose from $5 to $7" each is an answer. In "from $5 to $7 million" the first is not what it seems."""
    between = text[first.end : second.start]
    if between == " and ":
        return bool(_BETWEEN.match(text, 0, first.start))
    found = _RANGE.fullmatch(between)
    if not found or found["dash"]:
        return bool(found)
    if first.amount is not None and second.amount is not None and first.amount >= second.amount:
        return False
    shares_a_unit = second.has_unit > first.has_unit or second.scaled > first.scaled
    return shares_a_unit or (between != " a " and not _FROM.match(text, 0, first.start))


def _joins(text: str, first: Quantity, second: Quantity, *, restates: bool) -> bool:
    """Whether the second is a part of the first's expression. If so, the first takes it in."""
    between, end, amount = text[first.end : second.start], second.end, None
    if restates and text[end : end + 1] == ")":  # thirty (30)
        end, amount = end + 1, first.amount if first.signed == second.signed else None
    elif first.currencies and second.in_cents and not first.in_cents and between in (" ", " and ", ", ", " & "):
        amount = None if first.amount is None or second.amount is None else first.amount + second.amount
    elif first.currencies and between == ". " and _TORN.match(text, first.figure.start):  # $1,000. 00
        amount = None if first.amount is None or second.amount is None else first.amount + second.amount / 100
    elif not (_is_range(text, first, second) or _LINK.fullmatch(between) or _TORN.match(text, first.figure.start)):
        return False
    first.end, first.amount, first.suffix = end, amount, second.suffix
    first.currencies += second.currencies
    first.percent, first.scaled = first.percent or second.percent, first.scaled or second.scaled
    return True


def _is_of_a_code(text: str, at: int) -> bool:
    return bool(text[at].isdigit() and _OF_A_CODE.match(text, 0, at) and not _AFTER_A_LETTER.match(text, at))


def quantities(excerpt: Excerpt, *, money: bool = False) -> Iterator[Quantity]:
    """In order. With `money`, a figure that has no currency is read as an amount too."""
    text, last = excerpt.text, None
    for figure in figures(excerpt):
        floor, restates = 0, False
        if last:
            floor = last.quantity.end
            if figure.start < floor + len(last.quantity.suffix.removeprefix("x")):
                continue
            spelt_once = figure.in_words != last.quantity.figure.in_words
            restates = spelt_once and bool(_RESTATES.fullmatch(text, floor, figure.start))
            # Neither the bracket of a restatement nor the dash of a range is a minus.
            floor = text.index("(", floor) + 1 if restates else floor + (text[floor] == "-")
        affixes = Affixes(excerpt, figure, floor)
        quantity = _settled(excerpt, affixes.grow(), money=money)
        if last and _joins(text, last.quantity, quantity, restates=restates):
            last.grow()
        elif not _is_of_a_code(text, quantity.start):
            yield from [last.quantity] if last else []
            last = affixes
    yield from [last.quantity] if last else []
