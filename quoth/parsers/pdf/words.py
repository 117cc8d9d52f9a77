"""A page's words, in lines, in the order in which PDFium reads them."""

import ctypes
import functools
import math
import statistics
from collections.abc import Collection, Sequence

import pypdfium2
import pypdfium2.raw as pdfium
import regex

from ...document import LONGEST_RUN
from ...text.rejected import BAR
from ..layout.geometry import Line, Piece, Rect, count_shown, turned
from ..layout.rules import Rules
from ..marks import BLACKED_OUT, LOWERED, RAISED, UNKNOWN, without_marks
from ..symbols import symbol, symbol_font
from .display import Display
from .drawing import address

# Letters are measured a run at a time, which is quicker. A digit may be raised, so each is measured.
_RUN = regex.compile(rf"(\s*)([\p{{L}}\p{{M}}]{{1,{LONGEST_RUN}}}|\S)")
_LEAST_SIZE = 2.0  # points: a smaller line is a speck
_ODD = regex.compile(r"[\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufdd0-\ufdef\ufffe\uffff]")


@functools.lru_cache(256)
def _names_bold(font: str) -> bool:
    return bool(regex.search(r"(?i)bold|black|heavy|demi", font))


class PageText:
    def __init__(self, page: pypdfium2.PdfPage, number: int) -> None:
        self.display = Display(page, number)
        self._source, self._upside_down = page, False
        self._use(self._load())
        self._rect, self._x, self._y = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        self._name = ctypes.create_string_buffer(200)
        sample = range(0, self.count, self.count // 30 + 1)
        self.quarters = round(statistics.mode([self._angle(at) for at in sample] or [0]) / 90) % 4
        self.angle = (90 * self.quarters + page.get_rotation()) % 360  # of its text, as displayed
        if self.angle == 180:  # PDFium would sort each line's pieces from the left, which is its end
            self._upside_down = True
            self._use(self._load())
        self.bounds: Rect = turned(page.get_bbox(), self.quarters)
        self.guessed: list[Line] = []  # the words of each line whose font does not say what its letters are
        self._gone: set[int] = set()
        self.tiny: list[str] = []  # runs that are too small to see

    def _load(self) -> pypdfium2.PdfTextPage:
        if not self._upside_down:
            return self._source.get_textpage()
        self._source.set_rotation(((rotation := self._source.get_rotation()) + 180) % 360)
        loaded = self._source.get_textpage()
        self._source.set_rotation(rotation)
        return loaded

    def _use(self, loaded: pypdfium2.PdfTextPage) -> None:
        self._page, self.raw, self.count = loaded, loaded.raw, loaded.count_chars()
        for name in ("text", "without_spaces"):
            vars(self).pop(name, None)

    def reload(self) -> bool:
        """Takes the page's text as it is now, if that has more characters."""
        loaded = self._load()
        has_more = count_shown(loaded.get_text_range()) > count_shown(self._page.get_text_range())
        if has_more:
            self._use(loaded)
        return has_more

    def _angle(self, at: int) -> int:
        return round(math.degrees(pdfium.FPDFText_GetCharAngle(self.raw, at))) % 360

    def _font(self, at: int) -> str:
        self._name.value = b""
        pdfium.FPDFText_GetFontInfo(self.raw, at, self._name, len(self._name), None)
        return self._name.value.decode("latin-1")

    def _odd(self, found: regex.Match[str]) -> str:
        if pdfium.FPDFText_IsHyphen(self.raw, found.start()) == 1:
            return "\u00ad"
        return symbol(symbol_font(self._font(found.start())), found[0]) if "\uf000" <= found[0] <= "\uf0ff" else UNKNOWN

    def rect(self, at: int) -> Rect:
        rect = self._rect
        pdfium.FPDFText_GetLooseCharBox(self.raw, at, rect)
        return rect.left, rect.bottom, rect.right, rect.top

    def shows(self, rect: Rect) -> bool:
        """Whether cropping leaves any of it."""
        left, bottom, right, top = turned(rect, self.quarters)
        return left <= self.bounds[2] and right >= self.bounds[0] and bottom <= self.bounds[3] and top >= self.bounds[1]

    def is_on_page(self, at: int) -> bool:
        left, bottom, right, top = self.rect(at)
        return self.shows(((left + right) / 2, (bottom + top) / 2) * 2)

    def _measure(self, text: str, start: int) -> Piece:
        whole = first = self.rect(start)
        if len(text) > 1:
            (left, bottom, right, top), (x0, y0, x1, y1) = first, self.rect(start + len(text) - 1)
            is_level = bottom == y0 and top == y1 and left <= x0 and right <= x1  # as nearly always, which is quicker
            whole = (
                (left, bottom, x1, top) if is_level else (min(left, x0), min(bottom, y0), max(right, x1), max(top, y1))
            )
        pdfium.FPDFText_GetCharOrigin(self.raw, start, self._x, self._y)
        run, y = self.display.run(len(text), whole), self._y.value
        if quarters := self.quarters:
            first = turned(first, quarters)
            whole = turned(whole, quarters)
            y = turned((self._x.value, y) * 2, quarters)[1]
        return Piece(text, whole[0], whole[2], y, max(first[3] - first[1], 1), run)

    def _is_bold(self, at: int) -> bool:
        return _names_bold(self._font(at)) or bool(pdfium.FPDFText_GetFontWeight(self.raw, at) >= 700)

    def _shift(self, word: Piece, run: Piece, at: int) -> str:
        rise = (run.y - word.y) / word.size
        if abs(rise) < 0.12 or self._angle(at) != self.quarters * 90:
            return ""
        return RAISED if rise > 0.18 or (rise > 0 and run.size < 0.9 * word.size) else LOWERED * (rise < 0)

    @functools.cached_property
    def text(self) -> str:
        """With one character for each of PDFium's."""
        whole: str = self._page.get_text_range()
        if len(whole) == self.count and not _ODD.search(whole):  # as nearly always, which is quicker
            return whole
        codes = map(functools.partial(pdfium.FPDFText_GetUnicode, self.raw), range(self.count))
        return _ODD.sub(self._odd, "".join([chr(code) if code < 0x110000 else UNKNOWN for code in codes]))

    @functools.cached_property
    def without_spaces(self) -> tuple[str, list[int]]:
        """And where each of its characters is in `text`."""
        return "".join(self.text.split()), [at for at, char in enumerate(self.text) if not char.isspace()]

    def within(self, rects: Sequence[Rect]) -> list[int]:
        """The characters whose middle is in one of them."""
        found = []
        for at in self.without_spaces[1] if rects else ():
            left, bottom, right, top = self.rect(at)
            x, y = (left + right) / 2, (bottom + top) / 2
            found += [at] * any(rect[0] <= x <= rect[2] and rect[1] <= y <= rect[3] for rect in rects)
        return found

    def leave_out(self, places: Collection[int], barred: Collection[int] = ()) -> None:
        if places:
            self._gone.update(at for at in places if at not in barred)
            left = dict.fromkeys(places, " ") | dict.fromkeys(barred, BAR)
            self.text = "".join(left.get(at, char) for at, char in enumerate(self.text))
            vars(self).pop("without_spaces", None)

    def _close_gap(self, word: Piece, between: range, after: Piece) -> None:
        """Words that were left out do not part a sentence into cells."""
        for gone in (self._measure(" ", at) for at in between if at in self._gone):
            if gone.is_level(word) and gone.right < after.left and gone.left - word.right < 0.6 * word.size:
                word.right = max(word.right, gone.right)

    def _is_ruled(self, rules: Rules, word: Piece, run: Piece, at: int, *, has_space: bool) -> bool:
        """A word that runs over its cell's edge is not cut."""
        if not rules.part(word, run):
            return False
        objects = (pdfium.FPDFText_GetTextObject(self.raw, each) for each in (at - 1, at))
        return has_space or run.left - word.right > 0.1 * word.size or len({*map(address, objects)}) > 1

    def _is_stacked(self, word: Piece, run: Piece, at: int) -> bool:
        """PDFium takes a column of short figures for one line of vertical writing."""
        return run.text.isascii() and word.y - run.y > 0.8 * word.size and self._angle(at) == self.quarters * 90

    def lines(self, rules: Rules) -> list[Line]:
        lines: list[Line] = []
        (left, bottom, right, top), ended, guessed = self.bounds, False, dict[int, dict[int, Piece]]()
        least, self.tiny = min(_LEAST_SIZE, (top - bottom) / 400), []
        for found in _RUN.finditer(self.text):
            at, (space, text) = found.start(2), found.groups()
            run = self._measure(text.replace("\u00ad", "-"), at)
            if run.right < left or run.left > right or run.y + run.size < bottom or run.y - run.size > top:
                continue
            if run.size < least and run.right - run.left < 0.6 * least * len(text):
                self.tiny += [text] * text.isalnum()
                continue
            word = lines[-1][-1] if lines else None
            if self._gone and word:
                if self._gone.issuperset(range(found.start(), at)) and run.gap(word) < 0.1 * word.size:
                    space = ""  # only a letter's unseen twin stood between
                self._close_gap(word, range(found.start(), at), run)
            if word is None or (
                abs(run.y - word.y) > 0.6 * max(word.size, run.size)
                and (ended or "\n" in space or run.gap(word) > word.size or self._is_stacked(word, run, at))
            ):
                run.is_bold = self._is_bold(at)
                lines.append([run])
            elif rules.are_upright and self._is_ruled(rules, word, run, at, has_space=bool(space)):
                run.is_bold, run.opens_cell = self._is_bold(at), True
                lines[-1].append(run)
            elif space.strip("\r\n") or run.gap(word) > (0.15 if space else 1) * word.size:
                run.is_bold = self._is_bold(at) if run.left - word.right > 0.45 * word.size else word.is_bold
                lines[-1].append(run)
            else:
                mark = self._shift(word, run, at)
                word.text += mark + run.text + mark
                word.runs += run.runs
                word.left, word.right = min(word.left, run.left), max(word.right, run.right)
            ended = text == "\u00ad"  # PDFium joins the lines after a hyphen
            if text != UNKNOWN and not ended and pdfium.FPDFText_HasUnicodeMapError(self.raw, at) == 1:
                guessed.setdefault(len(lines), {})[len(lines[-1])] = lines[-1][-1]
        self.guessed = [[*words.values()] for words in guessed.values()]
        for word in (word for line in lines for word in line if not word.text.isascii()):
            marked, word.text = word.text, word.text.replace(RAISED, "").replace(LOWERED, "")
            marked = regex.sub(f"{BAR}+", BLACKED_OUT, marked) if BAR in marked else marked
            word.rewrite(without_marks(marked).encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        return lines
