"""Logistic models that all fields share, and from which each differs as far as its own labels show."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from ..extraction.layout.tokens import Floats

_OWN_SLOPES, _OWN_BIAS = 0.25, 1.5  # how freely a field may differ


class Rows:
    """The data of one model. Each input ends in a 1 for the bias."""

    def __init__(self, width: int) -> None:
        self._width, self._blocks = width, list[tuple[Floats, ...]]()

    def add(self, field: int, inputs: Floats, targets: Floats | float, count: float = 1.0) -> None:
        inputs = np.atleast_2d(inputs)
        self._blocks.append((inputs, *(np.broadcast_to(each, len(inputs)) for each in (field, targets, count))))

    def fit(
        self, fields: int, prior: Floats | None = None, own_slopes: float = _OWN_SLOPES, trust: float = 1
    ) -> Floats:
        """Weights for each field. With few rows they stay near a multiple of `prior`, or else near zero.

        More `trust` in the prior holds them nearer.
        """
        prior = np.zeros(self._width) if prior is None else prior
        if not self._blocks:
            return np.tile(prior, (fields, 1))
        inputs, owners, targets, counts = map(np.concatenate, zip(*self._blocks, strict=True))
        mean, spread = np.append(inputs.mean(0)[:-1], 0), np.append(trust * (inputs.std(0)[:-1] + 0.05), 1)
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
