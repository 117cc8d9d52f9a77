"""A table's column from top to bottom, past notes, page breaks and repeated headers."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from .model_text import Cell, ModelText
from .tables import as_row

_SHAPES = {
    "date": regex.compile(r"\d{1,4}([./-])\w{1,3}\1\d{1,4}|\d\d? \p{L}{3,9},? \d{4}|\p{L}{3,9}\.? \d\d?, \d{4}"),
    "amount": regex.compile(r"[-+(\u2212]?(?:\p{Lu}{0,3}\p{Sc}? ?)[-(]?\d[\d.,' ]*\)?-? ?(?:%|\p{Sc}|\p{Lu}{2,3})?\)?"),
}
_NOTE = 3  # segments that may stand between two rows of one table
_ALIKE = 0.7  # the share of cells that two rows of one table have in the same shape


class Column(NamedTuple):
    cells: list[Cell]
    is_whole: bool  # False if lines beside the table may be more of its rows


class _Table(NamedTuple):
    rows: list[list[Cell]]
    headers: list[str]
    shapes: dict[int, str]  # the usual one of each column
    width: int  # of the usual row
    segments: range


def _shape(model_text: ModelText, cell: Cell) -> str:
    text = model_text.text[cell.start : min(cell.end, cell.start + 40)]
    return next((name for name, pattern in _SHAPES.items() if pattern.fullmatch(text)), "text")


def _table(model_text: ModelText, cells: Sequence[Cell]) -> _Table:
    rows = [list(row) for _, row in itertools.groupby(cells, lambda cell: model_text.segment_at(cell.start))]
    sample = rows[:20]
    ((width, _),) = Counter(row[-1].column + 1 for row in sample).most_common(1)
    usual = (cell for row in sample if row[-1].column + 1 == width for cell in row)
    seen = Counter((cell.column, _shape(model_text, cell)) for cell in usual)
    shapes = {column: shape for (column, shape), _ in reversed(seen.most_common())}
    headers = sorted({model_text.text[slice(*cell.header)] for row in sample for cell in row if cell.header})
    segments = range(model_text.segment_at(cells[0].start), model_text.segment_at(cells[-1].start) + 1)
    return _Table(rows, headers, shapes, width, segments)


def _goes_on(table: _Table, other: _Table, *, is_near: bool) -> bool | None:
    """Whether another table is more of this one. None if it may be, with its first row taken for a header."""
    if other.headers and other.headers == table.headers:
        return True
    alike = sum(other.shapes.get(column) == shape for column, shape in table.shapes.items())
    if other.width != table.width or alike < _ALIKE * len(table.shapes):
        return False
    has_figures = set(table.shapes.values()) != {"text"}
    if other.headers and table.headers:
        return None if is_near and not has_figures else False
    starts_anew = bool(other.headers) and other.segments[0] > table.segments[0]
    return (is_near or (has_figures and table.width > 2)) and not starts_anew


def _cells_in(model_text: ModelText, table: _Table, rows: Sequence[list[Cell]], column: int) -> Iterator[Cell]:
    """A row that lacks a cell may have moved the rest to the left."""
    shape = table.shapes.get(column)
    for row in rows:
        by_column, lacking = {cell.column: cell for cell in row}, table.width - 1 - row[-1].column
        own, moved = by_column.get(column), by_column.get(column - lacking)
        own_fits, moved_fits = (each is not None and _shape(model_text, each) == shape for each in (own, moved))
        if shape != "text" and moved and moved_fits and not own_fits:
            yield moved
        elif own:
            yield own


def _has_stray_row(model_text: ModelText, table: _Table) -> bool:
    """Whether a line soon after the table has as many cells as its rows, and was not taken for one."""
    segments = model_text.segments[table.segments.stop : table.segments.stop + _NOTE]
    rows = (as_row(model_text.source[slice(*segment.source)]) for segment in segments if segment.kind != "row")
    return any(row and row.may_open and len(row.cells) == table.width > 2 for row in rows)


def column_of(model_text: ModelText, cell: Cell) -> Column:
    by_table = itertools.groupby(model_text.cells, lambda each: each.table)
    tables = {key: _table(model_text, list(cells)) for key, cells in by_table}
    own, is_whole = tables[cell.table], True
    taken = {cell.table: own}
    for keys in ([key for key in tables if key > cell.table], [key for key in reversed(tables) if key < cell.table]):
        last = own
        for key in keys:
            other = tables[key]
            upper, lower = sorted((last.segments, other.segments), key=lambda segments: segments.start)
            between = model_text.segments[upper.stop : lower.start]
            is_near = len(between) <= _NOTE and not any(segment.level for segment in between)
            goes_on = _goes_on(own, other, is_near=is_near)
            is_whole &= goes_on is not None
            if goes_on:
                taken[key] = last = other
    cells = [each for key in sorted(taken) for each in _cells_in(model_text, own, taken[key].rows, cell.column)]
    return Column(cells, is_whole and not any(_has_stray_row(model_text, table) for table in taken.values()))
