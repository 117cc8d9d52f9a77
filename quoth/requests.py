"""Typed, frozen requests. Every way in builds them here, and the code beneath trusts them.

What is left to check there is what needs the model: whether a text fits, in tokens. So that such an error
can name its field too, a question and a prompt carry that `field`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import checks
from .contexts import Context, parse_contexts
from .errors import InputError
from .fields import Field, check_terms, named, parse_field
from .options import ONLY_FOR_CHATS, AnswerOptions, Defaults, GenerateOptions

MAX_QUESTIONS = 512
MAX_PROMPT_CHARACTERS, MAX_MESSAGES = 2_000_000, 2000
ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
# Clients send these back with an earlier reply. They carry nothing for the prompt.
ECHOED_KEYS = ("refusal", "reasoning", "reasoning_content", "annotations")
PART_TYPES = ("text", "refusal")
NO_GENERATION = (
    "This model is an encoder reader: it quotes from a context and cannot generate or chat. "
    "Send a `question` and a `context`, or load a causal model."
)

Message = dict[str, str]


@dataclass(frozen=True)
class Question:
    field: str
    text: str
    name: str | None = None  # if it is one of `fields`, which also have their own options
    options: AnswerOptions | None = None
    definition: Field | None = None

    @property
    def is_table(self) -> bool:
        return bool(self.definition and self.definition.columns)


@dataclass(frozen=True)
class AnswerRequest:
    questions: tuple[Question | InputError, ...]  # a bad one fails alone
    documents: tuple[Context, ...]
    options: AnswerOptions

    def options_of(self, question: Question | InputError) -> AnswerOptions:
        return (isinstance(question, Question) and question.options) or self.options


@dataclass(frozen=True)
class GenerateRequest:
    field: str
    prompt: str
    options: GenerateOptions


@dataclass(frozen=True)
class ChatRequest:
    messages: tuple[Message, ...]
    options: GenerateOptions


@dataclass(frozen=True)
class RequestParser:
    """Checks raw values, and fills in the endpoint's defaults."""

    defaults: Defaults
    generates: bool
    fields: Mapping[str, Field] | None = None

    def answer(
        self, questions: Iterable[Question | InputError], context: Any, documents: Any, parameters: Mapping[str, Any]
    ) -> AnswerRequest:
        options = self.defaults.for_answering(parameters)
        return AnswerRequest(tuple(questions), parse_contexts(context, documents), options)

    def field(self, name: str, given: Field, parameters: Mapping[str, Any]) -> Question:
        """A field may be absent, unless the request or the settings say otherwise."""
        at, asked = f"fields.{name}", {key: value for key, value in parameters.items() if value is not None}
        if given.many and asked.get("top_k") == 1:
            del asked["top_k"]
        if "choices" in asked:
            raise InputError(f"`{at}`: `choices` is a parameter of a question. Put it into the field that it is for.")
        if given.choices or given.columns:
            asked.pop("type", None)
        blanks = {} if "handle_impossible_answer" in self.defaults.answering else {"handle_impossible_answer": True}
        own = given.parameters | ({"top_k": 1, "many": False, "type": "text"} if given.columns else {})
        try:
            usual = {key: each for key, each in self.defaults.answering.items() if key != "choices"}
            options = Defaults(usual).for_answering(blanks | asked | own)
            if given.columns and (options.mode, options.reply) != ("span", "object"):
                raise InputError('rows are objects of quotes. Set `mode` to "span" and `reply` to "object".')
            return Question(at, given.question, name, options, given)
        except InputError as error:
            raise InputError(f"`{at}`: {error}") from None

    def named_questions(self, fields: Any, parameters: Mapping[str, Any]) -> dict[str, Question | InputError]:
        """Without `fields`, those of the settings. A bad one fails alone."""
        if fields is None and self.fields is None:
            raise InputError("`fields` is missing, and the settings have none. Send some, or put them in quoth.json.")
        given = named("fields", self.fields if fields is None else fields)
        parsed, questions = dict[str, Field](), dict[str, Question | InputError]()
        for name, each in given.items():
            try:
                parsed[name] = each if isinstance(each, Field) else parse_field(f"fields.{name}", each)
            except InputError as error:
                questions[name] = error
        for name, each in parsed.items():
            try:
                check_terms("fields", name, parsed)
                questions[name] = self.field(name, each, parameters)
            except InputError as error:
                questions[name] = error
        return {name: questions[name] for name in given}

    def generate(self, field: str, prompt: Any, parameters: Mapping[str, Any]) -> GenerateRequest:
        for name in ONLY_FOR_CHATS:
            if parameters.get(name) is not None:
                raise InputError(
                    f"`{name}` is for chats, and a raw prompt is sent as it is. Send messages, or leave it out."
                )
        if not self.generates:
            raise InputError(NO_GENERATION)
        options = self.defaults.for_generating(parameters)
        check_prompt_size(field, len(checks.text(field, prompt)))
        return GenerateRequest(field, prompt, options)

    def chat(self, field: str, messages: Any, parameters: Mapping[str, Any]) -> ChatRequest:
        parsed = _messages(field, messages)
        if parameters.get("system") and parsed[0]["role"] == "system":
            raise InputError(f"`system` is given twice: as a parameter and in `{field}`. Keep one.")
        options = self.defaults.for_generating(parameters)
        if parameters.get("return_full_text"):
            raise InputError("`return_full_text` is for raw prompts: a chat returns the reply alone. Leave it out.")
        if not self.generates:
            raise InputError(NO_GENERATION)
        size = sum(len(message["content"]) + len(message.get("name", "")) for message in parsed)
        check_prompt_size(field, size + len(options.system or ""))
        return ChatRequest(parsed, options)

    def either(self, prompt: Any, parameters: Mapping[str, Any]) -> GenerateRequest | ChatRequest:
        """A string is a raw `prompt`, and anything else is `messages`."""
        if isinstance(prompt, str):
            return self.generate("prompt", prompt, parameters)
        return self.chat("messages", prompt, parameters)


