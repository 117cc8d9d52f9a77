"""Answering one request: windows, rank, read, select."""

import itertools
from dataclasses import dataclass, field, replace

from ..calibration import Calibrator
from ..engine.jobs import Deadline, Job, Pace, receive, together
from ..errors import InputError, TimeLimitError
from ..requests import AnswerRequest, Question
from ..results import VALUE_TYPES, Windows
from . import doubts, many, passages, selection
from .labels import is_another_fields
from .placing import place
from .ranking import Ranker, Ranking, shortlist
from .readers.protocol import Reader, WindowResult
from .targets import with_values
from .windows import TokenizedDocument, Window, Windowing

Outcome = selection.Prediction | InputError | TimeLimitError


def unwrap(outcome: Outcome) -> selection.Prediction:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def in_text_order(prediction: selection.Prediction, request: AnswerRequest) -> selection.Prediction:
    order = {document.id: index for index, document in enumerate(request.documents)}
    answers = sorted(prediction.answers, key=lambda answer: (order.get(answer.document, 0), answer.start))
    return replace(prediction, answers=answers)


@dataclass
class _Progress:
    """How far one question has come. Rankers and readers never see it."""

    question: Question
    error: InputError | None = None  # it fails alone, and the others go on
    priors: dict[Window, float] = field(default_factory=dict)  # of the windows to read
    unread: int = 0  # windows that might hold an answer too
    results: list[WindowResult] = field(default_factory=list)


