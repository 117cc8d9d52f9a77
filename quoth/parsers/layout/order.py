"""Reading order. Most programs draw a page as it is read, so that order stands except where it is plainly wrong."""

import bisect
from collections.abc import Iterable, Iterator, Sequence

import regex

from .blocks import blocks_apart, clear_blocks_apart
from .cells import as_cells, with_whole_rows
from .forms import labels_with_values
from .geometry import Line, Piece, spanning
from .wording import count_words, is_address, is_figure, is_prose

_LABEL = regex.compile(r"\p{Lu}[\p{L}.#/-]*(?: [\p{L}.#/-]+){0,2}")
_LABEL_WORDS = 6


def _reach(lines: Sequence[Line], start: int, gutter: float) -> int:
    """The first later line that crosses it."""
    later = range(start + 1, len(lines))
    return next((at for at in later if any(cell.left < gutter < cell.right for cell in lines[at])), len(lines))


def _columns_apart(lines: Sequence[Line]) -> Iterator[Line]:
    """Columns of prose that were drawn a line at a time, across the page, come one after the other."""
    end = 0
    while end < len(lines):
        start, end = end, end + 1
        if len(lines[start]) < 2:
            yield lines[start]
            continue
        first, second = lines[start][:2]
        # The second may be indented, or centred.
        gutters = (max(second.left - each * second.size, first.right + 0.1) for each in (0.3, 1.5, 4))
        end, gutter = max((_reach(lines, start, each), each) for each in (*gutters, (first.right + second.left) / 2))
        parted = lines[start:end]
        left = [cells for line in parted if (cells := [cell for cell in line if cell.left < gutter])]
        right = [cells for line in parted if (cells := [cell for cell in line if cell.left >= gutter])]
        if is_prose(left) and is_prose(right) and len(left) + len(right) > 1.4 * len(parted):
            yield from (*_columns_apart(left), *_columns_apart(right))
        else:
            yield from parted


def _stacks(lines: Iterable[Line], reach: float) -> list[list[Line]]:
    """Runs of lines, each under the one before it, by no more than `reach` times its height."""
    stacks: list[list[Line]] = []
    above = None
    for line in lines:
        whole = spanning(line)
        if above and 0 < above.y - line[0].y < reach * above.size and above.gap(whole) < 0:
            stacks[-1].append(line)
        else:
            stacks.append([line])
        above = whole
    return stacks


def _are_values(pairs: Sequence[tuple[Line, Line]], stack: Sequence[Line]) -> bool:
    """Whether the second of each pair belongs to the first, and is not a block of its own. No sentence may be cut."""
    if not pairs or is_prose(stack) or any(row[-1].text[0].islower() and count_words(row[-1]) > 2 for row, _ in pairs):
        return False
    labelled = sum(is_figure(line[0]) or row[-1].text.endswith(":") for row, line in pairs)
    if len(pairs) < len(stack):
        return 2 * labelled >= len(stack)
    are_named = len(stack) > 2 and all(_LABEL.fullmatch(row[-1].text) for row, _ in pairs)
    return (
        len(stack) == 1
        or are_named
        or 3 * labelled >= len(stack)
        or all(len(row) + len(line) > 2 for row, line in pairs)
    )


class _Rows:
    """Puts a value beside its label, whichever was drawn first."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._by_height: list[tuple[float, int]] = []

    def _host(self, line: Line, side: int) -> int | None:
        """The nearest line that begins to the left of it (-1) or to the right (1), and has room for it."""
        first = line[0]
        start, end = (bisect.bisect(self._by_height, (first.y + each * first.size / 3,)) for each in (-1, 1))
        if start == end:
            return None
        level = (at for _, at in self._by_height[start:end] if side * (self.lines[at][0].left - first.left) > 0)
        whole = spanning(line)
        found = [at for at in level if all(cell.gap(whole) > 0 for cell in self.lines[at])]
        return min(found, key=lambda at: side * self.lines[at][0].left, default=None)

    def _pairs(self, stack: Sequence[Line], hosts: Sequence[int | None]) -> list[tuple[Line, Line]]:
        return [(self.lines[host], line) for line, host in zip(stack, hosts, strict=True) if host is not None]

    def add(self, stack: Sequence[Line]) -> None:
        hosts = [self._host(line, -1) for line in stack]
        joins = _are_values(self._pairs(stack, hosts), stack)
        if not joins:
            hosts = [self._host(line, 1) for line in stack]
            pairs = [(labels, values) for values, labels in self._pairs(stack, hosts)]
            joins = _are_values(pairs, stack) and all(count_words(labels[-1]) <= _LABEL_WORDS for labels, _ in pairs)
            joins = joins and not is_address([line[0] for line in stack])
        for line, host in zip(stack, hosts, strict=True):
            if joins and host is not None:
                self.lines[host] = sorted(self.lines[host] + line, key=lambda cell: cell.left)
            else:
                bisect.insort(self._by_height, (line[0].y, len(self.lines)))
                self.lines.append(line)


def _top_down(lines: Sequence[Line]) -> list[Line]:
    """A block that was drawn late goes before the first one that stands under it."""
    placed: list[tuple[Piece, list[Line]]] = []
    lowest = float("inf")
    for stack in _stacks(lines, 2):
        box = spanning([cell for line in stack for cell in line], "")
        box.y, bottom = stack[0][0].y, stack[-1][0].y
        under = (at for at, (other, _) in enumerate(placed) if other.y < bottom and other.gap(box) < 0)
        placed.insert(next(under, len(placed)) if bottom > lowest else len(placed), (box, stack))
        lowest = min(lowest, box.y)
    return [line for _, stack in placed for line in stack]


def _in_rows(lines: Sequence[Line]) -> list[Line]:
    rows = _Rows()
    for stack in _stacks(with_whole_rows(lines), 5):
        rows.add(stack)
    return _top_down(rows.lines)


def in_order(lines: Sequence[Line]) -> list[Line]:
    """Takes lines of words, and gives lines of cells."""
    apart = clear_blocks_apart(list(_columns_apart([as_cells(line) for line in lines])))
    parts = [block for part in apart for block in blocks_apart(_in_rows(part))]
    for part in parts[1:]:
        part[0][0].before = "\n\n"
    return [line for part in parts for line in labels_with_values(part)]