def parse_question(value: Any, field: str = "question") -> Question | InputError:
    try:
        return Question(field, checks.text(field, value))
    except InputError as error:
        return error


def parse_questions(value: Any) -> list[Question | InputError]:
    items = checks.items("questions", value, MAX_QUESTIONS)
    return [parse_question(item, f"questions[{index}]") for index, item in enumerate(items)]


def check_prompt_size(name: str, characters: int) -> None:
    checks.size(name, characters, MAX_PROMPT_CHARACTERS, "Shorten it.")


def _part(name: str, part: Any) -> str:
    kind = part.get("type") if isinstance(part, Mapping) else None
    if kind not in PART_TYPES:
        raise InputError(f'`{name}` must be {{"type": "text", "text": ...}}: Quoth reads text only.')
    return checks.string(f"{name}.{kind}", part.get(kind))


def _content(name: str, value: Any) -> str:
    if not isinstance(value, list):
        return checks.string(name, value)
    return "\n".join(_part(f"{name}[{index}]", part) for index, part in enumerate(value))


def _message(at: str, given: Mapping[str, Any]) -> Message:
    role = ROLES[checks.choice(*ROLES)(f"{at}.role", given.get("role"))]
    used = [key for key, content in given.items() if content not in (None, []) and key not in ECHOED_KEYS]
    checks.refuse_unknown(used, ("role", "content", "name"), f"key of `{at}`")
    silent = role == "assistant" and given.get("content") is None  # as after a refusal
    message = {"role": role, "content": "" if silent else _content(f"{at}.content", given.get("content"))}
    return message | ({"name": checks.string(f"{at}.name", given["name"])} if "name" in used else {})


def _messages(name: str, value: Any) -> tuple[Message, ...]:
    items = {f"{name}[{index}]": item for index, item in enumerate(checks.items(name, value, MAX_MESSAGES))}
    messages = tuple(_message(at, checks.mapping(at, item)) for at, item in items.items())
    if all(checks.is_blank(message["content"]) for message in messages):
        raise InputError(f"Every `content` in `{name}` is blank. Send some text.")
    return messages
