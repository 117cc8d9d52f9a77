"""Text as hashed features. Stored weights belong to these very features, so a change here is a new format."""

import itertools
import zlib
from collections.abc import Generator, Iterable
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from ...text.edges import UNSPACED
from ...text.model_text import ModelText
from ...text.terms import stems, words
from ..layout.tokens import Floats, Indices

Keys = NDArray[np.uint32]

WORD, PAIR, LAYOUT = range(3)  # a key's two lowest bits
_DIGIT = regex.compile(r"\d")
_TOKEN = regex.compile(rf"\n|{UNSPACED.pattern}|\w+|\S")
_SHAPES = [(regex.compile(pattern), sign) for pattern, sign in ((r"\p{Lu}+", "A"), (r"\p{Ll}+", "a"), (r"\d+", "0"))]
_REACH = 80  # characters on each side of an edge


def _hashed(features: Iterable[str], kind: int = WORD) -> set[int]:
    return {zlib.crc32(feature.encode()) & ~3 | kind for feature in features}


def without_figures(text: str) -> str:
    """A figure's shape says what it is. Its digits would be learnt by heart, and are private."""
    return _DIGIT.sub("0", text)


def keys_of(text: str) -> set[int]:
    found = stems(words(without_figures(text)))
    return _hashed(found) | _hashed(map(" ".join, itertools.pairwise(found)), PAIR)


def _layout(model_text: ModelText, index: int) -> set[int]:
    segment, after = model_text.segments[index], len(model_text.segments) - 1 - index
    near = [f"first {most}" for most in (1, 2, 4, 8, 16, 32) if index < most]
    near += [f"last {most}" for most in (2, 8, 32) if after < most]
    return _hashed([*near, "heading" if segment.level else segment.kind], LAYOUT)


@dataclass(frozen=True)
class SparseFeatures:
    """The features of each segment of a text: `keys[i]` is in segment `rows[i]`."""

    keys: Keys
    rows: Indices
    headings: Indices  # the segment above each, or -1
    lengths: Floats  # the logarithm of each one's characters
    is_heading: NDArray[np.bool_]


def sparse_features(model_text: ModelText) -> Generator[int, None, SparseFeatures]:
    """Yields what each step costs."""
    keys = []
    for index, segment in enumerate(model_text.segments):
        yield 100 + 2 * (segment.end - segment.start)
        keys.append(np.fromiter(keys_of(model_text.shown(segment)) | _layout(model_text, index), np.uint32))
    return SparseFeatures(
        np.concatenate(keys),
        np.repeat(np.arange(len(keys)), [len(each) for each in keys]),
        np.array([-1 if segment.heading is None else segment.heading for segment in model_text.segments], np.intp),
        np.log([1 + segment.end - segment.start for segment in model_text.segments]),
        np.array([segment.level > 0 for segment in model_text.segments]),
    )


def shape_of(token: str) -> str:
    for pattern, sign in _SHAPES:
        token = pattern.sub(sign, token)
    return token


def words_before(model_text: ModelText, offset: int) -> list[str]:
    """The words that lead up to a place, which in a form are its label."""
    return words(without_figures(model_text.text[max(0, offset - _REACH // 2) : offset]))[-4:]


def edge_keys(model_text: ModelText, offset: int) -> Keys:
    """What stands on both sides of a place where an answer may start or end."""
    text, segment = model_text.text, model_text.segment_of(offset)
    before = [*_TOKEN.findall(without_figures(text[max(0, offset - _REACH) : offset]))[::-1], *"^^^"][:3]
    after = [*_TOKEN.findall(without_figures(text[offset : offset + _REACH])), *"$$$"][:6]
    features = [f"near {word}" for word in words_before(model_text, offset)]
    features += (f"ahead {word.lower()}" for word in after)
    for name, form in (("word", str.lower), ("shape", shape_of)):
        left, right = [*map(form, before)], [*map(form, after[:3])]
        features += (f"{name} {at} {token}" for at, token in enumerate([*left[:2], *right[:2]]))
        features += (f"{name} {left[:a]} {right[:b]}" for a, b in ((2, 0), (3, 0), (1, 1), (0, 2), (0, 3)))
    features += [
        f"opens {offset == segment.start}",
        f"closes {offset == segment.end}",
        f"body {offset == segment.body}",
    ]
    features.append(f"joined {text[offset - 1 : offset + 1].split() == [text[offset - 1 : offset + 1]]}")
    return np.fromiter(_hashed(features), np.uint32)


def look_up(known: Keys, keys: Keys) -> tuple[Indices, NDArray[np.bool_]]:
    """Where in `known`, which is sorted, the keys stand, and which of them do."""
    places = np.searchsorted(known, keys)
    found = known[places % len(known)] == keys if len(known) else np.zeros(len(keys), bool)
    return places[found], found
