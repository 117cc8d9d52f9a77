"""Select: weighing windows, merging their spans and scoring them, as pure functions."""

import bisect
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..calibration import Calibrator, Features, log_odds, sigmoid
from ..errors import InputError
from ..options import AnswerOptions
from ..results import Answer, Windows
from ..text.cutting import Span
from ..text.terms import coverage, words
from .prediction import NO_SUCH_VALUE, Prediction
from .questions import counts_unit, misfits
from .quoting import blank, quote
from .readers.protocol import Pooling, WindowResult
from .targets import overlaps
from .windows import TokenizedDocument, Window

# Without a calibrator: a span must be likelier than this, and than the model's own "no answer".
_RAW_THRESHOLD = 0.1

Priors = Mapping[Window, float]
Found = tuple[Answer, WindowResult]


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


def features_of(question: str, span: Answer, result: WindowResult) -> Features:
    model_text, start, end = result.window.document.model_text, max(0, span.start), max(1, span.end)
    segment = model_text.segment_of(end - 1)
    return {
        "span": log_odds(span.score),
        "none": log_odds(result.none),
        "among_spans": log_odds(min(0.999, span.score / max(result.mass, 1e-12))),
        "in_part": coverage(question, model_text.under_heading(start, end)),
        "misfit": float(misfits(question, span.answer)),
        "unit": float(counts_unit(question, span.answer, model_text.text[end : min(segment.end, result.window.end)])),
        "in_form": float(segment.kind in ("field", "row")),
    }


def quoted(found: Iterable[Found], windows: Windows, options: AnswerOptions) -> list[Answer]:
    return [replace(quote(span, result.window, options), windows=windows) for span, result in found]


def predict(
    question: str,
    best: Found | None,
    spans: Sequence[Answer],
    results: Sequence[WindowResult],
    windows: Windows,
    options: AnswerOptions,
) -> Prediction:
    """What the model alone says, by its raw probabilities."""
    none = replace(blank(question, results, options), windows=windows)
    if best is None:
        if not options.may_abstain and options.type == "text":
            raise InputError(
                f"No whole word of the `context` fits in `max_answer_len` ({options.max_answer_len} tokens). "
                "Raise it, or set `align_to_words` to false."
            )
        sure = min(result.none for result in results) if options.type == "text" else NO_SUCH_VALUE
        return Prediction([], replace(none, score=sure))
    span, result = best
    return Prediction(
        spans,
        replace(none, score=1 - spans[0].score),
        threshold=max(_RAW_THRESHOLD, result.none),
        features=features_of(question, span, result),
        state=result.state,
    )


def scores(calibrator: Calibrator, features: Features) -> tuple[float, float]:
    """Those of the best span, and of "no answer"."""
    answerable = sigmoid(calibrator.answerable, features)
    return answerable * sigmoid(calibrator.right, features), 1 - answerable


def calibrated(prediction: Prediction, calibrator: Calibrator | None) -> Prediction:
    if calibrator is None or not prediction.spans:
        return prediction
    score, none = scores(calibrator, calibrator.with_probe(prediction.features, prediction.state))
    best = prediction.spans[0].score
    return replace(
        prediction,
        spans=[replace(span, score=score * (span.score / best if best else 1)) for span in prediction.spans],
        blank=replace(prediction.blank, score=none),
        answerable=1 - none,
        threshold=calibrator.threshold if 1 - none >= calibrator.least_answerable else math.inf,
    )
