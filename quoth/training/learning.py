"""Learning fields. Each stage is fitted on what the stage before it says of documents that it never saw."""

import functools
import itertools
import time
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from ..engine.jobs import Deadline, Pace
from ..evaluation import marking
from ..evaluation.trials import Trial
from ..extraction.decision import decide
from ..extraction.learnt import extractor
from ..extraction.learnt.candidates import UNFITTED_RANK, RankedSegment, Spans, dice, passages, ranked_in
from ..extraction.learnt.expander import PassageExpander
from ..extraction.learnt.features import Floats
from ..extraction.learnt.model import Learnt, LearntField
from ..extraction.learnt.reranker import Candidate, RankedCandidates, Reranker, shares
from ..extraction.learnt.segment_ranker import SEGMENT_FEATURES, SegmentRanker
from ..options import AnswerOptions
from ..qa.readers.protocol import windowing_for
from ..runtime import Runtime
from ..values.equality import essence
from .boundaries import BoundaryData
from .datasets import FieldDataset, FieldExample
from .expanding import fit_expansion
from .reranking import Graded, fit_rerankers, passage_grade
from .segment_ranking import fit_segment_ranker

_BY_SCORE = np.array([float(name == "score") for name in SEGMENT_FEATURES])
# Labels, of one field and of all: more would hardly move the few weights that they are for.
_ENOUGH_READ, _MOST_READ = 40, 600


@dataclass(frozen=True)
class Learning:
    learnt: Learnt
    held_out: dict[FieldExample, Trial]  # by fits that saw nothing of the case's document


def _grade(row: int, case: FieldExample, candidates: Sequence[Candidate], kind: str) -> Graded:
    """A passage is right if it overlaps a label, and anything else if it equals one.

    So is the label's own quote where the document leaves its value null: it is not the candidate that is at fault.
    """
    model_text, example = case.text.document.model_text, case.example
    places, grades, rights = [model_text.to_source(*place) for place in case.places], [], set()
    for answer, _ in candidates:
        if kind == "passage":
            fit = max((dice((answer.start, answer.end), place) for place in places), default=0.0)
            right, grade = fit > 0, passage_grade(fit)
        else:
            is_its_quote = answer.value is None and essence(answer.answer) in map(essence, example.answers)
            right = is_its_quote or marking.is_label(answer, example)
            grade = right or marking.overlap(answer, example) ** 2 * 0.8
        grades.append(float(grade))
        rights |= {(answer.start, answer.end)} if right else set()
    return Graded(row, case.fold, bool(places), candidates, np.array(grades), frozenset(rights))


