"""What an English question asks for, and how well a label's words match that."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import regex

from ...results import VALUE_TYPES
from ...text.terms import stems, terms

# Forms use the words of each line for one thing. The first stands for all.
_SYNONYMS = (
    "number no nr num id # ref reference code",
    "start starts begin beginning commence commencement from effective effect",
    "end ending finish through thru until expiry expire expiration",
    "date dates dated day period",
    "amount amt sum",
    "total totals",
    "tax vat gst hst",
    "phone tel telephone",
    "quantity qty",
    "discount disc",
    "customer client buyer purchaser",
    "supplier vendor seller merchant shop store issuer",
    "invoice inv",
    "account acct",
    "address addr",
)
_KINDS = {
    "address": regex.compile(r"(?i)(?<!mail |web |ip )\baddress\b(?! (?:line|type))"),
    "code": regex.compile(r"(?i)\b(?:number|no|code|id|reference)\W*(?:$|of (?:the|this) )"),
    "name": regex.compile(r"(?i)^who\b|\bname\W*(?:$|of )|^(?:which|what) (?:company|firm|shop|store|supplier|vendor)"),
}
_ISSUES = regex.compile(r"(?i)\b(?:issued?|sent|wrote|from|sold)\b")
_WORD = regex.compile(r"\p{L}{2,}|#")


@functools.lru_cache(maxsize=50_000)
def term_of(word: str) -> str | None:
    """None for a word that says nothing, such as "the"."""
    word = word.casefold()
    return _synonyms().get(word) or (next(iter(terms(word)), None) if _WORD.fullmatch(word) else None)


@functools.cache
def _synonyms() -> dict[str, str]:
    return {word: stems(line.split())[0] for line in _SYNONYMS for word in line.split()}


def terms_of(words: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, map(term_of, words)))


def _set(words: str) -> frozenset[str]:
    return terms_of(words.split())


START, END, TOTAL = "start", "end", "total"
_OF_KIND = {"date": _set("date"), "money": _set("amount"), "code": _set("number"), "name": _set("name")}
_OF_KIND |= {"address": _set("address"), "number": _set("number"), "duration": _set("period")}
_DOCUMENTS = _set("invoice receipt bill statement document contract agreement order form letter note quote")
_ISSUERS, _COMPANIES = _set("supplier"), _set("company firm business organisation organization")
_OF_LABELS = _set("number date amount name address type")
_FILLERS = _set("take given stated shown long")
# Beside "total", these leave it the total. Any other word may make it another figure.
_WITH_TOTAL = _set("grand due payable pay paid balance rounded round incl including inclusive sales nett final after")


class Match(NamedTuple):
    share: float  # of what is particular to the question
    names_kind: bool
    extras: int  # words that may make it another field's label


@dataclass(frozen=True)
class Wanted:
    kind: str  # a type, or "code", "name", "address" or "text"
    groups: tuple[frozenset[str], ...]  # a label should have one term of each
    harmless: frozenset[str]
    is_issuers: bool  # whether it is of whoever wrote the document, whose name and address need no label
    subject: frozenset[str]  # the kinds of document that it names
    asks_how_long: bool  # the document itself holds

    @property
    def of_kind(self) -> frozenset[str]:
        return _OF_KIND.get(self.kind, frozenset())

    @property
    def label_words(self) -> frozenset[str]:
        """Text with one of these is more likely another label than the value."""
        return _OF_LABELS.union(*self.groups)

    @property
    def asks_for_parties(self) -> bool:
        return self.kind == "name" and self.groups == (_set("parties"),)

    def is_named_by(self, term: str | None) -> bool:
        return term is not None and (
            self.asks(term) or (term in self.of_kind and (self.kind == "code" or not self.groups))
        )

    def asks(self, term: str) -> bool:
        return any(term in group for group in self.groups)

    def match(self, label: frozenset[str]) -> Match:
        share = sum(not group.isdisjoint(label) for group in self.groups) / max(1, len(self.groups))
        extras = label.difference(self.harmless, *self.groups)
        if self.asks(TOTAL) and label & {"incl", "includ", "inclus"} and TOTAL in label:
            extras -= {"tax"}
        return Match(share, not label.isdisjoint(self.of_kind), len(extras))


def _groups(question: str, ignored: frozenset[str]) -> tuple[frozenset[str], ...]:
    groups, is_alternative = list[frozenset[str]](), False
    for word in _WORD.findall(question):
        if (term := term_of(word)) and term not in ignored and word.casefold() != "from":
            groups.append(frozenset([term]) | (groups.pop() if is_alternative and groups else frozenset()))
        is_alternative = word.casefold() == "or"
    return tuple(dict.fromkeys(groups))


@functools.lru_cache(maxsize=1024)
def wanted_by(question: str, type_: str) -> Wanted:
    by_wording = (kind for kind, pattern in _KINDS.items() if pattern.search(question))
    kind = type_ if type_ in VALUE_TYPES else next(by_wording, "text")
    harmless = _OF_KIND.get(kind, frozenset()) | _FILLERS
    harmless |= _DOCUMENTS if kind != "code" else frozenset()
    groups = _groups(question, harmless)
    own = frozenset().union(*groups)
    said = terms_of(_ISSUES.findall(question))
    is_issuers = kind in ("name", "address") and own <= _ISSUERS | _COMPANIES | said and bool(own or "from" in question)
    if is_issuers:
        groups = (_ISSUERS | _COMPANIES,)
    elif kind == "date":
        groups = tuple(group for group in groups if not group <= said)
        harmless |= _set("issue time")
    harmless |= _WITH_TOTAL if TOTAL in own else frozenset()
    subject = terms_of(_WORD.findall(question)) & _DOCUMENTS
    asks_how_long = kind == "duration" and bool(subject and own) and own <= _set("last term duration length valid run")
    return Wanted(kind, groups, harmless, is_issuers, subject, asks_how_long)
