"""A form's rows of labels, each over its value."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .geometry import Line, Piece, is_close, spanning
from .wording import NAME

Pair = tuple[Piece, Piece | None]  # a label and its value


def _under(labels: Line, values: Line) -> list[Pair] | None:
    """Each label with the value under it, if these lines may be such."""
    if not is_close(labels, values) or not all(NAME.fullmatch(label.text) for label in labels):
        return None
    own = [[value for value in values if value.gap(label) < 0] for label in labels]
    if sum(map(len, own)) != len(values) or max(map(len, own)) > 1:
        return None
    return [(label, each[0] if each else None) for label, each in zip(labels, own, strict=True)]


def _is_set_apart(labels: Line, values: Line) -> bool:
    is_styled = labels[0].size < 0.9 * values[0].size or (labels[0].is_bold and not values[0].is_bold)
    return is_styled or any(char.isdigit() for value in values for char in value.text)


def _with_later_lines(pairs: list[Pair], lines: Sequence[Line], end: int) -> int:
    """Joins values that are wrapped, and gives the first line after them."""
    while end < len(lines) and len(lines[end]) < len(pairs) and is_close(lines[end - 1], lines[end], 1.4):
        values = [(at, value) for at, (_, value) in enumerate(pairs) if value]
        found = [
            (at, value, cell)
            for cell in lines[end]
            for at, value in values
            if abs(cell.left - value.left) < cell.size / 2
        ]
        if len(found) != len(lines[end]):
            break
        for at, value, cell in found:
            pairs[at] = pairs[at][0], replace(spanning([value, cell]), y=value.y)
        end += 1
    return end


def labels_with_values(lines: Sequence[Line]) -> Iterator[Line]:
    """Rows of labels that take turns with rows of values. One such pair alone is a table with its header."""
    at = 0
    while at < len(lines):
        rows, end = list[list[Pair]](), at
        while end + 1 < len(lines) and len(lines[end]) > 1 and (found := _under(lines[end], lines[end + 1])):
            if not _is_set_apart(lines[end], lines[end + 1]) or (rows and not is_close(lines[end - 1], lines[end], 5)):
                break
            rows.append(found)
            end = _with_later_lines(found, lines, end + 2)
        pairs = [pair for row in rows for pair in row]
        if len(rows) < 2 or len({label.text for label, _ in pairs}) < len(pairs):
            yield from lines[at : (at := max(at + 1, end - 2))]
            continue
        lines[at][0].before = "\n\n"
        yield from ([label, value] if value else [label] for label, value in pairs)
        at = end
