"""Where an answer may begin and end: never inside a grapheme, never inside a word."""

import bisect
import itertools
import re
from dataclasses import dataclass

import regex

from ..checks import INVISIBLE

_GRAPHEME = regex.compile(r"\X")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Line_Break=SA}\u30fc\uff70"
UNSPACED = regex.compile(f"[{_UNSPACED}]")
_WORDLIKE = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{Pc}}]--[{_UNSPACED}]]", regex.V1)
_APOSTROPHES = "'\u2019"
_HIDDEN_JOINERS = "\u00ad\u2060\ufeff"
_JOINERS = ".," + _APOSTROPHES + _HIDDEN_JOINERS
_MARGIN = 64
# A flag is two of these letters, paired up from the start of their run.
_FLAG_LETTERS = "".join(map(chr, range(0x1F1E6, 0x1F200)))
_FLAG = re.compile(f"[{_FLAG_LETTERS}]{{2}}")
_LONG_FLAG_RUN = re.compile(f"[{_FLAG_LETTERS}](?<!{_FLAG.pattern})[{_FLAG_LETTERS}]{{{_MARGIN - 1},}}+")


@dataclass(frozen=True)
class Edges:
    """Sorted offsets at which a span may start, and at which it may end."""

    starts: list[int]
    ends: list[int]


def _joins(before: str, mark: str, after: str) -> bool:
    """Whether a joiner is part of the word around it, as in 3.14, 1,000 and don't."""
    if mark in ".,":
        return before.isdigit() and after.isdigit()
    return bool(_WORDLIKE.match(before) and _WORDLIKE.match(after))


def long_flag_runs(text: str) -> list[int]:
    """Where the runs of flags begin that are too long to walk back through."""
    return [] if text.isascii() else [run.start() for run in _LONG_FLAG_RUN.finditer(text)]


def _graphemes(text: str, start: int, end: int, flag_runs: list[int]) -> list[tuple[int, int]]:
    before = text[max(0, start - _MARGIN) : start]
    if (stretch := text[start:end]).isascii() and "\r" not in stretch:
        return [*itertools.pairwise(range(start, start + len(stretch) + 1))]
    letters = len(before) - len(before.rstrip(_FLAG_LETTERS))
    if letters == _MARGIN:
        letters = start - flag_runs[bisect.bisect_right(flag_runs, start - _MARGIN) - 1]
    start -= letters % 2
    # `regex` counts back through a whole run for each flag, so it is shown an accented sign in the flag's place.
    shown = _FLAG.sub("#\u0301", text[start:end])
    return [(start + match.start(), start + match.end()) for match in _GRAPHEME.finditer(shown)]


def find_edges(
    text: str, start: int = 0, end: int | None = None, *, words: bool = True, flag_runs: list[int] | None = None
) -> Edges:
    """The edges within `text[start:end]`, judged with the text on both sides in view.

    A caller that asks about many parts of one text passes its `long_flag_runs`, so that they are found once.
    """
    end = len(text) if end is None else end
    flag_runs = long_flag_runs(text) if flag_runs is None else flag_runs
    spans = _graphemes(text, max(0, start - _MARGIN), end + _MARGIN, flag_runs)
    # Padded, so that heads[i] is the first character of grapheme i - 1.
    heads = [" ", *(text[left] for left, _ in spans), " ", " ", " "]
    in_word = [False] * len(heads)
    if words:
        wordlike = {head for head in set(heads) if _WORDLIKE.match(head)}
        for i, head in enumerate(heads):
            in_word[i] = head in wordlike or (head in _JOINERS and _joins(*heads[i - 1 : i + 2]))

    edges = Edges([], [])
    for i, (left, right) in enumerate(spans, start=1):
        if in_word[i - 1] and in_word[i] and in_word[i + 1] and heads[i + 1] not in _APOSTROPHES:
            continue
        if left < start or right > end or heads[i].isspace() or heads[i] in INVISIBLE:
            continue
        if not (in_word[i] and in_word[i - 1]):
            edges.starts.append(left)
        possessive = heads[i + 1] in _APOSTROPHES and heads[i + 2] == "s" and not in_word[i + 3]
        if not (in_word[i] and in_word[i + 1]) or possessive:
            edges.ends.append(right)
    return edges
