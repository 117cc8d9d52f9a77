"""Folds for cross-validation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold


def fold_of_each(groups: Sequence[str], most: int) -> NDArray[np.intp]:
    """The members of a group stay together. The split is seeded."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}  # a group may be a long text
    numbered, folds = [numbers[group] for group in groups], np.zeros(len(groups), np.intp)
    if len(numbers) > 1:
        splitter = GroupKFold(min(most, len(numbers)), shuffle=True, random_state=0)
        for fold, (_, held_out) in enumerate(splitter.split(numbered, groups=numbered)):
            folds[held_out] = fold
    return folds
