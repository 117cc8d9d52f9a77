"""Which quantities are numbers and which are money, and what each is worth in its place in the document."""

import functools
from collections.abc import Iterator
from decimal import Decimal

import babel
import regex

from ..results import Value
from .affixes import Quantity, looks_like_money
from .conventions import Excerpt, Mention
from .currencies import currency
from .quantities import quantities
from .stated_scales import stated_power

_ORDINAL = regex.compile(r"(?i)st|nd|rd|th|er|e|x|pcs?|ea|am|pm")
_UNIT = regex.compile(r" (?:kg|km|cm|mm|m|g|l|kWh|GB|MB|TB|units?|items?|days?|hours?|years?|months?)\b")
_NO_AMOUNT = regex.compile(
    r"(?ir)(?:\b(?:no|nr|num|number|id|tin|ein|abn|gstin|code|ref|reference|reg|registration|account|iban|phone|tel|fax"
    r"|zip|postcode|qty|quantity|page|year|invoice|order|po|sku)\b|#)[\s.:)]*"
)
_AN_AMOUNT = regex.compile(r"(?i)\b(?:total|amount|sum|price|cost|fee|balance|due|paid|salary|revenue|value)\b")


@functools.cache
def _unit_signs() -> frozenset[str]:
    widths = (unit[width] for unit in babel.Locale("en")._data["unit_patterns"].values() for width in unit)
    signs = {pattern.replace("{0}", "").strip() for counts in widths for pattern in counts.values()}
    return frozenset(signs - {"B", "T", "b", "bn"})  # these may be scales


def as_json(amount: Decimal | None) -> int | float | None:
    """None if JSON's numbers would lose a digit of it."""
    if amount is None or Decimal(repr(float(amount))) != amount:
        return None
    return int(amount) if amount == amount.to_integral_value() and abs(amount) < 2**53 else float(amount)


def _number(excerpt: Excerpt, quantity: Quantity, *, is_money: bool) -> int | float | None:
    amount, suffix = quantity.signed, quantity.suffix
    if amount is None or (suffix and (is_money or not (suffix in _unit_signs() or _ORDINAL.fullmatch(suffix)))):
        return None
    power = stated_power(excerpt, quantity, is_money=is_money)
    return None if power is None else as_json(amount.scaleb(power))


def _money(excerpt: Excerpt, quantity: Quantity) -> Value:
    amount = _number(excerpt, quantity, is_money=True)
    if amount is None:
        return None
    return {"amount": amount, "currency": currency(excerpt, quantity.start, quantity.currencies)}


def _is_money(excerpt: Excerpt, quantity: Quantity) -> bool:
    """Without a currency, it must look like an amount, or be all that a cell or a field holds and no identifier."""
    text, figure = excerpt.text, quantity.figure
    if quantity.percent or quantity.currencies:
        return not quantity.percent
    if quantity.suffix or _UNIT.match(text, quantity.end):
        return False
    if looks_like_money(text, figure) or text.startswith((",-", ".-", "/-"), figure.end):
        return True
    segment, span = excerpt.segment(quantity.start), (excerpt.offset + quantity.start, excerpt.offset + quantity.end)
    whole_cell = excerpt.is_cell and (quantity.start, quantity.end) == (0, len(text))
    if not (whole_cell or (segment.kind == "field" and span == (segment.body, segment.end))):
        return False
    label, digits = excerpt.label(quantity.start), text[quantity.start : quantity.end]
    is_unlikely = regex.fullmatch(r"\d{7,}|(?:19|20)\d\d", digits) and not _AN_AMOUNT.search(label)
    return not (is_unlikely or quantity.amount is None or _NO_AMOUNT.match(label) or regex.match(r"[0+]\d", digits))


def find_numbers(excerpt: Excerpt) -> Iterator[Mention]:
    for each in quantities(excerpt):
        yield Mention(each.start, each.end, functools.partial(_number, excerpt, each, is_money=bool(each.currencies)))


def find_money(excerpt: Excerpt) -> Iterator[Mention]:
    for each in quantities(excerpt, money=True):
        if _is_money(excerpt, each):
            amount = functools.partial(_number, excerpt, each, is_money=True)
            yield Mention(each.start, each.end, functools.partial(_money, excerpt, each), amount)
