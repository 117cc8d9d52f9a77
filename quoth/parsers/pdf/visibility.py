"""Which characters a person cannot see. Where that is in doubt, the page is drawn with them and without."""

import ctypes
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

from ..colours import LEAST_CONTRAST
from ..layout.geometry import Rect, around
from .drawing import Drawing, Text, address, scale_of
from .rendering import View, without
from .words import PageText

_SCALE, _MOST_PIXELS, _MOST_ROUNDS, _GRID = 2, 12e6, 6, 4
_PRINT_CONTRAST = 40  # of 255: the least that print has on a scan's paper
_NUDGE = 0.085  # of a line's height
_BAR = 110  # of 255: the lightest
_LONG = 12  # characters
_ASTRAY = 0.1  # of a text layer's words. With more, OCR does better
_ALWAYS_DRAWN = "\u024f"  # for later characters, PDFium may have no font
_SQUARE = "\u2e80"  # later ones may have nothing in their middle


def _rounds(texts: Sequence[Text], places: NDArray[np.int_]) -> list[list[Text]]:
    """In each, no two overlap. Otherwise text that was covered would pass for what was typed over it."""
    rounds: list[tuple[list[Text], NDArray[np.bool_]]] = []
    shape = places[:, [3, 2]].max(0) // _GRID + 1
    for text, (left, top, right, bottom) in zip(texts, places.tolist(), strict=True):
        inset = min(bottom - top, right - left) // 4
        cells = tuple(slice((a + inset) // _GRID, (b - inset) // _GRID + 1) for a, b in ((top, bottom), (left, right)))
        free = next((each for each in rounds if not each[1][cells].any()), None)
        if free is None and len(rounds) < _MOST_ROUNDS:
            rounds.append(([], np.zeros(shape, bool)))
        members, taken = free or rounds[-1]
        members.append(text)
        taken[cells] = True
    return [members for members, _ in rounds]


def _middle(place: Sequence[int], *, is_sideways: bool) -> tuple[slice, slice]:
    """Without the top and the foot of its letters, which may stick out from under a bar."""
    left, top, right, bottom = place
    across, down = ((right - left) // 4, 0) if is_sideways else (0, (bottom - top) // 4)
    return slice(top + down, bottom - down), slice(left + across, right - across)


class _Test:
    def __init__(self, page: pypdfium2.PdfPage, text: PageText, drawing: Drawing, suspects: Sequence[Text]) -> None:
        self._text, self._drawing, self._suspects = text, drawing, suspects
        self._rects = [drawing.bounds(each.handle, each.matrix) for each in suspects]
        self._view = View(page, text.display, around(self._rects, 4), _SCALE, _MOST_PIXELS)
        self._chars: dict[int, list[int]] = defaultdict(list)  # by their object's address
        for at, char in enumerate(text.text):
            if not char.isspace():
                self._chars[address(pdfium.FPDFText_GetTextObject(text.raw, at))].append(at)
        with without(each.handle for each in drawing.texts):
            self._bare = self._view.pixels()

    def _middles(self, rects: Iterable[Rect]) -> Iterator[tuple[slice, slice]]:
        is_sideways = self._text.angle % 180 > 0
        return (_middle(place, is_sideways=is_sideways) for place in self._view.places(rects).tolist())

    def _glyph(self, at: int) -> Rect:
        left, right, bottom, top = edges = [ctypes.c_double() for _ in range(4)]
        pdfium.FPDFText_GetCharBox(self._text.raw, at, *edges)
        is_empty = left.value >= right.value or bottom.value >= top.value
        return self._text.rect(at) if is_empty else (left.value, bottom.value, right.value, top.value)

    def _would_show(self, text: Text, at: int, under: NDArray[Any]) -> bool:
        """For a letter whose font is neither in the file nor on this machine."""
        if self._text.text[at] <= _ALWAYS_DRAWN or pdfium.FPDFFont_GetIsEmbedded(
            pdfium.FPDFTextObj_GetFont(text.handle)
        ):
            return False
        brightness = self._drawing.brightness(text.handle)
        return bool(under.size and brightness is not None and abs(under.mean() - brightness) > LEAST_CONTRAST)

    def _hidden_in(self, texts: Sequence[Text]) -> Iterator[int]:
        # PDFium gives no characters for text that repeats other text in place, as in shadows.
        shown = {text.order for text in texts}
        with without(e.handle for e in self._drawing.texts if e.order not in shown and self._chars_of(e)):
            drawn = self._view.pixels()
        change = np.maximum(drawn, self._bare) - np.minimum(drawn, self._bare) > LEAST_CONTRAST
        chars = [(text, at) for text in texts for at in self._chars_of(text)]
        places, is_sideways = self._view.places(self._glyph(at) for _, at in chars), self._text.angle % 180 > 0
        for (text, at), (left, top, right, bottom) in zip(chars, places.tolist(), strict=True):
            area = slice(top, bottom), slice(left, right)
            if self._text.text[at] < _SQUARE:
                area = _middle((left, top, right, bottom), is_sideways=is_sideways)
            if not (change[area].any() or self._would_show(text, at, self._bare[area])):
                yield at

    def _cut_words(self, hidden: set[int]) -> Iterator[int]:
        """The ends of words that run out of their cell. What shows of a number would be another number."""
        for text in (each for each in self._suspects if not hidden.isdisjoint(self._chars_of(each))):
            (left, bottom, right, top), chars = self._drawing.clip(text), self._chars_of(text)
            for _, run in itertools.groupby(enumerate(chars), lambda each: each[1] - each[0]):
                word = [at for _, at in run]
                glyphs = map(self._glyph, lost := [at for at in word if at in hidden])
                if len(lost) < len(word) and all(
                    a < left or b < bottom or c > right or d > top for a, b, c, d in glyphs
                ):
                    yield from lost

    def _chars_of(self, text: Text) -> list[int]:
        return self._chars.get(address(text.handle), [])

    def hidden(self) -> set[int]:
        hidden, painted, rects = set(), [], []
        for text, rect in zip(self._suspects, self._rects, strict=True):
            if pdfium.FPDFTextObj_GetTextRenderMode(text.handle) == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE:
                hidden.update(self._chars_of(text))
            elif self._chars_of(text):
                painted.append(text)
                rects.append(rect)
        for texts in _rounds(painted, self._view.places(rects)) if painted else ():
            hidden.update(self._hidden_in(texts))
        for chars in map(self._chars_of, painted):  # a neighbour's ink may reach into one letter
            if len(chars) > _LONG and sum(at not in hidden for at in chars) == 1:
                hidden.update(chars)
        # What is cropped off is no part of the page, and needs no warning.
        return {at for at in hidden - {*self._cut_words(hidden)} if self._text.is_on_page(at)}

    def shows_twins(self, hidden: set[int]) -> bool:
        """Whether reading the text again gave more of it.

        PDFium drops a character that stands just where its like does, as the $4 of $475 that was typed over $450.
        It keeps both while the old one is moved a little.
        """
        moves = []
        for text in self._suspects:
            if (at := next((at for at in self._chars_of(text) if at in hidden), None)) is not None:
                left, bottom, right, top = self._text.rect(at)
                step = _NUDGE / (scale_of(text.matrix) or 1 if text.matrix else 1)
                shift = (step * (right - left), 0) if self._text.quarters % 2 else (0, step * (top - bottom))
                moves.append((text.handle, *shift))
        for handle, x, y in moves:
            pdfium.FPDFPageObj_Transform(handle, 1, 0, 0, 1, x, y)
        has_more = self._text.reload()
        for handle, x, y in moves:
            pdfium.FPDFPageObj_Transform(handle, 1, 0, 0, 1, -x, -y)
        return has_more

    def barred(self, words: Iterable[range]) -> Iterator[range]:
        """Those that lie under a dark bar, with nothing typed over it."""
        shown = self._view.pixels()
        for word in words:
            letters = [self._glyph(at) for at in word if self._text.text[at].isalnum()]
            if all(shown[area].size and shown[area].max() < _BAR for area in self._middles(letters)):
                yield word

    def off_print(self, words: Sequence[range]) -> list[range]:
        """Those under which the picture has no marks."""
        middles = self._middles(around([self._text.rect(word[0]), self._text.rect(word[-1])]) for word in words)
        unders = (self._bare[(*middle, 1)] for middle in middles)
        return [
            word for word, under in zip(words, unders, strict=True) if not under.size or np.ptp(under) < _PRINT_CONTRAST
        ]


def _with_letters(text: str, hidden: set[int]) -> set[int]:
    """A hairline or a dot may be missed, so it counts only beside a letter or a digit that is hidden too."""
    kept = "".join(char if at in hidden or char.isspace() else "\0" for at, char in enumerate(text))
    stretches = (found for found in re.finditer(r"[^\0\n]+", kept) if any(map(str.isalnum, found[0])))
    return {at for found in stretches for at in range(*found.span())} & hidden


class Unseen(NamedTuple):
    characters: Collection[int] = ()
    words: Sequence[str] = ()  # those that call for a warning
    barred: Collection[int] = ()  # those of them that are blacked out
    is_layer: bool = False  # the rest is a scan's own text layer, which does not show but says what the picture does


def unseen_in(page: pypdfium2.PdfPage, text: PageText, drawing: Drawing) -> Unseen:
    if not (suspects := drawing.suspects()):
        return Unseen()
    test = _Test(page, text, drawing, suspects)
    hidden = _with_letters(text.text, test.hidden())
    if hidden and test.shows_twins(hidden):
        test = _Test(page, text, drawing, suspects)
        hidden = _with_letters(text.text, test.hidden())
    gone = "".join(char if at in hidden else " " for at, char in enumerate(text.text)) if hidden else ""
    words = [range(*found.span()) for found in re.finditer(r"\S+", gone) if any(map(str.isalnum, found[0]))]
    if drawing.pictures and 2 * len(hidden) > len(text.without_spaces[0]):
        count, words = len(words), test.off_print(words)
        if len(words) <= _ASTRAY * count:
            return Unseen(
                {at for word in words for at in word}, [gone[each.start : each.stop] for each in words], is_layer=True
            )
    barred = {at for word in test.barred(words) for at in word} if words else ()
    return Unseen(hidden, [gone[word.start : word.stop] for word in words], barred)
