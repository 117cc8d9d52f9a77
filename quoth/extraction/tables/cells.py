"""What a table's cells are worth, by the conventions of their document."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import regex

from ...options import AnswerOptions
from ...qa.normalized import NormalizedDocument
from ...results import Value
from ...text.cutting import Span
from ...values.conventions import Mention
from .grid import Cell, Row

_SIGN, _DECIMALS = regex.compile(r"\p{Sc}"), regex.compile(r"\d[.,](?:\d\d|-)(?![\d.,]|\s*%)")
_ONE_NUMBER = regex.compile(r"[^\d:]{0,5}\d(?:[\d.,'\u2019]|\s(?=\d{3}\b))*\D*[23]?")
# A receipt marks each amount with its rate of tax. After a sign such as $, the letter is more likely a scale.
_TAX_CODE = regex.compile(r"(?<=^[^\p{Sc}]*\d[.,]\d\d) ?(?:[SZ]R?|(?<= )[A-LN-Zs])$")


def is_number(cell: Cell) -> bool:
    """As against a date, a time or a code."""
    return cell.is_figure and bool(_ONE_NUMBER.fullmatch(cell.text))


def money_columns(rows: Sequence[Row]) -> list[int]:
    """Those in which many cells look like amounts, from the left. If some have a currency's sign, only they count."""
    cells = [(at, cell) for row in rows for at, cell in row.items() if is_number(cell)]
    plain, signed = (Counter(at for at, cell in cells if each.search(cell.text)) for each in (_DECIMALS, _SIGN))
    counts = signed if 2 * max(signed.values(), default=0) > max(plain.values(), default=0) else plain
    return sorted(at for at, count in counts.items() if 2 * count >= max(counts.values()))


class Values:
    def __init__(self, document: NormalizedDocument, options: AnswerOptions) -> None:
        self._document, self._options = document, options
        self._numbers: dict[str, float | None] = {}

    def _mention(self, cell: Cell, kind: str) -> Mention | None:
        shown_at, (start, end) = self._document.model_text.shown_at, cell.spans[0]
        code = _TAX_CODE.search(cell.text) if self._document.given.words and len(cell.spans) == 1 else None
        end -= len(code[0]) if code else 0
        first, last = int(shown_at[start]), int(shown_at[end - 1])
        mentions = self._document.mentions(replace(self._options, type=kind))
        return next(mentions.in_cell(first, last + 1), None) if 0 <= first <= last else None

    def of(self, cell: Cell, kind: str) -> tuple[Span, Value] | None:
        """Where the cell has a value of that type, and which. In a column of amounts, any number is one."""
        mention = self._mention(cell, kind)
        bare = self._mention(cell, "number") if mention is None and kind == "money" and "%" not in cell.text else None
        if not (found := mention or bare):
            return None
        if kind in ("money", "number") and not cell.is_figure and 2 * (found.end - found.start) < len(cell.text):
            return None  # such as the 0 of #DIV/0!
        value = found.value()
        value = {"amount": value, "currency": None} if bare and value is not None else value
        return self._document.model_text.to_source(found.start, found.end), value

    def number(self, cell: Cell | None) -> float | None:
        """For comparing columns. Cells that are written alike count as equal, which is quicker."""
        if cell is None or not is_number(cell):
            return None
        if cell.text not in self._numbers:
            mention = self._mention(cell, "number")
            value = mention.value() if mention else None
            self._numbers[cell.text] = float(value) if isinstance(value, int | float) else None
        return self._numbers[cell.text]
