"""Learning a table: which headers name its columns, and which words mark the rows that are no items."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..engine.jobs import Deadline, Pace
from ..evaluation.rows import CellLabel, RowLabel, matched
from ..evaluation.trials import Trial
from ..extraction.routing import conclude
from ..extraction.tables.answering import predict_rows
from ..extraction.tables.grid import Cell, Grid
from ..extraction.tables.reading import LearntTable, Tables, find_tables, header_keys, row_keys
from ..options import AnswerOptions, Habits
from ..results import VALUE_TYPES
from ..runtime import Runtime
from ..values.choices import choice_named
from .datasets import FieldDataset, FieldExample
from .softmax import Option, fit_offsets

_OF_A_HEADER, _OF_A_ROW = 4.0, 2.5  # how far one word may move the log odds
_MOST_ROWS = 20  # that a document counts for, so that a long one does not outweigh the others


class _Aligned(NamedTuple):
    """The table of a document that its labels are of."""

    grid: Grid
    odds: list[float]
    items: set[int]
    columns: dict[str, set[int]]  # for each name, those that agree best with its labels


class TableLearner:
    def __init__(self, runtime: Runtime, dataset: FieldDataset, habits: Habits) -> None:
        self._run, self._dataset, self._pace = runtime.run, dataset, Pace(Deadline(None))
        self._question = dataset.question(runtime, habits, blanks=True)
        self._options, self._columns = self._question.options or AnswerOptions(), dict(dataset.field.columns)
        self._tables = {c: self._run(find_tables(c.text.document, self._options, self._pace)) for c in dataset.cases}
        self._aligned = {case: self._align(case) for case in dataset.cases}

    def _align_with(
        self, tables: Tables, grid: Grid, odds: list[float], labels: Sequence[RowLabel]
    ) -> tuple[int, _Aligned]:
        @functools.cache
        def holds(cell: Cell, name: str, label: CellLabel) -> bool:
            column = self._columns[name]
            if column.choices:
                return label.is_in(cell.text, choice_named(cell.text, column.choices))
            return label.is_in(cell.text, value(cell, column.type) if column.type in VALUE_TYPES else None)

        value = functools.cache(lambda cell, kind: (tables.values.of(cell, kind) or (None, None))[1])

        def agreement(label: RowLabel, at: int) -> int:
            return sum(any(holds(cell, *each) for cell in grid.rows[at].values()) for each in label.items())

        pairs = {
            row: found
            for row, found in matched(labels, len(grid.rows), agreement).items()
            if 2 * found[1] >= len(labels[found[0]])
        }
        columns = dict[str, set[int]]()
        for name in self._columns:
            own = [(grid.rows[row], labels[at][name]) for row, (at, _) in pairs.items() if name in labels[at]]
            counts = Counter(at for row, label in own for at, cell in row.items() if holds(cell, name, label))
            best = {at for at, count in counts.items() if count == max(counts.values()) and 2 * count >= len(own)}
            columns |= {name: best} if best or not own else {}  # else the page was misread, which teaches nothing
        return sum(count for _, count in pairs.values()), _Aligned(grid, odds, set(pairs), columns)

    def _align(self, case: FieldExample) -> _Aligned | None:
        tables, labels = self._tables[case], case.example.rows or ()
        grids = self._run(tables.judged(self._pace)).items() if labels else ()
        agreeing, best = max(
            (self._align_with(tables, *each, labels) for each in grids), key=lambda e: e[0], default=(0, None)
        )
        return best if 2 * agreeing > sum(map(len, labels)) else None

    def _fit_rows(self, cases: Sequence[FieldExample]) -> dict[int, float]:
        groups, seen = list[tuple[float, Sequence[Option]]](), Counter[int]()
        for grid, odds, items, _ in filter(None, map(self._aligned.get, cases)):
            keys = [row_keys(row) for row in grid.rows]
            seen.update({key for each in keys for key in each})
            for at, own in enumerate(keys):
                share = min(1.0, _MOST_ROWS / (len(items) if at in items else len(keys) - len(items)))
                groups.append((share, [Option(own, odds[at], at in items), Option((), 0, at not in items)]))
        return fit_offsets(groups, _OF_A_ROW, {key for key, count in seen.items() if count > 1})

    def _groups(self, cases: Sequence[FieldExample], learnt: LearntTable) -> Iterator[tuple[str, list[Option]]]:
        for case in cases:
            aligned = self._aligned[case]
            if aligned is None and case.example.rows:
                continue
            candidates = self._run(self._tables[case].candidates(self._dataset.field, learnt, self._pace))
            for name, right in aligned.columns.items() if aligned else ((name, set[int]()) for name in self._columns):
                options = [
                    Option(header_keys(each.grid, at), fit, bool(aligned and each.grid is aligned.grid and at in right))
                    for each in candidates
                    for at, fit in each.fits[name].items()
                    if right or not aligned or each.grid is aligned.grid
                ]
                if not right or any(each.is_right for each in options):
                    yield name, [*options, Option((), 0, not right)]

    def fit(self, without_fold: int | None = None) -> LearntTable:
        cases = [case for case in self._dataset.cases if case.fold != without_fold]
        learnt = LearntTable(self._dataset.name or "", self._dataset.field.question, rows=self._fit_rows(cases))
        groups = list(self._groups(cases, learnt))
        columns = {name: [(1.0, options) for each, options in groups if each == name] for name in self._columns}
        return replace(learnt, columns={name: fit_offsets(each, _OF_A_HEADER) for name, each in columns.items()})

    def held_out(self) -> Iterator[Trial]:
        fit = functools.cache(self.fit)
        for case, tables in self._tables.items():
            found = self._run(predict_rows(self._dataset.field, [tables], fit(case.fold), self._options, self._pace))
            decision = conclude(found, self._question, self._options, [case.text.document])
            yield Trial(case.example, decision.answers, found, 0, self._options)
