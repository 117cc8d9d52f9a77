"""A duration's cell is a number of days, which sorts as neither its words nor ISO 8601 do."""

import re
from collections.abc import Iterator

_DAYS = {"year": 365, "month": 365 / 12, "week": 7, "day": 1, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
_ISO = re.compile(
    "P{}{}{}{}(?:T{}{}{})?".format(*(rf"(?:(?P<{unit}>\d+(?:\.\d+)?){unit[0].upper()})?" for unit in _DAYS))
)


def _terms(iso: str) -> dict[str, str]:
    found = _ISO.fullmatch(iso)
    return {unit: amount for unit, amount in found.groupdict().items() if amount} if found else {}


def _days(terms: dict[str, str]) -> float:
    days = sum(float(amount) * _DAYS[unit] for unit, amount in terms.items())
    days = round(days, 6 if terms.keys() & {"hour", "minute", "second"} else 2)
    return int(days) if days.is_integer() else days


def days_in(iso: str) -> float | None:
    return _days(terms) if (terms := _terms(iso)) else None


def wordings(days: float, isos: list[str]) -> Iterator[str]:
    """How a document may put so many days: as one of these durations does, or in any one unit."""
    single = ({unit: f"{round(days / length * 2) / 2:.12g}"} for unit, length in _DAYS.items())
    for terms in (*map(_terms, isos), *single):
        if terms and _days(terms) == days:
            yield " ".join(f"{amount} {unit}s" for unit, amount in terms.items())
