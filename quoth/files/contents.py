"""What is read from a file."""

import bisect
from dataclasses import dataclass


@dataclass(frozen=True)
class FileText:
    text: str
    page_starts: tuple[int, ...] = ()
    warning: str | None = None  # what could not be read

    def page_at(self, offset: int) -> int | None:
        return bisect.bisect_right(self.page_starts, offset) or None
