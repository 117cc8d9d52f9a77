"""Every answer to a question, for `many`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from ..results import Answer
from ..text.lists import asks_for_one, members
from ..text.terms import words
from .readers.protocol import LEAST_SHARE, WindowResult
from .selection import Found, Priors, distinct, merge

# How likely a span must be beside the best one, by the shape that they share. Tuned on half of MultiSpanQA.
_SHARES = {"name": LEAST_SHARE, "figure": 0.2, "phrase": 0.3, "other": 0.7}
_LONGEST_NAME = 7  # words
_DEFINES = regex.compile(r"""(?r)\([^()]{0,60}["\u201c](?:the )?""")


def _listed(question: str, found: Found, results: Sequence[WindowResult]) -> Iterator[Found]:
    """Each member has the score of the span that it came from."""
    span, result = found
    document, typed = result.window.document, result.window.mentions is not None
    windows = [each for each in results if each.window.document is document]
    for start, end in members(document.view, (span.start, span.end), question, within_sentences=not typed):
        if not typed:
            yield replace(span, answer=document.view.text[start:end], start=start, end=end), result
            continue
        values = ((m, each) for each in windows for m in each.window.mentions or () if start <= m.start < end)
        for (left, right, _), holder in values:
            yield replace(span, answer=document.view.text[left:right], start=left, end=right), holder


def _shape(text: str) -> str:
    pieces = text.removeprefix("the ").split()
    if len(pieces) > _LONGEST_NAME:
        return "clause"
    if any(map(str.isdigit, text)):
        return "figure"
    return "name" if pieces[0][0].isupper() and pieces[-1][0].isupper() else "phrase"


def _stands_beside(span: Answer, best: Answer, typed: bool) -> bool:
    """A second span is more often a second answer, and not a second guess, when it looks like the first."""
    ours, theirs = set(words(span.answer)), set(words(best.answer))
    if not typed and (ours <= theirs or theirs <= ours):
        return span is best
    alike = _SHARES.get(_shape(span.answer)) if typed or _shape(span.answer) == _shape(best.answer) else None
    return span.score >= best.score * (alike or _SHARES["other"])


def _without_aliases(answers: list[Found]) -> list[Found]:
    """In `Alder Ltd. ("Carrier")`, the term in brackets is the same answer again."""
    places, is_term = [], []
    for span, result in answers:
        view = result.window.document.view
        part, inside = view.part_at(span.start), span.start + (span.answer[0] in '"\u201c')
        places.append((view, part))
        is_term.append(bool(_DEFINES.match(view.text, view.parts[part].start, inside)))
    named = {place for place, term in zip(places, is_term, strict=True) if not term}
    return [found for found, place, term in zip(answers, places, is_term, strict=True) if not (term and place in named)]


def every(question: str, results: Sequence[WindowResult], priors: Priors) -> list[Found]:
    """Best first. Windows do not compete here, since each may hold answers of its own."""
    spans = list(distinct(merge(results, priors, "max")))
    likely = [found for found in spans if _stands_beside(found[0], spans[0][0], found[1].window.mentions is not None)]
    likely = likely[:1] if asks_for_one(question) else likely
    listed = (member for found in likely for member in _listed(question, found, results))
    return _without_aliases(list(distinct(listed, repeats=True))) or likely
