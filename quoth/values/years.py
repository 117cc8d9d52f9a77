"""The year that two digits, or another calendar's year, stand for."""

from datetime import date

import regex

from .conventions import Excerpt

# The year before each era's first: Japan's, and Taiwan's.
ERAS = {"\u4ee4\u548c": 2018, "R": 2018, "\u5e73\u6210": 1988, "H": 1988, "\u662d\u548c": 1925, "S": 1925}
ERAS |= {"\u6c11\u570b": 1911, "\u6c11\u56fd": 1911}
_BUDDHIST_OFFSET, _LAST_PLAUSIBLE = 543, 2199
_PAST = regex.compile(
    r"(?i)\b(?:birth|born|d\.?o\.?b|birthday|birthdate|died|death|married|founded|established|incorporated|built|hired"
    r"|geb\p{L}*|naissance|n\u00e9e?|nacimiento|nascimento|nascita)\b"
)
_DONE = regex.compile(r"(?i)\b(?:signed|issued|dated|paid|received|executed|registered|joined|since)\b")
_FUTURE = regex.compile(r"(?i)\b(?:expir\p{L}*|exp|matur\p{L}*|due|until|valid|ends?|ending|retire\p{L}*)\b")
_IN_A_DATE = regex.compile(
    r"(?:\d[./-]\d\d?[./-]|\d\p{L}{0,2}\.? \p{L}{3,9},? |\p{L} \d\d?, )(\d{4})\b|\b(\d{4})-\d\d-\d\d"
)
# A date may be this far ahead with nothing to say so. One that is this far ahead is surely of the last century.
_NEAR_FUTURE, _FAR_FUTURE, _SAME_PERIOD = 25, 42, 15


def this_year() -> int:
    return date.today().year


def _latest(text: str) -> int | None:
    """The year of the last date that a text gives in full."""
    return max((int(found[1] or found[2]) for found in _IN_A_DATE.finditer(text)), default=None)


def full_year(excerpt: Excerpt, at: int, written: str) -> int | None:
    """None if two centuries are plausible."""
    if len(written) > 2:
        if int(written) <= _LAST_PLAUSIBLE:
            return int(written)
        return int(written) - _BUDDHIST_OFFSET if excerpt.conventions.language == "th" else None
    if excerpt.conventions.language == "th":
        return None
    now, label, latest = this_year(), regex.split(r"\d[./-]\d", excerpt.label(at))[-1], excerpt.shown(_latest, at)
    past = now - (now - int(written)) % 100
    ahead = past + 100 - now
    if _PAST.search(label):
        return None if latest and past > latest + _SAME_PERIOD else past
    if ahead > (50 if _FUTURE.search(label) else _FAR_FUTURE):
        year, other = past, past - 100
    elif ahead <= (1 if _DONE.search(label) else _NEAR_FUTURE) or _FUTURE.search(label):
        year, other = past + 100, past
    else:
        return past if latest and abs(latest - past) <= _SAME_PERIOD else None
    return None if latest and abs(latest - other) <= _SAME_PERIOD else year
