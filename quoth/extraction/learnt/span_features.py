"""Any span of a text as hashed features. Stored weights belong to these very features: add new ones, and change none.

Most belong to a span's first token, to its last, or to each one in it. So all spans of a text are scored for little
more than the cost of its tokens.
"""

import functools
import zlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from ..layout.arrangement import Layout
from ..layout.phrases import NONE
from ..layout.tokens import Floats, Gap, Indices
from .features import Keys, shape_of, without_figures

Ids = NDArray[np.uint64]
_ODD = np.uint64(0x9E3779B97F4A7C15)
_LETTERS = regex.compile(r"\p{L}+")
_PLACES = np.array([1, 2, 3, 4, 6, 9, 14, 22, 40, 80, 160, 400, 1000, 3000])


def key(name: str, *parts: NDArray[np.integer] | NDArray[np.bool_]) -> Keys:
    mixed = np.full(len(parts[0]), zlib.crc32(name.encode()), np.uint64)
    for part in parts:
        mixed = (mixed ^ part.astype(np.uint64)) * _ODD
        mixed ^= mixed >> np.uint64(29)
    return (mixed >> np.uint64(32)).astype(np.uint32)


CUTS_A_NAME = key("cuts a name", np.array([True]))


def band(counts: Indices) -> Indices:
    """Small counts stay apart, and large ones fall together."""
    return np.searchsorted(_PLACES, counts, "right")


def _ids(texts: Sequence[str], form: Callable[[str], str]) -> Ids:
    """The last, which is 0, stands for nothing."""
    known = {text: 1 + zlib.crc32(form(text).encode(errors="replace")) for text in set(texts)}
    return np.array([*map(known.__getitem__, texts), 0], np.uint64)


def _sums(ids: Ids) -> Ids:
    """From which the hash of any run comes by one subtraction. It ignores their order."""
    return np.append(np.uint64(0), np.cumsum(key("run", ids).astype(np.uint64) * (ids > 0)))


