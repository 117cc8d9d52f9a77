"""Where an answer may begin and end: never inside a grapheme, never inside a word."""

from dataclasses import dataclass

import regex

from ..fields import INVISIBLE

_GRAPHEME = regex.compile(r"\X")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Line_Break=SA}\u30fc\uff70"
UNSPACED = regex.compile(f"[{_UNSPACED}]")
_WORDLIKE = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{Pc}}]--[{_UNSPACED}]]", regex.V1)
_APOSTROPHES = "'\u2019"
_HIDDEN_JOINERS = "\u00ad\u2060\ufeff"
_MARGIN = 64


@dataclass(frozen=True)
class Edges:
    """Sorted offsets at which a span may start, and at which it may end."""

    starts: list[int]
    ends: list[int]


def _joins(before: str, mark: str, after: str) -> bool:
    """Whether `mark` is part of the word around it, as in 3.14, 1,000 and don't."""
    if mark in ".,":
        return before.isdigit() and after.isdigit()
    return mark in _APOSTROPHES + _HIDDEN_JOINERS and bool(_WORDLIKE.match(before) and _WORDLIKE.match(after))


def find_edges(text: str, start: int = 0, end: int | None = None, *, words: bool = True) -> Edges:
    """The edges within `text[start:end]`, judged with the text on both sides in view."""
    end = len(text) if end is None else end
    origin = max(0, start - _MARGIN)
    while origin > 0 and "\U0001f1e6" <= text[origin] <= "\U0001f1ff":
        origin -= 1  # flags pair up from the start of their run
    spans = [match.span() for match in _GRAPHEME.finditer(text, origin, min(len(text), end + _MARGIN))]
    # Padded, so that heads[i] is the first character of grapheme i - 1.
    heads = [" ", *(text[left] for left, _ in spans), " ", " ", " "]
    in_word = [False] * len(heads)
    if words:
        for i in range(1, len(spans) + 1):
            in_word[i] = bool(_WORDLIKE.match(heads[i])) or _joins(*heads[i - 1 : i + 2])

    edges = Edges([], [])
    for i, (left, right) in enumerate(spans, start=1):
        if left < start or right > end or heads[i].isspace() or heads[i] in INVISIBLE:
            continue
        if not (in_word[i] and in_word[i - 1]):
            edges.starts.append(left)
        possessive = heads[i + 1] in _APOSTROPHES and heads[i + 2] == "s" and not in_word[i + 3]
        if not (in_word[i] and in_word[i + 1]) or possessive:
            edges.ends.append(right)
    return edges
