"""Answering a request's learnt questions: locate, gather candidates, judge."""

import bisect
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import regex

from ...engine.jobs import Job, Pace
from ...options import AnswerOptions
from ...requests import Question
from ...results import Answer
from ...text.columns import column_of
from ...text.view import Cell
from .. import selection
from ..many import MORE_ROWS
from ..readers.protocol import Reader
from ..windows import TokenizedDocument, Windowing
from .candidates import UNFITTED_RANK, Located, Spans, Text, located_in, passages
from .features import bags_of
from .growing import Growth
from .judge import Candidate, Verdict, choices, shares
from .locator import Locator
from .model import LearntField
from .tagger import Edges

# With `many`, how likely a later answer must be, and one that the labelled lists lead us to expect.
_MEMBER, _EXPECTED_MEMBER = 0.4, 0.1
_SUM = regex.compile(r"(?i)total|\b(?:sum|summe|tax|vat|balance|due)\b")


def locate(locator: Locator, documents: Sequence[TokenizedDocument], pace: Pace) -> Job[list[list[Located]]]:
    """For each of the locator's fields, the likeliest parts of all the documents."""
    found: list[list[Located]] = [[] for _ in locator.biases]
    wanted = [0] * len(found)
    for document in documents:
        text, bags = Text(document, Edges(document.view)), (yield from pace.run(bags_of(document.view)))
        for row, (parts, signals) in enumerate((yield from pace.run(locator.locate(bags)))):
            wanted[row] = max(wanted[row], len(parts), min(20, wanted[row] + len(parts)))
            found[row] = sorted(found[row] + located_in(text, parts, signals), key=lambda each: -each.signals[0])
            del found[row][wanted[row] :]
    return found


def settled(field: LearntField, options: AnswerOptions) -> AnswerOptions:
    """Where nobody named a `type`, answers are passages if the labels were."""
    return replace(options, type="passage") if field.spans is None and not options.names_type else options


def span_verdict(field: LearntField, candidates: Sequence[Candidate], of_passages: Verdict) -> Verdict:
    if not candidates:
        return Verdict([], [], 0.0)
    if field.spans:
        return field.spans.verdict(candidates)
    chosen = choices(UNFITTED_RANK, candidates)
    rights = [of_passages.rights[0] / (1 + math.exp(-each.inputs[-2])) for each in chosen]
    return Verdict([each.answer for each in chosen], rights, of_passages.answerable)


def predict(verdict: Verdict, nearest: Answer, options: AnswerOptions, members: int = 1) -> selection.Prediction:
    answerable = verdict.answerable
    blank = replace(nearest, answer="", start=0, end=0, score=1 - answerable, value=None, type=options.type)
    blank = blank if options.evidence else replace(blank, document=None, metadata=None)
    if not verdict.answers:
        return selection.Prediction([replace(blank, score=selection.NO_SUCH_VALUE)], [], blank, {})
    if options.may_be_empty and not options.may_abstain and answerable < selection.PLAINLY_NONE:
        return selection.Prediction([blank], [], blank, {})
    spans, left = list[Answer](), answerable
    for answer, right in itertools.islice(zip(*verdict[:2], strict=True), None if options.many else options.top_k):
        if options.many and spans and right < (_MEMBER if len(spans) >= members else _EXPECTED_MEMBER):
            continue
        most = 1.0 if options.many else min(left, spans[-1].score if spans else 1.0)  # only one of them is right
        spans.append(replace(answer, score=max(0.0, min(answerable * right, most))))
        left -= spans[-1].score
    # An answer that is nearly right has some worth, so a doubt about its edges is no reason for a blank.
    is_there = answerable * max(verdict.rights[0], 0.5) >= 1 - answerable
    raw = selection.Prediction(spans, spans, blank, {})
    return selection.with_reply(raw, spans, blank, 0 if is_there else math.inf, options)


def _lacks_rows(answers: Sequence[Answer], documents: Iterable[TokenizedDocument]) -> bool:
    """Whether a list is cells of a column that has other cells too, a total aside."""
    document = next(each for each in documents if each.given.id == answers[0].document)
    view, starts = document.view, sorted(each.start for each in answers if each.document == answers[0].document)

    def is_listed(cell: Cell) -> bool:
        start, end = view.to_source(cell.start, cell.end)
        return bisect.bisect_left(starts, start) < bisect.bisect_left(starts, end)

    first = next(filter(is_listed, view.cells), None)
    if first is None or len(starts) < 2:
        return False
    column = column_of(view, first)
    others = [cell for cell in column.cells if not is_listed(cell)]
    is_the_list = len(column.cells) - len(others) > 1
    return is_the_list and not (column.is_whole and all(_SUM.search(view.around(*cell[:2])) for cell in others))


def with_gaps_named(
    found: selection.Prediction, members: int, documents: Iterable[TokenizedDocument]
) -> selection.Prediction:
    """For a list."""
    answers = [each for each in found.answers if each.answer]
    if answers and len(answers) < members:
        warning = f"The labelled lists mostly had {members} members or more, and this one has {len(answers)}."
    elif answers and _lacks_rows(answers, documents):
        warning = MORE_ROWS
    else:
        return found
    return replace(found, answers=[replace(each, warning=warning) for each in answers])


def answer(
    field: LearntField,
    question: Question,
    located: Sequence[Located],
    reader: Reader,
    options: AnswerOptions,
    pace: Pace,
) -> Job[selection.Prediction]:
    options = settled(field, options)
    question, size = Windowing(reader.tokenizer, reader.sizes(options), options).fit(question)
    yield from pace.spend(200 * len(located))
    candidates = passages(located, options)
    of_passages = field.passages.verdict(candidates)
    if options.type == "passage":
        verdict = Growth(located, candidates, field.passages.rank).apply(field.growth, of_passages, options)
    else:
        spans = Spans(located, shares(field.passages.rank, candidates), options, pace, inside=field.spans is None)
        results = (yield from spans.read(reader, question, size)) if field.reads else []
        verdict = span_verdict(field, (yield from spans.candidates(results, field.tagger)), of_passages)
    found = predict(verdict, of_passages.answers[0], options, field.members)
    return with_gaps_named(found, field.members, (each.text.document for each in located)) if options.many else found
