"""Request parameters. Each is declared once, with its default and its check."""

import contextlib
import dataclasses
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import checks
from .checks import Rule, boolean, choice, integer, number, only, option, rules_of, string
from .errors import InputError
from .results import CHOICE, TYPES

MAX_STOPS = 64
MAX_STOP_LENGTH = 1000
MAX_VARIABLES, MAX_VARIABLE_LENGTH = 32, 10_000
MAX_CHOICES, MAX_CHOICE_LENGTH = 256, 200
ALL_WINDOWS = 2**31
DEFAULT_NEW_TOKENS = 256
ALIASES = {"temp": "temperature", "max_tokens": "max_new_tokens", "stop_sequences": "stop"}
Variables = tuple[tuple[str, Any], ...]  # options are hashed, so not a dict
_LOCALE = re.compile("^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,4}){0,2}$")
_STOP = {"type": "string", "maxLength": MAX_STOP_LENGTH}


@checks.rule(anyOf=[_STOP, {"type": "array", "items": _STOP, "maxItems": MAX_STOPS}])
def _stop(name: str, value: Any) -> tuple[str, ...]:
    given = [value] if isinstance(value, str) else value
    if given in ([], ()):
        return ()
    stops = [string(f"{name}[{i}]", stop) for i, stop in enumerate(checks.items(name, given, MAX_STOPS))]
    if max(map(len, stops)) > MAX_STOP_LENGTH:
        raise InputError(f"`{name}` has a string of more than {MAX_STOP_LENGTH} characters. Shorten it.")
    if "" in stops:
        warnings.warn(f"Dropped an empty string from `{name}`: it would end every reply at once.", stacklevel=2)
    return tuple(stop for stop in stops if stop)


@checks.rule(
    type="array",
    items={**checks.text.schema, "maxLength": MAX_CHOICE_LENGTH},
    minItems=1,
    maxItems=MAX_CHOICES,
    uniqueItems=True,
)
def _choices(name: str, value: Any) -> tuple[str, ...]:
    choices = [checks.text(f"{name}[{at}]", each) for at, each in enumerate(checks.items(name, value, MAX_CHOICES))]
    if max(map(len, choices)) > MAX_CHOICE_LENGTH:
        raise InputError(f"`{name}` has a string of more than {MAX_CHOICE_LENGTH} characters. Shorten it.")
    if repeated := [each for each, count in Counter(choices).items() if count > 1]:
        raise InputError(f"`{name}` has {checks.describe(repeated[0])} twice. Keep one.")
    return tuple(choices)


@checks.rule(anyOf=[integer(1).schema, {"const": "all"}])
def _max_windows(name: str, value: Any) -> int:
    try:
        return ALL_WINDOWS if value == "all" else int(integer(1)(name, value))
    except InputError:
        raise checks.must_be(name, 'a whole number of 1 or more, or "all"', value) from None


@checks.rule(type="string", pattern=_LOCALE.pattern)
def _locale(name: str, value: Any) -> str:
    import babel

    with contextlib.suppress(ValueError, babel.UnknownLocaleError):
        if isinstance(value, str) and _LOCALE.fullmatch(value):
            return str(babel.Locale.parse(value.replace("-", "_")))
    raise checks.must_be(name, 'a known language, or a language and a country, such as "en-GB"', value)


@checks.rule(
    type="object",
    maxProperties=MAX_VARIABLES,
    additionalProperties={"type": ["boolean", "number", "string"], "maxLength": MAX_VARIABLE_LENGTH},
)
def template_variables(name: str, value: Any) -> Variables:
    given = checks.mapping(name, value)
    if len(given) > MAX_VARIABLES:
        raise InputError(f"`{name}` has {len(given):,} keys, and the limit is {MAX_VARIABLES}. Remove some.")
    for key, each in given.items():
        at = f"{name}.{string(name, key)[:40]}"
        if not isinstance(each, bool | int | float | str):
            raise checks.must_be(at, "true, false, a number or a string", each)
        if isinstance(each, str) and len(string(at, each)) > MAX_VARIABLE_LENGTH:
            raise InputError(f"`{at}` has more than {MAX_VARIABLE_LENGTH:,} characters. Shorten it.")
    return tuple(given.items())


