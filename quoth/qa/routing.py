"""Sending each question of a request to what was learnt for it, or to a pipeline with its own options."""

from dataclasses import dataclass, replace

from ..calibration import Calibrator
from ..engine.jobs import Deadline, Job, Pace
from ..errors import InputError, TimeLimitError
from ..options import AnswerOptions
from ..requests import AnswerRequest, Question
from ..results import Answer
from .doubts import Languages
from .learnt import answering
from .learnt.model import Learnt, LearntField
from .pipeline import Outcome, Pipeline, in_text_order
from .ranking import Ranker
from .readers.protocol import Reader
from .selection import Prediction
from .windows import TokenizedDocument, Windowing

_MOST_JUDGED = 20  # documents whose language counts for a blank


@dataclass(frozen=True)
class Router:
    ranker: Ranker
    reader: Reader
    calibrator: Calibrator | None
    learnt: Learnt | None
    languages: Languages

    def answer(self, request: AnswerRequest, deadline: Deadline) -> Job[list[Outcome]]:
        groups, known = dict[AnswerOptions, list[Question]](), dict[Question, LearntField]()
        for question in request.questions:
            if isinstance(question, Question):
                options = request.options_of(question)
                if field := self.learnt and self.learnt.find(question, options):
                    known[question] = field
                else:
                    groups.setdefault(options, []).append(question)
        documents: list[TokenizedDocument] = []  # whoever first needs them fills it
        outcomes = (yield from self._answer_learnt(known, request, documents, Pace(deadline))) if known else {}
        for options, questions in groups.items():
            own = replace(request, questions=tuple(questions), options=options)
            pipeline = Pipeline(own, deadline, self.ranker, self.reader, self.calibrator, documents)
            outcomes |= zip(questions, (yield from pipeline.run()), strict=True)
        for question, outcome in outcomes.items():
            options = request.options_of(question)
            if not isinstance(outcome, Prediction) or options.mode != "span":
                continue
            if language := self._foreign_language(outcome.answers[0], documents, is_learnt=question in known):
                outcomes[question] = self.languages.doubted(outcome, language, options)
        return [outcomes[each] if isinstance(each, Question) else each for each in request.questions]

    def _foreign_language(self, answer: Answer, documents: list[TokenizedDocument], *, is_learnt: bool) -> str | None:
        """That of the answer's document, if the reader does not know it. A learnt field also knows its labels'."""
        labelled = self.learnt.languages if self.learnt and is_learnt else ()
        if labelled is None:
            return None
        sources = [each for each in documents if not answer.answer or each.given.id == answer.document]
        languages = filter(None, (each.language for each in sources[:_MOST_JUDGED]))
        return next((each for each in languages if each not in labelled and not self.languages.knows(each)), None)

    def _answer_learnt(
        self, known: dict[Question, LearntField], request: AnswerRequest, documents: list[TokenizedDocument], pace: Pace
    ) -> Job[dict[Question, Outcome]]:
        assert self.learnt is not None
        reader, outcomes = self.reader, dict[Question, Outcome]()
        windowing = Windowing(reader.tokenizer, reader.sizes(request.options), request.options)
        try:
            pace.deadline.check()
            documents += yield from windowing.tokenize(request.documents, pace)
            located = yield from answering.locate(self.learnt.locator, documents, pace)
            for question, field in known.items():
                options = request.options_of(question)
                try:
                    found = yield from answering.answer(field, question, located[field.row], reader, options, pace)
                    outcomes[question] = in_text_order(found, request) if options.many else found
                except InputError as error:
                    outcomes[question] = error
        except TimeLimitError as late:
            return dict.fromkeys(known, late) | outcomes
        return outcomes
