"""How the labelled documents write their values, where their labels show it."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

import regex

from ..evaluation.data import Example
from ..options import Habits
from ..values.conventions import normalize
from ..values.orders import IN_DIGITS, readings_of

_FEWEST, _AGREEMENT = 2, 0.9  # documents, and the share of them: a label may be a slip


def _orders(example: Example) -> set[str]:
    """Those in which the labelled date is printed. One such as 05/05/2025 is in both."""
    orders = set()
    with contextlib.suppress(ValueError):
        day = date.fromisoformat(example.date or "")
        for start, end in example.places:
            for found in regex.finditer(IN_DIGITS, normalize(example.context[start:end])):
                readings = readings_of(found).items()
                orders |= {order for order, (_, m, d) in readings if (int(m), int(d)) == (day.month, day.day)}
    return orders - {"ymd"}


def _currencies(example: Example) -> Iterator[str]:
    return (each["currency"] for each in example.values if isinstance(each, dict) and each["currency"])


def _usual(votes: Iterable[tuple[str, str]]) -> str | None:
    """Each is a document and what it shows."""
    counts = Counter(shown for _, shown in set(votes))
    return next((each for each, count in counts.items() if count >= max(_FEWEST, _AGREEMENT * counts.total())), None)


def habits_of(examples: Sequence[Example]) -> Habits:
    orders = ((each.context, _orders(each)) for each in examples)
    return Habits(
        _usual((context, found.pop()) for context, found in orders if len(found) == 1),
        _usual((each.context, currency) for each in examples for currency in _currencies(each)),
    )
