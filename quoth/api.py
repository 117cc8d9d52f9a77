"""The Python interface."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .engine import jobs
from .errors import InputError
from .qa.selection import Prediction
from .qa.windows import name_questions, parse_documents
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
        return self._predictions({"question": question}, context, documents, _single(parameters))[0].answers[0]

    def answers(
        self, question: str, context: str | None = None, *, documents: Documents | None = None, **parameters: Any
    ) -> list[Answer]:
        """Up to `top_k` distinct answers, best first."""
        return self._predictions({"question": question}, context, documents, parameters)[0].answers

    def answer_each(
        self,
        questions: Sequence[str],
        context: str | None = None,
        *,
        documents: Documents | None = None,
        **parameters: Any,
    ) -> list[Answer]:
        """The best answer to each question. A causal model reads the text once for all of them."""
        return [
            prediction.answers[0]
            for prediction in self._predictions(name_questions(questions), context, documents, _single(parameters))
        ]

    def generate(self, prompt: str, **parameters: Any) -> Generation:
        """Continues a raw prompt."""
        return self._finish(self._reply(prompt, parameters, chat=False))

    def chat(self, messages: Messages, **parameters: Any) -> Generation:
        """The assistant's next turn."""
        return self._finish(self._reply(messages, parameters, chat=True))

    def stream(self, prompt: str | Messages, **parameters: Any) -> Iterator[Piece]:
        """`generate` for a string, `chat` for messages, a piece at a time."""
        return jobs.stream(self._reply(prompt, parameters, chat=not isinstance(prompt, str)), self._runtime.forward)

    def _reply(self, prompt: Any, parameters: dict[str, Any], *, chat: bool) -> jobs.Job[Generation]:
        return self._runtime.reply("messages" if chat else "prompt", prompt, parameters, self._deadline(), chat=chat)

    def _deadline(self) -> jobs.Deadline:
        return jobs.Deadline(self._runtime.settings.max_seconds)

    def _finish(self, job: jobs.Job[jobs.T]) -> jobs.T:
        return jobs.finish(job, self._runtime.forward)

    def _predictions(
        self, questions: dict[str, Any], context: Any, documents: Any, parameters: dict[str, Any]
    ) -> list[Prediction]:
        if parameters.get("reply") == "text":
            raise InputError("`reply` shapes the handler's JSON. In Python, read `.answer` of the result.")
        options = self._runtime.settings.parameters.for_answering({**parameters, "reply": "object"})
        job = self._runtime.pipeline.answer(questions, parse_documents(context, documents), options, self._deadline())
        predictions = []
        for outcome in self._finish(job):
            if isinstance(outcome, Exception):
                raise outcome
            predictions.append(outcome)
        return predictions


def _single(parameters: dict[str, Any]) -> dict[str, Any]:
    if parameters.get("top_k") not in (None, 1):
        raise InputError("`top_k` asks for several answers, and this method returns one. Call `answers`.")
    return {**parameters, "top_k": 1}
