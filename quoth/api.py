"""The Python interface."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .engine.jobs import Job
from .errors import InputError
from .qa.pipeline import unwrap
from .requests import AnswerRequest, ChatRequest, GenerateRequest, Question, parse_question, parse_questions
from .results import Answer, Generation, Piece
from .runtime import Runtime

Documents = Sequence[str | Mapping[str, Any]]
Messages = Sequence[Mapping[str, Any]]


class Quoth:
    """A model, loaded once.

    `path` is a model folder, a Hub id, a folder with a `quoth.json`, or such a file. Keyword
    arguments are settings. The methods take the same parameters as the endpoint.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self._runtime = Runtime(path, settings)

    @property
    def info(self) -> dict[str, Any]:
        """What was really loaded."""
        return copy.deepcopy(self._runtime.info)

    def answer(
        self, question: str, context: str | None = None, *, documents: Documents | None = None, **parameters: Any
    ) -> Answer:
        """The best answer."""
        return self.answers(question, context, documents=documents, **_single(parameters))[0]

    def answers(
        self, question: str, context: str | None = None, *, documents: Documents | None = None, **parameters: Any
    ) -> list[Answer]:
        """Up to `top_k` distinct answers, best first. With `many`, every answer, in the text's order."""
        return self._answers([parse_question(question)], context, documents, parameters)[0]

    def answer_each(
        self,
        questions: Sequence[str],
        context: str | None = None,
        *,
        documents: Documents | None = None,
        **parameters: Any,
    ) -> list[Answer]:
        """The best answer to each question. A causal model reads the text once for all of them."""
        return [each[0] for each in self._answers(parse_questions(questions), context, documents, _single(parameters))]

    def extract(
        self,
        context: str | None = None,
        fields: Mapping[str, str | Mapping[str, Any]] | None = None,
        *,
        documents: Documents | None = None,
        **parameters: Any,
    ) -> dict[str, Answer | list[Answer]]:
        """The answer to each field by its name, or a list with `many`. Without `fields`, those of the settings."""
        named = self._runtime.parser.named_questions(fields, {**parameters, "reply": "object"})
        found = zip(named, self._answers([*named.values()], context, documents, parameters), strict=True)
        lists = {q.name for q in named.values() if isinstance(q, Question) and q.options and q.options.gives_list}
        return {name: answers if name in lists else answers[0] for name, answers in found}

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
        context: str | None = None,
        *,
        documents: Documents | None = None,
        **parameters: Any,
    ) -> str:
        """What the model reads for a question or a chat, special tokens included. Of a long text, the first window."""
        parser = self._runtime.parser
        request: AnswerRequest | ChatRequest
        if isinstance(question, str):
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
        runtime = self._runtime
        request = runtime.parser.answer(questions, context, documents, {**parameters, "reply": "object"})
        outcomes = runtime.run(runtime.answer(request, runtime.deadline(served=False)))
        return [unwrap(outcome).answers for outcome in outcomes]


def _single(parameters: dict[str, Any]) -> dict[str, Any]:
    if parameters.get("top_k") not in (None, 1):
        raise InputError("`top_k` asks for several answers, and this method returns one. Call `answers`.")
    if parameters.get("many") is True:
        raise InputError("`many` asks for a list of answers, and this method returns one. Call `answers`.")
    return {**parameters, "top_k": 1}
