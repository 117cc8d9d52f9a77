"""Lengths of time, as ISO 8601 durations."""

import functools
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import regex
from babel.units import format_unit

from .conventions import Excerpt, Mention, any_of, without_accents
from .figures import HALF_MORE
from .quantities import quantities

# From the longest to the shortest, each with its letter. Those after "day" follow a T.
_UNITS = {"year": "Y", "month": "M", "week": "W", "day": "D", "hour": "H", "minute": "M", "second": "S"}
_OF_TIME = ("hour", "minute", "second")
_OTHER_NAMES = {
    "year": ("yr", "yrs", "jahren", "\u5e74\u9593", "\u5e74"),
    "month": ("mo", "mos", "mth", "mths", "monaten", "\u30f6\u6708", "\u30ab\u6708"),
    "week": ("wk", "wks"),
    "day": ("tagen", "kalendertage", "kalendertagen", "kalenderdagen", "\u65e5\u9593"),
    "hour": ("hr", "hrs", "h", "std"),
    "minute": ("min", "mins"),
    "second": ("sec", "secs"),
}
_MULTIPLES = {"fortnight": ("week", 2), "decade": ("year", 10), "century": ("year", 100), "centuries": ("year", 100)}
_MULTIPLES |= {"fortnights": ("week", 2), "decades": ("year", 10)}
_KINDS = r"(?:additional|calendar|consecutive|continuous|full|further|more|successive|complete|whole)"
# ISO 8601 cannot say that only some days count.
_WORKING = r"(?P<working>business|working|work|trading|banking|bank|school|court|clear|office|week(?=days?\b))"
_WORKING_AFTER = (
    r"(?P<working> (?:ouvr\p{L}+|h[a\u00e1]bil(?:es)?|labora\p{L}+|[u\u00fa]t(?:eis|il)|lavorativ\p{L}|feriali"
    r"|robocz\p{L}+|lucr\p{L}toare|kerja|l\u00e0m vi\u1ec7c)"
    r"|,? (?:excluding|excl\.|exclusive of|not counting|other than) \p{L}+"
    r"| \((?:excl|not count|other than|business|working)[^()\n]{0,60}\))"
)
_WORKING_DAYS = r"(?P<working>(?:werk|arbeits|gesch\u00e4fts)[dt]age?n?|\u55b6\u696d\u65e5|\u4e2a?\u5de5\u4f5c\u65e5)"
_ARTICLE = regex.compile(
    r"(?i)\b(?<!(?:once|twice|times|\d\)?|\d \w+|\p{Sc}) )(?:(?P<half>half an?|an? half)|an?)(?=[ -])"
)
_HALF_MORE = regex.compile(rf"(?i)(?! and a half[ -](?:year|month|week|day|hour))(?:{HALF_MORE.pattern})")
_MINUTES = regex.compile(
    r"(?P<minutes>[0-5]\d)(?:m(?:in)?)?\b| (?P<minutes>[0-5]?\d)(?: ?m\b|(?=[.,]?$|[.,]?\n|[.,] ))"
)
_AND = regex.compile(r"(?i),? (?:(?:and|und|et|y|e|en|plus|[&+]) )?|")
_RANGE = regex.compile(r" ?- ?| (?:to|or|bis|\u00e0|less|minus) ")
# A term whose unit is one letter, as in "1d 4h" or "5 min 30s".
_SHORT_BEFORE, _SHORT_AFTER = regex.compile(r"(?r)\b\d+[ywd] ?"), regex.compile(r" ?\d+[mwds]\b")
_ISO = regex.compile(r"\bP(?=T?\d)(?:\d+(?:\.\d+)?[YMWD]){0,4}(?:T(?:\d+(?:\.\d+)?[HMS]){1,3})?\b")


class _Term(NamedTuple):
    start: int
    end: int
    unit: str
    amount: Decimal | None


