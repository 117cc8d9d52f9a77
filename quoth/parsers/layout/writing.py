"""Lines of cells as text: tabs in tables, and a blank line between paragraphs."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..building import Builder
from ..marks import PAGE
from ..tables import Row
from .geometry import Line, Piece, spanning
from .margins import Running
from .wording import ENDED

_MOST_BETWEEN = 3  # lines of one cell, between two rows of a table
_ROW_PITCH = 3.5  # how many times its own height such a line may be from the one above it


@dataclass(slots=True)
class _Placed:
    line: Line
    page: int
    before: str  # what parts it from the line above
    opens_pages: int = 0

    def marked(self, text: str) -> str:
        return PAGE * self.opens_pages + text


@dataclass(slots=True)
class _Stretch:
    """One line of prose, or lines that share a grid of columns."""

    placed: list[_Placed]
    columns: Line = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    running: list[Line] = field(default_factory=list)  # to be written after it


def _gaps(lines: Sequence[Line]) -> Iterator[str]:
    drops = [above[0].y - below[0].y for above, below in itertools.pairwise(lines)]
    usual = sorted(drop for drop in drops if drop > 0) or [0]
    pitch = usual[len(usual) // 4]
    for drop, (above, below) in zip(drops, itertools.pairwise(lines), strict=True):
        in_table = min(len(above), len(below)) > 1 and (above[-1].gap(below[-1]) < 0 or len(above) == len(below))
        apart = drop > 1.3 * max(pitch, below[0].size) and not in_table
        if apart and drop < 1.6 * pitch and below[0].text[0].islower() and len(above) == len(below) == 1:
            apart = bool(ENDED.search(above[0].text))  # a raised digit, or OCR, moves a line a little
        yield below[0].before or ("\n\n" if apart or (drop < 0 and ENDED.search(above[-1].text)) else "\n")


def _page_break(last: Line, first: Line) -> str:
    """A sentence or a table may run on."""
    runs_on = len(last) == 1 and last[0].text.count(" ") > 3 and not ENDED.search(last[0].text)
    return "\n" if runs_on or len(last) == len(first) > 2 else "\n\n"


def _placed(pages: Sequence[Sequence[Line]]) -> Iterator[_Placed]:
    last, last_number = Line(), 1
    for number, lines in enumerate(pages, 1):
        if lines:
            before = _page_break(last, lines[0]) if last and number == last_number + 1 else "\n\n"
            yield _Placed(lines[0], number, before if last else "", number - last_number)
            yield from (_Placed(line, number, gap) for line, gap in zip(lines[1:], _gaps(lines), strict=True))
            last, last_number = lines[-1], number


def _under(line: Line, columns: Line) -> dict[int, Piece] | None:
    """Its cells by their columns, if each stands in just one."""
    if len(line) == len(columns):
        return dict(enumerate(line))
    places = [[at for at, column in enumerate(columns) if column.gap(cell) < 0] for cell in line]
    cells = {found[0]: cell for found, cell in zip(places, line, strict=True) if len(found) == 1}
    return dict(sorted(cells.items())) if len(cells) == len(line) else None


def _row(placed: _Placed, columns: Line, *, is_alone: bool = False) -> Row:
    """It leaves the line's cells in the order in which they are written."""
    line = placed.line
    texts, aligned = [cell.text for cell in line], _under(line, columns)
    is_field = len(line) == 2 and texts[0].endswith(":") and not texts[1].endswith(":")
    if len(line) == 1:  # elsewhere than in the first column, it is more often the rest of a wrapped cell
        aligned = aligned if aligned and 0 in aligned and not texts[0][0].islower() else None
    elif is_field or (is_alone and all(text.endswith((".", ",", ";")) for text in texts[:-1])):
        texts, aligned = [" ".join(texts)], None
    if aligned:
        line[:], texts = aligned.values(), [aligned[at].text if at in aligned else "" for at in range(len(columns))]
    is_bold, after_gap = all(cell.is_bold for cell in line), placed.before != "\n"
    texts[0] = placed.marked(texts[0])
    return Row(texts, is_bold=is_bold, is_aligned=bool(aligned), after_gap=after_gap, before=placed.before)


