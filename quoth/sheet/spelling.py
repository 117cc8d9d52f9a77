"""What a spreadsheet makes of numbers, of dates, and of text that looks like either."""

import calendar
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

import regex

from ..files.escaping import reads_as_value
from .aligning import DAY_FIRST, EITHER, MONTH_FIRST

_NUMBERS = {
    mark: regex.compile(
        rf"(?P<whole>[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}'\u2019\s][0-9]{{2,3}})*[{grouping}'\u2019\s][0-9]{{3}})"
        rf"(?:[{mark}](?P<fraction>[0-9]+))?(?P<exponent>[eE][-+]?[0-9]{{1,3}})?"
    )
    for mark, grouping in (".,", ",.")
}
_AROUND_A_NUMBER = regex.compile(r"^[-+\u2212(\s\p{Sc}]+|[-)%\s\p{Sc}]+$")
_AS_SAVED = regex.compile(r"-?(?:0|[1-9]\d*)(?:[.,]\d*[1-9])?|\d(?:[.,]\d+)?E[-+]\d+")  # with no format of its own
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_FIGURES = regex.compile(
    rf"(?i)(?<!\w|\d[-/.,:])(?:{_MONTH}-?)?\d+(?:[-/.,:]\d+)*(?:e[-+]?\d+|-?{_MONTH})?(?!\w|[-/.,:]\d)"
)


def number_in(cell: str, decimal_mark: str | None) -> Decimal | None:
    """In any number format. The sheet's decimal mark settles 1,200."""
    digits, readings = _AROUND_A_NUMBER.sub("", cell), {}
    for mark, pattern in _NUMBERS.items():
        if found := pattern.fullmatch(digits):
            whole = regex.sub(r"\D", "", found["whole"])
            readings[mark] = Decimal(f"{whole}.{found['fraction'] or ''}{found['exponent'] or ''}")
    number = next(iter(readings.values())) if len({*readings.values()}) == 1 else readings.get(decimal_mark or "")
    if number is None:
        return None
    number = number.copy_negate() if regex.search(r"[-\u2212(]", cell.replace(digits, "")) else number
    return number / 100 if "%" in cell else number


def date_locales(cells: Iterable[str]) -> Sequence[str]:
    """A spreadsheet writes all dates one way, so one that can be read only one way settles the others."""
    firsts = (cell.replace(".", "/").replace("-", "/").split("/") for cell in cells)
    pairs = [
        (int(a), int(b)) for a, b, *_ in (each for each in firsts if len(each) == 3) if (a + b).isdecimal() and a and b
    ]
    shown = {DAY_FIRST if a > 12 else MONTH_FIRST for a, b in pairs if 12 < max(a, b) <= 31}
    return [*shown] if len(shown) == 1 else EITHER


def _date_parts(text: str) -> Counter[int]:
    """Of a date or a time, in any order and with any century."""
    parts = regex.findall(rf"\d{{1,4}}|{_MONTH}", text.lower()) if reads_as_value(text) else []
    return Counter(int(each) % 100 if each.isdecimal() else _MONTHS[each[:3]] for each in parts)


def _may_become(printed: str, cell: str) -> bool:
    if not _AS_SAVED.fullmatch(cell):
        return (parts := _date_parts(printed)).total() > 1 and parts <= _date_parts(cell)
    for mark in _NUMBERS:
        number, saved = number_in(printed, mark), number_in(cell.lstrip("-"), "," if "," in cell else ".")
        if number is not None and saved is not None:
            # It shows a long number rounded, and keeps no more than 15 digits.
            place = int(saved.as_tuple().exponent) if "E" in cell else saved.adjusted() - 14
            if abs(number - saved) < Decimal(10) ** place:
                return True
    return False


def may_be_altered(cell: str) -> bool:
    """Whether it is spelt as a spreadsheet spells a number, a date or a time."""
    return bool(_AS_SAVED.fullmatch(cell)) or (number_in(cell, ".") is None and _date_parts(cell).total() > 1)


def originals(cell: str, text: str) -> set[str]:
    """What in a text a spreadsheet may have saved as this cell, such as 000123 for 123."""
    return {each for each in set(_FIGURES.findall(text)) if _may_become(each, cell)}
