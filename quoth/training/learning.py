"""Learning fields. Each stage is fitted on what the stage before it says of documents that it never saw."""

import functools
import itertools
import time
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from ..engine.jobs import Deadline, Pace
from ..evaluation import metrics
from ..evaluation.trials import Trial
from ..options import AnswerOptions
from ..qa.learnt import answering, locator
from ..qa.learnt.candidates import UNFITTED_RANK, Located, Spans, dice, located_in, passages
from ..qa.learnt.features import Floats
from ..qa.learnt.growing import Growth
from ..qa.learnt.judge import Candidate, Judge, Verdict, shares
from ..qa.learnt.model import Learnt, LearntField
from ..qa.windows import Windowing
from ..results import VALUE_TYPES
from ..runtime import Runtime
from .cases import Case, Topic
from .growing import fit_growth
from .judging import Graded, fit_judges, passage_grade
from .locating import fit_locator
from .tagging import Tagging

_LOCATORS_RANK = np.array([float(name == "score") for name in locator.SIGNALS])
_LEAST_READ, _MOST_READ = 10, 600  # labels: more would hardly move the few weights that they are for


@dataclass(frozen=True)
class Learning:
    learnt: Learnt
    held_out: dict[Case, Trial]  # by fits that saw nothing of the case's document


def _grade(row: int, case: Case, candidates: Sequence[Candidate], kind: str) -> Graded:
    """A passage or a value is right if it overlaps a label, and any other span if it has a label's words."""
    view, labels = case.text.document.view, case.example.answers
    places, grades, rights = [view.to_source(*place) for place in case.places], [], set()
    for answer, _ in candidates:
        fit = max((dice((answer.start, answer.end), place) for place in places), default=0.0)
        if kind == "passage":
            right, grade = fit > 0, passage_grade(fit)
        else:
            right = bool(metrics.exact_match(answer.answer, labels)) or (kind in VALUE_TYPES and fit > 0)
            grade = right or metrics.f1(answer.answer, labels) ** 2 * 0.8
        grades.append(float(grade))
        rights |= {(answer.start, answer.end)} if right else set()
    return Graded(row, case.fold, bool(places), candidates, np.array(grades), frozenset(rights))


class Learner:
    """Making one does all that needs no reader, so that the reader may be tuned before `finish`."""

    def __init__(self, runtime: Runtime, topics: Sequence[Topic], *, blanks: bool) -> None:
        self._runtime, self._topics, self._pace = runtime, topics, Pace(Deadline(None))
        self._questions = [topic.question(runtime, blanks=blanks) for topic in topics]
        self._options = [question.options or AnswerOptions() for question in self._questions]
        self._rows = {case: row for row, topic in enumerate(topics) for case in topic.cases}
        self._located = located = dict(self._locate())
        self._parts = {
            case: _grade(row, case, passages(located[case], self._options[row]), "passage")
            for case, row in self._rows.items()
        }
        self._passage_judges, self._by_part = self._judges(self._parts, _LOCATORS_RANK)
        self._growths = {
            case: Growth(located[case], each.candidates, self._by_part[case].rank) for case, each in self._parts.items()
        }
        short = {row: topic for row, topic in enumerate(topics) if not topic.is_passage}
        self._taggings = {row: Tagging({case: located[case] for case in each.cases}) for row, each in short.items()}
        self._final_locator = self._locator()

    def _locator(self, without_fold: int | None = None) -> locator.Locator:
        labels = [[case for case in topic.cases if case.fold != without_fold] for topic in self._topics]
        return fit_locator([topic.field.question for topic in self._topics], labels)

    def _locate(self) -> Iterator[tuple[Case, list[Located]]]:
        for fold in tqdm(sorted({case.fold for case in self._rows}), "Learning where", unit="fold", leave=False):
            fitted, cases = self._locator(fold), [case for case in self._rows if case.fold == fold]
            bags = {case.text: case.bags for case in cases}
            found = {text: self._runtime.run(self._pace.run(fitted.locate(each))) for text, each in bags.items()}
            yield from ((case, located_in(case.text, *found[case.text][self._rows[case]])) for case in cases)

    def _judges(self, graded: dict[Case, Graded], prior: Floats) -> tuple[list[Judge], dict[Case, Judge]]:
        """Those of all the labels, and for each case one that never saw its fold."""
        fields, folds = len(self._topics), {case.fold for case in graded}
        without = {fold: fit_judges([e for e in graded.values() if e.fold != fold], fields, prior) for fold in folds}
        held_out = {case: without[case.fold][each.field] for case, each in graded.items()}
        return fit_judges([*graded.values()], fields, prior), held_out

    def _fit_growth(self, without_fold: int | None = None) -> Floats:
        data = ((self._rows[case], case, each) for case, each in self._growths.items() if case.fold != without_fold)
        return fit_growth(data, len(self._topics))

    def to_read(self, unseen: Container[str] | None) -> list[Case]:
        """Each short field in its turn, so that all have their share if time runs out."""
        short = [topic.cases for topic in self._topics if not topic.is_passage]
        usable = ([case for case in cases if unseen is None or case.example.context in unseen] for cases in short)
        return [case for turn in itertools.zip_longest(*usable) for case in turn if case][:_MOST_READ]

    def _read(self, runtime: Runtime, cases: Sequence[Case], stop_at: float) -> Iterator[tuple[Case, Graded]]:
        reader, tagger = runtime.reader, functools.cache(lambda row, fold: self._taggings[row].fit(fold))
        for count, case in enumerate(tqdm(cases, "Reading", unit="label", leave=False)):
            if time.monotonic() > stop_at and count >= _LEAST_READ:
                return
            row = self._rows[case]
            options, likely = self._options[row], shares(self._by_part[case].rank, self._parts[case].candidates)
            question, size = Windowing(reader.tokenizer, reader.sizes(options), options).fit(self._questions[row])
            spans = Spans(self._located[case], likely, options, self._pace)
            results = runtime.run(spans.read(reader, question, size))
            yield case, _grade(row, case, runtime.run(spans.candidates(results, tagger(row, case.fold))), options.type)

    def _held_out(self, by_span: dict[Case, Verdict]) -> Iterator[tuple[Case, Trial]]:
        growth = functools.cache(self._fit_growth)
        for case, row in self._rows.items():
            if case in by_span or row not in self._taggings:
                of_parts, options = self._by_part[case].verdict(self._parts[case].candidates), self._options[row]
                verdict = by_span.get(case) or self._growths[case].apply(growth(case.fold)[row], of_parts, options)
                yield case, Trial(case.example, answering.predict(verdict, of_parts.answers[0], options), 0, options)

    def finish(self, runtime: Runtime, stop_reading_at: float, unseen: Container[str] | None = None) -> Learning:
        """After tuning, the reader is too sure of all but the `unseen` contexts, so it reads only those."""
        spans = dict(self._read(runtime, self.to_read(unseen), stop_reading_at))
        (span_judges, by_span), growth, fields = self._judges(spans, UNFITTED_RANK), self._fit_growth(), []
        held_out = dict(self._held_out({case: by_span[case].verdict(each.candidates) for case, each in spans.items()}))
        for row, topic in enumerate(self._topics):
            short = (span_judges[row], self._taggings[row].fit()) if row in self._taggings else ()
            about = topic.name, topic.field.question, row, sum(bool(case.places) for case in topic.cases)
            fields.append(LearntField(*about, self._passage_judges[row], growth[row], *short))
        return Learning(Learnt(self._final_locator, fields), held_out)