@dataclass(frozen=True)
class _DecodingOptions:
    """Those that also hold for an answer in `mode` "generate"."""

    max_new_tokens: int | None = option(None, integer(1), f"the longest reply (default: {DEFAULT_NEW_TOKENS})")
    temperature: float | None = option(None, number(0, 1e6), "above 0 samples (default: greedy)")
    do_sample: bool = option(False, boolean, "sample, unless the temperature is 0")
    top_p: float = option(1.0, number(0, 1), "nucleus sampling")
    typical_p: float = option(1.0, number(0, 1, above=True), "typical sampling")
    min_p: float = option(0.0, number(0, 1), "drop tokens under this share of the likeliest")
    repetition_penalty: float = option(1.0, number(0.01, 100), "over the prompt and the reply")
    frequency_penalty: float = option(0.0, number(-2, 2), "over the reply")
    presence_penalty: float = option(0.0, number(-2, 2), "over the reply")
    no_repeat_ngram_size: int = option(0, integer(0, 1000), "over the prompt and the reply; 0 is off")
    stop: tuple[str, ...] = option((), _stop, "end the reply before this; there can be several")
    stop_on_loop: bool = option(True, boolean, "end a reply that has fallen into an exact cycle")
    seed: int | None = option(None, integer(-(2**63), 2**64 - 1), "for sampling; -1 is a random one")


@dataclass(frozen=True)
class GenerateOptions(_DecodingOptions):
    top_k: int = option(0, integer(-1), "sample from this many tokens; 0 and -1 are off")
    truncate: int | None = option(None, integer(1), "keep only this many of the prompt's last tokens")
    return_full_text: bool = option(False, boolean, "put a raw prompt before its reply")
    details: bool = option(False, boolean, "add the finish reason, the seed and the tokens")
    system: str | None = option(None, string, "the system message of a chat that has none")
    chat_template_kwargs: Variables = option((), template_variables, "variables for the chat template")

    @property
    def samples(self) -> bool:
        """The temperature decides. Without one, as in TGI, any sampling option turns sampling on."""
        if self.temperature is not None:
            return self.temperature > 0
        return self.do_sample or self.top_k > 0 or self.top_p < 1 or self.typical_p < 1 or self.min_p > 0


@dataclass(frozen=True)
class Habits:
    """What labels have shown of how documents write their values. They settle what a document leaves open."""

    date_order: str | None = None  # "dmy" or "mdy"
    currency: str | None = None


@dataclass(frozen=True)
class AnswerOptions:
    mode: str = option("span", choice("span", "generate"), "generate lets a fine-tune answer in its own words")
    reply: str = option("object", choice("object", "text"), "text gives the bare answer string")
    top_k: int = option(1, integer(1, 100), "how many answers to give")
    type: str = option("text", choice("text", "passage", *TYPES), "the kind of answer")
    many: bool = option(False, boolean, "give every answer, in the text's order")
    choices: tuple[str, ...] = option((), _choices, "answer with one of these, and quote what supports it")
    evidence: bool = option(False, boolean, "add the sentence, item or row that holds the answer")
    return_text: bool = option(False, boolean, "reply with the text too, since the offsets point into it")
    locale: str | None = option(None, _locale, "how the text writes dates and numbers, such as en-GB")
    max_answer_len: int = option(64, integer(1), "the longest answer, in tokens")
    handle_impossible_answer: bool = option(False, boolean, 'allow the reply "not in the text"')
    min_score: float | None = option(None, number(0, 1), 'below this score, reply "not in the text"')
    align_to_words: bool = option(True, boolean, "never begin or end an answer inside a word")
    # None, in these four, is the reader's default.
    max_seq_len: int | None = option(None, integer(8), "tokens in a window: question and context")
    doc_stride: int | None = option(None, integer(0), "tokens that neighbouring windows share")
    max_question_len: int | None = option(None, integer(1), "the longest question, in tokens")
    max_windows: int | None = option(None, _max_windows, "how many parts of a long text to read")
    generation: GenerateOptions = GenerateOptions()
    habits: Habits = Habits()
    may_be_empty: bool = False  # `many`, from a caller who has neither allowed "no answer" nor ruled it out
    names_type: bool = False  # whether the caller or the settings gave `type`

    @property
    def may_abstain(self) -> bool:
        return self.handle_impossible_answer or self.min_score is not None

    @property
    def gives_list(self) -> bool:
        return self.many or self.top_k > 1


