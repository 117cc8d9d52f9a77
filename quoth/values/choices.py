"""Choices, as people write them."""

from collections.abc import Iterator, Sequence

import regex

from .conventions import Excerpt, Mention
from .equality import essence

_YES = ("yes", "y", "true", "ja", "oui", "si", "sim", "wahr", "vrai", "1", "x", "\u2713", "\u2714", "\u2611", "\u2612")
_NO = ("no", "n", "false", "nein", "nee", "non", "nao", "falsch", "faux", "0", "\u2610")
_IN_ENGLISH = ({"yes", "true"}, {"no", "false"})


def is_yes_or_no(choices: Sequence[str]) -> bool:
    """Such words stand in most texts, and say nothing there."""
    return all(not side.isdisjoint(map(essence, choices)) for side in _IN_ENGLISH)


def choice_named(text: str, choices: Sequence[str]) -> str | None:
    """The one that a cell or a label spells, in any case. A spreadsheet's TRUE is a yes."""
    if exact := [each for each in choices if each.casefold() == text.strip().casefold()]:
        return exact[0]
    said = essence(text)
    spellings = next((side for side in (_YES, _NO) if said in side and is_yes_or_no(choices)), (said,))
    found = [each for each in choices if essence(each) in spellings]
    return found[0] if len(found) == 1 else None


def find_choices(choices: Sequence[str], excerpt: Excerpt) -> Iterator[Mention]:
    """Where they stand as whole words, or as a plural. The longest counts."""
    ordered = sorted(choices, key=len, reverse=True)
    spelt = (r"[\s_-]+".join(map(regex.escape, regex.split(r"[\s_-]+", each))) for each in ordered)
    for found in regex.finditer(rf"(?i)(?<![\w-])(?:{'|'.join(f'({each})' for each in spelt)})s?(?!\w)", excerpt.text):
        choice = ordered[(found.lastindex or 1) - 1]
        yield Mention(*found.span(), lambda choice=choice: choice)  # type: ignore[misc]
