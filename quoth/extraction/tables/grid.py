"""A table as it was found: all its columns, and all its rows, whether or not they are items."""

import itertools
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...text import model_text as shown
from ...text.cutting import Span
from ...text.model_text import ModelText
from .lines import is_figure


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


def _text(model_text: ModelText, span: Span | None) -> str:
    return " ".join(model_text.text[slice(*span)].split()) if span else ""


def _rows(model_text: ModelText, cells: list[shown.Cell]) -> Iterator[Row]:
    for _, same in itertools.groupby(cells, lambda cell: model_text.segment_at(cell.start)):
        filled = ((cell, _text(model_text, cell[:2])) for cell in same if model_text.is_quotable(cell.start, cell.end))
        if row := {
            c.column: Cell((model_text.to_source(c.start, c.end),), text, is_figure(text)) for c, text in filled
        }:
            yield row


def _is_header(row: Row) -> bool:
    return len(row) > 1 and not any(cell.is_figure for cell in row.values())


def stated_grids(model_text: ModelText) -> Generator[int, None, list[Grid]]:
    """The tables that a file states or a text's separators show. One goes on where its header repeats, or has none."""
    grids, by_header = list[Grid](), dict[tuple[str, ...], Grid]()
    for _, same in itertools.groupby(model_text.cells, lambda cell: cell.table):
        cells = list(same)
        yield 30 * len(cells)
        rows, width = list(_rows(model_text, cells)), 1 + max(cell.column for cell in cells)
        names = {cell.column: _text(model_text, cell.header) for cell in cells if cell.header}
        titles = next((at for at, row in enumerate(rows) if len(row) > 1), 0)
        if not names and rows and _is_header(rows[titles]):
            names, rows = {at: cell.text for at, cell in rows[titles].items()}, rows[titles:]
        headers = tuple(names.get(at, "") for at in range(width))
        rows = [row for row in rows if any(cell.text not in headers[at] for at, cell in row.items())]
        goes_on = grids[-1] if grids and not names and len(grids[-1].headers) == width else None
        if earlier := goes_on or by_header.get(headers):
            earlier.rows.extend(rows)
        else:
            first = model_text.segment_at(cells[0].start)
            grids.append(
                Grid([*headers], rows, " ".join(map(model_text.shown, model_text.segments[first - 1 : first])))
            )
            by_header |= {headers: grids[-1]} if names else {}
    return [grid for grid in grids if grid.rows]
