"""Request parameters, checked once and turned into immutable options."""

import dataclasses
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import checks
from .errors import InputError

MAX_STOPS = 64
MAX_STOP_LENGTH = 1000
ALL_WINDOWS = 2**31


@dataclass(frozen=True)
class GenerateOptions:
    max_new_tokens: int | None = None  # None: DEFAULT_NEW_TOKENS, or the room that the prompt leaves
    temperature: float | None = None
    do_sample: bool = False
    top_k: int = 0  # 0 and -1 are off
    top_p: float = 1.0
    typical_p: float = 1.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    no_repeat_ngram_size: int = 0
    stop: tuple[str, ...] = ()
    stop_on_loop: bool = True
    seed: int | None = None  # None and -1 are a random one
    truncate: int | None = None
    return_full_text: bool = False
    details: bool = False
    system: str | None = None

    @property
    def samples(self) -> bool:
        """The temperature decides. Without one, as in TGI, any sampling option turns sampling on."""
        if self.temperature is not None:
            return self.temperature > 0
        return self.do_sample or self.top_k > 0 or self.top_p < 1 or self.typical_p < 1 or self.min_p > 0


@dataclass(frozen=True)
class AnswerOptions:
    mode: str = "span"
    reply: str = "object"
    top_k: int = 1
    max_answer_len: int = 64
    handle_impossible_answer: bool = False
    min_score: float | None = None
    align_to_words: bool = True
    max_seq_len: int | None = None  # None, here and below: the reader's default
    doc_stride: int | None = None
    max_question_len: int | None = None
    max_windows: int | None = None
    generation: GenerateOptions = GenerateOptions()

    @property
    def may_abstain(self) -> bool:
        return self.handle_impossible_answer or self.min_score is not None


_STOP = {"type": "string", "maxLength": MAX_STOP_LENGTH}


@checks.rule(anyOf=[_STOP, {"type": "array", "items": _STOP, "maxItems": MAX_STOPS}])
def _stop(name: str, value: Any) -> tuple[str, ...]:
    given = [value] if isinstance(value, str) else value
    if given in ([], ()):
        return ()
    stops = [checks.string(f"{name}[{i}]", stop) for i, stop in enumerate(checks.items(name, given, MAX_STOPS))]
    if max(map(len, stops)) > MAX_STOP_LENGTH:
        raise InputError(f"`{name}` has a string of more than {MAX_STOP_LENGTH} characters. Shorten it.")
    if "" in stops:
        warnings.warn(f"Dropped an empty string from `{name}`: it would end every reply at once.", stacklevel=2)
    return tuple(stop for stop in stops if stop)


@checks.rule(anyOf=[checks.integer(1).schema, {"const": "all"}])
def _max_windows(name: str, value: Any) -> int:
    try:
        return ALL_WINDOWS if value == "all" else int(checks.integer(1)(name, value))
    except InputError:
        raise checks.must_be(name, 'a whole number of 1 or more, or "all"', value) from None


ALIASES = {"temp": "temperature", "max_tokens": "max_new_tokens", "stop_sequences": "stop"}

_DECODING: dict[str, checks.Rule[Any]] = {
    "max_new_tokens": checks.integer(1),
    "temperature": checks.number(0, 1e6),
    "do_sample": checks.boolean,
    "top_p": checks.number(0, 1),
    "typical_p": checks.number(0, 1, above=True),
    "min_p": checks.number(0, 1),
    "repetition_penalty": checks.number(0.01, 100),
    "frequency_penalty": checks.number(-2, 2),
    "presence_penalty": checks.number(-2, 2),
    "no_repeat_ngram_size": checks.integer(0, 1000),
    "stop": _stop,
    "stop_on_loop": checks.boolean,
    "seed": checks.integer(-(2**63), 2**64 - 1),
}
GENERATE_CHECKS: dict[str, checks.Rule[Any]] = {
    **_DECODING,
    "top_k": checks.integer(-1),
    "truncate": checks.integer(1),
    "return_full_text": checks.boolean,
    "details": checks.boolean,
    "system": checks.string,
    "watermark": checks.only("Quoth does not watermark text", False),
    "decoder_input_details": checks.only("Quoth does not score the prompt's tokens", False),
    "best_of": checks.only("Quoth writes one reply", 1),
    "num_return_sequences": checks.only("Quoth writes one reply", 1),
    "num_beams": checks.only("Quoth has no beam search", 1),
    "top_n_tokens": checks.only("Quoth reports the chosen tokens only", 0),
    "grammar": checks.only("Quoth has no grammars"),
    "adapter_id": checks.only("the endpoint's settings choose the adapter"),
}
_ANSWERING: dict[str, checks.Rule[Any]] = {
    "mode": checks.choice("span", "generate"),
    "reply": checks.choice("object", "text"),
    "top_k": checks.integer(1, 100),
    "max_answer_len": checks.integer(1),
    "handle_impossible_answer": checks.boolean,
    "min_score": checks.number(0, 1),
    "align_to_words": checks.boolean,
    "max_seq_len": checks.integer(8),
    "doc_stride": checks.integer(0),
    "max_question_len": checks.integer(1),
    "max_windows": _max_windows,
}
ANSWER_CHECKS: dict[str, checks.Rule[Any]] = {**_ANSWERING, **_DECODING}
# A question that sets one of these needs `mode` "generate". Older apps send the other two with every request.
ONLY_FOR_WRITING = _DECODING.keys() - {"temperature", "max_new_tokens"}


