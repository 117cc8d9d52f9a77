"""Whether a figure stands under another label than an English question asks for.

A reader takes an invoice's only date for its due date, and is sure of it. The words beside the date say otherwise.
"""

from typing import NamedTuple

import regex

from ..text.lists import cell_at
from ..text.model_text import ModelText
from ..text.terms import terms


class _Vocabulary(NamedTuple):
    usual: set[str]  # what a figure with no label of its own is taken for
    others: list[set[str]]  # the words that forms use for each other thing

    @classmethod
    def of(cls, usual: str, *others: str) -> "_Vocabulary":
        return cls(set(terms(usual)), [set(terms(each)) for each in others])

    def synonyms(self, words: set[str]) -> set[str]:
        return words.union(*(group for group in self.others if group & words))


_DOCUMENT = "invoice bill receipt statement contract agreement letter document note quote"
_OF_DATES = _Vocabulary.of(
    f"{_DOCUMENT} issue issued dated billing transaction made",
    "due deadline payable pay payment settle",
    "pay paid payment received",
    "delivery delivered arrival arrives required",
    "ship shipped shipping dispatch dispatched sent",
    "order ordered placed purchase bought",
    "start starts begin begins effective commencement arrival check collected",
    "end ends expiry expires expiration valid until return returned departure check",
    "birth born dob",
)
_OF_AMOUNTS = _Vocabulary.of(
    f"{_DOCUMENT} total grand sum due owe owed owing payable pay paid payment balance gross cost price value term",
    "tax vat gst hst",
    "shipping delivery freight postage carriage",
    "subtotal sub net",
    "discount rebate savings",
    "tip gratuity",
    "deposit advance",
    "order purchase po",
    "salary wage pay",
    "opening starting beginning",
    "closing ending",
    "annual annually year yearly",
    "phone telephone tel mobile",
)
# These say what kind of thing is asked for, and not which one.
_KINDS = frozenset(terms("amount date day number no fee charge rate period much"))
_NAMES_A_FIELD = regex.compile(
    r"(?i)(?:what|how much|when)(?: is| was| are| were|'s) (?!he |she |it )(?:the |my |your )?"
    r"(?:[\w()'/-]+ ){0,5}[\w()'/-]+\??"
)
_ASKS_FOR_A_VALUE = regex.compile(r"(?i)^how much\b|\b(?:date|deadline|amount|fee|charge|cost|price|tax|discount)\W*$")
_ASKS_FOR_A_DATE = regex.compile(r"(?i)^when\b|\b(?:date|deadline)\b")
_EARLIER_CELLS = regex.compile(r"(?s).*\d\S*\. ")
_NEARBY = 1000  # characters


def is_another_fields(question: str, model_text: ModelText, start: int, end: int, *, typed: bool) -> bool:
    """It checks only a figure, and only for a question that names a field, such as "What is the due date?"."""
    segment, answer = model_text.segment_of(start), model_text.text[start:end]
    in_form = segment.kind in ("field", "row")
    if not (_NAMES_A_FIELD.fullmatch(question) and any(map(str.isdigit, answer))):
        return False
    if not (in_form or typed or _ASKS_FOR_A_VALUE.search(question)):
        return False
    vocabulary = _OF_DATES if _ASKS_FOR_A_DATE.search(question) else _OF_AMOUNTS
    before = model_text.text[segment.start : start] if in_form else ""
    before = _EARLIER_CELLS.sub("", before) if cell_at(model_text, (start, end)) else before
    label, asked = {term for term in terms(before) if term.isalpha()} - _KINDS, set(terms(question)) - _KINDS
    if particular := asked - vocabulary.usual:
        nearby = model_text.text[max(0, start - _NEARBY) : end + _NEARBY]
        around = model_text.under_heading(start, end) if label else nearby
        return vocabulary.synonyms(particular).isdisjoint(terms(around))
    return bool(asked) and label.isdisjoint(vocabulary.usual) and any(label & group for group in vocabulary.others)
