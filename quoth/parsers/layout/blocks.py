"""What stands side by side and is no table: addresses, signatures, and a label over its value."""

import itertools
import math
from collections.abc import Iterator, Sequence

from .geometry import PITCH, Line, Piece, is_close
from .wording import (
    AMOUNT,
    NAME,
    OWN_LABEL,
    PART_OF_ADDRESS,
    PARTY,
    PRICE,
    STREET,
    is_address,
    is_contact,
    is_figure,
    is_party,
)

_MOST_LINES, _MOST_CELLS = 12, 4  # of a block; of a row of blocks
# By the font's size:
_LEVEL = 0.7  # the most between lines that are side by side
_FAR = 8  # the least from a label to words that are not its value

Column = list[Line]


def _rows(lines: Sequence[Line]) -> list[Line]:
    rows: list[Line] = []
    for cell in sorted(itertools.chain(*lines), key=lambda cell: -cell.y):
        row = rows[-1] if rows else []
        if row and row[0].y - cell.y < _LEVEL * min(cell.size, row[0].size) and row[-1].gap(cell) > 0:
            row.append(cell)
        else:
            rows.append([cell])
    return [sorted(row, key=lambda cell: cell.left) for row in rows]


def _parted(row: Line, gutter: float) -> tuple[Line, Line]:
    left, right = Line(), Line()
    for cell in row:
        (left if cell.left < gutter else right).append(cell)
    return left, right


def _is_over_value(label: Piece, under: Piece, beside: Piece) -> bool:
    if not label.text.endswith(":") or label.gap(beside) < _FAR * label.size or is_figure(beside):
        return False
    is_value = is_figure(under) or (is_party(label) and not OWN_LABEL.match(under.text))
    return is_value and abs(label.left - under.left) < label.size and is_close([label], [under], 1.6)


def _may_part(rows: Sequence[Line], at: int, gutter: float) -> bool:
    """Not if a cell crosses the gutter, or if a label on one side has its value on the other."""
    left, right = _parted(rows[at], gutter)
    if not left or left[-1].right > gutter:
        return not left
    label = left[-1]
    if not right or OWN_LABEL.match(right[0].text):
        return True
    below = rows[at + 1 : at + 3] if label.text.endswith(":") else ()
    if any(_is_over_value(label, under, right[0]) for row in below for under in row):
        return True
    is_priced = NAME.fullmatch(label.text) and AMOUNT.fullmatch(right[0].text) and PRICE.search(right[0].text)
    is_label = label.text.endswith(":") and not (PARTY.fullmatch(right[0].text) or len(right) > 1)
    return not (is_priced or is_label)


def _has_own_value(line: Line) -> bool:
    found = OWN_LABEL.match(line[0].text)
    return len(line) > 1 or bool(found and found.end() < len(line[0].text))


def _is_figures(line: Line) -> bool:
    """And so the rest of a table's row, though its first cell may hold an address."""
    return bool(AMOUNT.fullmatch(line[0].text) and (len(line) > 1 or PRICE.search(line[0].text)))


def _kind(side: Column) -> str | None:
    """If it needs nothing from beside it."""
    first = side[0]
    if all(len(line) == 2 and NAME.fullmatch(line[0].text) for line in side):
        is_header = not first[0].text.endswith(":") and NAME.fullmatch(first[1].text)
        return None if is_header else "form"
    if any(len(line) > 1 for line in side):
        return None
    if is_contact([line[0] for line in side]) or is_party(first[0]):
        return "contact"
    labels = {line[0].text.split(":")[0] for line in side if _has_own_value(line)}
    return "labelled" if len(labels) == len(side) else None


def _are_blocks(left: Column, right: Column) -> bool:
    near, far = [line[-1] for line in left], [line[0] for line in right]
    if len(left) < 2 or not right or (any(map(_is_figures, right)) and not far[0].text.endswith(":")):
        return False
    if _is_over_value(near[0], near[1], far[0]):
        return True
    if is_party(near[0]) and _has_own_value(right[0]) and not near[1].text.endswith(":"):
        return True
    if len(right) < 2:
        return False
    if is_address(near) or is_party(far[0]):
        return True
    kinds = {_kind(left), _kind(right)}
    if None not in kinds and (len(kinds) > 1 or "contact" in kinds):  # two of another kind may be a table
        return True
    if is_address(far) and not any(PART_OF_ADDRESS.fullmatch(cell.text) for cell in near):
        return True
    if near[0].is_level(far[0]) and all(cell.text.endswith(":") for cell in (near[0], far[0])):
        return not near[1].text.endswith(":")
    if all(PARTY.fullmatch(cell.text) for cell in (near[0], far[0])):
        return any(STREET.search(cell.text) for cell in near) and all(len(line) == 1 for line in (*left, *right))
    ours, theirs = (
        [m[1] for cell in side if (m := OWN_LABEL.match(cell.text))] for side in ([line[0] for line in left], far)
    )
    return len({*ours} & {*theirs}) > 1 and len({*ours}) == len(ours)  # as under two signatures


