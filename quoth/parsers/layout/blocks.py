"""What stands side by side and is no table: addresses, signatures, and a form's labels over their values."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from .geometry import Line, Piece, spanning

_PARTY = regex.compile(
    r"(?i)(?:(?:bill|ship|sold|sell|deliver|remit|send|invoice|pay|mail)\w* (?:payments? )?(?:to|from|by)|from|to"
    r"|(?:\w+ ){0,2}address|seller|buyer|vendor|supplier|customer|client|shipper|consignee|sender|recipient|landlord"
    r"|tenant|\w*(?:adresse|anschrift|adres)(?: de \w+)?|verk[aä]ufer|k[aä]ufer|vendeur|acheteur|direcci[oó]n.*)\s?:?"
)
_TOWN = regex.compile(
    r"\p{L}{2}[.,]* +\p{Lu}{2},? \d{5}(?:-\d{4})?\b|\p{L}, \p{L}[\p{L} .]+ \d{5}(?:-\d{4})?$"  # the United States
    r"|\b\p{Lu}{1,2}\d[\p{Lu}\d]? \d\p{Lu}{2}\b|\b\p{Lu}\d\p{Lu} \d\p{Lu}\d\b"  # Britain and Canada
    r"|^(?:\p{Lu}{1,2}[- ])?(?:\d{5}|\d{4} ?\p{Lu}{2}|\d{4}|\d{2}-\d{3}) "
    r"\p{Lu}[\p{L}.'-]{2,}(?:[ ,]+[\p{L}.'()/-]+){0,3}$"
    r"|\b(?:NSW|VIC|QLD|WA|SA|TAS|ACT|NT) \d{4}\b|^\p{L}[\p{L} ,]+ - \d{6}\b"  # Australia and India
)
_STREET = regex.compile(
    r"(?i)^\d+\w?,? \p{L}{2,}\.? \p{L}|^\p{L}[\p{L} .'-]{3,} \d{1,4} ?\w?$|\bbox \d|\bpostfach\b"
    r"|\d.*\b(?:street|st|road|rd|avenue|ave|lane|drive|way|suite|floor|blvd|rue)\b"
)
_PART_OF_ADDRESS = regex.compile(
    r"(?i)(?:\w+\W+){0,2}(?:street|address|town|city|post ?code|zip|stra(?:ss|ß)e|anschrift|ort|plz|adresse|ville)"
    r"\W*(?:\w+\W*){0,2}"
)
_OWN_LABEL = regex.compile(r"(\p{L}[^:\d]{0,30}):")
_NAME = regex.compile(r"\p{L}[^\d\s]*(?: [^\d\s]+){0,4}")
_AMOUNT = regex.compile(r"\P{L}*(?:\p{Lu}{3})?\P{L}*")
_PRICE = regex.compile(r"\d[.,]\d\d(?![\d.,])|\p{Sc}")
_PITCH, _MOST_LINES = 2.3, 12  # by the font's size; of a block

Column = list[Line]
Pair = tuple[Piece, Piece | None]  # a label and its value


def _is_close(above: Line, below: Line, pitch: float = _PITCH) -> bool:
    return 0 < above[0].y - below[0].y < pitch * max(above[0].size, below[0].size)


def _parted(line: Line, gutter: float) -> tuple[Line, Line]:
    return [cell for cell in line if cell.left < gutter], [cell for cell in line if cell.left >= gutter]


def _may_part(line: Line, gutter: float) -> bool:
    """Not if a cell crosses the gutter, or if a label on one side has its value on the other."""
    left, right = _parted(line, gutter)
    if not left or left[-1].right > gutter:
        return not left
    if not right or _OWN_LABEL.match(right[0].text):
        return True
    is_priced = _NAME.fullmatch(left[-1].text) and _AMOUNT.fullmatch(right[0].text) and _PRICE.search(right[0].text)
    is_label = left[-1].text.endswith(":") and not (_PARTY.fullmatch(right[0].text) or len(right) > 1)
    return not (is_priced or is_label)


def is_address(cells: Sequence[Piece]) -> bool:
    """One address. A table's column would have many."""
    towns = [at for at, cell in enumerate(cells) if _TOWN.search(cell.text)]
    streets = [at for at, cell in enumerate(cells) if _STREET.search(cell.text) and at not in towns]
    return len(towns) == 1 and any(0 < towns[0] - at <= 3 for at in streets)


def _is_party(cell: Piece) -> bool:
    """Plainly: one word, such as From, may as well name a table's column."""
    return bool(_PARTY.fullmatch(cell.text)) and (" " in cell.text or cell.text.endswith(":"))


