"""Lines of cells as text: tabs in tables, and a blank line between paragraphs."""

import itertools
from collections.abc import Iterator, Sequence

from .geometry import Line, spanning
from .order import ENDED


def _under(line: Line, columns: Line) -> list[str]:
    """Its cells' texts, with the empty ones too if each stands in just one column."""
    places = [[at for at, column in enumerate(columns) if column.gap(cell) < 0] for cell in line]
    texts = {found[0]: cell.text for found, cell in zip(places, line, strict=True) if len(found) == 1}
    if len(texts) < len(line):
        return [cell.text for cell in line]
    return [texts.get(at, "") for at in range(max(texts) + 1)]


def _table(rows: Sequence[Line]) -> Iterator[str]:
    most = max(map(len, rows))
    columns = [spanning(cells, "") for cells in zip(*(row for row in rows if len(row) == most), strict=True)]
    for row in rows:
        texts = _under(row, columns) if len(row) < most else [cell.text for cell in row]
        is_field = len(row) == 2 and row[0].text.endswith(":") and not row[1].text.endswith(":")
        is_prose = len(rows) == 1 and all(text.endswith((".", ",", ";")) for text in texts[:-1])
        yield " ".join(filter(None, texts)) if is_field or is_prose else "\t".join(texts)


def page_text(lines: Sequence[Line]) -> str:
    texts: list[str] = []
    for is_table, group in itertools.groupby(lines, lambda line: len(line) > 1):
        rows = list(group)
        texts += _table(rows) if is_table else (line[0].text for line in rows)
    drops = [above[0].y - below[0].y for above, below in itertools.pairwise(lines)]
    usual = sorted(drop for drop in drops if drop > 0) or [0]
    pitch = usual[len(usual) // 4]
    for at, (above, below) in enumerate(itertools.pairwise(lines)):
        in_table = min(len(above), len(below)) > 1 and (above[-1].gap(below[-1]) < 0 or len(above) == len(below))
        apart = drops[at] > 1.3 * max(pitch, below[0].size) and not in_table
        texts[at] += "\n\n" if apart or (drops[at] < 0 and ENDED.search(above[-1].text)) else "\n"
    return "".join(texts)


def page_break(before: Sequence[Line], after: Sequence[Line]) -> str:
    """A sentence or a table may run on."""
    if not before or not after:
        return "\n\n"
    last = before[-1]
    runs_on = len(last) == 1 and last[0].text.count(" ") > 3 and not ENDED.search(last[0].text)
    return "\n" if runs_on or len(last) == len(after[0]) > 2 else "\n\n"
