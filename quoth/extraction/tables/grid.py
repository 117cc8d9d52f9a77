"""A table as it was found: all its columns, and all its rows, whether or not they are items."""

import itertools
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from ...text import model_text as shown
from ...text.cutting import Span
from ...text.model_text import ModelText
from .lines import is_figure

_MOST_HEADER_ROWS = 4
_AMOUNT = regex.compile(r"\d[.,]\d\d\b(?![.,/])")


class Cell(NamedTuple):
    spans: tuple[Span, ...]  # in the source. The text may have other cells between the lines of one that wraps
    text: str
    is_figure: bool


Row = dict[int, Cell]  # by column


@dataclass(frozen=True, eq=False)
class Grid:
    headers: list[str]  # one for each column, from the left. It may be empty
    rows: list[Row]
    caption: str = ""
    is_stated: bool = True  # as against found by where its figures stand


def _text(model_text: ModelText, span: Span) -> str:
    return " ".join(model_text.text[slice(*span)].split())


def _rows(model_text: ModelText, cells: Iterable[shown.Cell]) -> Iterator[Row]:
    for _, same in itertools.groupby(cells, lambda cell: model_text.segment_at(cell.start)):
        texts = {cell: _text(model_text, cell[:2]) for cell in same if model_text.is_quotable(cell.start, cell.end)}
        if texts:
            yield {c.column: Cell((model_text.to_source(*c[:2]),), text, is_figure(text)) for c, text in texts.items()}


def _has_figures(row: Row) -> bool:
    return any(cell.is_figure for cell in row.values())


def _header_rows(rows: Sequence[Row], stated: int) -> int:
    """How many of the first rows are titles, or name the columns. Above figures, words do so whatever the file says."""
    if 2 * sum(map(_has_figures, rows)) < len(rows) - _MOST_HEADER_ROWS or not any(map(_has_figures, rows[stated:])):
        return stated or min(len(rows) - 1, 1 + next((at for at, row in enumerate(rows) if len(row) > 1), 0))
    if any(_AMOUNT.search(cell.text) for row in rows[:stated] for cell in row.values()):
        return 0  # the first row on a new page
    wordy = list(itertools.takewhile(lambda row: not _has_figures(row), rows[stated:_MOST_HEADER_ROWS]))
    widest = max(map(len, (*rows[:stated], *wordy)), default=0)
    is_full = stated and len(rows[stated - 1]) == widest
    return stated if is_full else stated + next((at + 1 for at, row in enumerate(wordy) if len(row) == widest > 1), 0)


def _grid(model_text: ModelText, cells: list[shown.Cell], header: Sequence[shown.Cell]) -> Grid:
    stated = list(_rows(model_text, header))
    rows, width = [*stated, *_rows(model_text, cells)], 1 + max(cell.column for cell in (*header, *cells))
    count = _header_rows(rows, len(stated)) if rows else 0
    heads = [row for row in rows[:count] if len(row) > 1]
    spanning = {cell.column: _text(model_text, cell.header) for cell in cells if cell.header and count == len(stated)}
    headers = [spanning.get(at) or " ".join(row[at].text for row in heads[-1:] if at in row) for at in range(width)]
    first = model_text.segment_at((header or cells)[0].start)
    titles = [cell.text for row in rows[:count] if len(row) == 1 for cell in row.values()]
    caption = " ".join([*map(model_text.shown, model_text.segments[max(0, first - 1) : first]), *titles])
    return Grid(headers, [row for row in rows[count:] if not any(_repeats(row, each) for each in heads)], caption)


def _repeats(row: Row, header: Row) -> bool:
    return [cell.text for cell in row.values()] == [cell.text for cell in header.values()]


def stated_grids(model_text: ModelText) -> Generator[int, None, list[Grid]]:
    """The tables that a file states or a text's separators show. One goes on where its header repeats, or has none."""
    grids, by_header = list[Grid](), dict[tuple[str, ...], Grid]()
    headers = {table: list(same) for table, same in itertools.groupby(model_text.header_cells, lambda cell: cell.table)}
    for table, same in itertools.groupby(model_text.cells, lambda cell: cell.table):
        cells = list(same)
        yield 30 * len(cells)
        grid = _grid(model_text, cells, headers.get(table, ()))
        goes_on = grids and not any(grid.headers) and len(grids[-1].headers) == len(grid.headers)
        if earlier := grids[-1] if goes_on else by_header.get(tuple(grid.headers)):
            earlier.rows.extend(grid.rows)
        else:
            grids.append(grid)
            by_header |= {tuple(grid.headers): grid} if any(grid.headers) else {}
    return [grid for grid in grids if grid.rows]
