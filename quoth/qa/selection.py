"""Select: all weighing, merging and abstaining, as pure functions."""

import bisect
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..calibration import Calibrator, Signals, State, log_odds, sigmoid
from ..errors import InputError
from ..options import AnswerOptions
from ..results import Answer, Windows
from ..text.cutting import Span
from ..text.terms import coverage, words
from .questions import counts_unit, misfits
from .quoting import blank, quote
from .readers.protocol import Pooling, WindowResult
from .targets import overlaps
from .windows import TokenizedDocument, Window

# Without a calibrator: a span must be likelier than this, and than the model's own "no answer".
_RAW_THRESHOLD = 0.1
# With `many`, and nothing said about "no answer", the list is blank if there is an answer by less than this chance.
PLAINLY_NONE = 0.25
# The score of a blank from a text with no value of the type. It may have one in a form that is not known.
NO_SUCH_VALUE = 0.9

Priors = Mapping[Window, float]
Found = tuple[Answer, WindowResult]


@dataclass(frozen=True)
class Prediction:
    """The reply to one question, and all that is needed to `decide` it again under another calibrator."""

    answers: list[Answer]
    spans: list[Answer]  # best first, scored by their raw probabilities, even if the reply is "no answer"
    blank: Answer
    signals: Signals  # this and the rest are about the best span
    none: float = 0.0
    state: State | None = None
    considered: Sequence[tuple[WindowResult, Signals]] = ()  # each passage that was read, for a fit
    is_unlikely: bool = False  # the reply is a span, and yet the text probably has no answer


def floor(results: Iterable[WindowResult], priors: Priors, window: Window) -> float:
    """The probability that a span of this window must beat to be the best, under "max" pooling."""
    return (
        max((span.score * priors[each.window] for each in results for span in each.spans), default=0) / priors[window]
    )


def _weights(results: Sequence[WindowResult], priors: Priors, pooling: Pooling) -> list[float]:
    if pooling == "max":  # made to answer, such a reader can be as sure of any window as of the right one
        return [priors[result.window] for result in results]
    most = max(result.logit for result in results)
    raw = [math.exp(result.logit - most) for result in results]
    total = sum(raw)
    return [weight / total for weight in raw]


def merge(results: Sequence[WindowResult], priors: Priors, pooling: Pooling) -> list[Found]:
    """One entry for each text, best first, at the place where it was likeliest."""
    by_text: dict[str, list[tuple[float, Answer, WindowResult]]] = {}
    for result, weight in zip(results, _weights(results, priors, pooling), strict=True):
        for span in result.spans:
            by_text.setdefault(span.answer, []).append((span.score * weight, span, result))
    merged = []
    for same in by_text.values():
        score, best, result = max(same, key=lambda found: found[0])
        total = score if pooling == "max" else min(1.0, sum(score for score, _, _ in same))
        merged.append((replace(best, score=total), result))
    return sorted(merged, key=lambda found: -found[0].score)


def distinct(found: Iterable[Found], *, repeats: bool = False) -> Iterator[Found]:
    """Those that overlap none before them, and have other words unless `repeats` may stand."""
    taken: dict[TokenizedDocument, list[Span]] = {}
    said: set[tuple[str, ...]] = set()
    for span, result in found:
        places, key = taken.setdefault(result.window.document, []), tuple(words(span.answer)) or (span.answer,)
        at = bisect.bisect(places, (span.start, span.end))
        if (repeats or key not in said) and not overlaps((span.start, span.end), places[max(0, at - 1) : at + 1]):
            places.insert(at, (span.start, span.end))
            said.add(key)
            yield span, result


def signals_of(question: str, span: Answer, result: WindowResult) -> Signals:
    view, start, end = result.window.document.view, max(0, span.start), max(1, span.end)
    part = view.parts[view.part_at(end - 1)]
    return {
        "span": log_odds(span.score),
        "none": log_odds(result.none),
        "among_spans": log_odds(min(0.999, span.score / max(result.mass, 1e-12))),
        "in_part": coverage(question, view.under_heading(start, end)),
        "misfit": float(misfits(question, span.answer)),
        "unit": float(counts_unit(question, span.answer, view.text[end : min(part.end, result.window.end)])),
        "in_form": float(part.kind in ("field", "row")),
    }


def quoted(found: Iterable[Found], windows: Windows, options: AnswerOptions) -> list[Answer]:
    return [replace(quote(span, result.window, options), windows=windows) for span, result in found]


def predict(
    question: str, found: Sequence[Found], results: Sequence[WindowResult], windows: Windows, options: AnswerOptions
) -> Prediction:
    """What the model alone says."""
    none = replace(blank(question, results, options), windows=windows)
    if not found:
        if not options.may_abstain and options.type == "text":
            raise InputError(
                f"No whole word of the `context` fits in `max_answer_len` ({options.max_answer_len} tokens). "
                "Raise it, or set `align_to_words` to false."
            )
        sure = min(result.none for result in results) if options.type == "text" else NO_SUCH_VALUE
        return Prediction([replace(none, score=sure)], [], none, {})
    spans, (best, result) = quoted(found, windows, options), found[0]
    return Prediction(spans, spans, none, signals_of(question, best, result), result.none, result.state)


def scores(calibrator: Calibrator, signals: Signals) -> tuple[float, float]:
    """Those of the best span, and of "no answer"."""
    answerable = sigmoid(calibrator.answerable, signals)
    return answerable * sigmoid(calibrator.right, signals), 1 - answerable


def decide(prediction: Prediction, options: AnswerOptions, calibrator: Calibrator | None) -> Prediction:
    """Scores the spans, and abstains where the options allow it."""
    if not prediction.spans:
        return prediction
    best = prediction.spans[0]
    if calibrator is None or options.mode == "generate":
        score, none, threshold = best.score, 1 - best.score, max(_RAW_THRESHOLD, prediction.none)
        left = 1.0
    else:
        score, none = scores(calibrator, calibrator.with_probe(prediction.signals, prediction.state))
        left = 1 - none
        threshold = calibrator.threshold if left >= calibrator.least_answerable else math.inf
        if options.may_be_empty and not options.may_abstain and left < PLAINLY_NONE:
            return replace(prediction, answers=[replace(prediction.blank, score=none)])
    answers = []
    for span in prediction.spans:
        share = score * (span.score / best.score if best.score else 1)
        answers.append(replace(span, score=share if options.many else max(0.0, min(share, left))))
        left -= answers[-1].score  # only one of them is right
    return with_reply(prediction, answers, replace(prediction.blank, score=none), threshold, options)


def with_reply(
    prediction: Prediction, spans: list[Answer], none: Answer, threshold: float, options: AnswerOptions
) -> Prediction:
    if options.may_abstain:
        return replace(prediction, answers=_reply(spans, none, threshold, options), blank=none)
    return replace(prediction, answers=spans, blank=none, is_unlikely=spans[0].score < threshold and none.score > 0.5)


def _reply(spans: list[Answer], none: Answer, threshold: float, options: AnswerOptions) -> list[Answer]:
    """The best span or `none` comes first. Runners-up follow, if they clear `min_score` and do not outscore it."""
    first = spans[0] if spans[0].score >= (threshold if options.min_score is None else options.min_score) else none
    others = [span for span in spans if span.score >= (options.min_score or 0)]
    if options.many:
        return [none] if first is none else others
    others = [other for other in (none, *others) if other is not first and other.score <= first.score]
    return [first, *sorted(others, key=lambda answer: -answer.score)][: options.top_k]
