"""The extractor of rows. It needs no reader."""

from collections.abc import Callable
from dataclasses import dataclass

from ...engine.jobs import Deadline, Job, Pace
from ...errors import TimeLimitError
from ...options import AnswerOptions
from ...qa.windows import Corpus
from ...requests import Question
from ..protocol import Asked, Predictions
from .answering import predict_rows
from .reading import LearntTable, Tables, find_tables


@dataclass(frozen=True)
class TableExtractor:
    learnt_for: Callable[[Question], LearntTable | None]

    def takes(self, question: Question, options: AnswerOptions) -> bool:
        return question.is_table

    def language_warning(self, question: Question, options: AnswerOptions, language: str) -> str | None:
        return None

    def predict(self, asked: Asked, corpus: Corpus, deadline: Deadline) -> Job[Predictions]:
        pace, predictions, found = Pace(deadline), Predictions(), list[Tables]()
        try:
            yield from corpus.normalize(pace)
            for document in corpus.normalized:
                found.append((yield from find_tables(document, next(iter(asked.values())), pace)))
            for question, options in asked.items():
                assert question.definition is not None
                learnt = self.learnt_for(question) or LearntTable()
                predictions[question] = yield from predict_rows(question.definition, found, learnt, options, pace)
        except TimeLimitError as late:
            return dict.fromkeys(asked, late) | predictions
        return predictions
