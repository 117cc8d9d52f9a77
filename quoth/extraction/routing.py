"""The one way from a request to its answers: read its files, predict, decide, and cite the page."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..document import Document
from ..engine.jobs import Deadline, Job, Pace
from ..options import AnswerOptions, Habits
from ..qa.normalized import NormalizedDocument
from ..qa.prediction import Prediction
from ..qa.windows import Corpus
from ..requests import AnswerRequest, Question
from ..results import Answer, changed
from .checking import checked, with_candidates
from .decision import Decision, Outcome, decide, with_acceptance, with_warning
from .learnt.choice_extractor import ChoiceExtractor
from .learnt.extractor import LearntExtractor
from .learnt.model import Learnt
from .protocol import Asked, Extractor
from .ruled_out import without_ruled_out
from .sources import cite, legibility, read_files, warning_of
from .tables.extractor import TableExtractor
from .untrained import ReaderExtractor

_MOST_DETECTED = 20  # documents whose language counts for a blank


class Answered(NamedTuple):
    outcomes: list[Outcome]  # one for each question
    documents: list[Document]


def _with_checksum(answer: Answer) -> Answer:
    is_wrong = answer.type == "iban" and answer.is_unclear
    return (
        replace(answer, warning="This IBAN fails its checksum: it is misprinted, or was misread.")
        if is_wrong
        else answer
    )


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
    if question.is_table:  # each of its cells has met `min_score` alone
        possible, options = prediction, replace(options, min_score=None)
    else:
        possible = without_ruled_out(prediction, question.text, options, documents)
    possible = replace(possible, spans=[changed(each, _with_checksum) for each in possible.spans])
    return decide(possible, options, list(by_id), language_warning, functools.partial(legibility, by_id))


@dataclass(frozen=True)
class Router:
    untrained: Callable[[], ReaderExtractor]  # it may have to load the reader
    learnt: Learnt | None
    habits: Habits

    def _extractors(self) -> Iterator[Extractor]:
        """A question goes to the first that takes it."""
        yield TableExtractor((self.learnt or Learnt()).find_table)
        if self.learnt:
            yield ChoiceExtractor(self.learnt)
            yield LearntExtractor(self.learnt, self.untrained)
        yield self.untrained()

    def _with_acceptance(self, decision: Decision, question: Question, options: AnswerOptions) -> Decision:
        threshold = self.learnt.threshold_for(question, options) if self.learnt else None
        return decision if threshold is None else with_acceptance(decision, threshold, options)

    def _outcomes(self, asked: Asked, corpus: Corpus, deadline: Deadline) -> Job[dict[Question, Outcome]]:
        left, outcomes, extractors = dict(asked), dict[Question, Outcome](), self._extractors()
        while left:
            extractor = next(extractors)
            own = {each: left.pop(each) for each, options in list(left.items()) if extractor.takes(each, options)}
            for question, found in ((yield from extractor.predict(own, corpus, deadline)) if own else {}).items():
                warn = functools.partial(extractor.language_warning, question, own[question])
                outcomes[question] = (
                    conclude(found, question, own[question], corpus.normalized, warn)
                    if isinstance(found, Prediction)
                    else found
                )
        return outcomes

    def answer(self, request: AnswerRequest, deadline: Deadline) -> Job[Answered]:
        documents = yield from read_files(request.documents, deadline)
        by_id, warning = {each.id: each for each in documents}, warning_of(documents)
        questions = (each for each in request.questions if isinstance(each, Question))
        asked = {each: replace(request.options_of(each), habits=self.habits) for each in questions}
        outcomes = yield from self._outcomes(with_candidates(asked), Corpus(documents), deadline)
        decisions = {question: each for question, each in outcomes.items() if isinstance(each, Decision)}
        for question, decision in (yield from checked(decisions, asked, Pace(deadline))).items():
            decision = with_warning(self._with_acceptance(decision, question, asked[question]), warning)
            cited = [changed(each, functools.partial(cite, documents=by_id)) for each in decision.answers]
            outcomes[question] = replace(decision, answers=cited)
        return Answered([outcomes[e] if isinstance(e, Question) else e for e in request.questions], documents)
