"""The one way from a request to its answers: read its files, predict, decide, and cite the page."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..document import Document
from ..engine.jobs import Deadline, Job
from ..options import AnswerOptions, Habits
from ..qa.normalized import NormalizedDocument
from ..qa.prediction import Prediction
from ..qa.windows import Corpus
from ..requests import AnswerRequest, Question
from ..results import Answer
from .decision import Decision, Outcome, decide, with_acceptance, with_warning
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


def conclude(
    prediction: Prediction,
    question: Question,
    options: AnswerOptions,
    documents: Sequence[NormalizedDocument],
    warn: Callable[[str], str | None] = lambda _: None,
) -> Decision:
    """`warn` is given a language. Training scores its held-out answers through this too."""

    def language_warning(answer: Answer) -> str | None:
        sources = [each for each in documents if not answer.answer or each.given.id == answer.document]
        return next(filter(None, (each.language and warn(each.language) for each in sources[:_MOST_DETECTED])), None)

    by_id = {each.given.id: each.given for each in documents}
    possible = without_ruled_out(prediction, question.text, options, documents)
    return decide(possible, options, list(by_id), language_warning, functools.partial(legibility, by_id))


@dataclass(frozen=True)
class Router:
    untrained: Callable[[], ReaderExtractor]  # it may have to load the reader
    learnt: Learnt | None
    habits: Habits

    def _extractors(self) -> Iterator[Extractor]:
        """A question goes to the first that takes it."""
        if self.learnt:
            yield LearntExtractor(self.learnt, self.untrained)
        yield self.untrained()

    def _with_acceptance(self, decision: Decision, question: Question, options: AnswerOptions) -> Decision:
        threshold = self.learnt.threshold_for(question, options) if self.learnt else None
        return decision if threshold is None else with_acceptance(decision, threshold, options)

    def answer(self, request: AnswerRequest, deadline: Deadline) -> Job[Answered]:
        documents = yield from read_files(request.documents, deadline)
        corpus, by_id, warning = Corpus(documents), {each.id: each for each in documents}, warning_of(documents)
        left = {each: request.options_of(each) for each in request.questions if isinstance(each, Question)}
        left = {each: replace(options, habits=self.habits) for each, options in left.items()}
        outcomes, extractors = dict[Question, Outcome](), self._extractors()
        while left:
            extractor = next(extractors)
            asked = {each: left.pop(each) for each, options in list(left.items()) if extractor.takes(each, options)}
            predictions = (yield from extractor.predict(asked, corpus, deadline)) if asked else {}
            for question, found in predictions.items():
                if isinstance(found, Prediction):
                    options = asked[question]
                    warn = functools.partial(extractor.language_warning, question, options)
                    decision = conclude(found, question, options, corpus.normalized, warn)
                    decision = with_warning(self._with_acceptance(decision, question, options), warning)
                    outcomes[question] = replace(decision, answers=[cite(each, by_id) for each in decision.answers])
                else:
                    outcomes[question] = found
        return Answered([outcomes[e] if isinstance(e, Question) else e for e in request.questions], documents)
