"""Fitting rerankers: which candidate is best, whether it is right, and whether the field is there."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..evaluation import marking
from ..extraction.layout.tokens import Floats
from ..extraction.learnt.candidates import dice
from ..extraction.learnt.reranker import CHOICE_FEATURES, Candidate, Choice, Reranker, choices, rivals
from ..values.equality import essence
from .datasets import FieldExample
from .regression import Rows

_LATER_CHOICES = 8
_RUNNERS_UP, _RUNNER_UP_COUNT = 3, 0.25
_IN_SPAN_RANKER = 3  # it has weighed far more than a reranker sees


@dataclass(frozen=True)
class Graded:
    """The candidates of one field in one document, against its labels."""

    field: int
    fold: int
    present: bool
    candidates: Sequence[Candidate]
    grades: Floats  # from 0 to 1 for each: how good an answer it is
    rights: frozenset[tuple[int, int]]  # the offsets of those that count as right

    def is_right(self, choice: Choice) -> bool:
        return (choice.answer.start, choice.answer.end) in self.rights


def passage_grade(fit: float) -> float:
    """Half for touching a label, and half for having its edges."""
    return (fit > 0) * (1 + fit) / 2


def graded_for(row: int, case: FieldExample, candidates: Sequence[Candidate], kind: str) -> Graded:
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
    return Graded(row, case.fold, bool(example.answers), candidates, np.array(grades), frozenset(rights))


def _fit_ranks(data: Sequence[Graded], fields: int, prior: Floats, trust: float) -> Floats:
    """Candidates compete within their document, so each feature counts by how far it is above the others'."""
    rows = Rows(len(prior) + 1)
    for each in data:
        if each.grades.any() and len(each.candidates) > 1:
            features = np.array([candidate.features for candidate in each.candidates])
            rows.add(each.field, np.column_stack([features - features.mean(0), np.ones(len(features))]), each.grades)
    return rows.fit(fields, np.append(prior, 0), trust=trust)[:, :-1]


def fit_rerankers(data: Sequence[Graded], fields: int, prior: Floats, *, of_spans: bool) -> list[Reranker]:
    """`prior` ranks candidates fairly well before any fit.

    Where every choice was right, only the runners-up among spans show what a wrong one looks like.
    """
    data, width = [each for each in data if each.candidates], len(prior) + len(CHOICE_FEATURES)
    ranks = _fit_ranks(data, fields, prior, _IN_SPAN_RANKER if of_spans else 1)
    answerable, right, also = Rows(width), Rows(width), Rows(width)
    present, absent = (np.bincount([e.field for e in data if e.present == is_], minlength=fields) for is_ in (1, 0))
    for each in data:
        first, *others = choices(ranks[each.field], each.candidates)
        answerable.add(each.field, first.inputs, each.present)
        if not each.present:
            continue
        for rows, choice in ((right, first), *((also, other) for other in others[:_LATER_CHOICES])):
            rows.add(each.field, choice.inputs, each.is_right(choice))
        for rival in itertools.islice(rivals(ranks[each.field], each.candidates), 1, 1 + _RUNNERS_UP * of_spans):
            is_chosen = any(rival.answer is other.answer for other in others)
            for rows in (right,) if is_chosen else (right, also):
                rows.add(each.field, rival.inputs, each.is_right(rival), _RUNNER_UP_COUNT)
        # A field that every labelled document has may still be absent from the next. It would look like this.
        rest = [candidate for candidate, grade in zip(each.candidates, each.grades, strict=True) if not grade]
        if rest and absent[each.field] < 2:
            answerable.add(each.field, choices(ranks[each.field], rest)[0].inputs, False, 1 / present[each.field])
    fits = (rows.fit(fields, own_slopes=0.1) for rows in (answerable, right, also))
    return [Reranker(*weights) for weights in zip(ranks, *fits, strict=True)]