@functools.cache
def _unit_names(languages: tuple[str, ...]) -> tuple[dict[str, str], regex.Pattern[str]]:
    names = {name: unit for unit, others in _OTHER_NAMES.items() for name in others}
    for language in reversed(languages):
        for unit in _UNITS:
            written = (format_unit(count, f"duration-{unit}", "long", locale=language) for count in (1, 2, 5))
            for name in (regex.sub(r"\d", "", each).strip().lower() for each in written):
                names |= {name: unit, without_accents(name): unit}
    names = {name: unit for name, unit in names.items() if name and (name != "an" or languages[0] == "fr")}
    unit = rf"(?:(?:{_KINDS}[ -]|{_WORKING}[ -]?){{0,3}}(?P<unit>{any_of([*names, *_MULTIPLES])})|{_WORKING_DAYS})"
    return names, regex.compile(rf"(?i)(?P<bracket>\))?[ -]?{unit}(?!\p{{Latin}})(?:\(s\))?{_WORKING_AFTER}?")


def _iso(terms: list[_Term]) -> str | None:
    amounts = {term.unit: term.amount for term in terms if term.amount is not None}
    if len(amounts) < len(terms):
        return None
    if "week" in amounts and len(amounts) > 1:  # ISO 8601 has weeks only alone
        amounts["day"] = amounts.get("day", Decimal(0)) + 7 * amounts.pop("week")
    written = {unit: f"{amounts[unit].normalize():f}{letter}" for unit, letter in _UNITS.items() if unit in amounts}
    time = "".join(written.pop(unit, "") for unit in _OF_TIME)
    return "P" + "".join(written.values()) + (f"T{time}" if time else "")


def _terms(excerpt: Excerpt) -> Iterator[_Term]:
    text, (names, pattern), reached = excerpt.text, _unit_names(excerpt.conventions.languages), 0
    counts = [(q.start, q.end, None if q.negative else q.amount) for q in quantities(excerpt) if not q.has_unit]
    articles = [(*found.span(), Decimal("0.5" if found["half"] else 1)) for found in _ARTICLE.finditer(text)]
    for start, end, amount in sorted([*counts, *articles], key=lambda count: (count[0], -count[1])):
        found = pattern.match(text, end) if start >= reached else None
        if not found or (found["bracket"] and text[start - 1 : start] != "("):
            reached = max(reached, end)
            continue
        name = (found["unit"] or "day").lower()
        unit, times = _MULTIPLES.get(name) or (names.get(name, "day"), 1)
        is_a_year = name == "\u5e74" and end - start == 4
        if is_a_year or (unit == "second" and text[start:end].lower() in ("a", "an")):
            continue
        half = _HALF_MORE.match(text, found.end())
        amount = None if amount is None or found["working"] else (amount + Decimal("0.5") * bool(half)) * times
        reached = (half or found).end()
        yield _Term(start - bool(found["bracket"]), reached, unit, amount)
        if unit == "hour" and (minutes := _MINUTES.match(text, reached)):
            yield _Term(reached, reached := minutes.end(), "minute", Decimal(minutes["minutes"]))


def _mention(text: str, terms: list[_Term]) -> Mention:
    mention = Mention(terms[0].start, terms[-1].end, functools.partial(_iso, terms))
    return mention.widened(_SHORT_BEFORE.match(text, 0, mention.start), _SHORT_AFTER.match(text, mention.end))


def find_durations(excerpt: Excerpt) -> Iterator[Mention]:
    text, order, groups = excerpt.text, list(_UNITS).index, list[list[_Term]]()
    for term in _terms(excerpt):
        last = groups[-1][-1] if groups else None
        if last and _RANGE.fullmatch(text, last.end, term.start):  # 6 months to 1 year is no one length
            groups[-1].append(term._replace(amount=None))
        elif last and order(last.unit) < order(term.unit) and _AND.fullmatch(text, last.end, term.start):
            groups[-1].append(term)
        else:
            groups.append([term])
    found = [_mention(text, terms) for terms in groups]
    found += (Mention(*iso.span(), functools.partial(str, iso[0])) for iso in _ISO.finditer(text))
    yield from sorted(found, key=lambda mention: mention.start)
