"""What every way of finding answers takes and gives."""

from collections.abc import Mapping
from typing import Protocol

from ..engine.jobs import Deadline, Job
from ..options import AnswerOptions
from ..qa.prediction import Failure, Prediction
from ..qa.windows import Corpus
from ..requests import Question

Asked = Mapping[Question, AnswerOptions]
Predictions = dict[Question, Prediction | Failure]


class Extractor(Protocol):
    def takes(self, question: Question, options: AnswerOptions) -> bool: ...

    def language_warning(self, question: Question, options: AnswerOptions, language: str) -> str | None:
        """None if its scores hold in that language."""

    def predict(self, asked: Asked, corpus: Corpus, deadline: Deadline) -> Job[Predictions]:
        """It never abstains: `decide` does."""
