"""The parties to an agreement: those that its opening names, or else those that sign it."""

from collections.abc import Iterator

import regex

from ...qa.targets import overlaps
from ...text.cutting import Span
from ...values.equality import essence
from .names import LEGAL_FORM, Cues

_CAPITALIZED = r"(?:\p{Ll}?\p{Lu}(?:\.\p{Lu})*[\w'\u2019/-]*\.?|&)"
_ORGANISATION = regex.compile(
    r"(?<![\w\"\u201c-])(?!&\s)"
    rf"(?:(?!(?i:and|between|by|with|of|to|this|agreement|as|mrs?|ms)\b){_CAPITALIZED}[ \n]){{0,6}}"
    rf"(?!(?i:and|the|an?|agreement)\b){_CAPITALIZED}(?:,?\s(?:{LEGAL_FORM}))+"
)
_WORD = r"(?!(?i:the|this|signature|date|name|by)\b)\p{Lu}[\p{L}'-]+"
_PERSON = rf"{_WORD}(?:\s(?:\p{{Lu}}\.|{_WORD})){{0,2}}\s{_WORD}(?:,? (?:Jr|Sr)\b\.?)?"
_NO_PARTY = r"(?<!(?i:agreement|contract|release|plan|policy|information|date|act|parties|party|you))"
_ROLE = r",?\s?(?:an?\s[^()]{0,120})?(?:\([\w ,]{0,30}|hereinafter[\w ]{0,30})[\"\u201c]"
_INTRODUCED = regex.compile(
    rf"(?:(?<=\b(?:between|and|by|I,)\s|\n\n){_PERSON}{_NO_PARTY}(?={_ROLE}))"
    rf"|(?<=\bbetween\s(?:the\sundersigned\s)?)(?:{_PERSON}|{_WORD}(?=,\san?\s)){_NO_PARTY}(?=,\san?\s|\sand\s)"
)
_GETS_A_NAME = regex.compile(r"[^()]{0,200}\([^()]{0,80}[\"\u201c]")  # as in: Oak Ltd, of Leeds (the "Seller")
_IS_LISTED = regex.compile(
    r"(?ri)(?:\bbetween:?|\bbetween\b(?:[^.]|\.(?!\s+(?-i:\p{Lu}))){1,400}\band)\s+(?:\(\d\)\s)?"
)
_LEADS_IN = regex.compile(rf"(?r)(?<=\b(?:between|and)\s)(?:(?:{_CAPITALIZED}\s){{1,3}}(?:of|for|de|e)\s){{1,2}}")
_ONLY_MENTIONED = regex.compile(r"(?ri)\b(?:an?|including|subsidiary\sof|affiliate\sof|division\sof)\s")
_SIGNATURE = regex.compile(rf"(?<=/[sS]/ ?)\p{{Lu}}[\p{{L}}'-]+(?: \p{{Lu}}\.| {_WORD}){{1,3}}")
_FOR_ANOTHER = regex.compile(
    r"(?i)\b(?:title|its|president|officer|ceo|cfo|vp|counsel|director|manager|secretary|chairman|partner)\b"
)
_WITNESS = regex.compile(r"(?i)(?<!in )witness")
_PARAGRAPH = regex.compile(r"\n\n|\b(?:WHEREAS|RECITALS)\b")
_OPENING, _BLOCK, _FULL_LINE = 2500, 110, 45  # characters: where parties are named; after a signature; in a line
_USUAL = 2  # parties


def _own_line(text: str, span: Span) -> Span:
    """A name goes on over a line's end only where that line was full."""
    start, end = span
    while (line_end := text.find("\n", start, end)) >= 0 and line_end - text.rfind("\n", 0, line_end) < _FULL_LINE:
        start = line_end + 1
    return span if regex.fullmatch(LEGAL_FORM, text[start:end]) else (start, end)


def _named(text: str) -> Iterator[tuple[Span, float]]:
    organisations = [found.span() for found in _ORGANISATION.finditer(text, 0, _OPENING) if "\n\n" not in found[0]]
    for last_part, end in organisations:
        start = found.start() if (found := _LEADS_IN.match(text, 0, last_part)) else last_part  # Bank of Oak, N.A.
        if not _ONLY_MENTIONED.match(text, 0, start):
            is_marked = bool(_GETS_A_NAME.match(text, end) or _IS_LISTED.match(text, 0, start))
            yield _own_line(text, (start, end)), 0.2 + 1.5 * is_marked - start / _OPENING
    for found in _INTRODUCED.finditer(text, 0, _OPENING):
        if "\n\n" not in found[0] and not overlaps(found.span(), organisations):
            yield found.span(), 1.5


def _signing(text: str) -> Iterator[Span]:
    """Those who sign for themselves: with no title, and not as witnesses."""
    for found in _SIGNATURE.finditer(text):
        own_block = regex.split(r"/[sS]/", text[found.end() : found.end() + _BLOCK])[0]
        if not (_WITNESS.search(text, max(0, found.start() - 40), found.start()) or _FOR_ANOTHER.search(own_block)):
            yield found.span()


def parties(text: str) -> Cues:
    """One that is listed, or gets a short name, is likely.

    Few are parties that come after the paragraph of the second, or after that of a namesake.
    """
    cues, paragraphs, namesakes = Cues(), dict[str, int](), dict[str, int]()
    for span, cue in sorted(_named(text)):
        name, first_word = essence(text[slice(*span)]), essence(text[slice(*span)].split()[0])
        paragraph, earlier = len(_PARAGRAPH.findall(text, 0, span[0])), [*paragraphs.values()]
        if name not in paragraphs:
            cue -= 1.2 * (len(earlier) >= _USUAL) + 1.5 * (len(earlier) >= _USUAL and paragraph > earlier[_USUAL - 1])
            cue -= 2 * (paragraph > namesakes.get(first_word, paragraph))
        if cue > 0.5:
            paragraphs.setdefault(name, paragraph)
            namesakes.setdefault(first_word, paragraph)
        cues[span] = cue
    likely = {essence(text[slice(*span)]) for span, cue in cues.items() if cue > 0}
    if len(likely) < _USUAL and (signature := next(_signing(text), None)):
        cues[signature] = 0.8
    return cues
