"""Cutting a long text into blocks to tokenize, and its tokens into overlapping windows."""

from collections.abc import Callable, Iterator

BLOCK = 20_000  # characters: about 20 ms of tokenizing
# How many tokens an edge may move back to reach the start of a word.
_REACH = 16


def cut_blocks(text: str) -> Iterator[tuple[int, int]]:
    """Ranges of at most `BLOCK` characters. A cut before a space leaves the tokens as they would be."""
    start = 0
    while start + BLOCK < len(text):
        space = text.rfind(" ", start + BLOCK // 2, start + BLOCK)
        end = space if space > 0 else start + BLOCK
        yield start, end
        start = end
    yield start, len(text)


def cut_windows(count: int, size: int, overlap: int, starts_word: Callable[[int], bool]) -> Iterator[tuple[int, int]]:
    """Ranges of at most `size` tokens that cover all `count`. Neighbours share at least `overlap`."""
    assert 0 <= overlap < size
    reach = min(_REACH, (size - overlap - 1) // 3)

    def snap(index: int) -> int:
        return next((at for at in range(index, index - reach - 1, -1) if starts_word(at)), index)

    start = 0
    while start + size < count:
        end = snap(start + size)
        yield start, end
        start = snap(end - overlap)
    yield start, count
