"""Cutting a long run of tokens into overlapping windows."""

from collections.abc import Callable

# How many tokens an edge may move back to reach the start of a word.
_REACH = 16


def cut_windows(count: int, size: int, overlap: int, starts_word: Callable[[int], bool]) -> list[tuple[int, int]]:
    """Ranges of at most `size` tokens that cover all `count`. Neighbours share at least `overlap`."""
    assert 0 <= overlap < size
    reach = min(_REACH, (size - overlap - 1) // 3)

    def snap(index: int) -> int:
        return next((at for at in range(index, index - reach - 1, -1) if starts_word(at)), index)

    windows, start = [], 0
    while start + size < count:
        end = snap(start + size)
        windows.append((start, end))
        start = snap(end - overlap)
    return [*windows, (start, count)]