class Pipeline:
    def __init__(
        self,
        request: AnswerRequest,
        deadline: Deadline,
        ranker: Ranker,
        reader: Reader,
        calibrator: Calibrator | None,
        documents: list[TokenizedDocument] | None = None,
    ) -> None:
        """`documents` is shared with other pipelines of the request, and filled if it is empty."""
        self._request, self._options, self._pace = request, request.options, Pace(deadline)
        self._ranker, self._reader, self._calibrator = ranker, reader, calibrator
        self._windowing = Windowing(reader.tokenizer, reader.sizes(request.options), request.options)
        self._progress = {each.field: _Progress(each) for each in request.questions if isinstance(each, Question)}
        self._documents = [] if documents is None else documents
        self._wants_passages = request.options.type == "passage"

    def run(self) -> Job[list[Outcome]]:
        """An outcome for each question. Past the deadline, those whose windows were all read are still answered."""
        late = None
        try:
            for size, group in (yield from self._group_by_window_size()).items():
                yield from (self._rank_passages if self._wants_passages else self._rank)(group, size)
            yield from self._read()
        except TimeLimitError as error:
            late = error
        self._pace = Pace(self._pace.deadline)  # afresh, so that an answer which the deadline cut short is still placed
        outcomes: list[Outcome] = []
        for question in self._request.questions:
            try:
                outcomes.append((yield from self._select(question, late)))
            except (InputError, TimeLimitError) as error:
                outcomes.append(error)
        return outcomes

    def _group_by_window_size(self) -> Job[dict[int, list[_Progress]]]:
        windowing, fitting = self._windowing, []
        for each in self._progress.values():
            yield from self._pace.spend(len(each.question.text))
            try:
                each.question, size = windowing.fit(each.question)
                fitting.append((each, size))
            except InputError as error:
                each.error = error
        if fitting and not self._documents:
            self._pace.deadline.check()
            self._documents += yield from windowing.tokenize(self._request.documents, self._pace)
        tokens, groups = sum(len(document.ids) for document in self._documents), dict[int, list[_Progress]]()
        for each, size in fitting:
            each.error = windowing.stride_error(each.question, size, tokens)
            if each.error is None:
                groups.setdefault(size, []).append(each)
        return groups

    def _rank(self, group: list[_Progress], size: int) -> Job[None]:
        windows = yield from self._windowing.cut(self._documents, size, self._pace)
        if self._options.type in VALUE_TYPES:
            windows = yield from with_values(windows, self._options, self._pace)
        waiting = iter(group)

        def take(ranking: Ranking) -> None:
            each = next(waiting)
            each.priors = shortlist(ranking, windows, self._options.max_windows, self._windowing.max_windows, size)
            each.unread = 0 if windows[0].mentions == [] else len(windows) - len(each.priors)

        yield from receive(self._ranker([each.question for each in group], windows, self._pace), take)

    def _rank_passages(self, group: list[_Progress], size: int) -> Job[None]:
        windows = yield from self._windowing.cut(self._documents, size, self._pace, passages.cut)
        neighbourhood, waiting = passages.Neighbourhood(windows), iter(group)
        total = int((~neighbourhood.is_heading).sum()) or len(windows)

        def take(ranking: Ranking) -> None:
            each, ranking = next(waiting), neighbourhood.rerank(ranking)
            order = ranking.order
            count = min(total, passages.how_many((windows[index] for index in order), size, self._options))
            each.priors = {windows[index]: float(ranking.priors[index]) for index in order[:count]}
            each.unread = total - count

        yield from receive(self._ranker([each.question for each in group], windows, self._pace), take)

    def _floor(self, each: _Progress, window: Window) -> float:
        alone = self._options.gives_list or self._wants_passages
        return 0.0 if alone else selection.floor(each.results, each.priors, window)

    def _read(self) -> Job[None]:
        """Each window is read once, for all the questions that want it."""
        wanted = dict[Window, list[_Progress]]()
        for each in self._progress.values():
            yield from self._pace.spend(len(each.priors))
            for window in each.priors:
                wanted.setdefault(window, []).append(each)
        reads = itertools.starmap(self._read_window, wanted.items())
        yield from together(reads, self._reader.shared_tokens, self._pace.deadline)

    def _read_window(self, window: Window, group: list[_Progress]) -> Job[None]:
        if window.mentions == []:  # it has no value of the type, and serves as evidence alone
            for each in group:
                each.results.append(WindowResult(window, [], 1.0))
            return
        options = replace(self._options, top_k=1, many=False) if self._wants_passages else self._options
        floors = {each.question: self._floor(each, window) for each in group}
        yield from receive(self._reader.read(window, floors, options, self._pace), self._record)

    def _record(self, read: tuple[Question, WindowResult | InputError]) -> None:
        each, result = self._progress[read[0].field], read[1]
        if isinstance(result, InputError):
            each.error = result
        else:
            each.results.append(result)

    def _predict(self, each: _Progress) -> Job[selection.Prediction]:
        question, priors, options = each.question.text, each.priors, self._options
        # They came in an order that depends on the other questions.
        by_window = {result.window: result for result in each.results}
        results = [by_window[window] for window in priors]
        windows = Windows(len(results), len(results) + each.unread)
        if self._wants_passages:
            signals = passages.signals_of(question, results, priors, self._calibrator)
            return passages.predict(question, results, signals, windows, options, passages.shipped_weights())
        found = selection.distinct(selection.merge(results, priors, self._reader.pooling))
        best = list(itertools.islice(found, options.top_k))
        raw = selection.predict(question, best, results, windows, options)
        if options.many and best:
            raw = replace(raw, spans=(yield from many.every(question, results, priors, windows, options, self._pace)))
        decided = selection.decide(raw, options, self._calibrator)
        for span, result in best[:1] if options.mode == "span" and not options.many else ():
            view, typed = result.window.document.view, options.type in VALUE_TYPES
            if is_another_fields(question, view, span.start, span.end, typed=typed):
                return doubts.under_another_label(decided, options)
        return decided

    def _select(self, question: Question | InputError, late: TimeLimitError | None) -> Job[Outcome]:
        if isinstance(question, InputError):
            return question
        each, options = self._progress[question.field], self._options
        if each.error:
            return each.error
        if late and len(each.results) < max(1, len(each.priors)):
            return late
        yield None
        prediction = yield from self._predict(each)
        if options.mode == "generate":
            placed = yield from place(prediction.answers[0], self._documents, self._pace, options)
            return replace(prediction, answers=[placed])
        prediction = doubts.if_partly_read(prediction, options)
        return in_text_order(prediction, self._request) if options.many else prediction
