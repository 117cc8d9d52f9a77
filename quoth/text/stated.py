"""The blocks that a parser stated, as `blocks.py` would have inferred them."""

import bisect
import itertools
from collections.abc import Iterator, Sequence

from ..document import Block, Cell, Document
from .blocks import TextBlock
from .cutting import BLOCK, Span
from .tables import LONGEST_HEADER


def unstated(document: Document, start: int, end: int) -> Iterator[Span]:
    """The stretches of `text[start:end]` that are in no block. Only these can have markup."""
    blocks = document.blocks
    first = bisect.bisect_right(blocks, start, key=lambda block: block.end)
    inside = blocks[first : bisect.bisect_left(blocks, end, key=lambda block: block.start)]
    for (_, left), (right, _) in itertools.pairwise([(0, start), *((b.start, b.end) for b in inside), (end, 0)]):
        if document.text[left:right].strip():
            yield left, right


class Rows:
    """`seen` is the text without what is hidden, and `origins` says where each character of it stood."""

    def __init__(self, seen: str, origins: Sequence[int]) -> None:
        self._seen, self._origins = seen, origins

    def _span(self, cell: Cell) -> Span:
        start, end = (bisect.bisect_left(self._origins, at) for at in (cell.start, cell.end))
        text = self._seen[start:end]
        start += len(text) - len(text.lstrip())
        return start, start + len(text.strip())

    def _headers(self, cell: Cell) -> list[Span]:
        if cell.header is None:
            return []
        start, end = self._span(cell.header)
        return self._headers(cell.header) + ([(start, end)] if 0 < end - start <= LONGEST_HEADER else [])

    def of(self, table: Block) -> Iterator[TextBlock]:
        opens = True
        for at, row in enumerate((*table.header, *table.rows)):
            cells, is_header = [self._span(cell) for cell in row], at < len(table.header)
            filled = [column for column, (start, end) in enumerate(cells) if start < end]
            if not filled or cells[-1][1] - cells[0][0] > BLOCK:  # the work on one row cannot pause
                continue
            headers = [[] if is_header else self._headers(cell) for cell in row]
            start, end = cells[filled[0]][0], cells[filled[-1]][1]
            yield TextBlock(
                "row",
                start,
                end,
                False,
                filled[0],
                cells=cells,
                headers=headers,
                is_header=is_header,
                opens_table=opens,
            )
            opens = False
