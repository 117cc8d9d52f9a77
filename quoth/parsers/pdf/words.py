"""A page's words, in lines, in the order in which PDFium reads them."""

import ctypes
import functools
import math
import statistics

import pypdfium2
import pypdfium2.raw as pdfium
import regex

from ...document import LONGEST_RUN
from ..marks import LOWERED, RAISED, UNKNOWN, without_marks
from ..symbols import symbol, symbol_font
from .geometry import Display, Line, Piece, Rect, turned

# Letters are measured a run at a time, which is quicker. A digit may be raised, so each is measured.
_RUN = regex.compile(rf"(\s*)([\p{{L}}\p{{M}}]{{1,{LONGEST_RUN}}}|\S)")
_ODD = regex.compile(r"[\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufdd0-\ufdef\ufffe\uffff]")


@functools.lru_cache(256)
def _names_bold(font: str) -> bool:
    return bool(regex.search(r"(?i)bold|black|heavy|demi", font))


class PageText:
    def __init__(self, page: pypdfium2.PdfPage, number: int) -> None:
        self.display = Display(page, number)
        self._load(page)
        self._rect, self._x, self._y = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        self._name = ctypes.create_string_buffer(200)
        sample = range(0, self.count, self.count // 30 + 1)
        self.quarters = round(statistics.mode([self._angle(at) for at in sample] or [0]) / 90) % 4
        self.angle = (90 * self.quarters + (rotation := page.get_rotation())) % 360  # of its text, as displayed
        if self.angle == 180:  # PDFium would sort each line's pieces from the left, which is its end
            page.set_rotation((rotation + 180) % 360)
            self._load(page)
            page.set_rotation(rotation)
        self.bounds: Rect = turned(page.get_bbox(), self.quarters)
        self.guessed = 0  # runs in a font that does not say what its letters are
        self.unknown: list[tuple[Piece, float, float]] = []  # words with a glyph that has no text, and where it is

    def _load(self, page: pypdfium2.PdfPage) -> None:
        self._page = page.get_textpage()
        self._raw, self.count = self._page.raw, self._page.count_chars()

    def _angle(self, at: int) -> int:
        return round(math.degrees(pdfium.FPDFText_GetCharAngle(self._raw, at))) % 360

    def _font(self, at: int) -> str:
        self._name.value = b""
        pdfium.FPDFText_GetFontInfo(self._raw, at, self._name, len(self._name), None)
        return self._name.value.decode("latin-1")

    def _odd(self, found: regex.Match[str]) -> str:
        if pdfium.FPDFText_IsHyphen(self._raw, found.start()) == 1:
            return "\u00ad"
        return symbol(symbol_font(self._font(found.start())), found[0]) if "\uf000" <= found[0] <= "\uf0ff" else UNKNOWN

    def rect(self, at: int) -> Rect:
        rect = self._rect
        pdfium.FPDFText_GetLooseCharBox(self._raw, at, rect)
        return rect.left, rect.bottom, rect.right, rect.top

    def shows(self, rect: Rect) -> bool:
        """Whether cropping leaves any of it."""
        left, bottom, right, top = turned(rect, self.quarters)
        return left <= self.bounds[2] and right >= self.bounds[0] and bottom <= self.bounds[3] and top >= self.bounds[1]

    def _measure(self, text: str, start: int) -> Piece:
        whole = first = self.rect(start)
        if len(text) > 1:
            (left, bottom, right, top), (x0, y0, x1, y1) = first, self.rect(start + len(text) - 1)
            is_level = bottom == y0 and top == y1 and left <= x0 and right <= x1  # as nearly always, which is quicker
            whole = (
                (left, bottom, x1, top) if is_level else (min(left, x0), min(bottom, y0), max(right, x1), max(top, y1))
            )
        pdfium.FPDFText_GetCharOrigin(self._raw, start, self._x, self._y)
        run, y = self.display.run(len(text), whole), self._y.value
        if quarters := self.quarters:
            first = turned(first, quarters)
            whole = turned(whole, quarters)
            y = turned((self._x.value, y) * 2, quarters)[1]
        return Piece(text, whole[0], whole[2], y, max(first[3] - first[1], 1), run)

    def _is_bold(self, at: int) -> bool:
        return _names_bold(self._font(at)) or bool(pdfium.FPDFText_GetFontWeight(self._raw, at) >= 700)

    def _shift(self, word: Piece, run: Piece, at: int) -> str:
        rise = (run.y - word.y) / word.size
        if abs(rise) < 0.12 or self._angle(at) != self.quarters * 90:
            return ""
        return RAISED if rise > 0.18 or (rise > 0 and run.size < 0.9 * word.size) else LOWERED * (rise < 0)

    @functools.cached_property
    def text(self) -> str:
        """With one character for each of PDFium's."""
        codes = map(functools.partial(pdfium.FPDFText_GetUnicode, self._raw), range(self.count))
        return _ODD.sub(self._odd, "".join([chr(code) if code < 0x110000 else UNKNOWN for code in codes]))

    @functools.cached_property
    def without_spaces(self) -> tuple[str, list[int]]:
        """And where each of its characters is in `text`."""
        return "".join(self.text.split()), [at for at, char in enumerate(self.text) if not char.isspace()]

    def lines(self) -> list[Line]:
        lines: list[Line] = []
        (left, bottom, right, top), ended = self.bounds, False
        for found in _RUN.finditer(self.text):
            at, (space, text) = found.start(2), found.groups()
            run = self._measure(text.replace("\u00ad", "-"), at)
            if run.right < left or run.left > right or run.y + run.size < bottom or run.y - run.size > top:
                continue
            word = lines[-1][-1] if lines else None
            if word is None or (
                abs(run.y - word.y) > 0.6 * max(word.size, run.size)
                and (ended or "\n" in space or run.gap(word) > word.size)
            ):
                run.is_bold = self._is_bold(at)
                lines.append([run])
            elif space.strip("\r\n") or run.gap(word) > (0.15 if space else 1) * word.size:
                run.is_bold = self._is_bold(at) if run.left - word.right > 0.45 * word.size else word.is_bold
                lines[-1].append(run)
            else:
                mark = self._shift(word, run, at)
                word.text += mark + run.text + mark
                word.runs += run.runs
                word.left, word.right = min(word.left, run.left), max(word.right, run.right)
            ended = text == "\u00ad"  # PDFium joins the lines after a hyphen
            if text == UNKNOWN:
                box = self.rect(at)
                self.unknown.append((lines[-1][-1], (box[0] + box[2]) / 2, (box[1] + box[3]) / 2))
            elif not ended:
                self.guessed += pdfium.FPDFText_HasUnicodeMapError(self._raw, at) == 1
        for word in (word for line in lines for word in line if not word.text.isascii()):
            marked, word.text = word.text, word.text.replace(RAISED, "").replace(LOWERED, "")
            word.rewrite(without_marks(marked).encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        return lines
