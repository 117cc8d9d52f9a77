"""The extractor that needs no labels: the reader, and for a PDF or a picture its layout."""

import contextlib
from dataclasses import dataclass

from ..calibration import Calibrator
from ..engine.jobs import Deadline, Job, Pace
from ..errors import TimeLimitError
from ..options import AnswerOptions
from ..qa.pipeline import Pipeline
from ..qa.prediction import Failure, Prediction
from ..qa.ranking import Ranker
from ..qa.readers.protocol import Reader, Shortcut
from ..qa.windows import Corpus
from ..requests import Question
from ..values.choices import is_yes_or_no
from .choices.untrained import cannot_judge, judged, options_to_judge, picked
from .languages import Languages
from .layout.arrangement import lay_out
from .layout.joining import joined
from .protocol import Asked, Predictions

_MOST_WORDS = 50_000  # in a book, some line has any label


@dataclass(frozen=True)
class ReaderExtractor:
    ranker: Ranker
    reader: Reader
    calibrator: Calibrator | None
    languages: Languages
    judge: Reader | None = None  # of choices, if the model is causal
    shortcut: Shortcut | None = None  # of the reader, if it has early exits

    def takes(self, question: Question, options: AnswerOptions) -> bool:
        return True

    def language_warning(self, question: Question, options: AnswerOptions, language: str) -> str | None:
        return None if self.languages.knows(language) else self.languages.warning(language)

    def predict(self, asked: Asked, corpus: Corpus, deadline: Deadline) -> Job[Predictions]:
        groups: dict[AnswerOptions, list[Question]] = {}
        for question, options in asked.items():
            groups.setdefault(options, []).append(question)
        predictions: Predictions = {}
        for options, questions in groups.items():
            predictions |= zip(questions, (yield from self._read(questions, options, corpus, deadline)), strict=True)
        with contextlib.suppress(TimeLimitError):  # the reader's answers stand
            quoted = {each: options for each, options in asked.items() if not (options.choices and self.judge)}
            yield from _join_layout(predictions, quoted, corpus, Pace(deadline))
        for question, options in asked.items():
            if options.choices and isinstance(found := predictions[question], Prediction):
                predictions[question] = (
                    judged(found, options) if self.judge else picked(found, options, corpus.normalized)
                )
        return predictions

    def _read(
        self, questions: list[Question], options: AnswerOptions, corpus: Corpus, deadline: Deadline
    ) -> Job[list[Prediction | Failure]]:
        reader, calibrator = self.reader, self.calibrator
        if options.choices and self.judge:
            reader, calibrator, options = self.judge, None, options_to_judge(options, corpus.characters)
        elif options.choices and is_yes_or_no(options.choices):
            return list(map(cannot_judge, questions))
        pipeline = Pipeline(questions, options, corpus, deadline, self.ranker, reader, calibrator, self.shortcut)
        return (yield from pipeline.run())


def _join_layout(predictions: Predictions, asked: Asked, corpus: Corpus, pace: Pace) -> Job[None]:
    short = {each: options for each, options in asked.items() if options.mode == "span" and options.type != "passage"}
    printed = [each for each in corpus.normalized if each.given.words]
    if not (short and 0 < sum(len(each.given.words) for each in printed) <= _MOST_WORDS):
        return
    layouts = []
    for document in printed:
        layouts.append((yield from lay_out(document, pace)))
    for question, options in short.items():
        if isinstance(found := predictions[question], Prediction):
            predictions[question] = yield from joined(found, question.text, layouts, options, pace)
