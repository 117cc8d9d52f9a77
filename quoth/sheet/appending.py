"""Adding new documents to what Quoth last wrote, without parsing it again. So memory does not grow with the rows."""

from collections.abc import Callable, Iterable, Sequence

from ..files.output import Work
from .table import Table


class Appender:
    def __init__(self, content: bytes, table: Table, keys: Iterable[str]) -> None:
        """`content` is the table's own bytes, and `keys` are those of its documents."""
        self._content, self._empty, self._keys = content, table.without_rows(), set(keys)

    def appended(self, data: bytes, work: Sequence[Work], fill: Callable[[Table], object]) -> bytes | None:
        """None if the whole table is needed: someone has saved it, or the work is for a row that is there."""
        keys, table = {each["key"] for each in work}, self._empty and self._empty.without_rows()
        if table is None or data != self._content or not self._keys.isdisjoint(keys):
            return None
        head = table.to_bytes()
        fill(table)
        if not (filled := table.to_bytes()).startswith(head):  # it has a new column
            return None
        self._keys |= keys
        self._content = data + filled[len(head) :]
        return self._content
