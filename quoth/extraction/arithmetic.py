"""A field's `checks`: they choose among the candidates, and one that fails makes its cells doubtful."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..fields import Check, Field
from ..results import Answer, Rows

CANDIDATES = 5  # of each field that a check names
_MOST_COMBINATIONS = 2000
CENT = 0.0151  # how far rounding may part two amounts
# How much likelier a check is to hold of the right figures than of others. One figure often stands twice.
_OF_A_SUM, _OF_AN_EQUALITY = 30.0, 4.0
_FOR_A_BLANK, _SUREST = 5.0, 0.99
_IF_FAILED = 0.5  # the share of its score that a cell keeps

Replies = Mapping[str, Sequence[Answer]]  # by the field's name: its one answer, or the members of its list


def _amount(answer: Answer) -> float | None:
    value = answer.value.get("amount") if isinstance(answer.value, dict) else answer.value
    return float(value) if isinstance(value, int | float) else None


def _owner(term: str, fields: Mapping[str, Field]) -> str | None:
    tables = (name for name, field in fields.items() for column, _ in field.columns if term == f"{name}.{column}")
    return term if term in fields else next(tables, None)


def _shown(amount: float) -> str:
    return f"{amount:.4f}".rstrip("0").rstrip(".") if round(amount, 2) != round(amount, 4) else f"{amount:.2f}"


class Equation:
    """One check, with the field that each of its terms is in."""

    def __init__(self, name: str, check: Check, owners: Mapping[str, str]) -> None:
        self._name, self._check, self._owners = name, check, {name: name, **owners}
        self.names = list(dict.fromkeys(self._owners.values()))

    def _cells(self, term: str, replies: Replies) -> list[Answer]:
        owner = self._owners[term]
        rows = (row for each in replies[owner] if isinstance(each, Rows) for row in each.rows)
        cells = replies[owner] if owner == term else [row[term[len(owner) + 1 :]] for row in rows]
        return [each for each in cells if each.answer]

    def _sides(self, replies: Replies) -> tuple[float, float, float] | None:
        """What the field is, what it should be, and how far rounding may part them. None if that cannot be said."""
        check, cells = self._check, {term: self._cells(term, replies) for term in self._owners}
        needed = (self._name, *(check.terms if check.is_product else check.terms[:1]))
        if not all(cells[term] for term in needed) or any(_amount(e) is None for c in cells.values() for e in c):
            return None
        totals = {term: math.fsum(_amount(each) or 0 for each in own) for term, own in cells.items()}
        terms, less = [totals[term] for term in check.terms], sum(abs(totals[term]) for term in check.minus)
        slack = CENT + (0.005 * abs(terms[0]) if check.is_product else 0)  # a price is printed rounded
        return totals[self._name], (math.prod(terms) if check.is_product else math.fsum(terms)) - less, slack

    def holds(self, replies: Replies) -> bool | None:
        sides = self._sides(replies)
        return sides and abs(sides[0] - sides[1]) <= sides[2]

    def weight(self, replies: Replies) -> float:
        """How much likelier these replies are for it. A figure that is quoted twice shows nothing."""
        if not self.holds(replies):
            return 1.0
        cells = [each for term in self._owners for each in self._cells(term, replies) if _amount(each)]
        if len({(each.document, each.start) for each in cells}) < len(cells):
            return 1.0
        return _OF_A_SUM if len(cells) > 2 else _OF_AN_EQUALITY

    def doubted(self, replies: Replies) -> dict[str, list[Answer]]:
        """The replies that it changes: none, unless it fails."""
        if (sides := self._sides(replies)) is None or self.holds(replies):
            return {}
        why = f"A check fails: {self._name} is {_shown(sides[0])}, but {self._check} is {_shown(sides[1])}."

        def doubt(answer: Answer, owner: str) -> Answer:
            if isinstance(answer, Rows):
                named = {term[len(owner) + 1 :] for term, each in self._owners.items() if each == owner}
                rows = [{n: doubt(cell, n) if n in named else cell for n, cell in row.items()} for row in answer.rows]
                answer = replace(answer, rows=tuple(rows))
            return replace(answer, score=_IF_FAILED * answer.score, warning=f"{answer.warning or ''} {why}".strip())

        return {name: [doubt(each, name) for each in replies[name]] for name in self.names}


def equations_of(fields: Mapping[str, Field]) -> Iterator[Equation]:
    """Those whose terms are all among these fields."""
    for name, field in fields.items():
        for check in field.checks:
            owners = {term: _owner(term, fields) for term in (*check.terms, *check.minus)}
            if all(owners.values()):
                yield Equation(name, check, {term: owner or "" for term, owner in owners.items()})


def _rescored(answer: Answer, score: float) -> Answer:
    """A table's cells gain or lose with it only as far as its own sum can vouch for them."""
    if not isinstance(answer, Rows) or score <= answer.score:
        return replace(answer, score=score)
    gain = (1 - score) / max(1 - answer.score, 1e-9)
    rows = [
        {
            name: replace(cell, score=1 - gain * (1 - cell.score)) if cell.type == "money" else cell
            for name, cell in row.items()
        }
        for row in answer.rows
    ]
    return replace(answer, rows=tuple(rows), score=score)


def reranked(equation: Equation, rivals: Replies, lists: Replies) -> dict[str, list[Answer]]:
    """Each field's rival answers, best first, by Bayes' rule. Where the check holds of none, nothing changes."""
    names = [name for name in equation.names if name in rivals]
    blank = [name for name in names if not rivals[name][0].answer]
    depth = max(1, int(_MOST_COMBINATIONS ** (1 / max(1, len(names)))))
    gains, total, best = {name: [0.0] * len(rivals[name]) for name in names}, 1.0, (0.0, tuple[int, ...]())
    for places in itertools.product(*(range(min(depth, len(rivals[name]))) for name in names)):
        chosen = {name: [rivals[name][at]] for name, at in zip(names, places, strict=True)}
        weight, prior = equation.weight({**lists, **chosen}), math.prod(each.score for (each,) in chosen.values())
        # A reader often leaves a figure out, and seldom takes a wrong one as surely.
        weight *= _FOR_A_BLANK ** sum(bool(chosen[n][0].answer) for n in blank if weight == _OF_A_SUM)
        total, best = total + (weight - 1) * prior, max(best, (weight * prior * (weight > 1), places))
        for name, at in zip(names, places, strict=True):
            gains[name][at] += (weight - 1) * prior
    if not best[0]:
        return {}
    is_chosen = best[0] >= math.prod(rivals[name][0].score for name in names)
    found = {}
    for name, first in zip(names, best[1] if is_chosen else [0] * len(names), strict=True):
        scored = [
            _rescored(e, min(max(e.score, _SUREST), (e.score + gain) / total))
            for e, gain in zip(rivals[name], gains[name], strict=True)
        ]
        found[name] = [scored.pop(first), *sorted(scored, key=lambda each: -each.score)]
    return found


def with_row_checks(table: Field, answer: Answer) -> Answer:
    """Those of its columns, in each row."""
    equations = list(equations_of(dict(table.columns)))
    if not (equations and isinstance(answer, Rows) and answer.rows):
        return answer
    rows = [dict(row) for row in answer.rows]
    for row, equation in itertools.product(rows, equations):
        row |= {name: each for name, (each,) in equation.doubted({name: [cell] for name, cell in row.items()}).items()}
    return replace(answer, rows=tuple(rows), score=min(answer.score, Rows.of(rows).score))
