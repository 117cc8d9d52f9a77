"""Whether the label that a value stands under is the one that an English question asks for.

A reader takes any date for the due date if there is no other. The words beside it show that it is another field's.
"""

import functools

import regex

from ..text.lists import cell_at
from ..text.terms import terms
from ..text.view import View

# Words that forms use for one thing. A word may be in several groups.
_SAME = (
    "total sum due owed owe owing payable pay paid payment balance charged gross cost price value grand",
    "due deadline payable pay paid payment",
    "tax vat gst hst",
    "shipping delivery freight postage carriage shipped ship",
    "delivery arrival arrives delivered required",
    "subtotal net",
    "discount rebate",
    "tip gratuity",
    "invoice bill billing issue issued dated receipt statement",
    "order purchase placed bought",
    "start begin beginning effective commencement opening",
    "end ending expiry expires expiration valid until closing",
    "birth born dob",
    "salary pay wage",
    "term period duration length long last",
)
# These say what kind of thing is asked for, and not which one.
_KINDS = frozenset(terms("amount date day number no fee charge name he she must"))
_REACH = 60  # characters
_AFTER_A_CELL = regex.compile(r"(?s).*\d\S*[.,] ")


@functools.cache
def _synonyms() -> dict[str, set[str]]:
    groups = [set(terms(group)) for group in _SAME]
    return {term: set().union(*(group for group in groups if term in group)) for each in groups for term in each}


def _unmet(wanted: set[str], said: set[str]) -> set[str]:
    return {term for term in wanted if _synonyms().get(term, {term}).isdisjoint(said)}


def label_signals(question: str, view: View, start: int, end: int) -> dict[str, float]:
    """All are 0 where the label is the question's, and for a span that has no label."""
    part, asked = view.parts[view.part_at(start)], set(terms(question)) - _KINDS
    before = view.text[max(part.start, start - _REACH) : start]
    if part.kind in ("field", "row"):
        label = set(terms(_AFTER_A_CELL.sub("", before) if cell_at(view, (start, end)) else before))
    else:
        label = set(terms(view.around(start, end)))
    own = {term for term in label - _KINDS if term.isalpha()}
    missing = _unmet(asked, label | set(terms(view.text[start:end])))
    unseen = _unmet(missing, set(terms(view.text[max(0, start - 2000) : end + 2000])))
    return {
        "lacks_word": float(bool(unseen)),
        "lacks_all": float(bool(asked) and missing == asked),
        "lacks_field": float(any(term in _synonyms() for term in missing)),
        "other_label": float(bool(missing and own) and _unmet(own, asked) == own),
    }
