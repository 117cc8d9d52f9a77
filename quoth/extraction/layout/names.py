"""Names and addresses that have no label, as in a letterhead."""

import math
from collections.abc import Iterator

import numpy as np
import regex

from ...text.cutting import Span
from .arrangement import Layout

Cues = dict[Span, float]
LEGAL_FORM = (
    r"(?i:inc(?:orporated)?|corp(?:oration)?|l\.?l\.?[cp]|l\.?p|(?:\(pty\) )?ltda?|limited|p\.?l\.?c|pty|pte"
    r"|gmbh(?: & co\.? kg)?|(?:s[do0]n\.? ?)?bhd|berhad|s/b|s\.?a\.?r\.?l|s\.p\.a|s\.r\.l|[bn]\.v|s\.a|n\.a)"
    r"(?![\w'])\.?|(?:AG|SA|SAS|BV|NV|AB|KG|Oy|ApS|A/S|ASA|SE|Co|CO|Company|COMPANY)\b\.?"
)
_TO_LEGAL_FORM = regex.compile(rf"(?r)\b(?:{LEGAL_FORM})")
_REGISTRATION = regex.compile(r"\s*(?:\([^()]*\d{4}[^()]*\)?|\b[A-Z]{0,2}\d{5,}-?[A-Z]?)$")
_NO_NAME = regex.compile(
    r"(?i)invoice|receipt|\b(?:welcome|thank|page|copy|order|statement|date|bill|cash|original|duplicate)\b|www\.|@|:"
)
_CONTACT = regex.compile(
    r"(?i)\b(?:tel|phone|fax|e-?mail|mobile|vat|gst|tax|reg|company no|co\.? ?no|date|invoice|receipt)(?![a-z])|www\.|@"
    r"|\d:\d\d|^\W*[A-Z]{0,3}[\d -]{6,}[A-Z]?\W*$"
)
_STREET = regex.compile(
    r"(?i)\b(?:street|st|road|rd|avenue|ave|boulevard|blvd|lane|drive|dr|way|court|plaza|square|highway|suite|floor|flr"
    r"|level|unit|lot|block|building|box|rue|calle|via|rua|jalan|jln)\b|stra(?:ss|\u00df)e|str\.|weg\b|straat"
    r"|^(?:no\W*)?\d{1,5}[a-z]?\b[ ,-].*\p{L}{3}"
)
_POSTCODE = regex.compile(
    r"(?<![\d-])\d{4,6}(?:-\d{4})?(?![\d-])|\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b|\b[A-Z]\d[A-Z] \d"
)
_HEAD, _LONGEST_ADDRESS = 14, 6  # phrases; lines


def _line(layout: Layout, phrase: int) -> tuple[Span, str]:
    tokens, phrases = layout.tokens, layout.phrases
    span = int(tokens.starts[phrases.firsts[phrase]]), int(tokens.ends[phrases.lasts[phrase]])
    return span, layout.document.given.text[slice(*span)]


def _head(layout: Layout) -> list[int]:
    """The first page's phrases, from its top."""
    phrases = layout.phrases
    on_first = np.flatnonzero(layout.tokens.pages[phrases.firsts] == layout.tokens.pages[0])
    return [int(each) for each in on_first[np.argsort(phrases.boxes[on_first, 1], kind="stable")][:_HEAD]]


def _address_line(text: str) -> float:
    if _CONTACT.search(text) or _TO_LEGAL_FORM.search(text):
        return -math.inf
    return 1.0 * bool(_STREET.search(text)) + 1.0 * bool(_POSTCODE.search(text)) + 0.5 * ("," in text)


def address_from(layout: Layout, phrase: int) -> tuple[Span, float] | None:
    """The lines from this one to that with the postcode, and a region or a country after it. Also how sure that is."""
    lines: list[tuple[Span, str]] = []
    for each in range(phrase, min(len(layout.phrases), phrase + _LONGEST_ADDRESS)):
        span, text = _line(layout, each)
        is_apart = bool(lines) and "\t" in layout.document.given.text[lines[-1][0][1] : span[0]]
        if is_apart or _address_line(text) < 0:
            break
        lines.append((span, text))
    coded = [at for at, (_, text) in enumerate(lines) if _POSTCODE.search(text) and (at or "," in text[-40:])]
    if not lines or not (coded or _STREET.search(lines[0][1])):
        return None
    last = next((at for at in coded if at), coded[0]) if coded else min(len(lines), 2) - 1
    for (start, _), text in lines[last + 1 : last + 2]:
        follows = layout.document.given.text[lines[last][0][1] : start].count("\n") < 2
        is_a_region = regex.fullmatch(r"[\p{L} .,]{2,30}", text) and not _NO_NAME.search(text)
        last += bool(follows and is_a_region and coded)
    has_street = any(_STREET.search(text) for _, text in lines[: last + 1])
    return (lines[0][0][0], lines[last][0][1]), 1.2 * bool(coded) + 1.2 * has_street - 1.2


def _names_in_head(layout: Layout, head: list[int]) -> Iterator[tuple[int, Span, float]]:
    heights = layout.phrases.boxes[:, 3] - layout.phrases.boxes[:, 1]
    rank, previous = 0, None
    for phrase in head:
        (start, _), text = _line(layout, phrase)
        name = _REGISTRATION.sub("", text)
        legal = _TO_LEGAL_FORM.search(name)
        name = name[: legal.end()] if legal else name
        is_wordy = sum(map(str.isalpha, name)) >= max(4, len(name) / 2)
        if not is_wordy or _NO_NAME.search(name) or _CONTACT.search(name) or (not legal and _address_line(name) > 0.5):
            continue
        end = start + len(name)
        if legal and previous == phrase - 1 and len(regex.findall(r"\p{L}{3,}", name[: legal.start()])) < 2:
            start = _line(layout, previous)[0][0]  # the name began on the line before
        previous = None if legal else phrase
        size = math.log(max(1, heights[phrase] / np.median(heights)))
        yield phrase, (start, end), 2.2 * bool(legal) + 0.9 * (" " in name) + 0.5 * size - 0.7 * rank
        rank += 1


def letterhead(layout: Layout) -> tuple[Cues, Cues]:
    """The issuer's name and its address, as far as the top of the first page shows them."""
    head, addresses = _head(layout), Cues()
    first_line = None
    for phrase in head:
        if _STREET.search(text := _line(layout, phrase)[1]) and not _REGISTRATION.fullmatch(text):
            found = address_from(layout, phrase)
            if found and not any(start <= found[0][0] < end for start, end in addresses):
                addresses[found[0]] = found[1] - 1.5 * len(addresses)
                first_line = phrase if first_line is None else first_line
    names = Cues()
    for phrase, span, cue in _names_in_head(layout, head):
        is_after = first_line is not None and head.index(phrase) >= head.index(first_line)
        names[span] = cue - 2.5 * is_after
    return names, addresses
