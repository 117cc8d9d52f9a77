"""Fitting a field's boundaries: where its labels start, and where they stop."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from ..extraction.learnt.boundaries import BoundaryScorer, Linear
from ..extraction.learnt.candidates import RankedSegment
from ..extraction.learnt.features import Keys, look_up
from ..extraction.learnt.segment_ranker import Sparse
from .datasets import FieldExample
from .segment_ranking import as_matrix, shared_keys

_RIVAL_SEGMENTS, _ENDS_BEYOND, _C = 5, 6, 1.0
Rows = list[tuple[Keys, bool]]  # the features of an edge, and whether it is a label's


def _fit(documents: Sequence[Rows], prior: float) -> Linear:
    known = shared_keys([np.concatenate([keys for keys, _ in rows]) for rows in documents if rows])
    edges, targets = [keys for rows in documents for keys, _ in rows], [is_ for rows in documents for _, is_ in rows]
    if len(set(targets)) < 2 or not len(known):
        return Linear(known[:0], np.empty(0, np.float32), prior)
    columns, found = look_up(known, np.concatenate(edges))
    owners = np.repeat(np.arange(len(edges)), [len(keys) for keys in edges])[found]
    inputs = as_matrix(Sparse(np.ones(len(owners)), owners, columns), (len(edges), len(known)))
    model = LogisticRegression(C=_C, solver="liblinear", intercept_scaling=5, tol=0.01, random_state=0)
    model.fit(inputs, targets)
    return Linear(known, model.coef_[0].astype(np.float32), float(model.intercept_[0]))


def _starts(case: FieldExample, likeliest: Sequence[RankedSegment]) -> Rows:
    """A label's words in another place are neither right nor wrong."""
    edges, text = case.text.edges, case.text.document.model_text.text
    right, labels = {start for start, _ in case.places}, [text[start:end].lower() for start, end in case.places]
    segments = {*case.segments, *(each.segment for each in likeliest[:_RIVAL_SEGMENTS])}
    others = (at for segment in sorted(segments) for at in edges.starts(segment))
    wrong = [at for at in others if not any(text[at : at + len(label)].lower() == label for label in labels)]
    return [(edges.keys(at), at in right) for at in (*sorted(right), *wrong)]


def _stops(case: FieldExample) -> Rows:
    edges, rows = case.text.edges, []
    for start, end in case.places:
        ends = edges.ends(start)
        others = [at for at in ends if at < end] + [at for at in ends if at > end][:_ENDS_BEYOND]
        rows += [(edges.keys(at), at == end) for at in (end, *others)]
    return rows


class BoundaryData:
    """The rows of a field's examples, from which each fold's scorer is fitted."""

    def __init__(self, likeliest: Mapping[FieldExample, Sequence[RankedSegment]]) -> None:
        self._rows = {case: (_starts(case, segments), _stops(case)) for case, segments in likeliest.items()}

    def fit(self, without_fold: int | None = None) -> BoundaryScorer:
        rows = {case: each for case, each in self._rows.items() if case.fold != without_fold}
        lengths = np.log([end - start for case in rows for start, end in case.places] or [20])
        starts, stops = (_fit([each[side] for each in rows.values()], prior) for side, prior in enumerate((-5, -1)))
        return BoundaryScorer(starts, stops, float(lengths.mean()), float(lengths.std() + 0.2 + 1 / len(lengths)))
