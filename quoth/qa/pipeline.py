"""Putting questions to a reader: windows, rank, read, select."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..calibration import Calibrator
from ..engine.jobs import Deadline, Job, Pace, receive, together
from ..errors import InputError, TimeLimitError
from ..options import AnswerOptions
from ..requests import Question
from ..results import VALUE_TYPES, Windows
from . import many, passages, selection
from .labels import is_another_fields
from .placing import place
from .prediction import Failure, Prediction
from .ranking import Ranker, Ranking, shortlist
from .readers.protocol import Read, Reader, Shortcut, WindowResult, windowing_for
from .targets import with_values
from .windows import Corpus, Window


@dataclass
class _Progress:
    """How far one question has come. Rankers and readers never see it."""

    question: Question
    error: InputError | None = None  # it fails alone, and the others go on
    priors: dict[Window, float] = field(default_factory=dict)  # of the windows to read
    unread: int = 0  # windows that might hold an answer too
    results: list[WindowResult] = field(default_factory=list)


class Pipeline:
    """For questions that have the same options."""

    def __init__(
        self,
        questions: Sequence[Question],
        options: AnswerOptions,
        corpus: Corpus,
        deadline: Deadline,
        ranker: Ranker,
        reader: Reader,
        calibrator: Calibrator | None,
        shortcut: Shortcut | None = None,
    ) -> None:
        self._options, self._corpus, self._pace = options, corpus, Pace(deadline)
        self._ranker, self._reader, self._calibrator = ranker, reader, calibrator
        self._windowing = windowing_for(reader, options)
        self._progress = {each.field: _Progress(each) for each in questions}
        self._wants_passages = options.type == "passage"
        self._shortcut = shortcut if options.type == "text" and not (options.many or options.choices) else None

    def run(self) -> Job[list[Prediction | Failure]]:
        """One for each question. Past the deadline, those whose windows were all read are still answered."""
        late = None
        try:
            for size, group in (yield from self._group_by_window_size()).items():
                yield from (self._rank_passages if self._wants_passages else self._rank)(group, size)
            yield from self._read()
        except TimeLimitError as error:
            late = error
        self._pace = Pace(self._pace.deadline)  # afresh, so that an answer which the deadline cut short is still placed
        outcomes: list[Prediction | Failure] = []
        for each in self._progress.values():
            try:
                outcomes.append((yield from self._select(each, late)))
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
            yield from self._corpus.tokenize(windowing, self._pace)
        tokens, groups = sum(len(document.ids) for document in self._corpus.tokenized), dict[int, list[_Progress]]()
        for each, size in fitting:
            each.error = windowing.stride_error(each.question, size, tokens)
            if each.error is None:
                groups.setdefault(size, []).append(each)
        return groups

    def _rank(self, group: list[_Progress], size: int) -> Job[None]:
        windows = yield from self._windowing.cut(self._corpus.tokenized, size, self._pace)
        if self._options.type in VALUE_TYPES:
            windows = yield from with_values(windows, self._options, self._pace)
        waiting = iter(group)

        def take(ranking: Ranking) -> None:
            each = next(waiting)
            each.priors = shortlist(ranking, windows, self._options.max_windows, self._windowing.max_windows, size)
            each.unread = 0 if windows[0].mentions == [] else len(windows) - len(each.priors)

        yield from receive(self._ranker([each.question for each in group], windows, self._pace), take)

    def _rank_passages(self, group: list[_Progress], size: int) -> Job[None]:
        windows = yield from self._windowing.cut(self._corpus.tokenized, size, self._pace, passages.cut)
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
        own = {each.question: [*each.priors] for each in self._progress.values()}
        read = self._shortcut(own) if self._shortcut else self._reader.read
        reads = (self._read_window(read, window, group) for window, group in wanted.items())
        yield from together(reads, self._reader.shared_tokens, self._pace.deadline)

    def _read_window(self, read: Read, window: Window, group: list[_Progress]) -> Job[None]:
        if window.mentions == []:  # it has no value of the type, and serves as evidence alone
            for each in group:
                each.results.append(WindowResult(window, [], 1.0))
            return
        options = replace(self._options, top_k=1, many=False) if self._wants_passages else self._options
        floors = {each.question: self._floor(each, window) for each in group}
        yield from receive(read(window, floors, options, self._pace), self._record)

    def _record(self, read: tuple[Question, WindowResult | InputError]) -> None:
        each, result = self._progress[read[0].field], read[1]
        if isinstance(result, InputError):
            each.error = result
        else:
            each.results.append(result)

    def _predict(self, each: _Progress) -> Job[Prediction]:
        question, priors, options = each.question.text, each.priors, self._options
        # They came in an order that depends on the other questions.
        by_window = {result.window: result for result in each.results}
        results = [by_window[window] for window in priors]
        windows = Windows(len(results), len(results) + each.unread)
        if self._wants_passages:
            features = passages.features_of(question, results, priors, self._calibrator)
            return passages.predict(question, results, features, windows, options, passages.shipped_weights())
        found = selection.distinct(selection.merge(results, priors, self._reader.pooling))
        best = list(itertools.islice(found, options.top_k))
        spans = selection.quoted(best, windows, options)
        if options.many and best:
            spans = yield from many.every(question, results, priors, windows, options, self._pace)
        prediction = selection.predict(question, next(iter(best), None), spans, results, windows, options)
        if not best:
            return prediction
        if options.mode == "generate":
            placed = yield from place(spans[0], self._corpus.tokenized, self._pace, options)
            return replace(prediction, spans=[placed])
        (span, result), typed = best[0], options.type in VALUE_TYPES
        model_text = result.window.document.model_text
        is_mislabelled = not options.many and is_another_fields(question, model_text, span.start, span.end, typed=typed)
        return replace(selection.calibrated(prediction, self._calibrator), is_mislabelled=is_mislabelled)

    def _select(self, each: _Progress, late: TimeLimitError | None) -> Job[Prediction | Failure]:
        if each.error:
            return each.error
        if late and len(each.results) < max(1, len(each.priors)):
            return late
        yield None
        return (yield from self._predict(each))
