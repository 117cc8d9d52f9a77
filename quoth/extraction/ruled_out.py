"""Questions that the page leaves open: no box has a tick, or the answer is blacked out. A reader would still quote."""

from collections.abc import Sequence
from dataclasses import replace

from ..options import AnswerOptions
from ..qa.normalized import NormalizedDocument
from ..qa.prediction import NO_SUCH_VALUE, Prediction
from ..results import Answer
from ..text.model_text import ModelText
from ..text.rejected import BAR
from ..text.terms import coverage

_ABOUT = 0.5  # the share of a label's terms that a question on it has


def _is_unticked(question: str, answer: Answer, model_text: ModelText) -> bool:
    labels = [model_text.source[start:end] for start, end in model_text.unanswered]
    fit = max((coverage(question, label) for label in labels if coverage(label, question) >= _ABOUT), default=0)
    if any(start < answer.end and answer.start < end for start, end in model_text.unanswered):
        return True
    shown = model_text.from_source(answer.start, answer.end) if fit else None
    return shown is not None and coverage(question, model_text.around(*shown)) < fit


def without_ruled_out(
    prediction: Prediction, question: str, options: AnswerOptions, documents: Sequence[NormalizedDocument]
) -> Prediction:
    if not prediction.spans or options.mode != "span" or options.type == "passage":
        return prediction
    forms = {each.given.id: each.model_text for each in documents if each.model_text.unanswered}
    best = prediction.spans[0]
    if BAR not in best.answer and not (best.document in forms and _is_unticked(question, best, forms[best.document])):
        return prediction
    others = [span for span in prediction.spans if span.document != best.document]
    if options.many and BAR in best.answer:
        others = [span for span in prediction.spans if BAR not in span.answer]
    return replace(prediction, spans=others, blank=replace(prediction.blank, score=NO_SUCH_VALUE))
