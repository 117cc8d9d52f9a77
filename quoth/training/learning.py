"""Learning fields. Each stage is fitted on what the stage before it says of documents that it never saw."""

import functools
import itertools
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from ..engine.jobs import Deadline, Pace
from ..evaluation import marking
from ..evaluation.trials import Trial
from ..extraction.layout.tokens import Floats
from ..extraction.learnt import extractor
from ..extraction.learnt.boundaries import BoundaryScorer
from ..extraction.learnt.candidates import SPAN_FEATURES, RankedSegment, Spans, passages, ranked_in
from ..extraction.learnt.expander import PassageExpander
from ..extraction.learnt.model import Learnt, LearntField
from ..extraction.learnt.proposals import Proposals
from ..extraction.learnt.reranker import RankedCandidates, Reranker, shares
from ..extraction.learnt.segment_ranker import SEGMENT_FEATURES, SegmentRanker
from ..extraction.learnt.span_ranker import Pool, ScoredSpans, SpanRanker
from ..extraction.routing import conclude
from ..options import AnswerOptions, Habits
from ..results import VALUE_TYPES
from ..runtime import Runtime
from .boundaries import BoundaryData
from .datasets import FieldDataset, FieldExample, stand_in_prose
from .expanding import fit_expansion
from .reranking import Graded, fit_rerankers, graded_for
from .segment_ranking import fit_segment_ranker
from .span_ranking import SpanData, span_example

_BY_SCORE = np.array([float(name == "score") for name in SEGMENT_FEATURES])
_SPAN_PRIOR = {"span_share": 1, "starts": 0.5, "stops": 0.5, "read": 0.3}
_BY_SPAN_RANKER = np.array([float(_SPAN_PRIOR.get(name, 0)) for name in SPAN_FEATURES])
# Labels, of one field and of all: more would hardly move the few weights that they are for.
_ENOUGH_READ, _MOST_READ = 40, 600
# The reader is tried on a field with more than the first share wrong, and kept if it mends the second.
_WORTH_TRYING, _WORTH_READING = 0.1, 0.05
_UNUSUAL = 0.97  # of the familiarity that nine in ten labelled documents reach


@dataclass(frozen=True)
class Learning:
    learnt: Learnt
    held_out: dict[FieldExample, Trial]  # by fits that saw nothing of the case's document
    unread: set[FieldDataset]  # for lack of time


def _is_clear_gain(changes: Floats) -> bool:
    return bool(changes.mean() >= _WORTH_READING and changes.sum() ** 2 >= 2 * (changes**2).sum())


def _is_worth_reading(changes: Floats, *, in_prose: bool) -> bool:
    """A form needs a clear gain. In prose it helps by less than a few labels show, so only a clear loss counts."""
    return not _is_clear_gain(-changes) if in_prose else _is_clear_gain(changes)


