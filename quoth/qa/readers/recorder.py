"""A reader that keeps the prompts which another would read, so that they can be shown."""

from collections.abc import Mapping

from ...engine.jobs import Pace
from ...errors import InputError
from ...options import AnswerOptions
from ...requests import Question
from ..windows import Sizes, Window
from .protocol import Reader, ReadJob


class PromptRecorder:
    shared_tokens = 1

    def __init__(self, reader: Reader) -> None:
        self.tokenizer, self.pooling, self._reader = reader.tokenizer, reader.pooling, reader
        self.prompts: list[list[int]] = []

    def sizes(self, options: AnswerOptions) -> Sizes:
        return self._reader.sizes(options)

    def prompt(self, window: Window, question: Question) -> list[int]:
        return self._reader.prompt(window, question)

    def read(self, window: Window, floors: Mapping[Question, float], options: AnswerOptions, pace: Pace) -> ReadJob:
        for question in floors:
            self.prompts.append(self.prompt(window, question))
            yield question, InputError("The prompt was recorded, and not read.")
