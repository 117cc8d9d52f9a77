"""Lengths of time, as ISO 8601 durations."""

import functools
from collections.abc import Iterator
from decimal import Decimal

import regex
from babel.units import format_unit

from .conventions import Conventions, Mention, any_of
from .numbers import Figure, figures

# From the longest to the shortest, each with its letter. Those after "day" follow a T.
_UNITS = {"year": "Y", "month": "M", "week": "W", "day": "D", "hour": "H", "minute": "M", "second": "S"}
_OF_TIME = ("hour", "minute", "second")
_OTHER_NAMES = {
    "yr": "year",
    "yrs": "year",
    "hr": "hour",
    "hrs": "hour",
    "h": "hour",
    "min": "minute",
    "mins": "minute",
}
_OTHER_NAMES |= {"sec": "second", "secs": "second", "tagen": "day", "monaten": "month", "jahren": "year"}
_KINDS = r"(?:(?:additional|business|calendar|consecutive|full|further|successive|working)[ -]){0,2}"
_ARTICLE = regex.compile(r"(?i)\b(?<!(?:once|twice|times|\d|\d \w+) )(?P<half>half )?an?(?= )")
_RANGE, _AND = regex.compile(r" ?[-\u2013] ?| (?:to|or) "), regex.compile(r" (?:and )?")

Term = tuple[Figure, str]


@functools.cache
def _unit_names(languages: tuple[str, ...]) -> tuple[dict[str, str], regex.Pattern[str]]:
    names = dict(_OTHER_NAMES)
    for language in reversed(languages):
        for unit in _UNITS:
            written = (format_unit(count, f"duration-{unit}", "long", locale=language) for count in (1, 2, 5))
            names |= {regex.sub(r"\d", "", each).strip().casefold(): unit for each in written}
    names.pop("", None)
    return names, regex.compile(rf"(?i)[ -]?{_KINDS}(?P<unit>{any_of(names)})(?!\p{{Latin}})")


def _iso(terms: list[Term]) -> str | None:
    amounts = {unit: figure.amount for figure, unit in terms if figure.amount is not None}
    if len(amounts) < len(terms):
        return None
    if "week" in amounts and len(amounts) > 1:  # ISO 8601 has weeks only alone
        amounts["day"] = amounts.get("day", Decimal(0)) + 7 * amounts.pop("week")
    written = {unit: f"{amounts[unit].normalize():f}{letter}" for unit, letter in _UNITS.items() if unit in amounts}
    time = "".join(written.pop(unit, "") for unit in _OF_TIME)
    return "P" + "".join(written.values()) + (f"T{time}" if time else "")


def find_durations(conventions: Conventions, start: int, end: int) -> Iterator[Mention]:
    text, (names, unit_pattern) = conventions.text, _unit_names(conventions.languages)
    articles = [
        Figure(*a.span(), Decimal("0.5" if a["half"] else 1), True) for a in _ARTICLE.finditer(text, start, end)
    ]
    groups: list[list[Term]] = []
    before, order = None, list(_UNITS).index
    for figure in sorted([*figures(conventions, start, end), *articles], key=lambda figure: figure[:2]):
        unit = unit_pattern.match(text, figure.end)
        name = unit and names.get(unit["unit"].casefold())
        if (
            unit
            and name
            and not (figure in articles and name == "second")
            and not (before and figure.start < before.end)
        ):
            if before and _RANGE.fullmatch(text, before.end, figure.start):  # 5 to 7 days is no one length
                figure = Figure(before.start, figure.end, None)
            term, last = (figure._replace(end=unit.end()), name), groups[-1][-1] if groups else None
            if last and order(last[1]) < order(name) and _AND.fullmatch(text, last[0].end, figure.start):
                groups[-1].append(term)
            else:
                groups.append([term])
        before = figure
    for terms in groups:
        yield Mention(terms[0][0].start, terms[-1][0].end, functools.partial(_iso, terms))
