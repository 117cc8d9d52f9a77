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
from ..options import AnswerOptions
from ..qa.learnt import answering, locator
from ..qa.learnt.candidates import UNFITTED_RANK, Located, Spans, dice, located_in, passages
from ..qa.learnt.features import Floats
from ..qa.learnt.growing import Growth
from ..qa.learnt.judge import Candidate, Judge, Verdict, shares
from ..qa.learnt.model import Learnt, LearntField
from ..qa.windows import Windowing
from ..runtime import Runtime
from ..values.equality import essence
from .cases import Case, Topic
from .growing import fit_growth
from .judging import Graded, fit_judges, passage_grade
from .locating import fit_locator
from .tagging import Tagging

_LOCATORS_RANK = np.array([float(name == "score") for name in locator.SIGNALS])
_ENOUGH_READ, _MOST_READ = (
    40,
    600,
)  # labels, of one field and of all: more would hardly move the few weights that they are for


@dataclass(frozen=True)
class Learning:
    learnt: Learnt
    held_out: dict[Case, Trial]  # by fits that saw nothing of the case's document


def _grade(row: int, case: Case, candidates: Sequence[Candidate], kind: str) -> Graded:
    """A passage is right if it overlaps a label, and anything else if it equals one.

    So is the label's own quote where the document leaves its value null: it is not the candidate that is at fault.
    """
    view, example = case.text.document.view, case.example
    places, grades, rights = [view.to_source(*place) for place in case.places], [], set()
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
        self._tagger = functools.cache(lambda row, fold: self._taggings[row].fit(fold))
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

    def to_read(self, unseen: Container[str] | None) -> dict[int, list[Case]]:
        """The cases of each short field."""
        most, wanted = max(_ENOUGH_READ, _MOST_READ // max(1, len(self._taggings))), {}
        for row in self._taggings:
            cases = self._topics[row].cases
            wanted[row] = [case for case in cases if unseen is None or case.example.context in unseen][:most]
        return wanted

    def _spans(self, case: Case, runtime: Runtime, *, reads: bool) -> Graded:
        row, reader = self._rows[case], runtime.reader
        options, likely = self._options[row], shares(self._by_part[case].rank, self._parts[case].candidates)
        question, size = Windowing(reader.tokenizer, reader.sizes(options), options).fit(self._questions[row])
        spans = Spans(self._located[case], likely, options, self._pace)
        results = runtime.run(spans.read(reader, question, size)) if reads else []
        return _grade(row, case, runtime.run(spans.candidates(results, self._tagger(row, case.fold))), options.type)

    def _read(self, runtime: Runtime, wanted: dict[int, list[Case]], stop_at: float) -> dict[Case, Graded]:
        """Field by field. One whose labels there was no time to read is left out whole."""
        read: dict[Case, Graded] = {}
        with tqdm(desc="Reading", total=sum(map(len, wanted.values())), unit="label", leave=False) as progress:
            for cases in wanted.values():
                own = {}
                for case in itertools.takewhile(lambda _: time.monotonic() < stop_at, cases):
                    own[case] = self._spans(case, runtime, reads=True)
                    progress.update()
                read |= own if len(own) >= min(len(cases), _ENOUGH_READ) else {}
        return read

    def _held_out(self, by_span: dict[Case, Verdict]) -> Iterator[tuple[Case, Trial]]:
        growth = functools.cache(self._fit_growth)
        for case, row in self._rows.items():
            if case in by_span or row not in self._taggings:
                of_parts, options = self._by_part[case].verdict(self._parts[case].candidates), self._options[row]
                verdict = by_span.get(case) or self._growths[case].apply(growth(case.fold)[row], of_parts, options)
                found = answering.predict(verdict, of_parts.answers[0], options, self._topics[row].members)
                yield case, Trial(case.example, found, 0, options)

    def finish(self, runtime: Runtime, stop_reading_at: float, unseen: Container[str] | None = None) -> Learning:
        """After tuning, the reader is too sure of all but the `unseen` contexts, so it reads only those.

        A field that it had no time for is learnt from all its labels without it, and is then answered without it.
        """
        read = self._read(runtime, self.to_read(unseen), stop_reading_at)
        unread = self._taggings.keys() - {each.field for each in read.values()}
        alone = {case: self._spans(case, runtime, reads=False) for case, row in self._rows.items() if row in unread}
        (with_reader, of_read), (without, of_alone) = (self._judges(each, UNFITTED_RANK) for each in (read, alone))
        by_span, growth, fields = of_read | of_alone, self._fit_growth(), []
        verdicts = {case: by_span[case].verdict(each.candidates) for case, each in (read | alone).items()}
        for row, topic in enumerate(self._topics):
            field = LearntField(
                topic.name, topic.field.question, row, topic.present, self._passage_judges[row], growth[row]
            )
            if row in self._taggings:
                spans = (without if row in unread else with_reader)[row]
                field = replace(field, spans=spans, tagger=self._taggings[row].fit(), reads=row not in unread)
            fields.append(replace(field, members=topic.members))
        languages = sorted({case.text.document.language or "" for case in self._rows} - {""})
        return Learning(Learnt(self._final_locator, fields, languages), dict(self._held_out(verdicts)))
