"""Answering a request's learnt questions: locate, gather candidates, judge."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from ...engine.jobs import Job, Pace
from ...options import AnswerOptions
from ...requests import Question
from ...results import Answer
from .. import selection
from ..readers.protocol import Reader
from ..windows import TokenizedDocument, Windowing
from .candidates import UNFITTED_RANK, Located, Spans, Text, located_in, passages
from .features import bags_of
from .growing import Growth
from .judge import Candidate, Verdict, choices, shares
from .locator import Locator
from .model import LearntField
from .tagger import Edges

_MEMBER = 0.4  # with `many`, how likely a later answer must be
_PLAINLY_NONE = 0.25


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


def predict(verdict: Verdict, nearest: Answer, options: AnswerOptions) -> selection.Prediction:
    answerable = verdict.answerable if options.may_abstain or not verdict.answers else 1.0
    blank = replace(nearest, answer="", start=0, end=0, score=1 - answerable, value=None, type=options.type)
    blank = blank if options.evidence else replace(blank, document=None, metadata=None)
    if options.may_be_empty and not options.may_abstain and verdict.answerable < _PLAINLY_NONE:
        return selection.Prediction([replace(blank, score=1 - verdict.answerable)], [], blank, {})
    if not verdict.answers:
        return selection.Prediction([blank], [], blank, {})
    spans, left = list[Answer](), answerable
    for answer, right in itertools.islice(zip(*verdict[:2], strict=True), None if options.many else options.top_k):
        if options.many and spans and right < _MEMBER:
            continue
        most = 1.0 if options.many else min(left, spans[-1].score if spans else 1.0)  # only one of them is right
        spans.append(replace(answer, score=max(0.0, min(answerable * right, most))))
        left -= spans[-1].score
    # An answer that is nearly right has some worth, so a doubt about its edges is no reason for a blank.
    is_there = answerable * max(verdict.rights[0], 0.5) >= 1 - answerable
    return selection.Prediction(selection.reply(spans, blank, 0 if is_there else math.inf, options), spans, blank, {})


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
        results = yield from spans.read(reader, question, size)
        verdict = span_verdict(field, (yield from spans.candidates(results, field.tagger)), of_passages)
    return predict(verdict, of_passages.answers[0], options)
