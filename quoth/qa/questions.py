"""What the wording of an English question says, and putting keywords as a question."""

import regex

from ..text.terms import terms
from ..text.whole import SPELT

AUXILIARY = r"(?:am|is|are|was|were|do|does|did|can|could|may|must|shall|should|will|would|has|have)\b"
_ASKS = regex.compile(
    rf"(?i)\b(?:who|whom|whose|what|when|where|which|why|how)\b|^(?:{AUXILIARY}|(?:name|list|give|find)\b)"
)
_PLAIN_WORDS = regex.compile(r"[A-Za-z0-9][A-Za-z0-9 '/&#%-]*")
_MOST_KEYWORDS = 5


def as_question(text: str) -> str:
    """Only unpunctuated text in plain letters changes."""
    if not _PLAIN_WORDS.fullmatch(text):
        return text
    if not _ASKS.search(text) and len(text.split()) <= _MOST_KEYWORDS:
        return f"What is the {text.removeprefix('the ')}?"
    return text[0].upper() + regex.sub(r"\bi\b", "I", text[1:]) + "?"


_NUMBER = rf"\d|\b(?:{SPELT}|once|twice)\b"
# What an English question asks for, and what no answer to it can look like.
_MISFITS = [
    (regex.compile(asks, regex.IGNORECASE), regex.compile(misfit, regex.IGNORECASE | regex.DOTALL))
    for asks, misfit in (
        (r"^who\b|\bname\?", r"\S*\d.*|\p{Sc}.*"),
        (r"^where\b|\bcolou?r\b", r"[\d\W]+|\d+ (?:minute|hour|day|week|month|year)s?"),
        (r"^when\b|\b(?:date|time|hours)\b", r"\p{Sc}.*|\d{1,3}|[3-9]\d{3}|\d{5,}|\p{L}+-?\d+"),
        (r"^how many\b", rf"\p{{Sc}}.*|(?!.*(?:{_NUMBER}|\b(?:a|few|several|no|none|many|unlimited)\b)).*"),
        (r"^how long\b", r"\p{Sc}.*|[\d\W]+|.*\b(?:19|20)\d\d"),
        (
            r"\b(?:cost|price|amount|fee)\b|^how much (?:is|was|are|were)\b",
            rf"(?!.*(?:{_NUMBER}|free|nothing)).*|.*\d:\d.*",
        ),
        (r"\b(?:number|code|id)\?", r"\D*|.*\p{Sc}.*"),
        (r"\b(?:phone|fax)(?: number)?\?", r"(?!(?:\D*\d){7}).*"),
        (r"\be-?mail(?: address)?\?", r"[^@]*"),
        (r"(?<!mail |web )\baddress\?", r"[^\d,@/]*"),
    )
]


def misfits(question: str, answer: str) -> bool:
    """Whether the answer is plainly of another kind than is asked for, such as an amount for "who"."""
    return any(asks.search(question) and misfit.fullmatch(answer) for asks, misfit in _MISFITS)


def counts_unit(question: str, answer: str, after: str) -> bool:
    """Whether "how many days" gets a number of days. The unit may be one of the next two words, in `after`."""
    asked = regex.search(r"(?i)\bhow many (\w+)", question)
    if asked is None or not regex.search(_NUMBER, answer, regex.IGNORECASE):
        return False
    return not set(terms(asked[1])).isdisjoint(terms(" ".join([answer, *after.split(maxsplit=2)[:2]])))
