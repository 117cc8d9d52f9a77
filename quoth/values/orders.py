"""Which of a date's three numbers is the day, which the month and which the year."""

import calendar
from collections import defaultdict

import regex
from babel.dates import get_date_format

from .conventions import Excerpt

IN_DIGITS = (
    r"(?<![\w./]|(?<!\p{L}|\d[./]\d\d\d?\d?|\b\d\d?\.?)-)"
    r"(?P<first>\d{1,2}) ?(?P<mark>[./-]) ?(?P<second>\d{1,2}) ?(?P=mark) ?"
    r"(?:(?P<third>20\d\d|[12]\d{3}(?!:\d\d))|'?(?P<third>\d\d))"
    r"(?:(?![\w]|[./]\d|-\d(?!\d?[./]))|(?=[012]\d:[0-5]\d))"  # OCR may lose the space before a time
)
NO_DATE = regex.compile(
    r"(?ir)(?:\b(?:sort code|code|ref|reference|no|nr|number|account|tel|phone|version|part)\b|#)[\s.:]*"
)
_IN_DIGITS = regex.compile(IN_DIGITS)
_HINT = regex.compile(
    r"(?i)\b(?:(?P<dmy>(?:dd|tt|jj|gg)[./-]mm[./-][yja]{2})|(?P<mdy>mm[./-]dd[./-]yy)|(?P<ymd>yy[./-]mm[./-]dd))"
)
_YEAR = regex.compile(r"(?<![\d.,])(?:19|20)\d\d(?!\d)")
_YEAR_FIRST = ("ja", "zh", "ko")
_TELLING = 300  # characters: a few foreign names can make a shorter text seem to be in their language

Reading = tuple[str, str, str]  # the year, the month and the day, as they are written


def _exists(month: int, day: int) -> bool:
    return 0 < month <= 12 and 0 < day <= calendar.monthrange(2000, month)[1]  # a leap year


def readings_of(found: regex.Match[str]) -> dict[str, Reading]:
    first, second, third = found["first"], found["second"], found["third"]
    readings = {"dmy": (third, second, first), "mdy": (third, first, second)}
    readings |= {"ymd": (first, second, third)} if len(first) == len(third) == 2 else {}
    return {order: each for order, each in readings.items() if _exists(int(each[1]), int(each[2]))}


def _shape(found: regex.Match[str]) -> tuple[str, int]:
    """Only dates that are written alike speak for each other. Slashes are a date's own, whatever its year's length."""
    return found["mark"], 0 if found["mark"] == "/" else len(found["third"])


def _hints(text: str) -> set[str]:
    return {str(found.lastgroup) for found in _HINT.finditer(text)}


def _orders_shown(text: str) -> dict[tuple[str, int], set[str]]:
    shown = defaultdict[tuple[str, int], set[str]](set)
    for found in _IN_DIGITS.finditer(text):
        possible = readings_of(found).keys() - {"ymd"}
        if len(possible) == 1 and not NO_DATE.match(text, max(0, found.start() - 20), found.start()):
            shown[_shape(found)] |= possible
    return shown


def _years_shown(text: str) -> set[str]:
    return {year[2:] for year in _YEAR.findall(text)}


def _customary(excerpt: Excerpt, found: regex.Match[str]) -> str | None:
    """The locale's order, or the language's. English has none, and Canada mixes all three."""
    conventions = excerpt.conventions
    place = conventions.locale if conventions.locale and conventions.locale.territory else conventions.language
    may_be_names = not conventions.locale and found["mark"] != "." and len(conventions.model_text.text) < _TELLING
    if place in (None, "en") or (may_be_names and place not in _YEAR_FIRST):
        return None
    pattern = get_date_format("short", place).pattern.lower()
    order = "".join(sorted("dmy", key=pattern.find))
    if order == "ymd" and found["mark"] not in pattern and conventions.language not in _YEAR_FIRST:
        return "mixed"
    return None if conventions.locale and conventions.locale.territory == "CA" and order != "ymd" else order


def orders(excerpt: Excerpt, found: regex.Match[str]) -> list[Reading]:
    """The readings that are left once the document, the locale and the labels have had their say."""
    readings, at = readings_of(found), found.start()
    hinted = _hints(excerpt.label(at)) or excerpt.shown(_hints, at)
    if len(hinted) == 1 and hinted <= readings.keys():
        return [readings[order] for order in hinted]
    conventions = excerpt.conventions
    customary = (None if conventions.locale else conventions.habits.date_order) or _customary(excerpt, found)
    if "ymd" in readings:
        years = excerpt.shown(_years_shown, at)
        if customary == "ymd":
            return [readings["ymd"]]
        if customary == "mixed" or (
            found["first"] in years and found["third"] not in years and int(found["first"]) > 12
        ):
            return [*readings.values()]
        if len(readings) > 1:
            del readings["ymd"]
    shown = excerpt.shown(_orders_shown, at).get(_shape(found), set())
    # What the document shows counts before its language, but a caller's locale is not overruled.
    said = shown | {customary} - {None, "ymd", "mixed"} if conventions.locale or not shown else shown
    return [readings[order] for order in readings if order in said] or [*readings.values()]
