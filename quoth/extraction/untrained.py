"""The extractor that needs no labels: the reader alone."""

from dataclasses import dataclass

from ..calibration import Calibrator
from ..engine.jobs import Deadline, Job
from ..options import AnswerOptions
from ..qa.pipeline import Pipeline
from ..qa.ranking import Ranker
from ..qa.readers.protocol import Reader
from ..qa.windows import Corpus
from ..requests import Question
from .protocol import Asked, Predictions


@dataclass(frozen=True)
class ReaderExtractor:
    ranker: Ranker
    reader: Reader
    calibrator: Calibrator | None

    def takes(self, question: Question, options: AnswerOptions) -> bool:
        return True

    def trusts(self, language: str) -> bool:
        return False

    def predict(self, asked: Asked, corpus: Corpus, deadline: Deadline) -> Job[Predictions]:
        groups: dict[AnswerOptions, list[Question]] = {}
        for question, options in asked.items():
            groups.setdefault(options, []).append(question)
        predictions: Predictions = {}
        for options, questions in groups.items():
            pipeline = Pipeline(questions, options, corpus, deadline, self.ranker, self.reader, self.calibrator)
            predictions |= zip(questions, (yield from pipeline.run()), strict=True)
        return predictions
