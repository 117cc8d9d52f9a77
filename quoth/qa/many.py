"""Every answer to a question, for `many`."""

from collections.abc import Sequence
from dataclasses import replace

import regex

from ..engine.jobs import Job, Pace
from ..options import AnswerOptions
from ..results import VALUE_TYPES, Answer, Windows
from ..text.columns import column_of
from ..text.cutting import Span
from ..text.lists import asks_for_one, column_meant, members, names_column
from ..text.terms import words
from ..text.whole import make_whole
from .readers.protocol import LEAST_SHARE, WindowResult
from .selection import Found, Priors, distinct, merge, quoted
from .windows import TokenizedDocument

MORE_ROWS = "The table may have more rows than this list has members. Check it against the document."
# How likely a span must be beside the best one, by the shape that they share. Tuned on half of MultiSpanQA.
_SHARES = {"name": LEAST_SHARE, "figure": 0.2, "phrase": 0.3, "other": 0.7}
_LONGEST_NAME = 7  # words
_DEFINES = regex.compile(r"""(?r)\([^()]{0,60}["\u201c](?:the )?""")


def partial_list_warning(windows: Windows) -> str | None:
    if windows.read == windows.total:
        return None
    return f"Only {windows.read:,} of {windows.total:,} parts were read, so the list may lack members."


def _at(places: Sequence[Span], found: Found, options: AnswerOptions, pace: Pace) -> Job[list[Found]]:
    """The answers at these places, whether or not their windows were read. Each has the score of the span."""
    span, result = found
    document, listed = result.window.document, list[Found]()
    for start, end in places:
        yield from pace.spend(500 + 2 * (end - start))
        if options.type not in VALUE_TYPES:
            listed.append((replace(span, answer=document.model_text.text[start:end], start=start, end=end), result))
            continue
        for each in document.mentions(options).within(start, end):
            holder = replace(result, window=replace(result.window, mentions=[each]))
            words_of_value = document.model_text.text[each.start : each.end]
            member = replace(span, answer=words_of_value, start=each.start, end=each.end)
            listed.append((member, holder))
    return listed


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
        model_text = result.window.document.model_text
        segment, inside = model_text.segment_at(span.start), span.start + (span.answer[0] in '"\u201c')
        places.append((model_text, segment))
        is_term.append(bool(_DEFINES.match(model_text.text, model_text.segments[segment].start, inside)))
    named = {place for place, term in zip(places, is_term, strict=True) if not term}
    return [found for found, place, term in zip(answers, places, is_term, strict=True) if not (term and place in named)]


def every(
    question: str, results: Sequence[WindowResult], priors: Priors, windows: Windows, options: AnswerOptions, pace: Pace
) -> Job[list[Answer]]:
    """Best first. Windows do not compete here, since each may hold answers of its own."""
    spans, typed = list(distinct(merge(results, priors, "max"))), options.type in VALUE_TYPES
    likely = [found for found in spans if _stands_beside(found[0], spans[0][0], typed)]
    likely = likely[:1] if asks_for_one(question) else likely
    listed, warning = list[Found](), None
    seen, rows = set[tuple[TokenizedDocument, int]](), set[tuple[TokenizedDocument, int]]()  # offsets, and segments
    for found in likely:
        document, span = found[1].window.document, (found[0].start, found[0].end)
        model_text, cell = document.model_text, column_meant(document.model_text, span, question)
        if (document, cell.start if cell else span[0]) in seen:
            continue
        is_named = cell is not None and names_column(model_text, cell, question)
        if (document, model_text.segment_at(span[0])) in rows and not is_named:
            continue  # a second guess at the same rows
        if cell:
            yield from pace.spend(10 * len(model_text.cells))
            column = column_of(model_text, cell)
            places = [each[:2] for each in column.cells if model_text.is_quotable(each.start, each.end)]
            seen |= {(document, start) for start, _ in places}
            rows |= {(document, model_text.segment_at(start)) for start, _ in places}
            places = places if typed else [make_whole(model_text, *place) for place in places]
            warning = warning if column.is_whole else MORE_ROWS
        else:
            places = members(model_text, span, question, within_sentences=not typed)
            seen |= {(document, start) for start, _ in places if len(places) > 1}
            warning = partial_list_warning(windows) if found is likely[0] else warning
        listed += yield from _at(places, found, options, pace)
    answers: list[Answer] = []
    for found in _without_aliases(list(distinct(listed, repeats=True))) or likely:
        yield from pace.spend(500)
        answers += (replace(each, warning=warning) for each in quoted([found], windows, options))
    return answers
