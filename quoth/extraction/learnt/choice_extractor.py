"""The extractor of choices that labels taught."""

from dataclasses import dataclass

from ...engine.jobs import Deadline, Job, Pace
from ...errors import TimeLimitError
from ...options import AnswerOptions
from ...qa.windows import Corpus
from ...requests import Question
from ..protocol import Asked, Predictions
from .choices import predict_choice
from .model import Learnt
from .text import Text


@dataclass(frozen=True)
class ChoiceExtractor:
    learnt: Learnt

    def takes(self, question: Question, options: AnswerOptions) -> bool:
        return self.learnt.find_choice(question, options) is not None

    def language_warning(self, question: Question, options: AnswerOptions, language: str) -> str | None:
        return self.learnt.language_warning(language)

    def predict(self, asked: Asked, corpus: Corpus, deadline: Deadline) -> Job[Predictions]:
        pace, choices, opinions = Pace(deadline), self.learnt.choices, {}
        assert choices is not None
        try:
            yield from corpus.normalize(pace)
            for text in map(Text, corpus.normalized):
                opinions[text] = yield from choices.opinions(text, pace)
        except TimeLimitError as late:
            return dict.fromkeys(asked, late)
        predictions = Predictions()
        for question, options in asked.items():
            field = self.learnt.find_choice(question, options)
            assert field is not None
            read = [
                (choices.classifiers[row], [(text, each[row]) for text, each in opinions.items()]) for row in field.rows
            ]
            predictions[question] = predict_choice(read, options)
        return predictions