def _labels(cells: Sequence[Piece]) -> list[str]:
    """Of those that have their own value."""
    return [found[1] for cell in cells if (found := _OWN_LABEL.match(cell.text)) and found.end() < len(cell.text)]


def _is_figures(line: Line) -> bool:
    """And so the rest of a table's row, though its first cell may hold an address."""
    return bool(_AMOUNT.fullmatch(line[0].text) and (len(line) > 1 or _PRICE.search(line[0].text)))


def _are_blocks(left: Column, right: Column) -> bool:
    near, far = [line[-1] for line in left], [line[0] for line in right]
    if len(left) < 2 or not right or (any(map(_is_figures, right)) and not far[0].text.endswith(":")):
        return False
    if _is_party(near[0]) and (len(right[0]) > 1 or _labels(far[:1])) and not near[1].text.endswith(":"):
        return True
    if len(right) < 2:
        return False
    if is_address(near) or _is_party(far[0]):
        return True
    if is_address(far) and not any(_PART_OF_ADDRESS.fullmatch(cell.text) for cell in near):
        return True
    if near[0].is_level(far[0]) and all(cell.text.endswith(":") for cell in (near[0], far[0])):
        return not near[1].text.endswith(":")
    if all(_PARTY.fullmatch(cell.text) for cell in (near[0], far[0])):
        return any(_STREET.search(cell.text) for cell in near) and all(len(line) == 1 for line in (*left, *right))
    ours, theirs = (
        [m[1] for cell in side if (m := _OWN_LABEL.match(cell.text))] for side in ([line[0] for line in left], far)
    )
    return len({*ours} & {*theirs}) > 1 and len({*ours}) == len(ours)  # as under two signatures


def _extent(lines: Sequence[Line], at: int, first: int, gutter: float) -> range:
    """The lines around this one that the gutter runs through."""
    start, end = at, at + 1
    left, right = _parted(lines[at], gutter)
    is_head = all(_PARTY.fullmatch(cell.text) or cell.text.endswith(":") for cell in lines[at])
    is_head = is_head or _is_party(left[-1]) or _is_party(right[0])
    while not is_head and start > max(first, at - _MOST_LINES) and _is_close(lines[start - 1], lines[start]):
        if not _may_part(lines[start - 1], gutter):
            break
        start -= 1
    while end < min(len(lines), start + 2 * _MOST_LINES) and _may_part(lines[end], gutter):
        is_signed = bool(_OWN_LABEL.match(lines[end][0].text))  # there is room for a signature
        if not _is_close(lines[end - 1], lines[end], _PITCH * (1 + is_signed)):
            break
        if len(lines[end]) > max(3, *map(len, lines[start:end])):
            break  # a table begins
        if is_head and end > at + 1 and len(lines[end]) > 1 and all(cell.text.endswith(":") for cell in lines[end]):
            break
        end += 1
    return range(start, end)


def _blocks_at(lines: Sequence[Line], at: int, first: int) -> tuple[range, Column, Column] | None:
    for before, cell in itertools.pairwise(lines[at][:5]):
        if not any(map(str.isalpha, cell.text)):  # a block has a line with words, from which it is found
            continue
        middle = (before.right + cell.left) / 2
        for gutter in dict.fromkeys((max(cell.left - cell.size, middle), middle)):  # a block may be set flush right
            if not _may_part(lines[at], gutter):
                continue
            extent = _extent(lines, at, first, gutter)
            halves = zip(*(_parted(lines[each], gutter) for each in extent), strict=True)
            left, right = ([line for line in half if line] for half in halves)
            if min(len(left), len(right)) <= _MOST_LINES and _are_blocks(left, right):
                return extent, left, right
    return None


def blocks_apart(lines: Sequence[Line]) -> list[Line]:
    """Each comes whole, after the one to its left."""
    ordered, done = list[Line](), 0
    for at, line in enumerate(lines):
        if at >= done and len(line) > 1 and (found := _blocks_at(lines, at, done)):
            extent, left, right = found
            ordered += *lines[done : extent.start], *blocks_apart(left), *blocks_apart(right)
            done = extent.stop
            for opening in (right[0], *lines[done : done + 1]):
                opening[0].before = "\n\n"
    return [*ordered, *lines[done:]]


def _under(labels: Line, values: Line) -> list[Pair] | None:
    """Each label with the value under it, if these lines may be such."""
    if not _is_close(labels, values) or not all(_NAME.fullmatch(label.text) for label in labels):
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
    while end < len(lines) and len(lines[end]) < len(pairs) and _is_close(lines[end - 1], lines[end], 1.4):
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
            if not _is_set_apart(lines[end], lines[end + 1]) or (rows and not _is_close(lines[end - 1], lines[end], 5)):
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
