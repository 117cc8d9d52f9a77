"""anydoc's blocks as text. Its own Markdown would put escapes and emphasis into quotes."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from anydoc import Block, CellSlot, Document, Inline, List, Table

from ..building import Builder
from ..marks import BULLET, LONGEST_CELL, PAGE, RAISED, numeral, tick
from ..tables import Row
from .headers import BOLD, HEADER

ITEM = "\ufdd4"  # stands before a paragraph's number
_MARKERS = {"decimal": "1", "lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_LABEL_AND_PAGE = re.compile(rf"(?m)^({ITEM} *+\S+ )({PAGE}+)")  # a number goes with its text
_OWN_MARKS = re.compile(f"[{ITEM}{HEADER}{BOLD}]")


def _without_own_marks(text: str) -> str:
    return text if text.isascii() else _OWN_MARKS.sub("", _LABEL_AND_PAGE.sub(r"\2\1", text))


def _row(texts: list[str], slots: list[CellSlot]) -> Row:
    own = "".join(text for text, slot in zip(texts, slots, strict=True) if slot.cell)
    covered = {at for at, slot in enumerate(slots) if not slot.cell and slot.origin_col != at}
    return Row([*map(_without_own_marks, texts)], covered or (), is_header=HEADER in own or None, is_bold=BOLD in own)


class _Writer:
    def __init__(self, document: Document, builder: Builder, picture: Callable[[str], str]) -> None:
        self._builder, self._picture, self._assets = builder, picture, document.assets
        self._notes = {note.id: note for note in document.notes}
        self._counts = {"footnote": itertools.count(1), "endnote": itertools.count(1)}
        self._due: dict[str, list[tuple[str, list[Block]]]] = {"footnote": [], "endnote": []}

    def _inline(self, inline: Inline) -> str:
        if inline.kind == "note_ref" and (note := self._notes.pop(inline.note_id or "", None)):
            label = numeral(next(self._counts[note.kind]), "1" if note.kind == "footnote" else "i")
            self._due[note.kind].append((label, note.blocks))
            return RAISED + label + RAISED if note.kind == "footnote" else f"[{label}]"
        if inline.source and inline.source.asset_id is not None:
            text = self._picture(self._assets[inline.source.asset_id].origin_part)
            return text and f"\n{text}\n"
        if inline.kind == "checkbox":
            return tick(bool(inline.checked))
        return "\n" if inline.kind == "line_break" else inline.text or self._inlines(inline.content or [])

    def _inlines(self, inlines: Iterable[Inline]) -> str:
        return "".join(map(self._inline, inlines))

    def _items(self, items: List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            label = f"{numeral(number, _MARKERS[items.marker])}." if items.marker in _MARKERS else BULLET
            yield f"{item.marker_label or label} " + "\n  ".join(
                self.text(item.blocks).replace("\n\n", "\n").split("\n")
            )

    def _table(self, table: Table) -> str:
        """A cell that spans rows belongs to each. One that spans columns stands in the first."""
        grid: list[list[str]] = []

        def cell(slot: CellSlot, column: int) -> str:
            if slot.cell:
                return self.text(slot.cell.blocks)
            return grid[slot.origin_row or 0][column].replace(PAGE, "") if slot.origin_col == column else ""

        for row in table.grid:
            grid.append([cell(slot, column) for column, slot in enumerate(row)])
        cells = [text for row in grid for text in row if text]
        nested = any(block.table for row in table.grid for slot in row if slot.cell for block in slot.cell.blocks)
        if nested or max(map(len, grid), default=0) < 2 or max(map(len, cells), default=0) > LONGEST_CELL:
            return "\n\n".join(cells)  # it only lays the page out
        return self._builder.table(map(_row, grid, table.grid))

    def _block(self, block: Block) -> str:
        if block.table:
            return self._table(block.table)
        if block.list:
            return "\n".join(self._items(block.list))
        text = block.text or self._inlines(block.content or []) or self.text(block.blocks or [])
        return self._builder.heading(min(block.level, 6), _without_own_marks(text)) if block.level else text

    def notes(self, kind: str) -> Iterator[str]:
        due, self._due[kind] = self._due[kind], []
        return (f"[{label}] {self.text(blocks).strip()}" for label, blocks in due)

    def text(self, blocks: Iterable[Block], *, with_notes: bool = False) -> str:
        """A footnote follows its paragraph, and so is on its page."""
        pieces, last = [], ""
        for block in blocks:
            for text in (self._block(block), *(self.notes("footnote") if with_notes else ())):
                shown = text.rstrip(f"{PAGE} \t\n")
                if shown:
                    gap = "\n" if last.startswith(ITEM) and shown.startswith(ITEM) else "\n\n"
                    pieces += [gap * bool(last), last := shown.lstrip("\n")]
                pieces.append(PAGE * text.count(PAGE, len(shown)))
        return "".join(pieces)


def document_text(document: Document, builder: Builder, picture: Callable[[str], str]) -> str:
    """`picture` gives the text of the one at a path."""
    writer = _Writer(document, builder, picture)
    text = "\n\n".join([writer.text(document.blocks, with_notes=True), *writer.notes("endnote")])
    return _without_own_marks(text)
