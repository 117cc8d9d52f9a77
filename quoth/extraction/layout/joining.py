"""Joining what the reader says with what the page's layout says, where there are no labels."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

from ...calibration import log_odds
from ...engine.jobs import Job, Pace
from ...options import AnswerOptions
from ...qa.prediction import Prediction
from ...qa.questions import misfits
from ...qa.quoting import quote_source
from ...results import Answer
from ...values.equality import comparable, essence
from .arrangement import Layout, is_vague
from .cues import values_and_cues
from .wanted import Wanted, wanted_by

_LEAST_CUE, _MOST_CUES = -1.5, 20
_AGREEMENT = 2.0  # what the reader adds to a cue's log odds if it is sure of the same answer
_LEAST_SCORE, _SUREST_BLANK = 0.2, 0.8


def _meaning(answer: Answer) -> Hashable:
    return essence(answer.answer) if answer.value is None else comparable(answer.value)


def _cued(wanted: Wanted, layouts: Sequence[Layout], options: AnswerOptions, pace: Pace) -> Job[list[Answer]]:
    """Best first, and one for each meaning. Their scores are log odds."""
    found = list[Answer]()
    for layout in layouts:
        values, cues = yield from values_and_cues(wanted, layout, options, pace)
        value_at = {each.span: each.value for each in values or ()}
        for span in sorted(cues, key=lambda span: -cues[span])[:_MOST_CUES]:
            first, last = layout.tokens.covering(span)
            if cues[span] > _LEAST_CUE and last - first < options.max_answer_len:
                answer = Answer("", cues[span], 0, 0, value=value_at[span]() if values else None)
                found.append(quote_source(answer, layout.document, span, options))
    distinct = list[Answer]()
    for answer in sorted(found, key=lambda answer: -answer.score)[:_MOST_CUES]:
        if not any(_is_same(answer, each) for each in distinct):
            distinct.append(answer)
    return distinct


def _is_same(one: Answer, other: Answer) -> bool:
    overlaps = one.document == other.document and one.start < other.end and other.start < one.end
    return overlaps or _meaning(one) == _meaning(other)


def _alone(question: str, wanted: Wanted, read: Answer) -> float | None:
    """The log odds of a reader's answer that no cue backs, if there is a reason to doubt it.

    It is as sure of a bare year as of a date, and of any period in a contract as of the contract's own.
    """
    lacks_day = wanted.kind == "date" and "date" in question and is_vague(read.value)
    return min(log_odds(read.score), 1.0) - 2.5 if lacks_day or wanted.asks_how_long else None


def joined(
    prediction: Prediction, question: str, layouts: Sequence[Layout], options: AnswerOptions, pace: Pace
) -> Job[Prediction]:
    """A reader seldom sees where a form's value ends, so a span that overlaps a cue's counts for that one."""
    wanted = wanted_by(question, options.type)
    cued = yield from _cued(wanted, layouts, options, pace)
    if options.many:
        if not (wanted.asks_for_parties and (members := [each for each in cued if each.score > 0])):
            return prediction
        spans = [replace(each, score=1 / (1 + math.exp(-each.score))) for each in members]
        answerable = spans[0].score
        return Prediction(spans, replace(prediction.blank, score=1 - answerable), answerable)
    odds = {each: each.score for each in cued}
    for read in prediction.spans[:1]:
        doubted = _alone(question, wanted, read)
        if same := next((each for each in cued if _is_same(read, each)), None):
            odds[same] = max(odds[same] + _AGREEMENT * read.score, log_odds(read.score))
        elif cued or doubted is not None:
            is_misfit = prediction.is_mislabelled or misfits(question, read.answer)
            odds[read] = min(log_odds(read.score), 1.0) - 2 * is_misfit if doubted is None else doubted
    if not odds:
        return prediction
    total, windows = 1 + sum(map(math.exp, odds.values())), prediction.blank.windows
    spans = [replace(each, score=math.exp(odds[each]) / total, windows=windows) for each in odds]
    spans.sort(key=lambda answer: -answer.score)
    spans += (read for read in prediction.spans[1:] if not any(_is_same(read, each) for each in odds))
    blank = replace(prediction.blank, score=min(_SUREST_BLANK, 1 / total))
    return replace(
        prediction, spans=spans, blank=blank, answerable=1 - blank.score, threshold=_LEAST_SCORE, is_mislabelled=False
    )