def _goes_on(table: _Stretch, between: Sequence[_Placed], group: Sequence[_Placed]) -> bool:
    """Whether these rows are more of a table, after a few other lines or a page break."""
    first, columns = group[0].line, table.columns
    steps = itertools.pairwise([table.placed[-1], *between, group[0]])
    if any(a.page == b.page and not 0 < a.line[0].y - b.line[0].y < _ROW_PITCH * b.line[0].size for a, b in steps):
        return False
    if max(len(each.line) for each in group) > len(columns):
        return False
    if len(first) < len(columns):
        return _under(first, columns) is not None
    astray = sum(column.gap(cell) > cell.size for column, cell in zip(columns, first, strict=True))
    return 2 * astray < len(columns) or (not between and group[0].before == "\n")


def _stretches(lines: Iterator[_Placed]) -> list[_Stretch]:
    stretches, latest = list[_Stretch](), -1  # the index of the last table
    for (has_cells, _), same in itertools.groupby(lines, lambda each: (len(each.line) > 1, each.page)):
        if not has_cells:
            stretches += (_Stretch([each]) for each in same)
            continue
        group, is_near = list(same), latest >= max(0, len(stretches) - 1 - _MOST_BETWEEN)
        between = [each.placed[0] for each in stretches[latest + 1 :]] if is_near else []
        if is_near and _goes_on(table := stretches[latest], between, group):
            del stretches[latest + 1 :]
            table.placed += between + group
            table.rows += (_row(each, table.columns) for each in between)
        else:
            most = max(len(each.line) for each in group)
            full = (each.line for each in group if len(each.line) == most)
            latest, table = len(stretches), _Stretch(group, [spanning(cells, "") for cells in zip(*full, strict=True)])
            stretches.append(table)
        table.rows += (_row(each, table.columns, is_alone=len(group) == 1) for each in group)
    return stretches


def _place_running(stretches: Sequence[_Stretch], running: Sequence[Running]) -> None:
    """Each goes where a page that shows it has a paragraph's end, or a sentence's, and else after the text."""
    paragraph_ends, sentence_ends = {stretches[-1].placed[-1].page: stretches[-1]}, dict[int, _Stretch]()
    for stretch, after in reversed(list(itertools.pairwise(stretches))):
        last = stretch.placed[-1]
        if after.placed[0].before != "\n":
            paragraph_ends.setdefault(last.page, stretch)
        elif stretch.rows or ENDED.search(last.line[-1].text):
            sentence_ends.setdefault(last.page, stretch)
    for by_page in running:
        pages = sorted(by_page, reverse=True)
        places = ((ends[page], page) for ends in (paragraph_ends, sentence_ends) for page in pages if page in ends)
        stretch, page = next(places, (stretches[-1], pages[0]))
        stretch.running.append(by_page[page])


def write_pages(pages: Sequence[Sequence[Line]], running: Sequence[Running], builder: Builder) -> tuple[str, bytes]:
    """The text for the builder, and its glyph runs."""
    stretches, texts, lines, gap = _stretches(_placed(pages)), list[str](), list[Line](), ""
    _place_running(stretches, running)
    for stretch in stretches:
        first = stretch.placed[0]
        texts += gap or first.before, builder.grid(stretch.rows) if stretch.rows else first.marked(first.line[0].text)
        for line in stretch.running:
            texts += "\n\n", "\t".join(_row(_Placed(line, 0, ""), line, is_alone=True).cells)
        lines += (*(each.line for each in stretch.placed), *stretch.running)
        gap = "\n\n" if stretch.running else ""
    texts.append(PAGE * (len(pages) - stretches[-1].placed[-1].page))
    return "".join(texts), b"".join(cell.runs for line in lines for cell in line)
