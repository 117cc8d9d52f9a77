"""Cutting a long text into blocks to work on, and its tokens into overlapping windows."""

from collections.abc import Callable, Iterator

Span = tuple[int, int]
BLOCK = 20_000  # characters: about 20 ms of tokenizing
# The best place for a cut comes first. Each is made before the last character.
_BREAKS = ("\n\n", "\n\r", ".\n", "\n", ". ", "; ", " ")
# How many tokens an edge may move back to reach the start of a word.
_REACH = 16


def cut_blocks(text: str, size: int = BLOCK, breaks: tuple[str, ...] = _BREAKS) -> Iterator[Span]:
    """Ranges of at most `size` characters."""
    start = 0
    while start + size < len(text):
        found = ((text.rfind(mark, start + size // 2, start + size), mark) for mark in breaks)
        end = next((at + len(mark) - 1 for at, mark in found if at > 0), start + size)
        yield start, end
        start = end
    yield start, len(text)


def cut_at_spaces(text: str) -> Iterator[Span]:
    """Blocks to tokenize. A cut before a space leaves the tokens as they would be."""
    return cut_blocks(text, BLOCK, (" ",))


def cut_windows(
    tokens: range, size: int, overlap: int, starts_word: Callable[[int], bool], segment_start: Callable[[int], int]
) -> Iterator[Span]:
    """Ranges of at most `size` tokens that cover all `tokens`. Neighbours share at least `overlap`.

    An edge moves back to the `part_start` of its token, or else to the start of a word.
    """
    assert 0 <= overlap < size
    far = (size - overlap - 1) // 3
    near = min(_REACH, far)

    def snap(index: int) -> int:
        if index - (start := segment_start(index)) <= far:
            return start
        return next((at for at in range(index, index - near - 1, -1) if starts_word(at)), index)

    start = tokens.start
    while start + size < tokens.stop:
        end = snap(start + size)
        yield start, end
        start = snap(end - overlap)
    yield start, tokens.stop
