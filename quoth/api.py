"""The Python interface."""

import copy
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar, overload

from . import checks
from .document import Document
from .engine.jobs import Job
from .errors import InputError
from .extraction.decision import unwrap
from .instances import Extracted, Model, instance_of, is_model
from .parsers.kinds import SUFFIXES
from .parsers.reading import Picture
from .requests import AnswerRequest, ChatRequest, GenerateRequest, Question, parse_question, parse_questions
from .results import Answer, Generation, Piece, Rows
from .runtime import Runtime

Context = str | Document | os.PathLike[str] | bytes | Picture
Documents = Sequence[Context | Mapping[str, Any]]
M = TypeVar("M", bound=Model)
Messages = Sequence[Mapping[str, Any]]

_OTHER_SUFFIXES = (".csv", ".tsv", ".json", ".doc", ".xls", ".rtf", ".odt", ".heic")
_LONGEST_PATH = 2000
_FROM_A_FOLDER = re.compile(r"(?:[~.]{0,2}[/\\]|[A-Za-z]:[/\\]|https?://|file://)\S")


class Quoth:
    """A model, loaded once.

    `path` is a model folder, a Hub id, a folder with a `quoth.json`, or such a file. Keyword
    arguments are settings. The methods take the same parameters as the endpoint. A context is a text, a `Document`,
    a `Path`, a file's bytes, or a Pillow image.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self._runtime = Runtime(path, settings)

    @property
    def info(self) -> dict[str, Any]:
        """What was really loaded."""
        return copy.deepcopy(self._runtime.info)

    def answer(
        self, question: str, context: Context | None = None, *, documents: Documents | None = None, **parameters: Any
    ) -> Answer:
        """The best answer."""
        return self.answers(question, context, documents=documents, **_single(parameters))[0]

    def answers(
        self, question: str, context: Context | None = None, *, documents: Documents | None = None, **parameters: Any
    ) -> list[Answer]:
        """Up to `top_k` distinct answers, best first. With `many`, every answer, in the text's order."""
        return self._answers([parse_question(question)], context, documents, parameters)[0]

    def answer_each(
        self,
        questions: Sequence[str],
        context: Context | None = None,
        *,
        documents: Documents | None = None,
        **parameters: Any,
    ) -> list[Answer]:
        """The best answer to each question. A causal model reads the text once for all of them."""
        return [each[0] for each in self._answers(parse_questions(questions), context, documents, _single(parameters))]

    @overload
    def extract(
        self, context: Context | None, fields: type[M], *, documents: Documents | None = None, **parameters: Any
    ) -> M: ...

    @overload
    def extract(
        self,
        context: Context | None = None,
        fields: Mapping[str, Any] | str | None = None,
        *,
        documents: Documents | None = None,
        **parameters: Any,
    ) -> Extracted: ...

    def extract(
        self,
        context: Context | None = None,
        fields: Any = None,
        *,
        documents: Documents | None = None,
        **parameters: Any,
    ) -> Any:
        """The answer to each field by its name: a list with `many`, and for a table its rows.

        `fields` may be a JSON Schema or a ready set's name. Without it, those of the settings are asked. A Pydantic
        model gives an instance of it, whose quotes `answers_of` has.
        """
        if is_model(fields):
            schema = fields.model_json_schema()
            return instance_of(
                fields, schema, self.extract(context, schema, documents=documents, **_single(parameters))
            )
        named = self._runtime.parser.named_questions(fields, {**parameters, "reply": "object"})
        extracted = Extracted()
        for (name, question), found in zip(
            named.items(), self._answers([*named.values()], context, documents, parameters), strict=True
        ):
            is_list = isinstance(question, Question) and question.options and question.options.gives_list
            extracted[name] = (
                [*map(dict, found[0].rows)] if isinstance(found[0], Rows) else found if is_list else found[0]
            )
        return extracted

    def generate(self, prompt: str, **parameters: Any) -> Generation:
        """Continues a raw prompt."""
        return self._runtime.run(self._job(self._runtime.parser.generate("prompt", prompt, parameters)))

    def chat(self, messages: Messages, **parameters: Any) -> Generation:
        """The assistant's next turn."""
        return self._runtime.run(self._job(self._runtime.parser.chat("messages", messages, parameters)))

    def stream(self, prompt: str | Messages, **parameters: Any) -> Iterator[Piece]:
        """`generate` for a string, `chat` for messages, a piece at a time."""
        return self._runtime.stream(self._job(self._runtime.parser.either(prompt, parameters)))

    def prompt(
        self,
        question: str | Messages,
        context: Context | None = None,
        *,
        documents: Documents | None = None,
        **parameters: Any,
    ) -> str:
        """What the model reads for a question or a chat, special tokens included. Of a long text, the first window."""
        parser = self._runtime.parser
        request: AnswerRequest | ChatRequest
        if isinstance(question, str):
            _refuse_file_names(context, documents)
            request = parser.answer([parse_question(question)], context, documents, parameters)
        elif context is None and documents is None:
            request = parser.chat("messages", question, parameters)
        else:
            raise InputError("`context` and `documents` go with a question. For a chat, put the text in a message.")
        return self._runtime.engine.tokenizer.decode(self._runtime.prompts(request)[0])

    def _job(self, request: GenerateRequest | ChatRequest) -> Job[Generation]:
        return self._runtime.generate(request, self._runtime.deadline(served=False))

    def _answers(
        self, questions: list[Question | InputError], context: Any, documents: Any, parameters: dict[str, Any]
    ) -> list[list[Answer]]:
        if parameters.get("reply") == "text":
            raise InputError("`reply` shapes the handler's JSON. In Python, read `.answer` of the result.")
        if parameters.get("return_text"):
            raise InputError("`return_text` shapes the handler's JSON. In Python, `quoth.read` gives a file's text.")
        _refuse_file_names(context, documents)
        runtime = self._runtime
        request = runtime.parser.answer(questions, context, documents, {**parameters, "reply": "object"})
        outcomes = runtime.outcomes(request, runtime.deadline(served=False))
        return [unwrap(outcome).answers for outcome in outcomes]


def _is_file_name(text: str) -> bool:
    """A sentence may end in one too, so a name with spaces must begin like a path, or be that of a file."""
    name = text.strip() if len(text) < _LONGEST_PATH else ""
    if "\n" in name or not name.lower().endswith(SUFFIXES + _OTHER_SUFFIXES):
        return False
    return " " not in name or bool(_FROM_A_FOLDER.match(name)) or os.path.isfile(name)


def _refuse_file_names(context: Any, documents: Any) -> None:
    """Its answer would be a quote from the name."""
    listed = enumerate(documents) if isinstance(documents, list | tuple) else ()
    for at, given in (("context", context), *((f"documents[{index}]", each) for index, each in listed)):
        if isinstance(given, str) and _is_file_name(given):
            fix = "download it and pass its bytes" if "://" in given else f"pass `Path({given!r})`"
            raise InputError(
                f"`{at}` is {checks.describe(given)}, and Quoth never opens a string. To read that file, {fix}. "
                "To ask about these very words, pass them as `Document(text)`."
            )


def _single(parameters: dict[str, Any]) -> dict[str, Any]:
    if parameters.get("top_k") not in (None, 1):
        raise InputError("`top_k` asks for several answers, and this method returns one. Call `answers`.")
    if parameters.get("many") is True:
        raise InputError("`many` asks for a list of answers, and this method returns one. Call `answers`.")
    return {**parameters, "top_k": 1}
