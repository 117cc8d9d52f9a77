"""The sentence around a span, and how well it fits a question."""

import regex

from .terms import terms

_BREAK = regex.compile(
    r"""(?<!\b\p{Lu})[.!?]["'\u201d\u2019)\]]*\s+(?!\p{Ll})|[\u3002\uff01\uff1f]\s*"""
    r"|\n\s*\n\s*|\n(?![ \t]*\p{Ll})"  # a line that starts in lower case was only wrapped
)
_REACH = 400


def sentence_around(text: str, start: int, end: int) -> tuple[int, int]:
    """The bounds of the sentences that `text[start:end]` touches, at most `_REACH` characters either way."""
    left, right = max(0, start - _REACH), min(len(text), end + _REACH)
    for found in _BREAK.finditer(text, left, right):
        if found.end() <= start:
            left = found.end()
        elif found.end() >= end:
            return left, max(end, found.start() + len(found.group().rstrip()))
    return left, right


def sentence_fit(question: str, text: str, start: int, end: int) -> float:
    """The share of the question's terms that stand in the span's sentence."""
    left, right = sentence_around(text, start, end)
    wanted = set(terms(question))
    return len(wanted.intersection(terms(text[left:right]))) / max(1, len(wanted))
