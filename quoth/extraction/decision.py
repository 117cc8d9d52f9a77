"""From a prediction to its reply. This is the one place that abstains."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..options import AnswerOptions
from ..qa.prediction import Failure, Prediction
from ..results import Answer, Rows, changed

# No calibration has seen unread text or a foreign language. This share keeps such a reply from being a sure cell.
_UNSURE = 0.6
# On the forms for fitting, three in ten answers under another label were right, at a mean score of 0.7.
_MISLABELLED = 0.45
_HOPELESS = 0.2  # for such an answer: the reader had its doubts too


@dataclass(frozen=True)
class Decision:
    answers: list[Answer]
    prediction: Prediction
    is_unlikely: bool = False  # the reply is a span, and yet the text probably has no answer


Outcome = Decision | Failure


def unwrap(outcome: Outcome) -> Decision:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _as_rivals(prediction: Prediction) -> list[Answer]:
    """Only one of them is right, so together they score no more than the chance that there is an answer."""
    spans, left = list[Answer](), prediction.answerable
    for span in prediction.spans:
        spans.append(replace(span, score=max(0.0, min(span.score, left, spans[-1].score if spans else 1.0))))
        left -= spans[-1].score
    return spans


def _choose(prediction: Prediction, options: AnswerOptions) -> Decision:
    """The best span or the blank comes first. Runners-up follow, if they clear `min_score` and do not outscore it."""
    blank = prediction.blank
    is_empty = options.may_be_empty and not options.may_abstain and prediction.answerable < prediction.list_threshold
    if is_empty or not prediction.spans:
        return Decision([blank], prediction)
    spans = list(prediction.spans) if options.many else _as_rivals(prediction)
    if not options.may_abstain:
        return Decision(spans, prediction, is_unlikely=spans[0].score < prediction.threshold and blank.score > 0.5)
    threshold = prediction.threshold if options.min_score is None else options.min_score
    first = spans[0] if spans[0].score >= threshold else blank
    others = [span for span in spans if span.score >= (options.min_score or 0)]
    if options.many:
        return Decision([blank] if first is blank else others, prediction)
    others = [other for other in (blank, *others) if other is not first and other.score <= first.score]
    return Decision([first, *sorted(others, key=lambda answer: -answer.score)][: options.top_k], prediction)


def _discount(decision: Decision, share: float, options: AnswerOptions, threshold: float = 0.0) -> Decision:
    """A span that falls under `min_score`, or else under `threshold`, is dropped."""
    answers = [replace(each, score=each.score * share) for each in decision.answers]
    least = threshold if options.min_score is None else options.min_score
    if answers[0].answer and answers[0].score < least:
        answers = [replace(decision.prediction.blank, score=min(_UNSURE, 1 - answers[0].score))]
    return replace(decision, answers=[each for each in answers if not each.answer or each.score >= least])


def _as_read(decision: Decision, legibility: Callable[[Answer], float], options: AnswerOptions) -> Decision:
    """A quote is right only if OCR read it rightly. The order stays, so none may outscore the one before it."""
    if all(legibility(each) == 1 for each in decision.answers):
        return decision
    answers = list[Answer]()
    for each in decision.answers:
        most = answers[-1].score if answers and not options.many else 1.0
        answers.append(replace(each, score=min(most, each.score * legibility(each))))
    likely = [each for each in answers if each.score >= (options.min_score or 0)] if options.many else answers
    return _discount(replace(decision, answers=likely or answers), 1, options)


def with_warning(decision: Decision, warning: str | None) -> Decision:
    """It goes before any that an answer has."""
    if warning is None:
        return decision

    def warned(answer: Answer) -> Answer:
        return replace(answer, warning=f"{warning} {answer.warning or ''}".strip())

    return replace(decision, answers=[changed(each, warned) for each in decision.answers])


def confidence(answers: Sequence[Answer]) -> float:
    """What a threshold is set on. Of a list or a table, its lowest. A warning always calls for a check."""
    cells = (cell for each in answers for cell in (each, *(each.cells if isinstance(each, Rows) else ())))
    return min(0.0 if each.warning or each.is_unclear else each.score for each in cells)


def with_acceptance(decision: Decision, threshold: float, options: AnswerOptions) -> Decision:
    """A list or a table is accepted whole, and no runner-up is."""
    reply = decision.answers if options.many else decision.answers[:1]
    is_accepted = confidence(reply) >= threshold
    answers = [
        changed(each, functools.partial(replace, accepted=is_accepted and at < len(reply)))
        for at, each in enumerate(decision.answers)
    ]
    return replace(decision, answers=answers)


def decide(
    prediction: Prediction,
    options: AnswerOptions,
    documents: Sequence[str | int | None] = (),
    language_warning: Callable[[Answer], str | None] = lambda _: None,
    legibility: Callable[[Answer], float] = lambda _: 1,
) -> Decision:
    """Scores also fall for what no reader can know: faint print, another's label, unread text, a foreign language.

    A list comes in the order of the text, and of the ids in `documents`.
    """
    decision = _choose(prediction, options)
    decision = decision if prediction.knows_ocr else _as_read(decision, legibility, options)
    if options.mode != "span":
        return decision
    if prediction.is_mislabelled and decision.answers[0].answer:
        decision = _discount(decision, _MISLABELLED, options, _HOPELESS if options.may_abstain else 0)
        decision = replace(decision, is_unlikely=bool(decision.answers[0].answer))
    first = decision.answers[0]
    if not first.answer and first.windows.read < first.windows.total:
        decision = _discount(decision, _UNSURE, options)
    if first.answer and options.many:
        decision = with_warning(decision, prediction.check_list(decision.answers) if prediction.check_list else None)
        order = {id_: index for index, id_ in enumerate(documents)}
        answers = sorted(decision.answers, key=lambda answer: (order.get(answer.document, 0), answer.start))
        decision = replace(decision, answers=answers)
    if warning := language_warning(decision.answers[0]):
        decision = replace(with_warning(_discount(decision, _UNSURE, options), warning), is_unlikely=False)
    return decision
