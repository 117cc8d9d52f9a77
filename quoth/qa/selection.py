"""Select: all weighing, merging and abstaining, as pure functions."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..calibration import Calibrator, Signals, State, log_odds, sigmoid
from ..errors import InputError
from ..options import AnswerOptions
from ..results import Answer, Windows
from ..text.sentences import sentence_fit
from .readers.protocol import Pooling, WindowResult
from .windows import Window

# Without a calibrator: a span must be likelier than this, and than the model's own "no answer".
_RAW_THRESHOLD = 0.1

Leaders = Mapping[str, float]
Priors = Mapping[Window, float]


@dataclass(frozen=True)
class Prediction:
    """The reply to one question, and all that is needed to `decide` it again under another calibrator."""

    answers: list[Answer]
    spans: list[Answer]  # best first, scored by their raw probabilities, even if the reply is "no answer"
    signals: Signals  # this and the rest are about the best span
    none: float = 0.0
    state: State | None = None


def lead(leaders: Leaders, result: WindowResult, prior: float, top_k: int) -> Leaders:
    """The `top_k` likeliest texts, once this window has been read too."""
    best = dict(leaders)
    for span in result.spans:
        best[span.answer] = max(span.score * prior, best.get(span.answer, 0.0))
    return dict(heapq.nlargest(top_k, best.items(), key=lambda pair: pair[1]))


def floor(leaders: Leaders, prior: float, top_k: int) -> float:
    """The probability that a span must beat to join the leaders, in a window with this prior."""
    return min(leaders.values()) / prior if len(leaders) == top_k else 0.0


def _weights(results: Sequence[WindowResult], priors: Priors, pooling: Pooling) -> list[float]:
    if pooling == "max":  # made to answer, such a reader can be as sure of any window as of the right one
        return [priors[result.window] for result in results]
    most = max(result.logit for result in results)
    raw = [math.exp(result.logit - most) for result in results]
    total = sum(raw)
    return [weight / total for weight in raw]


def merge(results: Sequence[WindowResult], priors: Priors, pooling: Pooling) -> list[tuple[Answer, WindowResult]]:
    """One entry for each text, best first, at the place where it was likeliest."""
    by_text: dict[str, list[tuple[Answer, WindowResult]]] = {}
    for result, weight in zip(results, _weights(results, priors, pooling), strict=True):
        for span in result.spans:
            by_text.setdefault(span.answer, []).append((replace(span, score=span.score * weight), result))
    merged = []
    for same in by_text.values():
        best, result = max(same, key=lambda found: found[0].score)
        total = best.score if pooling == "max" else min(1.0, sum(span.score for span, _ in same))
        merged.append((replace(best, score=total), result))
    return sorted(merged, key=lambda found: -found[0].score)


def predict(
    question: str, results: list[WindowResult], priors: Priors, pooling: Pooling, total: int, options: AnswerOptions
) -> Prediction:
    """What the model alone says, from the results of some of the `total` windows."""
    merged, windows = merge(results, priors, pooling)[: options.top_k], Windows(len(results), total)
    if not merged:
        if not options.may_abstain:
            raise InputError(
                f"No whole word of the `context` fits in `max_answer_len` ({options.max_answer_len} tokens). "
                "Raise it, or set `align_to_words` to false."
            )
        return Prediction([Answer("", min(result.none for result in results), 0, 0, windows=windows)], [], {})
    spans, (best, result) = [replace(span, windows=windows) for span, _ in merged], merged[0]
    fit = sentence_fit(question, result.window.document.text, max(0, best.start), max(0, best.end))
    signals = {"span": log_odds(best.score), "none": log_odds(result.none), "in_sentence": fit}
    return Prediction(spans, spans, signals, result.none, result.state)


def scores(calibrator: Calibrator, signals: Signals, *, may_abstain: bool) -> tuple[float, float]:
    """Those of the best span, and of "no answer". A caller who rules that out is telling us that there is one."""
    answerable = sigmoid(calibrator.answerable, signals) if may_abstain else 1.0
    return answerable * sigmoid(calibrator.right, signals), 1 - answerable


def decide(prediction: Prediction, options: AnswerOptions, calibrator: Calibrator | None) -> Prediction:
    """Scores the spans, and abstains where the options allow it."""
    if not prediction.spans:
        return prediction
    best = prediction.spans[0]
    if calibrator is None or options.mode == "generate":
        score, none, threshold = best.score, 1 - best.score, max(_RAW_THRESHOLD, prediction.none)
    else:
        signals = {**prediction.signals, "probe": calibrator.read_state(prediction.state)}
        (score, none), threshold = scores(calibrator, signals, may_abstain=options.may_abstain), calibrator.threshold
    answers = [replace(span, score=score * (span.score / best.score if best.score else 1)) for span in prediction.spans]
    if options.may_abstain:
        answers = _with_no_answer(answers, Answer("", none, 0, 0, windows=best.windows), threshold, options.min_score)
    return replace(prediction, answers=answers[: options.top_k])


def _with_no_answer(spans: list[Answer], none: Answer, threshold: float, min_score: float | None) -> list[Answer]:
    """The reply comes first. Runners-up follow by score, if they clear `min_score` and do not outscore it."""
    reply = spans[0] if spans[0].score >= (threshold if min_score is None else min_score) else none
    others = [none, *(span for span in spans if span.score >= (min_score or 0))]
    others = [other for other in others if other is not reply and other.score <= reply.score]
    return [reply, *sorted(others, key=lambda answer: -answer.score)]