_DECODING, _ANSWERING = rules_of(_DecodingOptions), rules_of(AnswerOptions)
ANSWER_CHECKS = _ANSWERING | _DECODING
GENERATE_CHECKS = rules_of(GenerateOptions) | {
    "watermark": only("Quoth does not watermark text", False),
    "decoder_input_details": only("Quoth does not score the prompt's tokens", False),
    "best_of": only("Quoth writes one reply", 1),
    "num_return_sequences": only("Quoth writes one reply", 1),
    "num_beams": only("Quoth has no beam search", 1),
    "top_n_tokens": only("Quoth reports the chosen tokens only", 0),
    "grammar": only("Quoth has no grammars"),
    "adapter_id": only("the endpoint's settings choose the adapter"),
}
ONLY_FOR_CHATS = ("system", "chat_template_kwargs")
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


def _checked(given: Mapping[str, Any], rules: Mapping[str, Rule[Any]], kind: str) -> dict[str, Any]:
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
    def parse(cls, field: str, section: Any) -> "Defaults":
        """`top_k` counts answers. What stands under `generation` holds for generation and chat alone."""
        given = checks.mapping(field, section)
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
        asked = _checked(given, GENERATE_CHECKS, "parameter for generation")
        variables = (*self.generating.get("chat_template_kwargs", ()), *asked.get("chat_template_kwargs", ()))
        return GenerateOptions(**{**self.generating, **asked, "chat_template_kwargs": variables})

    def for_answering(self, given: Mapping[str, Any]) -> AnswerOptions:
        asked = _checked(given, ANSWER_CHECKS, "parameter for questions")
        values = {**self.answering, **asked}
        if "temperature" not in asked and ("temperature" in given or "temp" in given):
            values["temperature"] = 0.0
        if asked.get("handle_impossible_answer") is False:
            if "min_score" in asked:
                raise InputError("`min_score` needs `handle_impossible_answer`, which is false. Leave one out.")
            values.pop("min_score", None)
        if "top_k" in asked and "many" not in asked:
            values.pop("many", None)
        if values.get("many"):
            if "top_k" in asked:
                raise InputError("`many` gives every answer, and `top_k` the best few. Leave one out.")
            values["top_k"] = 1
        if values.get("choices"):
            if asked.get("type", "text") != "text":
                raise InputError("`choices` and `type` are both given. Keep one.")
            values = {"handle_impossible_answer": True} | values | {"type": CHOICE}
        options = AnswerOptions(
            **{name: value for name, value in values.items() if name in _ANSWERING},
            generation=GenerateOptions(**{name: value for name, value in values.items() if name in _DECODING}),
            may_be_empty=bool(values.get("many")) and "handle_impossible_answer" not in values,
            names_type="type" in values,
        )
        _check_together(options, asked)
        return options


def _check_together(options: AnswerOptions, asked: Mapping[str, Any]) -> None:
    writes, bare = options.mode == "generate", options.reply == "text"
    other = '`reply` "text"' if bare else '`mode` "generate"'
    if options.top_k > 1 and (bare or writes):
        raise InputError(f"`top_k` is {options.top_k}, but {other} gives one answer. Set `top_k` to 1.")
    if options.many and (bare or writes):
        raise InputError(f"`many` asks for a list, but {other} gives one answer. Leave one out.")
    if asked.get("evidence") and bare:
        raise InputError('`evidence` has no place in a bare string. Set `reply` to "object".')
    if options.choices and (bare or writes):
        raise InputError(f"`choices` gives a `value` with its quote, and {other} does not. Leave one out.")
    if options.type != "text" and writes:
        raise InputError(f'`type` is "{options.type}", which is for quotes. Leave it out, or set `mode` to "span".')
    unused = sorted(asked.keys() & ONLY_FOR_WRITING)
    if not writes and unused:
        raise InputError(f'`{unused[0]}` has no effect on a span. Leave it out, or set `mode` to "generate".')
    if writes and "max_answer_len" in asked:
        raise InputError('`max_answer_len` bounds a span. With `mode` "generate", set `max_new_tokens`.')
