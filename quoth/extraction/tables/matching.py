"""How well a column of a table fits one that was asked for: by its header, and by what it holds."""

import itertools
import math
import statistics
from collections.abc import Callable, Sequence
from typing import TypeVar

import regex

from ...fields import Field
from ...results import VALUE_TYPES
from ..layout.wanted import terms_of
from .cells import Values, is_number, money_columns
from .grid import Cell, Row
from .items import is_close
from .vocabulary import Role, role_of

T = TypeVar("T")
_SAMPLE, _MOST_FACTORS = 24, 16
_FACTORS: tuple[Role, ...] = ("quantity", "price", "amount")
_OF_ANY_COLUMN = terms_of(["line", "row", "its", "each"])
_WITH_UNIT = regex.compile(r"-?\d+(?:[.,]\d+)? ?\p{L}+\.?|\d{1,4}(?:[.,]0+)?")


def _terms(text: str) -> frozenset[str]:
    return terms_of(regex.findall(r"\p{L}+|#", text))


def _sample_of(every: Sequence[T]) -> Sequence[T]:
    return every[:: math.ceil(len(every) / _SAMPLE)]


def _letters(cell: Cell) -> int:
    return 0 if cell.is_figure else sum(map(str.isalpha, cell.text))


def _is_product(quantity: float, price: float, amount: float) -> bool:
    return is_close(quantity * price, amount) or math.isclose(quantity * price, amount, rel_tol=0.004)


def role_asked(name: str, field: Field) -> Role | None:
    role = role_of(name) or role_of(field.question)
    return role if role != "description" or field.type not in VALUE_TYPES else None


class Columns:
    """Those of one table, judged by a sample of its items."""

    def __init__(
        self, headers: Sequence[str], items: Sequence[Row], values: Values, printed: Callable[[float], int]
    ) -> None:
        """`printed` says how often the document has an amount."""
        self._headers, self._values, self._roles = headers, values, [role_of(each) for each in headers]
        filled = {at: cells for at in range(len(headers)) if (cells := [row[at] for row in items if at in row])}
        self._sample, self.cells = _sample_of(items), {at: _sample_of(cells) for at, cells in filled.items()}
        self._filled = {at: len(cells) / len(items) for at, cells in filled.items()}
        self._money = money_columns(self._sample)
        letters = {at: self._filled[at] * statistics.fmean(map(_letters, cells)) for at, cells in self.cells.items()}
        self._wordiest = max((at for at in letters if letters[at]), key=letters.__getitem__, default=None)
        self._product = self._find_product()
        sums = {at: sum(values.number(row.get(at)) or 0 for row in items) for at in self._money[-3:]}
        self._summed = {at for at, total in sums.items() if total and printed(total) > (len(items) == 1)}

    def _share(self, at: int, holds: Callable[[Cell], object]) -> float:
        return statistics.fmean(bool(holds(cell)) for cell in self.cells[at])

    def _find_product(self) -> dict[int, Role]:
        """Three columns such that a quantity times a price is an amount, in most rows."""
        may_be = [at for at in self.cells if self._roles[at] not in ("code", "tax", "discount", "date")]
        may_be = [at for at in may_be if self._share(at, lambda cell: is_number(cell) and "%" not in cell.text) > 0.5]
        numbers = {
            at: [self._values.number(row.get(at)) or 0 for row in self._sample] for at in may_be[-_MOST_FACTORS:]
        }

        def fit(trio: tuple[int, int, int]) -> tuple[float, ...]:
            rows = [row for row in zip(*map(numbers.__getitem__, trio), strict=True) if all(row)]
            holding = sum(_is_product(*row) for row in rows)
            named = sum(self._roles[at] == role for at, role in zip(trio, _FACTORS, strict=True))
            is_money = (trio[2] in self._money) + (trio[1] in self._money) - (trio[0] in self._money)
            return holding * (2 * holding >= len(rows) >= len(self._sample) / 3), named, is_money, trio[2], -trio[0]

        best = max(itertools.permutations(numbers, 3), key=fit, default=None)
        return dict(zip(best, _FACTORS, strict=True)) if best and fit(best)[0] else {}

    def _by_header(self, at: int, name: str, field: Field, role: Role | None) -> float:
        header, named, own = _terms(self._headers[at]), _terms(name), self._roles[at]
        asked = (_terms(field.question) - _OF_ANY_COLUMN) | named
        shared = len(header & asked) / len(header) if header else 0.0
        whole = max(len(header & each) / len(each) if each else 0.0 for each in (named, asked - named))
        if role is None or own is None:
            return 2 * shared + 2 * whole
        if role == own:
            return 2.5 + 0.7 * shared + 0.7 * whole
        is_of_one = (role, own) == ("amount", "price") and self._money == [at]  # where each row is one unit
        return shared * whole + (0.5 if is_of_one else -2.0)

    def _by_content(self, at: int, role: Role | None) -> float:
        figures, percents = self._share(at, lambda c: c.is_figure), self._share(at, lambda c: "%" in c.text)
        if role == "description":
            return 2.0 * (at == self._wordiest) - (2 if self._roles[at] == role else 4) * figures
        if role not in ("quantity", "price", "amount"):
            return 0.0
        score = -4 * percents + (0.0 if at not in self._product else 4.0 if self._product[at] == role else -4.0)
        if role == "amount":
            is_last, is_count = at in self._money[-1:], bool(self._money) and at not in self._money
            return score + (1.5 if any(self._headers) else 2.5) * is_last + 1.5 * ((at in self._summed) - is_count)
        numbers = [self._values.number(cell) for cell in self.cells[at]]
        is_serial = at == 0 and len(numbers) > 1 and at not in self._product
        is_serial = is_serial and all(a and b and a < b for a, b in itertools.pairwise(numbers))
        counts = self._share(at, lambda cell: _WITH_UNIT.fullmatch(cell.text)) * (not self._headers[at])
        return score + (1.2 * counts - 3 * is_serial if role == "quantity" else 0)

    def _by_type(self, at: int, field: Field) -> float:
        if field.type not in VALUE_TYPES:
            return 0.0
        typed = statistics.fmean(self._values.of(cell, field.type) is not None for cell in self.cells[at][:6])
        is_numeric = field.type in ("money", "number")
        typed = min(typed, self._share(at, is_number)) if is_numeric else typed
        return 6 * (typed - 1) + (0 if is_numeric else 1.5 * typed)

    def fit(self, at: int, name: str, field: Field) -> float:
        """Log odds, against the table's having no such column."""
        role = role_asked(name, field)
        score = self._by_header(at, name, field, role) + self._by_content(at, role) - 1
        typed = self._by_type(at, field) if score > -4 else -3  # finding values is slow
        return score + typed - 1.5 * (1 - self._filled[at]) ** 2