def merge(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters from two places in one request. Giving one of them two values is an error."""
    merged = dict(first)
    for name, value in second.items():
        if merged.get(name) is None:
            merged[name] = value
        elif value is not None and value != merged[name]:
            raise InputError(f"`{name}` is given twice, with different values. Keep one.")
    return merged


def _checked(given: Mapping[str, Any], rules: Mapping[str, checks.Check], kind: str) -> dict[str, Any]:
    """The checked values under their main names. Null counts as left out."""
    checks.refuse_unknown(given, {*rules, *ALIASES}, kind)
    clean: dict[str, Any] = {}
    for name, value in given.items():
        main = ALIASES.get(name, name)
        if value is not None and (checked := rules[main](name, value)) is not None:
            clean = merge(clean, {main: checked})
    return clean


@dataclass(frozen=True)
class Defaults:
    """The endpoint's own defaults, from `parameters` in its settings."""

    answering: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    generating: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Defaults":
        """`top_k` counts answers. What stands under `generation` holds for generation and chat alone."""
        shared = {name: value for name, value in given.items() if name != "generation"}
        clean = _checked(shared, {**GENERATE_CHECKS, **ANSWER_CHECKS}, "parameter")
        generation = checks.mapping("generation", given.get("generation", {}))
        defaults = cls(
            {name: value for name, value in clean.items() if name in ANSWER_CHECKS},
            {name: value for name, value in clean.items() if name not in _ANSWERING}
            | _checked(generation, GENERATE_CHECKS, "parameter for generation"),
        )
        defaults.for_answering({})
        return defaults

    @property
    def conflict(self) -> str | None:
        """A request like this is refused. Settings like this have always loaded, so they get a warning."""
        if self.answering.get("handle_impossible_answer") is not False or "min_score" not in self.answering:
            return None
        return (
            "The settings have both `min_score` and `handle_impossible_answer` false. `min_score` wins, so a reply "
            'can be "no answer". Remove `min_score` to always get a span.'
        )

    def for_generating(self, given: Mapping[str, Any]) -> GenerateOptions:
        return GenerateOptions(**{**self.generating, **_checked(given, GENERATE_CHECKS, "parameter for generation")})

    def for_answering(self, given: Mapping[str, Any]) -> AnswerOptions:
        asked = _checked(given, ANSWER_CHECKS, "parameter for questions")
        values = {**self.answering, **asked}
        if "temperature" not in asked and ("temperature" in given or "temp" in given):
            values["temperature"] = 0.0
        if asked.get("handle_impossible_answer") is False:
            if "min_score" in asked:
                raise InputError("`min_score` needs `handle_impossible_answer`, which is false. Leave one out.")
            values.pop("min_score", None)
        options = AnswerOptions(
            **{name: value for name, value in values.items() if name in _ANSWERING},
            generation=GenerateOptions(**{name: value for name, value in values.items() if name in _DECODING}),
        )
        if options.top_k > 1 and (options.reply == "text" or options.mode == "generate"):
            other = '`reply` "text"' if options.reply == "text" else '`mode` "generate"'
            raise InputError(f"`top_k` is {options.top_k}, but {other} gives one answer. Set `top_k` to 1.")
        unused = sorted(asked.keys() & ONLY_FOR_WRITING)
        if options.mode == "span" and unused:
            raise InputError(f'`{unused[0]}` has no effect on a span. Leave it out, or set `mode` to "generate".')
        if options.mode == "generate" and "max_answer_len" in asked:
            raise InputError('`max_answer_len` bounds a span. With `mode` "generate", set `max_new_tokens`.')
        return options
