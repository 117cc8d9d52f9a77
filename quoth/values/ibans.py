"""International bank account numbers."""

import functools
from collections.abc import Iterator

import regex
from stdnum import iban, numdb

from .conventions import Excerpt, Mention

_IBAN = regex.compile(
    r"(?i)(?<![a-z\d])(?:(?<=IBAN)|\b)(?P<country>[a-z]{2}) ?\d\d(?:[ \u00a0\u202f\n.-]{0,2}(?P<sign>[a-z\d])){10,32}"
)


@functools.cache
def _length(country: str) -> int | None:
    """After the country and the check digits."""
    layout = numdb.get("iban").info(country)[0][1].get("bban")
    return sum(map(int, regex.findall(r"\d+", layout))) if layout else None


def _value(text: str) -> str | None:
    compact = regex.sub(r"\W", "", text).upper()
    return compact if iban.is_valid(compact, check_country=False) else None


def find_ibans(excerpt: Excerpt) -> Iterator[Mention]:
    """One with a wrong checksum, or with a digit too many or too few, has no value."""
    at = 0
    while found := _IBAN.search(excerpt.text, at):
        length, ends, at = _length(found["country"].upper()), found.ends("sign"), found.start() + 1
        whole = [(count, end) for count, end in enumerate(ends, 1) if not excerpt.text[end : end + 1].isalnum()]
        count, end = min(whole, key=lambda each: abs(each[0] - (length or 0)), default=(0, 0))
        text = excerpt.text[found.start() : end]
        if length and abs(count - length) <= 1 and 2 * sum(map(str.isdecimal, text)) > count:
            at = end
            yield Mention(found.start(), end, functools.partial(_value, text))
