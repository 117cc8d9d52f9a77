"""The signal `in_sentence`, with the sentences and stems of 0.1.0. Calibrations of that time need it unchanged."""

import regex

from .terms import words

_BREAK = regex.compile(
    r"""(?<!\b\p{Lu})[.!?]["'\u201d\u2019)\]]*\s+(?!\p{Ll})|[\u3002\uff01\uff1f]\s*"""
    r"|\n\s*\n\s*|\n(?![ \t]*\p{Ll})"
)
_REACH = 400
_FUNCTION_WORDS = frozenset(
    "a an and are as at be been by did do does for from had has have how in is it its of on or s that the "  # noqa: SIM905
    "their there they this to was were what when where which who whom whose why with".split()
)


def _terms(text: str) -> set[str]:
    return {
        word.removesuffix("s")[:5] if word.isalpha() else word for word in words(text) if word not in _FUNCTION_WORDS
    }


def _sentence_around(text: str, start: int, end: int) -> str:
    left, right = max(0, start - _REACH), min(len(text), end + _REACH)
    for found in _BREAK.finditer(text, left, right):
        if found.end() <= start:
            left = found.end()
        elif found.end() >= end:
            return text[left : max(end, found.start() + len(found.group().rstrip()))]
    return text[left:right]


def in_sentence(question: str, text: str, start: int, end: int) -> float:
    """The share of the question's terms that stand in the span's sentence."""
    wanted = _terms(question)
    return len(wanted & _terms(_sentence_around(text, start, end))) / max(1, len(wanted))
