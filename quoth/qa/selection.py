"""From the readings of several windows to the answers to one question."""

import dataclasses
import math
from dataclasses import dataclass

from ..errors import InputError
from ..options import AnswerOptions
from ..results import Answer, Windows
from ..text.sentences import sentence_fit
from .calibration import Calibrator, Signals, State, log_odds, predict
from .readers.protocol import Candidate, WindowResult

# Without a fit: a span must be likelier than this, and than the model's own "no answer".
_RAW_THRESHOLD = 0.1


@dataclass(frozen=True)
class Found:
    candidate: Candidate
    result: WindowResult


@dataclass(frozen=True)
class Prediction:
    answers: list[Answer]
    best_span: str  # even if the reply is "no answer"
    signals: Signals
    state: State | None = None


def _weights(results: list[WindowResult]) -> list[float]:
    strengths = [result.strength for result in results if result.strength is not None]
    if not strengths:
        return [1.0] * len(results)
    raw = [math.exp(strength - max(strengths)) for strength in strengths]
    return [weight / sum(raw) for weight in raw]


def merge(results: list[WindowResult]) -> list[Found]:
    """One entry for each text, best first.

    Windows with strengths share one unit of probability, so a text's parts add up. Windows without
    are separate opinions, and the best one stands.
    """
    by_text: dict[str, list[Found]] = {}
    for result, weight in zip(results, _weights(results), strict=True):
        for candidate in result.candidates:
            weighed = dataclasses.replace(candidate, probability=candidate.probability * weight)
            by_text.setdefault(candidate.text, []).append(Found(weighed, result))
    merged = []
    for same in by_text.values():
        probabilities = [found.candidate.probability for found in same]
        total = max(probabilities) if same[0].result.strength is None else min(1.0, sum(probabilities))
        best = max(same, key=lambda found: found.candidate.probability)
        merged.append(Found(dataclasses.replace(best.candidate, probability=total), best.result))
    return sorted(merged, key=lambda found: -found.candidate.probability)


def _signals(question: str, best: Found, calibrator: Calibrator | None) -> Signals:
    candidate, window = best.candidate, best.result.window
    return {
        "span": log_odds(candidate.probability),
        "none": log_odds(best.result.none),
        "probe": calibrator.read_state(best.result.state) if calibrator else 0.0,
        "in_sentence": sentence_fit(question, window.document.text, max(0, candidate.start), max(0, candidate.end)),
    }


def decide(
    question: str, results: list[WindowResult], total: int, options: AnswerOptions, calibrator: Calibrator | None
) -> Prediction:
    windows = Windows(len(results), total)
    merged = merge(results)[: options.top_k]
    if not merged:
        if not options.may_abstain:
            raise InputError(
                f"No whole word of the `context` fits in `max_answer_len` ({options.max_answer_len} tokens). "
                "Raise it, or set `align_to_words` to false."
            )
        return Prediction([Answer("", min(result.none for result in results), 0, 0, windows=windows)], "", {})

    signals, raw = _signals(question, merged[0], calibrator), merged[0].candidate.probability
    if calibrator is None or options.mode == "generate":
        score, none, threshold = raw, 1 - raw, max(_RAW_THRESHOLD, merged[0].result.none)
    else:
        # A caller who rules "no answer" out is telling us that the text holds one.
        answerable = predict(calibrator.answerable, signals) if options.may_abstain else 1.0
        score, none, threshold = answerable * predict(calibrator.right, signals), 1 - answerable, calibrator.threshold
    answers = [
        Answer(
            found.candidate.text,
            score * (found.candidate.probability / raw) if raw else score,
            found.candidate.start,
            found.candidate.end,
            found.result.window.document.id,
            windows,
            found.candidate.finish_reason,
        )
        for found in merged
    ]
    if options.may_abstain:
        answers = _with_no_answer(answers, Answer("", none, 0, 0, windows=windows), threshold, options.min_score)
    return Prediction(answers[: options.top_k], merged[0].candidate.text, signals, merged[0].result.state)


def _with_no_answer(spans: list[Answer], none: Answer, threshold: float, min_score: float | None) -> list[Answer]:
    """The reply comes first. Runners-up follow by score, if they clear `min_score` and do not outscore it."""
    reply = spans[0] if spans[0].score >= (threshold if min_score is None else min_score) else none
    others = [none, *(span for span in spans if span.score >= (min_score or 0))]
    others = [other for other in others if other is not reply and other.score <= reply.score]
    return [reply, *sorted(others, key=lambda answer: -answer.score)]
