"""Where the sentences of a paragraph begin and end."""

import itertools
import re
from collections.abc import Iterator

import regex
import sentencex

from .cutting import Span, cut_blocks

LONGEST = 2000  # characters
# The library never ends a sentence inside quotation marks or brackets, and one left open would swallow a page.
_ENCLOSING = str.maketrans(dict.fromkeys("\"'()[]\u201c\u201d\u2018\u2019", "\u2063"))
_LONG = 700
# Nor does it end one before the number of a clause.
_CLAUSE_NUMBER = regex.compile(
    r"""(?<!\b\p{Lu}\p{Ll}{0,2}\.\s)(?<=[.:]["')\u201d]?\s)(?:\d{1,2}(?:\.\d{1,2})+\.?|\d{1,2}\.|\([a-z]{1,4}\))\s\p{Lu}"""
)
_CLOSES = re.compile(r"""\S["')\]\u201d\u2019](?:\s|$)""")  # that mark belongs to the sentence before
_NUMBER_ALONE = re.compile(r"(?:(?:Section|Article)\s)?\(?(?:[\d.]{1,12}|[A-Za-z]|[IVXivx]{1,5})[.)]\s*", re.IGNORECASE)


def _starts(text: str) -> Iterator[int]:
    for found in sentencex.get_sentence_boundaries("en", text):
        start, end = found["start_index"], found["end_index"]
        yield start
        if end - start > _LONG:
            opened = sentencex.get_sentence_boundaries("en", text[start:end].translate(_ENCLOSING))
            yield from (start + inner["start_index"] for inner in opened)


def split_sentences(text: str) -> Iterator[Span]:
    """Without the spaces around them. A clause's number goes with the sentence after it."""
    starts = sorted({0, *_starts(text), *(found.start() for found in _CLAUSE_NUMBER.finditer(text))})
    starts = sorted({at + bool(at and _CLOSES.match(text, at - 1)) for at in starts})
    first = 0
    for end in itertools.chain(starts[1:], [len(text)]):
        if end < len(text) and _NUMBER_ALONE.fullmatch(text, first, end):
            continue
        sentence = text[first:end]
        for left, right in cut_blocks(sentence, LONGEST):
            if piece := sentence[left:right].strip():
                start = first + sentence.index(piece, left)
                yield start, start + len(piece)
        first = end