class Learner:
    """Making one does all that needs no reader, so that the reader may be tuned before `finish`."""

    def __init__(self, runtime: Runtime, datasets: Sequence[FieldDataset], *, blanks: bool) -> None:
        self._runtime, self._datasets, self._pace = runtime, datasets, Pace(Deadline(None))
        self._questions = [dataset.question(runtime, blanks=blanks) for dataset in datasets]
        self._options = [question.options or AnswerOptions() for question in self._questions]
        self._rows = {case: row for row, dataset in enumerate(datasets) for case in dataset.cases}
        self._likeliest = likeliest = dict(self._rank_segments())
        self._segments = {
            case: _grade(row, case, passages(likeliest[case], self._options[row]), "passage")
            for case, row in self._rows.items()
        }
        self._passage_rerankers, self._by_segment = self._rerankers(self._segments, _BY_SCORE)
        self._expanders = {
            case: PassageExpander(likeliest[case], each.candidates, self._by_segment[case].rank)
            for case, each in self._segments.items()
        }
        short = {row: dataset for row, dataset in enumerate(datasets) if not dataset.is_passage}
        self._boundary_data = {
            row: BoundaryData({case: likeliest[case] for case in each.cases}) for row, each in short.items()
        }
        self._boundaries = functools.cache(lambda row, fold: self._boundary_data[row].fit(fold))
        self._final_segment_ranker = self._segment_ranker()

    def _segment_ranker(self, without_fold: int | None = None) -> SegmentRanker:
        labels = [[case for case in dataset.cases if case.fold != without_fold] for dataset in self._datasets]
        return fit_segment_ranker([dataset.field.question for dataset in self._datasets], labels)

    def _rank_segments(self) -> Iterator[tuple[FieldExample, list[RankedSegment]]]:
        for fold in tqdm(sorted({case.fold for case in self._rows}), "Learning where", unit="fold", leave=False):
            fitted, cases = self._segment_ranker(fold), [case for case in self._rows if case.fold == fold]
            sparse = {case.text: case.sparse for case in cases}
            found = {text: self._runtime.run(self._pace.run(fitted.rank(each))) for text, each in sparse.items()}
            yield from ((case, ranked_in(case.text, *found[case.text][self._rows[case]])) for case in cases)

    def _rerankers(
        self, graded: dict[FieldExample, Graded], prior: Floats
    ) -> tuple[list[Reranker], dict[FieldExample, Reranker]]:
        """Those of all the labels, and for each case one that never saw its fold."""
        fields, folds = len(self._datasets), {case.fold for case in graded}
        without = {fold: fit_rerankers([e for e in graded.values() if e.fold != fold], fields, prior) for fold in folds}
        held_out = {case: without[case.fold][each.field] for case, each in graded.items()}
        return fit_rerankers([*graded.values()], fields, prior), held_out

    def _fit_expansion(self, without_fold: int | None = None) -> Floats:
        data = ((self._rows[case], case, each) for case, each in self._expanders.items() if case.fold != without_fold)
        return fit_expansion(data, len(self._datasets))

    def to_read(self, unseen: Container[str] | None) -> dict[int, list[FieldExample]]:
        """The cases of each short field."""
        most, wanted = max(_ENOUGH_READ, _MOST_READ // max(1, len(self._boundary_data))), {}
        for row in self._boundary_data:
            cases = self._datasets[row].cases
            wanted[row] = [case for case in cases if unseen is None or case.example.context in unseen][:most]
        return wanted

    def _spans(self, case: FieldExample, runtime: Runtime, *, reads: bool) -> Graded:
        row, reader = self._rows[case], runtime.reader
        options, likely = self._options[row], shares(self._by_segment[case].rank, self._segments[case].candidates)
        question, size = windowing_for(reader, options).fit(self._questions[row])
        spans = Spans(self._likeliest[case], likely, options, self._pace)
        results = runtime.run(spans.read(reader, question, size)) if reads else []
        return _grade(row, case, runtime.run(spans.candidates(results, self._boundaries(row, case.fold))), options.type)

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

    def _held_out(self, by_span: dict[FieldExample, RankedCandidates]) -> Iterator[tuple[FieldExample, Trial]]:
        expansion = functools.cache(self._fit_expansion)
        for case, row in self._rows.items():
            if case in by_span or row not in self._boundary_data:
                of_segments = self._by_segment[case].rerank(self._segments[case].candidates)
                options = self._options[row]
                expander = self._expanders[case]
                ranked = by_span.get(case) or expander.apply(expansion(case.fold)[row], of_segments, options)
                found = extractor.as_prediction(ranked, of_segments.answers[0], options, self._datasets[row].members)
                yield case, Trial(case.example, decide(found, options).answers, found, 0, options)

    def finish(self, runtime: Runtime, stop_reading_at: float, unseen: Container[str] | None = None) -> Learning:
        """After tuning, the reader is too sure of all but the `unseen` contexts, so it reads only those.

        A field that it had no time for is learnt from all its labels without it, and is then answered without it.
        """
        read = self._read(runtime, self.to_read(unseen), stop_reading_at)
        unread = self._boundary_data.keys() - {each.field for each in read.values()}
        alone = {case: self._spans(case, runtime, reads=False) for case, row in self._rows.items() if row in unread}
        (with_reader, of_read), (without, of_alone) = (self._rerankers(each, UNFITTED_RANK) for each in (read, alone))
        by_span, expansion, fields = of_read | of_alone, self._fit_expansion(), []
        rankings = {case: by_span[case].rerank(each.candidates) for case, each in (read | alone).items()}
        for row, dataset in enumerate(self._datasets):
            field = LearntField(
                dataset.name, dataset.field.question, row, dataset.present, self._passage_rerankers[row], expansion[row]
            )
            if row in self._boundary_data:
                spans = (without if row in unread else with_reader)[row]
                field = replace(field, spans=spans, boundaries=self._boundary_data[row].fit(), reads=row not in unread)
            fields.append(replace(field, members=dataset.members))
        languages = sorted({case.text.document.language or "" for case in self._rows} - {""})
        return Learning(Learnt(self._final_segment_ranker, fields, languages), dict(self._held_out(rankings)))
