"""The words of a text, reduced for matching."""

import unicodedata

import regex

from .edges import UNSPACED

_WORD = regex.compile(rf"({UNSPACED.pattern}+)|((?:(?!{UNSPACED.pattern})[\p{{L}}\p{{N}}\p{{M}}])+)")
# Cutting words short stands in for a stemmer, in any language.
_STEM_LENGTH = 5
_FUNCTION_WORDS = frozenset(
    "a an and are as at be been by did do does for from had has have how in is it its of on or s that the "  # noqa: SIM905
    "their there they this to was were what when where which who whom whose why with".split()
)


def terms(text: str) -> list[str]:
    """Stems of the content words. Scripts without spaces give single characters and pairs."""
    found: list[str] = []
    for unspaced, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if unspaced:
            found += unspaced
            found += (unspaced[i : i + 2] for i in range(len(unspaced) - 1))
        elif word not in _FUNCTION_WORDS:
            found.append(word.removesuffix("s")[:_STEM_LENGTH] if word.isalpha() else word)
    return found
