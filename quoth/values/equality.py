"""When two values, or two texts, are the same answer."""

import unicodedata
from collections.abc import Hashable
from decimal import Decimal

import regex

from ..results import Value

_MONTHS = {"Y": 12, "M": 1}
_SECONDS = {"W": 604_800, "D": 86_400, "TH": 3600, "TM": 60, "TS": 1}
# Of a text, letters and digits count, and the marks that change what a figure is worth.
_COUNTS = regex.compile(r"[\p{L}\p{N}]|(?<=\d)[.,](?=\d)|(?<![\w)])[-\u2212](?=\p{Sc}?\d)|(?<=\d[.,]\d\d)-(?!\w)")
_DURATION = regex.compile(r"P(?:T?[\d.]+[YMWDHS])+")
_BRACKETED = regex.compile(r"(\p{Sc}?) ?\((\p{Sc}?[\d.,]*[.,]\d+)\)")


def comparable(value: Value) -> Hashable:
    """Equal for values that mean the same, such as P1Y and P12M. An amount's currency is left out."""
    if isinstance(value, dict):
        return comparable(value["amount"])
    if not (isinstance(value, str) and _DURATION.fullmatch(value)):
        return value
    days, _, time = value.partition("T")
    counts = [(Decimal(n), lead + unit) for lead, part in (("", days), ("T", time)) for n, unit in _terms(part)]
    return tuple(sum(count * sizes.get(unit, 0) for count, unit in counts) for sizes in (_MONTHS, _SECONDS))


def _terms(text: str) -> list[tuple[str, str]]:
    return regex.findall(r"(\d+(?:\.\d+)?)([A-Z])", text)


def same_value(first: Value, second: Value) -> bool:
    """Null equals nothing. Currencies must agree only where both are known."""
    currencies = {each["currency"] for each in (first, second) if isinstance(each, dict)} - {None}
    return first is not None and comparable(first) == comparable(second) and len(currencies) < 2


def essence(text: str) -> str:
    """Equal for texts that differ only in case, accents, spaces and punctuation. 12.50 is not 1,250, nor -40 40."""
    text = unicodedata.normalize("NFKD", text.casefold().strip())
    if bracketed := _BRACKETED.fullmatch(text):
        text = f"-{bracketed[2]}"
    return "".join(_COUNTS.findall(text)).replace("\u2212", "-") or text
