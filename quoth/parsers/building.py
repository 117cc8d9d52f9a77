"""Writing a document's text, pages and blocks together.

The libraries that read a format make one string of it. So a parser gives its headings and tables to the builder, and
puts the placeholders that it gets for them into that string.
"""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..checks import is_blank
from ..document import Block, Cell, Document
from ..errors import InputError
from .marks import GLYPHS, HELD, PAGE, UNKNOWN, without_marks
from .ocr.scanner import Allowance, Scanner
from .plain import ENCODINGS, decode, not_unicode
from .tables import Row, Table, columns_under, find_tables

_PLACEHOLDER = re.compile(f"{HELD}(\\d{{1,9}}){HELD}")
_PARAGRAPH = re.compile(r"\S(?:[^\n]*\n(?=[^\S\n]*\S))*+[^\n]*")


class _Heading(NamedTuple):
    level: int
    title: str


_Held = _Heading | list[Row] | str


def _as_text(held: _Held) -> str:
    if isinstance(held, list):
        return " ".join(cell for row in held for cell in row.cells)
    return held if isinstance(held, str) else held.title


def _with_header(cell: Cell, header: Cell | None) -> Cell:
    """A header that spans two rows stands in both, and is not its own header."""
    return cell._replace(header=header.header if header and header.text == cell.text else header)


class _Writer:
    def __init__(self) -> None:
        self._pieces, self._size = list[str](), 0
        self.page_breaks: list[int] = []
        self._blocks: list[Block] = []
        self._taken: list[tuple[int, int]] = []  # the text that is no paragraph
        self._in_line = False

    def write(self, text: str) -> None:
        for index, piece in enumerate(text.split(PAGE) if text else ()):
            if index:
                self.page_breaks.append(self._size)
            self._pieces.append(piece)
            self._size += len(piece)
            self._in_line = not piece.endswith("\n") if piece else self._in_line

    def _cell(self, text: str) -> Cell:
        shown = text.replace(PAGE, "")
        start = self._size + len(shown) - len(shown.lstrip())
        self.write(text)
        return Cell(shown.strip(), start, start + len(shown.strip()))

    def _row(self, row: Row) -> list[Cell]:
        """Tabs part its cells. The empty ones at its end take no room."""
        cells = []
        for at, text in enumerate(row.cells):
            self.write("\t" if 0 < at < row.width else "")
            cells.append(self._cell(text))
        return cells

    def _table(self, table: Table, rows: Sequence[Row], cells: Sequence[list[Cell]]) -> None:
        for above, at in itertools.pairwise(table.header):
            for column, cell in enumerate(cells[at]):
                over = cells[above][rows[above].origin(column)]
                cells[at][column] = _with_header(cell, over if over.text else None)
        body = [at for at in table.body if not rows[at].is_note]
        for at in body if table.header else ():
            for column, place in columns_under(rows[at], rows[table.header[-1]]).items():
                cells[at][column] = cells[at][column]._replace(header=cells[table.header[-1]][place])
        start, end = cells[table.header.start][0].start, cells[table.body[-1]][-1].end
        header, data = (tuple(tuple(cells[at]) for at in each) for each in (table.header, body))
        self._blocks.append(Block("table", start, end, header=header, rows=data))
        self._taken.append((start, end))

    def _grid(self, rows: Sequence[Row]) -> None:
        cells = []
        for at, row in enumerate(rows):
            self.write(row.before if at else "")
            cells.append(self._row(row))
        for table in find_tables(rows):
            self._table(table, rows, cells)

    def write_held(self, held: _Held) -> None:
        """On lines of its own."""
        self.write("\n" if self._in_line else "")
        start = self._size
        if isinstance(held, list):
            self._grid(held)
            return
        if isinstance(held, str):
            self.write(held)
        else:
            title = held.title.lstrip(f"{PAGE} ")
            self.write(f"{held.title.removesuffix(title).replace(' ', '')}{'#' * held.level} ")
            cell = self._cell(title)
            self._blocks.append(Block("heading", cell.start, cell.end, held.level))
        self._taken.append((start, self._size))

    def finish(self) -> tuple[str, tuple[Block, ...]]:
        text = "".join(self._pieces)
        for (_, start), (end, _) in itertools.pairwise([(0, 0), *self._taken, (len(text), 0)]):
            for found in _PARAGRAPH.finditer(text, start, end):
                self._blocks.append(Block("paragraph", found.start(), found.start() + len(found[0].rstrip())))
        return text, tuple(sorted(self._blocks, key=lambda block: block.start))


