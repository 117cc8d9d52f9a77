"""From what a reader said to a choice, with the sentence that supports it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ...errors import InputError
from ...options import AnswerOptions
from ...qa.normalized import NormalizedDocument
from ...qa.prediction import Prediction
from ...qa.quoting import quote_segments
from ...qa.readers.protocol import WindowResult
from ...requests import Question
from ...results import CHOICE, Answer, Windows
from ...text.terms import coverage
from ...values.choices import is_yes_or_no

_WAYS_OUT = "Use a causal model, such as HuggingFaceTB/SmolLM2-1.7B-Instruct, or teach it with `quoth train`."
_NONE_IN_TEXT = f"None of the choices stands in the text, and an encoder can only pick one that does. {_WAYS_OUT}"
_LEAST_READ, _MOST_READ, _SHORT = 3, 8, 1200  # passages, and the characters of a text of which more are read
# The more passages a text has, the more the likeliest looks like an answer without being one, and the less a model's
# opinion is worth. Fitted on 16 agreements of ContractNLI, with SmolLM2-1.7B.
_FOR_NONE, _FOR_NONE_BY_LENGTH, _TRUST, _TRUST_BY_LENGTH = -0.3, 0.33, 1.0, 0.06
_FOR_NAMED = 3.0  # a small model prefers some choices to others, whatever the passage names
_OF_RANK = 0.5  # how much a passage's rank counts in choosing the support
# With `many`, how much the likeliest other choice counts against one that a passage names, or leaves out of a list.
_IF_NAMED, _IF_LEFT_OUT = 0.1, 4.0


def cannot_judge(question: Question) -> InputError:
    return InputError(f"`{question.field}` asks for yes or no, which this model, an encoder, cannot judge. {_WAYS_OUT}")


def options_to_judge(options: AnswerOptions, characters: int) -> AnswerOptions:
    count = options.max_windows or (_MOST_READ if characters <= _SHORT or options.many else _LEAST_READ)
    return replace(options, type="passage", max_windows=count, top_k=1, many=False)


def of_choices(spans: Sequence[Answer], blank: Answer, options: AnswerOptions) -> Prediction:
    """`spans` has one for each choice. Without `many` the likeliest wins, and with it each that is likely."""
    ranked = sorted(spans, key=lambda each: -each.score)
    least = 0.5 if options.many else blank.score
    kept = [each for each in ranked if each.score >= least] or ranked[:1] if options.many else ranked
    return Prediction(kept, blank, 1 - blank.score, threshold=least, knows_ocr=True)


def _shares(result: WindowResult, choices: Sequence[str], length: float, *, many: bool) -> list[float]:
    trust = max(0.5, _TRUST - _TRUST_BY_LENGTH * length)
    none = (result.none * math.exp(_FOR_NONE + _FOR_NONE_BY_LENGTH * length)) ** trust
    named = [not is_yes_or_no(choices) and coverage(each, result.window.text) == 1 for each in choices]
    own = [each.score**trust * (_FOR_NAMED if stands else 1) for each, stands in zip(result.spans, named, strict=True)]
    if not many:
        return [each / (none + sum(own)) for each in own]
    weights = (_IF_NAMED if each else _IF_LEFT_OUT if any(named) else 1 for each in named)
    rivals = (weight * max(own[:at] + own[at + 1 :], default=0) for at, weight in enumerate(weights))
    return [each / (each + none + rival + 1e-12) for each, rival in zip(own, rivals, strict=True)]


def judged(found: Prediction, options: AnswerOptions) -> Prediction:
    """The passage that says most decides. `found` is of passages, as a `Judge` read them."""
    length = math.log(found.blank.windows.total)  # the scores allow for what was not read, so no reply counts windows
    read = [
        (result, math.exp(_OF_RANK * each["rank"]), _shares(result, options.choices, length, many=options.many))
        for result, each in found.considered
    ]
    deciding = max(read, key=lambda each: sum(each[2]))[2]
    spans = []
    for at, choice in enumerate(options.choices):
        window = max(read, key=lambda each: each[1] * each[2][at] ** 2)[0].window
        score = max(shares[at] for *_, shares in read) if options.many else deciding[at]
        support = quote_segments(window.document, window.segments, options)
        spans.append(replace(support, value=choice, score=score))
    none = 1 - (max if options.many else sum)(each.score for each in spans)
    return of_choices(spans, replace(found.blank, type=CHOICE, windows=Windows(1, 1), score=max(0.0, none)), options)


def picked(found: Prediction, options: AnswerOptions, documents: Sequence[NormalizedDocument]) -> Prediction:
    """`found` has the choices that an encoder quoted. Each becomes its whole sentence."""
    if not found.spans:
        return replace(found, blank=replace(found.blank, score=0.5, warning=_NONE_IN_TEXT))
    by_id, spans = {each.given.id: each for each in documents}, dict[object, Answer]()
    for span in found.spans:
        document = by_id[span.document]
        at = document.model_text.segment_at(int(document.model_text.shown_at[span.start]))
        support = quote_segments(document, range(at, at + 1), options)
        spans.setdefault(span.value, replace(support, value=span.value, score=span.score, windows=span.windows))
    return replace(found, spans=[*spans.values()], check_list=None)
