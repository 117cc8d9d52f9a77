"""The words of a text, reduced for matching."""

import unicodedata

import regex
import Stemmer

from .edges import UNSPACED

_WORD = regex.compile(rf"({UNSPACED.pattern}+)|((?:(?!{UNSPACED.pattern})[\p{{L}}\p{{N}}\p{{M}}])+)")
_FUNCTION_WORDS = frozenset(
    "a an and are as at be been by can could did do does for from had has have how i if in is it its many me much "  # noqa: SIM905
    "my of on or s should t that the their there they this to was we were what when where which who whom whose why "
    "will with would you your".split()
)


def words(text: str) -> list[str]:
    """In lower case. Scripts without spaces give single characters and pairs."""
    found: list[str] = []
    for unspaced, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        found += [word] if word else [*unspaced, *(unspaced[i : i + 2] for i in range(len(unspaced) - 1))]
    return found


def stems(found: list[str]) -> list[str]:
    return list(Stemmer.Stemmer("english", 0).stemWords(found))  # a stemmer cannot be shared between threads


def terms(text: str) -> list[str]:
    """Snowball stems of the content words."""
    return stems([word for word in words(text) if word not in _FUNCTION_WORDS])


def coverage(question: str, text: str) -> float:
    """The share of the question's terms that stand in the text."""
    wanted = set(terms(question))
    return len(wanted.intersection(terms(text))) / max(1, len(wanted))
