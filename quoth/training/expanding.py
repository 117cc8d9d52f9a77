"""Fitting when a passage should take in the segment beside it."""

from collections.abc import Iterable

from ..extraction.layout.tokens import Floats
from ..extraction.learnt.candidates import dice
from ..extraction.learnt.expander import EXPANSION_FEATURES, PassageExpander
from .datasets import FieldExample
from .regression import Rows
from .reranking import passage_grade


def _worth(case: FieldExample, run: range) -> float:
    segments = case.text.document.model_text.segments
    fit = max(dice((segments[run[0]].start, segments[run[-1]].end), place) for place in case.places)
    return passage_grade(fit)


def fit_expansion(data: Iterable[tuple[int, FieldExample, PassageExpander]], fields: int) -> Floats:
    """Weights for each field. A step counts by how much it would gain or lose."""
    rows = Rows(len(EXPANSION_FEATURES))
    for field, case, expander in data:
        run: range | None = expander.first
        while run and case.places:
            steps = [
                (_worth(case, longer) - _worth(case, run), longer, inputs) for longer, inputs in expander.steps(run)
            ]
            for gain, _, inputs in steps:
                rows.add(field, inputs, gain > 0, 3 * abs(gain))
            best = max(steps, key=lambda step: step[0], default=None)
            run = best[1] if best and best[0] > 0 else None
    return rows.fit(fields)
