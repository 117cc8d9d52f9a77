"""The one way from a request to its answers: read its files, predict, decide, and cite the page."""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..calibration import Calibrator
from ..document import Document
from ..engine.jobs import Deadline, Job
from ..qa.prediction import Prediction
from ..qa.ranking import Ranker
from ..qa.readers.protocol import Reader
from ..qa.windows import Corpus
from ..requests import AnswerRequest, Question
from ..results import Answer
from .decision import Outcome, decide, with_warning
from .languages import Languages
from .learnt.extractor import LearntExtractor
from .learnt.model import Learnt
from .protocol import Extractor
from .ruled_out import without_ruled_out
from .sources import cite, legibility, read_files, warning_of
from .untrained import ReaderExtractor

_MOST_DETECTED = 20  # documents whose language counts for a blank


class Answered(NamedTuple):
    outcomes: list[Outcome]  # one for each question
    documents: list[Document]


@dataclass(frozen=True)
class Router:
    ranker: Ranker
    reader: Reader
    calibrator: Calibrator | None
    learnt: Learnt | None
    languages: Languages

    def _extractors(self) -> list[Extractor]:
        """A question goes to the first that takes it."""
        untrained = ReaderExtractor(self.ranker, self.reader, self.calibrator)
        return [LearntExtractor(self.learnt, self.reader), untrained] if self.learnt else [untrained]

    def answer(self, request: AnswerRequest, deadline: Deadline) -> Job[Answered]:
        documents = yield from read_files(request.documents, deadline)
        corpus, by_id, warning = Corpus(documents), {each.id: each for each in documents}, warning_of(documents)
        left = {each: request.options_of(each) for each in request.questions if isinstance(each, Question)}
        outcomes, how_legible = dict[Question, Outcome](), functools.partial(legibility, by_id)
        for extractor in self._extractors():
            asked = {each: left.pop(each) for each, options in list(left.items()) if extractor.takes(each, options)}
            predictions = (yield from extractor.predict(asked, corpus, deadline)) if asked else {}
            language_warning = functools.partial(self._language_warning, extractor, corpus)
            for question, found in predictions.items():
                if isinstance(found, Prediction):
                    possible = without_ruled_out(found, question.text, asked[question], corpus)
                    decision = decide(possible, asked[question], list(by_id), language_warning, how_legible)
                    decision = with_warning(decision, warning)
                    outcomes[question] = replace(decision, answers=[cite(each, by_id) for each in decision.answers])
                else:
                    outcomes[question] = found
        return Answered([outcomes[e] if isinstance(e, Question) else e for e in request.questions], documents)

    def _language_warning(self, extractor: Extractor, corpus: Corpus, answer: Answer) -> str | None:
        sources = [each for each in corpus.tokenized if not answer.answer or each.given.id == answer.document]
        for language in filter(None, (each.language for each in sources[:_MOST_DETECTED])):
            if not (extractor.trusts(language) or self.languages.knows(language)):
                return self.languages.warning(language)
        return None