def _is_head(row: Line) -> bool:
    return all(PARTY.fullmatch(cell.text) or cell.text.endswith(":") for cell in row)


def _extent(rows: Sequence[Line], at: int, first: int, gutter: float) -> range:
    """The rows around this one that the gutter runs through."""
    start, end = at, at + 1
    left, right = _parted(rows[at], gutter)
    is_head = _is_head(rows[at]) or is_party(left[-1]) or is_party(right[0])
    while not is_head and start > max(first, at - _MOST_LINES) and is_close(rows[start - 1], rows[start]):
        if not _may_part(rows, start - 1, gutter):
            break
        start -= 1
    above = rows[start - 1] if start > first and not _is_head(rows[start]) else []
    if above and _is_head(above) and all(_parted(above, gutter)) and is_close(above, rows[start], 2 * PITCH):
        start, is_head = start - 1, True
    while end < min(len(rows), start + 2 * _MOST_LINES) and _may_part(rows, end, gutter):
        is_signed = bool(OWN_LABEL.match(rows[end][0].text))  # there is room for a signature
        if not is_close(rows[end - 1], rows[end], PITCH * (1 + is_signed)):
            break
        if len(rows[end]) > max(3, *map(len, rows[start:end])):
            break  # a table begins
        if is_head and end > at + 1 and len(rows[end]) > 1 and all(cell.text.endswith(":") for cell in rows[end]):
            break
        end += 1
    return range(start, end)


def _blocks_at(rows: Sequence[Line], at: int, first: int) -> tuple[range, Column, Column] | None:
    for before, cell in itertools.pairwise(rows[at][:5]):
        # A block has a line with words, from which it is found.
        if not any(map(str.isalpha, cell.text)):
            continue
        middle = (before.right + cell.left) / 2
        for gutter in dict.fromkeys((max(cell.left - cell.size, middle), middle)):  # a block may be set flush right
            if not all(_parted(rows[at], gutter)) or not _may_part(rows, at, gutter):
                continue
            extent = _extent(rows, at, first, gutter)
            halves = zip(*(_parted(rows[each], gutter) for each in extent), strict=True)
            left, right = ([line for line in half if line] for half in halves)
            if min(len(left), len(right)) <= _MOST_LINES and _are_blocks(left, right):
                return extent, left, right
    return None


def _is_clear(rows: Sequence[Line], extent: range) -> bool:
    """It has few columns, and blank space above and below."""
    edges = (rows[at - 1 : at + 1] for at in (extent.start, extent.stop) if 0 < at < len(rows))
    return not any(itertools.starmap(is_close, edges)) and all(len(rows[at]) <= _MOST_CELLS for at in extent)


def _bands(rows: Sequence[Line], most_cells: float = math.inf) -> Iterator[tuple[range, Column, Column]]:
    done = 0
    for at, row in enumerate(rows):
        if at >= done and 1 < len(row) <= most_cells and (found := _blocks_at(rows, at, done)):
            yield found
            done = found[0].stop


def blocks_apart(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """Each block comes whole, after the one to its left, and so does what stands between them."""
    done = 0
    for extent, left, right in _bands(lines):
        yield from filter(None, (lines[done : extent.start], *blocks_apart(left), *blocks_apart(right)))
        done = extent.stop
    if lines[done:]:
        yield lines[done:]


def _as_drawn(lines: Sequence[Line], rows: Sequence[Line]) -> list[Line]:
    wanted = {id(cell) for row in rows for cell in row}
    return [kept for line in lines if (kept := [cell for cell in line if id(cell) in wanted])]


def clear_blocks_apart(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """The same, by their places alone. The rest stays as it was drawn: in a crowded form, that order says more."""
    rows, done = _rows(lines), 0
    for extent, left, right in _bands(rows, _MOST_CELLS):
        if _is_clear(rows, extent):
            yield from (_as_drawn(lines, rows[done : extent.start]), left, right)
            done = extent.stop
    yield _as_drawn(lines, rows[done:]) if done else lines
