"""Fitting judges. Fields share each logistic model, and differ from it as far as their own labels show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from ..qa.learnt.features import Floats
from ..qa.learnt.judge import Candidate, Judge, choices

_OWN_SLOPES, _OWN_BIAS = 0.25, 1.5  # how freely a field may differ
_LATER_CHOICES = 8


@dataclass(frozen=True)
class Graded:
    """The candidates of one field in one document, against its labels."""

    field: int
    fold: int
    present: bool
    candidates: Sequence[Candidate]
    grades: Floats  # from 0 to 1 for each: how good an answer it is
    rights: frozenset[tuple[int, int]]  # the offsets of those that count as right


class _Rows:
    """The data of one model. Each input ends in a 1 for the bias."""

    def __init__(self, width: int) -> None:
        self._width, self._blocks = width, list[tuple[Floats, ...]]()

    def add(self, field: int, inputs: Floats, targets: Floats | float, count: float = 1.0) -> None:
        inputs = np.atleast_2d(inputs)
        self._blocks.append((inputs, *(np.broadcast_to(each, len(inputs)) for each in (field, targets, count))))

    def fit(self, fields: int, prior: Floats | None = None, own_slopes: float = _OWN_SLOPES) -> Floats:
        """Weights for each field. With few rows they stay near a multiple of `prior`, or else near zero."""
        prior = np.zeros(self._width) if prior is None else prior
        if not self._blocks:
            return np.tile(prior, (fields, 1))
        inputs, owners, targets, counts = map(np.concatenate, zip(*self._blocks, strict=True))
        mean, spread = np.append(inputs.mean(0)[:-1], 0), np.append(inputs.std(0)[:-1] + 0.05, 1)
        scaled, freedom = (inputs - mean) / spread, np.append(np.full(self._width - 1, own_slopes), _OWN_BIAS)
        columns = owners[:, None] * self._width + np.arange(self._width)
        own = sparse.csr_matrix(
            ((scaled * freedom).ravel(), columns.ravel(), np.arange(len(inputs) + 1) * self._width),
            (len(inputs), fields * self._width),
        )
        matrix = sparse.hstack([((inputs - mean) @ prior)[:, None], scaled, own], "csr")
        # Each row stands twice, as right and as wrong. Half a row of each keeps one-sided labels from certainty.
        stacked = sparse.vstack([matrix, sparse.csr_matrix((1, matrix.shape[1]))] * 2)
        weights = np.concatenate([targets * counts, [0.25], (1 - targets) * counts, [0.25]])
        outcomes, used = np.repeat([1, 0], len(inputs) + 1), weights > 0
        model = LogisticRegression(C=0.5, solver="newton-cg", tol=1e-5).fit(
            stacked[used], outcomes[used], weights[used]
        )
        of_prior, shared, differences = np.split(model.coef_[0], [1, 1 + self._width])
        slopes = of_prior * prior + (shared + differences.reshape(fields, -1) * freedom) / spread
        slopes[:, -1] += model.intercept_[0] - slopes @ mean
        return slopes


def _fit_ranks(data: Sequence[Graded], fields: int, prior: Floats) -> Floats:
    """Candidates compete within their document, so each signal counts by how far it is above the others'."""
    rows = _Rows(len(prior) + 1)
    for each in data:
        if each.grades.any() and len(each.candidates) > 1:
            signals = np.array([candidate.signals for candidate in each.candidates])
            rows.add(each.field, np.column_stack([signals - signals.mean(0), np.ones(len(signals))]), each.grades)
    return rows.fit(fields, np.append(prior, 0))[:, :-1]


def fit_judges(data: Sequence[Graded], fields: int, prior: Floats) -> list[Judge]:
    """`prior` ranks candidates fairly well before any fit."""
    data, width = [each for each in data if each.candidates], len(prior) + 2
    ranks, answerable, right, also = _fit_ranks(data, fields, prior), _Rows(width), _Rows(width), _Rows(width)
    present, absent = (np.bincount([e.field for e in data if e.present == is_], minlength=fields) for is_ in (1, 0))
    for each in data:
        first, *others = choices(ranks[each.field], each.candidates)
        answerable.add(each.field, first.inputs, each.present)
        if not each.present:
            continue
        for rows, (answer, inputs) in ((right, first), *((also, other) for other in others[:_LATER_CHOICES])):
            rows.add(each.field, inputs, (answer.start, answer.end) in each.rights)
        # A field that every labelled document has may still be absent from the next. It would look like this.
        rest = [candidate for candidate, grade in zip(each.candidates, each.grades, strict=True) if not grade]
        if rest and absent[each.field] < 2:
            answerable.add(each.field, choices(ranks[each.field], rest)[0].inputs, False, 1 / present[each.field])
    fits = (rows.fit(fields, own_slopes=0.1) for rows in (answerable, right, also))
    return [Judge(*weights) for weights in zip(ranks, *fits, strict=True)]
