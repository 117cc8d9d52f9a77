"""Dates, as ISO 8601. One that gives no day is a month, such as 2024-03, or a year."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime

import regex
from babel.dates import get_date_format, get_month_names
from text_to_num import alpha2digit

from .conventions import Conventions, Mention, any_of

_YEAR = r"(?P<year>[12]\d{3})(?![\d])"
# Text from a PDF often has a space inside its ordinals.
_DAY = r"(?P<day>[0-3]?\d)(?!\d)(?: ?(?:s ?t|n ?d|r ?d|t ?h|er|\u00ba|\u00b0)\b(?:\)(?= day))?|\.(?= \p{L}))?"
_SPELT_DAY = r"(?P<spelt>(?:(?:twen|thir)ty[ -])?(?:first|second|third|\p{L}{3,9}th))"
_IN_DIGITS = r"(?<![\w./-])(?P<first>\d{1,2})(?P<mark>[./-]) ?(?P<second>\d{1,2})(?P=mark) ?"
_IN_DIGITS += r"(?:(?P<year>[12]\d{3})|(?<!\.\d\.)(?P<short>\d\d))(?![\w]|[./-]\d)"
_DIGITS = regex.compile(_IN_DIGITS)
_HINT = regex.compile(r"(?i)\b(?:(dd)[./-]mm|mm[./-]dd)[./-]yy")


@functools.cache
def _patterns(languages: tuple[str, ...]) -> tuple[dict[str, int], regex.Pattern[str]]:
    months = {"sept": 9}
    for language in reversed(languages):
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                names = get_month_names(width, context, language).items()
                months |= {name.rstrip(".").casefold(): number for number, name in names if name[0].isalpha()}
    month = rf"(?P<name>{any_of(months)})(?!\p{{L}})"
    then_year = rf"\.? ?,? ?(?:de |of )?{_YEAR}"
    forms = (
        rf"(?<!\d){_YEAR}(?P<mark>[./-])(?P<month>[01]?\d)(?P=mark)(?P<day>[0-3]?\d)(?!\d)",
        rf"(?<!\d){_YEAR} ?\u5e74(?: ?(?P<month>[01]?\d) ?\u6708(?: ?(?P<day>[0-3]?\d) ?\u65e5)?)?",
        _IN_DIGITS,
        rf"\b(?P<day>[0-3]?\d)(?P<mark>[/-]){month}(?P=mark)(?:{_YEAR}|(?P<short>\d\d)\b)",
        rf"(?:\((?=\d\d?\w\w\) day))?\b(?:{_DAY}|{_SPELT_DAY}(?= (?:day|of) ))"
        rf"(?: ?day)?,? ?(?:of |de )?{month}(?:{then_year})?",
        rf"\b{month}\.? (?:the )?{_DAY}(?![.,:]\d(?!\d{{3}}))(?:{then_year})?",
        rf"\b{month}{then_year}",
        r"(?<![\w.,/\p{Sc}#-])(?<!\p{Sc} )(?P<year>1[0-9]\d\d|20\d\d)(?![\w%/]|[.,-]\d)",
    )
    return months, regex.compile("|".join(f"(?:{form})" for form in forms), regex.IGNORECASE)


def _day_comes_first(conventions: Conventions, at: int) -> bool | None:
    if conventions.locale and (conventions.locale.territory or conventions.language != "en"):
        pattern = get_date_format("short", conventions.locale).pattern
        return None if pattern.startswith("y") else bool(pattern.index("d") < pattern.index("M"))
    text = conventions.surroundings(at)
    plain = (found for found in _DIGITS.finditer(text) if int(found["first"]) != int(found["second"]))
    shown = {int(found["first"]) > 12 for found in plain if len(_readings(found, {})) == 1}
    shown |= {bool(hint[1]) for hint in _HINT.finditer(text)}
    return shown.pop() if len(shown) == 1 else None


def _readings(match: regex.Match[str], months: dict[str, int]) -> list[str]:
    """The dates that it may mean: with the day first, and then with the month first."""
    found = defaultdict(str, match.groupdict(""))
    short = found["short"] and datetime.strptime(f"{int(found['short']):02}", "%y").year
    year, month = int(found["year"] or short or 0), months.get(found["name"].casefold()) or found["month"]
    day = found["day"] or (found["spelt"] and regex.sub(r"\D", "", alpha2digit(found["spelt"].lower(), "en", 0)))
    if not (day or found["first"]):
        return [f"{year:04}" + (f"-{int(month):02}" if month else "")] if year and int(month or 1) <= 12 else []
    orders = (
        [(found["first"], found["second"]), (found["second"], found["first"])] if found["first"] else [(day, month)]
    )
    readings = []
    for day, month in orders:
        with contextlib.suppress(ValueError):
            readings.append(date(year, int(month), int(day)).isoformat())
    return list(dict.fromkeys(readings))


def _value(conventions: Conventions, readings: list[str], at: int) -> str | None:
    if len(readings) < 2:
        return next(iter(readings), None)
    day_first = _day_comes_first(conventions, at)
    return None if day_first is None else readings[not day_first]


def find_dates(conventions: Conventions, start: int, end: int) -> Iterator[Mention]:
    months, pattern = _patterns(conventions.languages)
    for found in pattern.finditer(conventions.text, start, end):
        readings, name = _readings(found, months), found["name"] or ""
        # Without a year, "may 5" and "5 set" are more often words.
        if readings or (name and not found["year"] and (name[0].isupper() or len(name) > 4)):
            yield Mention(*found.span(), functools.partial(_value, conventions, readings, found.start()))
