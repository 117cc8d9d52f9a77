"""What labels add to log odds that are known already: a softmax over options with hashed features."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from ..extraction.layout.tokens import Floats


class Option(NamedTuple):
    keys: Sequence[int]
    odds: float
    is_right: bool


def fit_offsets(
    groups: Sequence[tuple[float, Sequence[Option]]], spread: float, kept: Container[int] | None = None
) -> dict[int, float]:
    """Each group has its weight, and at least one right option. `spread` is that of a weight before any label."""
    options = [option for _, group in groups for option in group]
    keys = sorted({key for each in options for key in each.keys if kept is None or key in kept})
    if not keys:
        return {}
    columns = {key: at for at, key in enumerate(keys)}
    entries = [(row, columns[key]) for row, each in enumerate(options) for key in each.keys if key in columns]
    inputs = sparse.csr_matrix((np.ones(len(entries)), np.array(entries).T), (len(options), len(keys)))
    owners = np.repeat(range(len(groups)), [len(group) for _, group in groups])
    counts = np.array([count for count, _ in groups])
    odds, rights = np.array([(each.odds, each.is_right) for each in options], float).T

    def loss(weights: Floats) -> tuple[float, Floats]:
        shares = np.exp(np.clip(odds + inputs @ weights, -50, 50))
        every, right = np.bincount(owners, shares), np.bincount(owners, shares * rights)
        slopes = inputs.T @ (counts[owners] * shares * (1 / every[owners] - rights / right[owners]))
        return float(counts @ np.log(every / right) + weights @ weights / (2 * spread**2)), slopes + weights / spread**2

    found = optimize.minimize(loss, np.zeros(len(keys)), jac=True, method="L-BFGS-B").x
    return {key: round(float(weight), 2) for key, weight in zip(keys, found, strict=True) if abs(weight) >= 0.01}