class Learner:
    """Making one does all that needs no reader, so that the reader may be tuned before `finish`."""

    def __init__(self, runtime: Runtime, datasets: Sequence[FieldDataset], habits: Habits, *, blanks: bool) -> None:
        self._runtime, self._datasets, self._habits, self._pace = runtime, datasets, habits, Pace(Deadline(None))
        self._questions = [dataset.question(runtime, habits, blanks=blanks) for dataset in datasets]
        self._options = [question.options or AnswerOptions() for question in self._questions]
        self._rows = {case: row for row, dataset in enumerate(datasets) for case in dataset.cases}
        self._segment_ranker = functools.cache(self._fit_segment_ranker)
        self._likeliest = likeliest = dict(self._rank_segments())
        self._segments = {
            case: graded_for(row, case, passages(likeliest[case], self._options[row]), "passage")
            for case, row in self._rows.items()
        }
        self._passage_rerankers, self._by_segment = self._rerankers(self._segments, _BY_SCORE)
        self._expanders = {
            case: PassageExpander(likeliest[case], each.candidates, self._by_segment[case].rank)
            for case, each in self._segments.items()
        }
        self._expansion = functools.cache(self._fit_expansion)
        self._proposals, self._span_rankers = dict[FieldExample, Proposals](), dict[int, SpanRanker]()
        self._boundary_data = functools.cache(lambda row: BoundaryData({c: likeliest[c] for c in datasets[row].cases}))
        self._boundaries = functools.cache(self._fit_boundaries)
        short = [row for row, dataset in enumerate(datasets) if not dataset.is_passage]
        for row in tqdm(short, "Learning spans", unit="field", leave=False):
            self._learn_spans(row)
        self._familiarity = {
            case.text: self._segment_ranker(case.fold).familiarity(case.text.keys) for case in self._rows
        }
        self._usual_familiarity = _UNUSUAL * float(np.quantile([*self._familiarity.values()], 0.1))

    def _fit_segment_ranker(self, without_fold: int | None = None) -> SegmentRanker:
        labels = [[e for e in dataset.cases if e.is_usable and e.fold != without_fold] for dataset in self._datasets]
        return fit_segment_ranker([dataset.field.question for dataset in self._datasets], labels)

    def _rank_segments(self) -> Iterator[tuple[FieldExample, list[RankedSegment]]]:
        for fold in tqdm(sorted({case.fold for case in self._rows}), "Learning where", unit="fold", leave=False):
            fitted, cases = self._segment_ranker(fold), [case for case in self._rows if case.fold == fold]
            sparse = {case.text: case.sparse for case in cases}
            found = {text: self._runtime.run(self._pace.run(fitted.rank(each))) for text, each in sparse.items()}
            yield from ((case, ranked_in(case.text, *found[case.text][self._rows[case]])) for case in cases)

    def _learn_spans(self, row: int) -> None:
        dataset, options, run, pace = self._datasets[row], self._options[row], self._runtime.run, self._pace

        def rank(ranker: SpanRanker, pool: Pool) -> ScoredSpans:
            return run(ranker.rank(pool, options.max_answer_len, pace))

        question, needs_day = dataset.field.question, dataset.needs_day
        pools = {case: run(case.text.pool(question, options, pace, needs_day=needs_day)) for case in dataset.cases}
        examples = (span_example(case, pool, many=options.many) for case, pool in pools.items())
        fit = functools.cache(SpanData([*filter(None, examples)], rank).fit)
        for case, pool in pools.items():
            self._proposals[case] = Proposals(self._segment_ranker(case.fold), fit(case.fold), options)
            run(self._proposals[case].add(case.text, pool, pace))
        self._span_rankers[row] = fit(None)

    def _fit_boundaries(self, row: int, without_fold: int | None = None) -> BoundaryScorer | None:
        """A value's edges are given."""
        return None if self._options[row].type in VALUE_TYPES else self._boundary_data(row).fit(without_fold)

    def _rerankers(
        self, graded: dict[FieldExample, Graded], prior: Floats
    ) -> tuple[list[Reranker], dict[FieldExample, Reranker]]:
        """Those of all the labels, and for each case one that never saw its fold."""
        fields, folds = len(self._datasets), {case.fold for case in graded}
        fit = functools.partial(fit_rerankers, fields=fields, prior=prior, of_spans=prior is _BY_SPAN_RANKER)
        without = {fold: fit([each for each in graded.values() if each.fold != fold]) for fold in folds}
        return fit([*graded.values()]), {case: without[case.fold][each.field] for case, each in graded.items()}

    def _fit_expansion(self, without_fold: int | None = None) -> Floats:
        data = ((self._rows[case], case, each) for case, each in self._expanders.items() if case.fold != without_fold)
        return fit_expansion(data, len(self._datasets))

    def to_read(self, unseen: Container[str] | None) -> dict[int, list[FieldExample]]:
        """The cases of each short field."""
        most, wanted = max(_ENOUGH_READ, _MOST_READ // max(1, len(self._span_rankers))), {}
        for row in self._span_rankers:
            cases = self._datasets[row].cases
            wanted[row] = [case for case in cases if unseen is None or case.example.context in unseen][:most]
        return wanted

    def _spans(self, case: FieldExample, runtime: Runtime, *, reads: bool) -> Graded:
        row = self._rows[case]
        options, likely = self._options[row], shares(self._by_segment[case].rank, self._segments[case].candidates)
        spans = Spans(self._likeliest[case], likely, options, self._pace, proposals=self._proposals[case])
        results = runtime.run(spans.read(runtime.reader, self._questions[row])) if reads else []
        boundaries = self._boundaries(row, case.fold) if reads else None
        return graded_for(row, case, runtime.run(spans.candidates(results, boundaries)), options.type)

    def _read(
        self, runtime: Runtime, wanted: dict[int, list[FieldExample]], stop_at: float
    ) -> dict[FieldExample, Graded]:
        """Field by field. One whose labels there was no time to read is left out whole."""
        read: dict[FieldExample, Graded] = {}
        with tqdm(desc="Reading", total=sum(map(len, wanted.values())), unit="label", leave=False) as progress:
            for cases in wanted.values():
                own = {}
                for case in itertools.takewhile(lambda _: time.monotonic() < stop_at, cases):
                    own[case] = self._spans(case, runtime, reads=True)
                    progress.update()
                read |= own if len(own) >= min(len(cases), _ENOUGH_READ) else {}
        return read

    def _trial(self, case: FieldExample, ranked: RankedCandidates | None = None) -> Trial:
        """Without `ranked`, of a passage."""
        row, of_segments = self._rows[case], self._by_segment[case].rerank(self._segments[case].candidates)
        options, members = self._options[row], self._datasets[row].members
        ranked = ranked or self._expanders[case].apply(self._expansion(case.fold)[row], of_segments, options)
        found = extractor.as_prediction(ranked, of_segments.answers[0], options, members)
        likeness = extractor.likeness_of(self._familiarity[case.text], self._usual_familiarity)
        found = extractor.finished(found, members, [case.text], likeness, knows_ocr=row in self._span_rankers)
        answers = conclude(found, self._questions[row], options, [case.text.document]).answers
        return Trial(case.example, answers, found, 0, options)

    def _of_spans(self, graded: dict[FieldExample, Graded]) -> tuple[list[Reranker], dict[FieldExample, Trial]]:
        rerankers, held_out = self._rerankers(graded, _BY_SPAN_RANKER)
        presence = [dataset.presence for dataset in self._datasets]
        ranked = {c: extractor.rerank_spans(held_out[c], e.candidates, presence[e.field]) for c, e in graded.items()}
        return rerankers, {case: self._trial(case, each) for case, each in ranked.items()}

    def _rights(self, cases: Sequence[FieldExample], trials: Mapping[FieldExample, Trial]) -> Floats:
        """A list counts by its members. A label that its document lacks is beyond any reader."""
        usable = [(trials[case], self._options[self._rows[case]].many) for case in cases if case.is_usable]
        return np.array([marking.correctness(e.answers, e.example, many=many)[many] for e, many in usable] or [1])

    def _passage_field(self, row: int) -> LearntField:
        """What every field has. A short one adds to it."""
        dataset, options = self._datasets[row], self._options[row]
        return LearntField(
            dataset.name,
            dataset.field.question,
            row,
            dataset.present,
            self._passage_rerankers[row],
            self._expansion()[row],
            members=dataset.members,
            kind=options.type,
            many=options.many,
            presence=dataset.presence,
            needs_day=dataset.needs_day,
        )

    def finish(self, runtime: Runtime, stop_reading_at: float, unseen: Container[str] | None = None) -> Learning:
        """After tuning, the reader is too sure of all but the `unseen` contexts, so it reads only those.

        A field that reads has boundaries too: they take time, and help where the reader does.
        """
        without, trials = self._of_spans({case: self._spans(case, runtime, reads=False) for case in self._proposals})
        wanted = {
            row: cases
            for row, cases in self.to_read(unseen).items()
            if cases and self._rights(self._datasets[row].cases, trials).mean() <= 1 - _WORTH_TRYING
        }
        with_reader, read = self._of_spans(self._read(runtime, wanted, stop_reading_at))
        fields, unread, in_prose = [], set(), stand_in_prose([*self._proposals])
        for row, dataset in enumerate(self._datasets):
            field = self._passage_field(row)
            if row not in self._span_rankers:
                fields.append(field)
                trials |= {case: self._trial(case) for case in dataset.cases}
                continue
            field, cases = replace(field, span_ranker=self._span_rankers[row]), [e for e in dataset.cases if e in read]
            if cases and _is_worth_reading(self._rights(cases, read) - self._rights(cases, trials), in_prose=in_prose):
                fields.append(replace(field, spans=with_reader[row], boundaries=self._boundaries(row)))
                trials = {case: each for case, each in trials.items() if self._rows[case] != row}
                trials |= {case: read[case] for case in cases}
            else:
                fields.append(replace(field, spans=without[row], reads=False))
                unread |= {dataset} if row in wanted and not cases else set()
        learnt = Learnt(self._segment_ranker(), fields, habits=self._habits, familiarity=self._usual_familiarity)
        return Learning(learnt, trials, unread)
