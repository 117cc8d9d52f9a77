"""A page's words, in lines, in the order in which PDFium reads them."""

import ctypes
import math
import statistics

import pypdfium2
import pypdfium2.raw as pdfium
import regex

from ..marks import LOWERED, RAISED, UNKNOWN, without_marks
from ..symbols import symbol, symbol_font
from .geometry import Box, Line, Piece, turned

# Letters are measured a run at a time, which is quicker. A digit may be raised, so each is measured.
_RUN = regex.compile(r"(\s*)([\p{L}\p{M}]+|\S)")
_ODD = regex.compile(r"[\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffe\uffff]")


class Words:
    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self._page = page.get_textpage()
        self._raw, self.count = self._page.raw, self._page.count_chars()
        self._rect, self._x, self._y = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        sample = range(0, self.count, self.count // 30 + 1)
        self.quarters = round(statistics.mode([self._angle(at) for at in sample] or [0]) / 90) % 4
        self.bounds: Box = turned(page.get_bbox(), self.quarters)
        self.guessed = 0  # runs in a font that does not say what its letters are
        self.unknown: list[tuple[Piece, float, float]] = []  # words with a glyph that has no text, and where it is

    def _angle(self, at: int) -> int:
        return round(math.degrees(pdfium.FPDFText_GetCharAngle(self._raw, at))) % 360

    def _font(self, at: int) -> str:
        name = ctypes.create_string_buffer(200)
        pdfium.FPDFText_GetFontInfo(self._raw, at, name, len(name), None)
        return name.value.decode("latin-1")

    def _odd(self, found: regex.Match[str]) -> str:
        if pdfium.FPDFText_IsHyphen(self._raw, found.start()) == 1:
            return "\u00ad"
        return symbol(symbol_font(self._font(found.start())), found[0]) if "\uf000" <= found[0] <= "\uf0ff" else UNKNOWN

    def _box(self, at: int) -> Box:
        rect = self._rect
        pdfium.FPDFText_GetLooseCharBox(self._raw, at, rect)
        return rect.left, rect.bottom, rect.right, rect.top

    def _measure(self, text: str, start: int) -> Piece:
        left, bottom, right, top = turned(self._box(start), self.quarters)
        if len(text) > 1:
            last = turned(self._box(start + len(text) - 1), self.quarters)
            left, right = min(left, last[0]), max(right, last[2])
        pdfium.FPDFText_GetCharOrigin(self._raw, start, self._x, self._y)
        y = turned((self._x.value, self._y.value) * 2, self.quarters)[1]
        return Piece(text, left, right, y, max(top - bottom, 1))

    def _shift(self, word: Piece, run: Piece, at: int) -> str:
        rise = (run.y - word.y) / word.size
        if abs(rise) < 0.12 or self._angle(at) != self.quarters * 90:
            return ""
        return RAISED if rise > 0.18 or (rise > 0 and run.size < 0.9 * word.size) else LOWERED * (rise < 0)

    def lines(self) -> list[Line]:
        codes = (pdfium.FPDFText_GetUnicode(self._raw, at) for at in range(self.count))
        text = _ODD.sub(self._odd, "".join(chr(code) if code < 0x110000 else UNKNOWN for code in codes))
        lines: list[Line] = []
        (left, bottom, right, top), ended = self.bounds, False
        for found in _RUN.finditer(text):
            at, space = found.start(2), found[1]
            run = self._measure(found[2].replace("\u00ad", "-"), at)
            if run.right < left or run.left > right or run.y + run.size < bottom or run.y - run.size > top:
                continue
            word = lines[-1][-1] if lines else None
            if word is None or (
                abs(run.y - word.y) > 0.6 * max(word.size, run.size)
                and (ended or "\n" in space or run.gap(word) > word.size)
            ):
                lines.append([run])
            elif space.strip("\r\n") or run.gap(word) > (0.15 if space else 1) * word.size:
                lines[-1].append(run)
            else:
                mark = self._shift(word, run, at)
                word.text += mark + run.text + mark
                word.left, word.right = min(word.left, run.left), max(word.right, run.right)
            ended = found[2] == "\u00ad"  # PDFium joins the lines after a hyphen
            if found[2] == UNKNOWN:
                box = self._box(at)
                self.unknown.append((lines[-1][-1], (box[0] + box[2]) / 2, (box[1] + box[3]) / 2))
            elif not ended:
                self.guessed += pdfium.FPDFText_HasUnicodeMapError(self._raw, at) == 1
        for word in (word for line in lines for word in line if not word.text.isascii()):
            word.text = without_marks(word.text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return lines
