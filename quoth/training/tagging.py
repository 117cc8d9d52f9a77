"""Fitting a field's tagger: where its labels start, and where they stop."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from ..qa.learnt.candidates import Located
from ..qa.learnt.features import Keys, look_up
from ..qa.learnt.locator import Sparse
from ..qa.learnt.tagger import Linear, Tagger
from .cases import Case
from .locating import as_matrix, shared_keys

_RIVAL_PARTS, _ENDS_BEYOND, _C = 5, 6, 1.0
Marks = list[tuple[Keys, bool]]


def _fit(documents: Sequence[Marks], prior: float) -> Linear:
    known = shared_keys([np.concatenate([keys for keys, _ in marks]) for marks in documents if marks])
    bags, targets = [keys for marks in documents for keys, _ in marks], [is_ for marks in documents for _, is_ in marks]
    if len(set(targets)) < 2 or not len(known):
        return Linear(known[:0], np.array([prior], np.float32))
    columns, found = look_up(known, np.concatenate(bags))
    rows = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])[found]
    inputs = as_matrix(Sparse(np.ones(len(rows)), rows, columns), (len(bags), len(known)))
    model = LogisticRegression(C=_C, solver="liblinear", intercept_scaling=5, tol=0.01, random_state=0)
    model.fit(inputs, targets)
    return Linear(known, np.append(model.coef_[0], model.intercept_).astype(np.float32))


def _starts(case: Case, located: Sequence[Located]) -> Marks:
    """A label's words in another place are neither right nor wrong."""
    edges, text = case.text.edges, case.text.document.view.text
    right, labels = {start for start, _ in case.places}, [text[start:end].lower() for start, end in case.places]
    parts = {*case.parts, *(each.part for each in located[:_RIVAL_PARTS])}
    others = (at for part in sorted(parts) for at in edges.starts(part))
    wrong = [at for at in others if not any(text[at : at + len(label)].lower() == label for label in labels)]
    return [(edges.keys(at), at in right) for at in (*sorted(right), *wrong)]


def _stops(case: Case) -> Marks:
    edges, marks = case.text.edges, []
    for start, end in case.places:
        ends = edges.ends(start)
        others = [at for at in ends if at < end] + [at for at in ends if at > end][:_ENDS_BEYOND]
        marks += [(edges.keys(at), at == end) for at in (end, *others)]
    return marks


class Tagging:
    """The marks of a field's cases, from which each fold's tagger is fitted."""

    def __init__(self, located: Mapping[Case, Sequence[Located]]) -> None:
        self._marks = {case: (_starts(case, parts), _stops(case)) for case, parts in located.items()}

    def fit(self, without_fold: int | None = None) -> Tagger:
        marks = {case: each for case, each in self._marks.items() if case.fold != without_fold}
        lengths = np.log([end - start for case in marks for start, end in case.places] or [20])
        starts, stops = (_fit([each[side] for each in marks.values()], prior) for side, prior in enumerate((-5, -1)))
        return Tagger(starts, stops, np.array([lengths.mean(), lengths.std() + 0.2 + 1 / len(lengths)]))
