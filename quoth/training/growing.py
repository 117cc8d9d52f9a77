"""Fitting when a passage should take in the part beside it."""

from collections.abc import Iterable

from ..qa.learnt import locator
from ..qa.learnt.candidates import dice
from ..qa.learnt.features import Floats
from ..qa.learnt.growing import Growth
from .cases import Case
from .judging import passage_grade
from .regression import Rows

_INPUTS = len(locator.SIGNALS) + 7


def _worth(case: Case, run: range) -> float:
    parts = case.text.document.view.parts
    fit = max(dice((parts[run[0]].start, parts[run[-1]].end), place) for place in case.places)
    return passage_grade(fit)


def fit_growth(data: Iterable[tuple[int, Case, Growth]], fields: int) -> Floats:
    """Weights for each field. A step counts by how much it would gain or lose."""
    rows = Rows(_INPUTS)
    for field, case, growth in data:
        run: range | None = growth.first
        while run and case.places:
            steps = [(_worth(case, longer) - _worth(case, run), longer, inputs) for longer, inputs in growth.steps(run)]
            for gain, _, inputs in steps:
                rows.add(field, inputs, gain > 0, 3 * abs(gain))
            best = max(steps, key=lambda step: step[0], default=None)
            run = best[1] if best and best[0] > 0 else None
    return rows.fit(fields)