class Builder:
    """`name` is the file's, for messages."""

    def __init__(self, name: str, allowance: Allowance) -> None:
        self.name, self.scanner = name, Scanner(name, allowance)
        self._held: dict[int, _Held] = {}
        self._unread: dict[str, None] = {}
        self._left_out: dict[str, None] = {}
        self._encodings: dict[str, None] = {}
        self.page_breaks: list[int] = []  # where the marks for new pages stood, once it has built

    def _hold(self, held: _Held) -> str:
        self._held[key := len(self._held)] = held
        return f"{HELD}{key}{HELD}"

    def _one_line(self, text: str) -> str:
        if not text.isascii():
            text = without_marks(_PLACEHOLDER.sub(lambda found: _as_text(self._held.get(int(found[1]), "")), text))
        return " ".join(text.split())

    def heading(self, level: int, title: str) -> str:
        title = self._one_line(title)
        return self._hold(_Heading(level, title)) if title.strip(f"{PAGE} ") else title

    def table(self, rows: Iterable[Row]) -> str:
        """Its empty rows and columns are left out."""
        kept, after_gap = list[Row](), False
        for row in rows:
            if any(cells := [self._one_line(cell) for cell in row.cells]):
                kept.append(dataclasses.replace(row, cells=cells, after_gap=after_gap))
            after_gap = not any(cells)
        used = sorted({at for row in kept for at, cell in enumerate(row.cells) if cell})
        for row in kept:
            row.cells = [row.cells[at] if at < len(row.cells) else "" for at in used]
            row.covered = row.covered and {new for new, at in enumerate(used) if at in row.covered}
        return self.grid(kept) if kept else ""

    def grid(self, rows: list[Row]) -> str:
        """Rows that are written as they are."""
        return self._hold(rows)

    def plain(self, text: str) -> str:
        """Text of which the file says nothing, so that its structure is inferred as a string's is."""
        return self._hold(text)

    def lacks(self, *unread: str) -> None:
        """Each goes on from "The file has"."""
        self._unread |= dict.fromkeys(unread)

    def leaves_out(self, *unseen: str) -> None:
        """What a person would not read either."""
        self._left_out |= dict.fromkeys(unseen)

    def decoded(self, data: bytes, encodings: Sequence[str] | None = ENCODINGS) -> str:
        """Bytes of which the file does not say what they stand for."""
        text, code_page = decode(data, self.name, encodings)
        self._encodings |= dict.fromkeys(filter(None, [code_page]))
        return text

    @property
    def warning(self) -> str | None:
        unread, left_out = "; ".join(self._unread), " and ".join(self._left_out)
        sentences = [f"{self.name} was not read in full. It has {unread}."] * bool(unread)
        sentences += [f"{self.name} has {left_out}, which was left out."] * bool(left_out)
        return " ".join([*sentences, *(not_unicode(self.name, each) for each in self._encodings)]) or None

    def has_no_text(self) -> InputError:
        only = "; ".join([*self._unread, *self._left_out])
        fix = "Send it with its text, or as a sharp picture of text in Latin, Chinese or Japanese script."
        return InputError(f"{self.name} has no text{f', only {only}' if only else ''}. {fix}")

    def build(self, marked: str, *, names_glyphs: bool = False) -> Document:
        """With `names_glyphs`, any character that has no text is named in the warning."""
        writer = _Writer()
        before, *rest = _PLACEHOLDER.split(marked)
        writer.write(before)
        for key, after in zip(rest[::2], rest[1::2], strict=True):
            writer.write_held(self._held.pop(int(key), ""))
            writer.write(after if after.lstrip(PAGE)[:1] in ("", "\n") else f"\n{after}")
        (text, blocks), self.page_breaks = writer.finish(), writer.page_breaks
        if names_glyphs and UNKNOWN in text:
            self.lacks(GLYPHS)
        if is_blank(text):
            raise self.has_no_text()
        return Document(text, blocks=blocks, warning=self.warning)