class SpanFeatures:
    def __init__(self, layout: Layout) -> None:
        tokens, texts = layout.tokens, layout.tokens.texts
        self.layout, self.tokens, self.phrases = layout, tokens, layout.phrases
        self._words = _ids(texts, lambda text: without_figures(text.casefold()))
        self._shapes = _ids(texts, shape_of)
        self._gaps = np.append(tokens.gaps, Gap.BLOCK)
        self.is_wordlike = np.array([text[0].isalnum() for text in texts], bool)
        self._is_word = np.array([bool(_LETTERS.fullmatch(text)) for text in texts], bool)
        self._has_digits = np.array([any(map(str.isdigit, text)) for text in texts], bool)
        self._of_words, self._of_letters, self._of_shapes, self._of_spellings = (
            _sums(ids[:-1] * counts)
            for ids, counts in (
                (self._words, self.is_wordlike),
                (self._words, self._is_word),
                (self._shapes, True),
                (_ids(texts, str.casefold), self.is_wordlike),
            )
        )
        self._lines: Indices = np.cumsum(tokens.gaps >= Gap.LINE, dtype=np.intp)
        self._blocks = np.cumsum(tokens.gaps >= Gap.BLOCK)
        self._brackets = np.cumsum([0, *((text == "(") - (text == ")") for text in texts)])
        kinds = [[text[0].islower() for text in texts], [text[0].isupper() for text in texts], self._has_digits]
        self._kinds = np.pad(np.cumsum([*kinds, ~self.is_wordlike], 1), ((0, 0), (1, 0)))  # counted up to each token
        self._repeats = functools.cache(self._repeats_of)

    @functools.cached_property
    def _in_a_name(self) -> NDArray[np.bool_]:
        """Whether the gap before each token is between two capitalized words of one sentence."""
        is_titled = np.array([text.istitle() and text.isalpha() for text in self.tokens.texts], bool)
        is_lower, sizes = self._kinds[0], np.diff([*self.phrases.firsts, len(self.tokens)])
        in_prose = 2 * (is_lower[self.phrases.lasts + 1] - is_lower[self.phrases.firsts]) > sizes
        follows = np.append(False, (is_titled & in_prose[self.phrases.of_token])[:-1])
        return np.append(follows & is_titled & np.isin(self.tokens.gaps, (Gap.SPACE, Gap.LINE)), False)

    def _at(self, tokens: Indices) -> Indices:
        return np.where((tokens >= 0) & (tokens < len(self.tokens)), tokens, NONE)

    @functools.cached_property
    def _word_list(self) -> Indices:
        return np.append(np.flatnonzero(self._is_word), NONE)

    def _nth_word(self, tokens: Indices, step: int) -> Ids:
        """Counting only words of letters, from 0 for the first at or after each token."""
        at = np.searchsorted(self._word_list[:-1], tokens) + step
        return self._words[self._word_list[np.where((at >= 0) & (at < len(self._word_list)), at, NONE)]]

    @functools.cached_property
    def _names(self) -> Ids:
        """Of each phrase: its words, or its shape if it has none."""
        firsts, stops = self.phrases.firsts, self.phrases.lasts + 1
        letters = self._of_letters[stops] - self._of_letters[firsts]
        return np.append(np.where(letters, letters, self._of_shapes[stops] - self._of_shapes[firsts]), np.uint64(0))

    @functools.cached_property
    def _ends_in_words(self) -> tuple[Indices, Indices]:
        """For each phrase, where its words of letters begin and stop in the list of them all."""
        edges = (self.phrases.firsts, self.phrases.lasts + 1)
        first, stop = (np.append(np.searchsorted(self._word_list[:-1], each), 0) for each in edges)
        return first, stop

    def _word_in(self, phrases: Indices, step: int) -> Ids:
        """From its start, or for a negative step from its end."""
        first, stop = (each[phrases] for each in self._ends_in_words)
        at = (first if step >= 0 else stop) + step
        return self._words[self._word_list[np.where((first <= at) & (at < stop), at, NONE)]]

    def _nearest_label(self, neighbours: Indices) -> Indices:
        """For each phrase, the nearest one in a direction that is mostly words."""
        words, figures = (np.add.reduceat(each, self.phrases.firsts) for each in (self._is_word, self._has_digits))
        is_label, found = np.append(words > figures, True), neighbours
        for _ in range(8):
            found = np.where(is_label[found], found, found[found])
        return found

    @functools.cached_property
    def _labels(self) -> dict[str, Indices]:
        return {"row": self._nearest_label(self.phrases.left), "column": self._nearest_label(self.phrases.above)}

    @functools.cached_property
    def _sizes(self) -> Floats:
        heights = self.phrases.boxes[:, 3] - self.phrases.boxes[:, 1] + 1e-4
        return np.asarray(np.round(3 * np.log2(heights / np.median(heights))).clip(-3, 5) + 3)

    def _over(self, tokens: Indices, phrases: Indices) -> Indices:
        """The token of each phrase that stands over each token."""
        lefts, rights = self.tokens.boxes[:, 0], self.tokens.boxes[:, 2]
        places = np.maximum.accumulate(self.phrases.of_token + rights.clip(0, 9) / 10)
        found = np.searchsorted(places, phrases + (lefts[tokens] + 0.002).clip(0, 9) / 10)
        return np.where(phrases == NONE, NONE, np.minimum(found, self.phrases.lasts[phrases]))

    def _around(self, tokens: Indices) -> Iterator[Keys]:
        phrases, own = self.phrases, self.phrases.of_token[tokens]
        left, right, above, below = (each[own] for each in (phrases.left, phrases.right, phrases.above, phrases.below))
        place = np.minimum(tokens - phrases.firsts[own], 8)
        opens = np.minimum(place, 1)
        sides = {"left": left, "right": right, "above": above, "below": below}
        sides |= {name: labels[own] for name, labels in self._labels.items()}
        for name, side in sides.items():
            yield key(name, self._names[side], opens)
            for step in (-1, -2, -3) if name in ("left", "row") else (0, 1, -1):
                yield key(f"word {name}", self._word_in(side, step))
        for name in ("left", "above"):
            yield key(f"place after {name}", self._names[sides[name]], place)
            yield key(f"last word {name}", self._word_in(sides[name], -1), opens)
            for step in (0, -1, -2):
                yield key("label", self._word_in(sides[name], step))
        further = {"left left": phrases.left[left], "above above": phrases.above[above]}
        further |= {"above left": phrases.above[left], "left above": phrases.left[above]}
        further |= {"below below": phrases.below[below], "below left": phrases.below[left]}
        for name, side in further.items():
            yield key(name, self._names[side])
            yield key(f"word {name}", self._word_in(side, 0))
        yield key("row and column", self._names[sides["row"]], self._names[sides["column"]])
        over = self._over(tokens, above)
        yield key("over", self._words[over], self._words[self._at(np.where(over == NONE, NONE, over + 1))])
        yield key("own", self._names[own], place)
        yield key("place", place)
        for step in (-1, -2, -3):
            word = self._nth_word(tokens, step)
            is_own = np.searchsorted(self._word_list[:-1], tokens) + step >= self._ends_in_words[0][own]
            yield key("label", word * is_own)

    def _placed(self, tokens: Indices) -> Iterator[Keys]:
        yield key("line", band(self._lines[tokens]))
        yield key("lines after", band(self._lines[-1] - self._lines[tokens]))
        yield from (key(f"before {count}", tokens < count) for count in (8, 30, 100, 300, 1000))
        yield key("tenth", 10 * tokens // len(self.tokens))
        if self.tokens.has_boxes:
            page, (x, y) = self.tokens.pages[tokens], self.tokens.boxes[tokens, :2].clip(0, 9).T
            yield key("page", np.minimum(page, 3), page == self.tokens.pages[-1])
            yield key("size", self._sizes[self.phrases.of_token[tokens]].astype(int))
            yield key("x", (12 * x).astype(int))
            yield key("y", (8 * y).astype(int), page == 1)
            yield key("cell", (6 * x).astype(int), (12 * y).astype(int), page == 1)

    def _edge(self, name: str, inner: Indices, outward: int) -> Iterator[Keys]:
        gap = self._gaps[inner + (outward > 0)]
        near = [self._at(inner + step * outward) for step in (-1, 0, 1, 2, 3)]
        for kind, ids in (("word", self._words), ("shape", self._shapes)):
            inside, edge, first, second, third = (ids[each] for each in near)
            combinations = [(edge,), (first,), (second,), (edge, gap), (first, gap), (edge, first), (first, second)]
            combinations += [(inside, edge), (first, second, third)]
            yield from (key(f"{name} {kind} {at}", *parts) for at, parts in enumerate(combinations))
        yield key(f"{name} gap", gap)
        for step in range(12):
            word = self._nth_word(inner + (outward > 0), step if outward > 0 else -1 - step)
            yield key(f"{name} {'near' if step < 4 else 'far'}", word)

    def of_starts(self, tokens: Indices) -> Iterator[Keys]:
        """Each array has one key for each token, here and in the next two."""
        yield from self._edge("start", tokens, -1)
        yield from self._around(tokens)
        yield from self._placed(tokens)

    def of_ends(self, tokens: Indices) -> Iterator[Keys]:
        yield from self._edge("end", tokens, 1)

    def of_insides(self, tokens: Indices) -> Iterator[Keys]:
        yield key("inside word", self._words[tokens])
        yield key("inside shape", self._shapes[tokens])

    def spellings(self, firsts: Indices, lasts: Indices) -> Ids:
        """Equal for spans with the same words and figures."""
        return self._of_spellings[lasts + 1] - self._of_spellings[firsts]

    def _repeats_of(self, length: int) -> tuple[Indices, NDArray[np.bool_]]:
        """For the span of that length at each token: how often it stands in the text, and whether it is the first."""
        firsts = np.arange(len(self.tokens) - length + 1)
        spellings = self.spellings(firsts, firsts + length - 1) + self._shapes[firsts] * ~self.is_wordlike[firsts]
        _, earliest, which, counts = np.unique(spellings, True, True, True)
        return counts[which], earliest[which] == firsts

    def of_spans(self, firsts: Indices, lasts: Indices) -> Iterator[Keys]:
        lengths, stops = lasts - firsts + 1, lasts + 1
        repeats, is_first = np.ones(len(firsts), np.intp), np.ones(len(firsts), bool)
        for length in np.unique(lengths).tolist():
            same = lengths == length
            repeats[same], is_first[same] = (each[firsts[same]] for each in self._repeats(length))
        lines, phrases = (each[lasts] - each[firsts] for each in (self._lines, self.phrases.of_token))
        blocks, brackets = self._blocks, self._brackets
        opens, closes = self._gaps[firsts] >= Gap.WIDE, self._gaps[stops] >= Gap.WIDE
        yield key("tokens", band(lengths))
        yield key("characters", band(self.tokens.ends[lasts] - self.tokens.starts[firsts]))
        yield key("lines", np.minimum(lines, 6))
        yield key("blocks", np.minimum(blocks[lasts] - blocks[firsts], 2))
        yield key("whole", opens, closes, np.minimum(phrases, 2))
        yield key("brackets", brackets[stops] == brackets[firsts])
        yield key("words", self._of_words[stops] - self._of_words[firsts])
        yield key("shapes", self._of_shapes[stops] - self._of_shapes[firsts])
        counts = np.minimum(self._kinds[:, stops] - self._kinds[:, firsts], 2)
        yield from (key(f"count {kind}", each) for kind, each in enumerate(counts))
        yield key("kinds", *(counts[:3] > 0))
        yield key("repeats", band(repeats))
        yield key("first", is_first, repeats > 1)
        yield key("cuts a name", self._in_a_name[firsts] | self._in_a_name[stops])
