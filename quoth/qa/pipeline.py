"""Answering one request: windows, rank, read, select."""

from dataclasses import dataclass, field, replace

from ..calibration import Calibrator
from ..engine.jobs import Deadline, Job, Pace, receive
from ..errors import InputError, TimeLimitError
from ..requests import AnswerRequest, Question
from . import selection
from .placing import place
from .ranking import Ranker, Ranking, shortlist
from .readers.protocol import Reader, WindowResult
from .windows import TokenizedDocument, Window, Windowing

Outcome = selection.Prediction | InputError | TimeLimitError


def unwrap(outcome: Outcome) -> selection.Prediction:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


@dataclass
class _Progress:
    """How far one question has come. Rankers and readers never see it."""

    question: Question
    error: InputError | None = None  # it fails alone, and the others go on
    priors: dict[Window, float] = field(default_factory=dict)  # of the windows to read
    total: int = 0
    results: list[WindowResult] = field(default_factory=list)
    leaders: selection.Leaders = field(default_factory=dict)


class Pipeline:
    def __init__(
        self, request: AnswerRequest, deadline: Deadline, ranker: Ranker, reader: Reader, calibrator: Calibrator | None
    ) -> None:
        self._request, self._options, self._pace = request, request.options, Pace(deadline)
        self._ranker, self._reader, self._calibrator = ranker, reader, calibrator
        self._windowing = Windowing(reader.tokenizer, reader.sizes(request.options), request.options)
        self._progress = {each.field: _Progress(each) for each in request.questions if isinstance(each, Question)}
        self._documents: list[TokenizedDocument] = []

    def run(self) -> Job[list[Outcome]]:
        """An outcome for each question. Past the deadline, those whose windows were all read are still answered."""
        late = None
        try:
            for size, group in (yield from self._group_by_window_size()).items():
                windows = yield from self._windowing.cut(self._documents, size, self._pace)
                yield from self._rank(group, windows, size)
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
        if fitting:
            self._pace.deadline.check()
            self._documents = yield from windowing.tokenize(self._request.documents, self._pace)
        tokens, groups = sum(len(document.ids) for document in self._documents), dict[int, list[_Progress]]()
        for each, size in fitting:
            each.error = windowing.stride_error(each.question, size, tokens)
            if each.error is None:
                groups.setdefault(size, []).append(each)
        return groups

    def _rank(self, group: list[_Progress], windows: list[Window], size: int) -> Job[None]:
        waiting = iter(group)

        def take(ranking: Ranking) -> None:
            each = next(waiting)
            each.priors = shortlist(ranking, windows, self._options.max_windows, self._windowing.max_windows, size)
            each.total = len(windows)

        return receive(self._ranker([each.question for each in group], windows, self._pace), take)

    def _read(self) -> Job[None]:
        """Each window is read once, for all the questions that want it."""
        wanted, top_k = dict[Window, list[_Progress]](), self._options.top_k
        for each in self._progress.values():
            yield from self._pace.spend(len(each.priors))
            for window in each.priors:
                wanted.setdefault(window, []).append(each)
        for window, group in wanted.items():
            floors = {each.question: selection.floor(each.leaders, each.priors[window], top_k) for each in group}
            yield from receive(self._reader.read(window, floors, self._options, self._pace), self._record)

    def _record(self, read: tuple[Question, WindowResult | InputError]) -> None:
        each, result = self._progress[read[0].field], read[1]
        if isinstance(result, InputError):
            each.error = result
        else:
            each.results.append(result)
            each.leaders = selection.lead(each.leaders, result, each.priors[result.window], self._options.top_k)

    def _select(self, question: Question | InputError, late: TimeLimitError | None) -> Job[Outcome]:
        if isinstance(question, InputError):
            return question
        each, options, pooling = self._progress[question.field], self._options, self._reader.pooling
        if each.error:
            return each.error
        if late and len(each.results) < max(1, len(each.priors)):
            return late
        raw = selection.predict(each.question.text, each.results, each.priors, pooling, each.total, options)
        prediction = selection.decide(raw, options, self._calibrator)
        if options.mode == "span":
            return prediction
        placed = yield from place(prediction.answers[0], self._documents, self._pace, words=options.align_to_words)
        return replace(prediction, answers=[placed])
