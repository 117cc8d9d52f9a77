"""What is drawn on a page beside its text, and which of its text may not show.

It uses PDFium's own calls, since a page has thousands of objects and pypdfium2 would wrap each one.
"""

import ctypes
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium

from ..layout.geometry import Rect

Matrix: TypeAlias = pypdfium2.PdfMatrix | None
_DEEPEST_FORM, _MOST_SEGMENTS, _MOST_COVERS = 15, 20_000, 2000
_THICKEST_RULE, _SMALLEST_BOX, _LARGEST_BOX = 2.5, 5, 20  # points
_DARK, _LIGHT, _WHITE = 170, 200, 250  # text that is darker than the first shows on a fill lighter than the second
_OUTLINE_SEGMENTS = 10  # a filled shape with more may be letters
_PLAIN_MODES = (pdfium.FPDF_TEXTRENDERMODE_FILL, pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE)
_NO_COVERS = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP, pdfium.FPDF_ANNOT_UNDERLINE)
_EVERYWHERE = -1e9, -1e9, 1e9, 1e9
_LAYER = "OC\0".encode("utf-16-le")


class Text(NamedTuple):
    handle: Any
    matrix: Matrix
    order: int  # among all that is drawn


class _Cover(NamedTuple):
    rect: Rect
    order: int
    is_light: bool  # then it hides only what was drawn before it


def address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


def _around(points: Iterable[tuple[float, float]]) -> Rect:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _on_page(page: pypdfium2.PdfPage) -> Iterator[Any]:
    return (pdfium.FPDFPage_GetObject(page.raw, at) for at in range(pdfium.FPDFPage_CountObjects(page.raw)))


def _in_form(form: Any) -> Iterator[Any]:
    return (pdfium.FPDFFormObj_GetObject(form, at) for at in range(pdfium.FPDFFormObj_CountObjects(form)))


def _texts_among(objects: Iterable[Any], depth: int) -> Iterator[Any]:
    for each in objects:
        if (kind := pdfium.FPDFPageObj_GetType(each)) == pdfium.FPDF_PAGEOBJ_TEXT:
            yield each
        elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _DEEPEST_FORM:
            yield from _texts_among(_in_form(each), depth + 1)


def texts_of(page: pypdfium2.PdfPage) -> Iterator[Any]:
    """The handles of a `Drawing`'s texts, for much less work."""
    return _texts_among(_on_page(page), 0)


class Drawing:
    """Its rectangles are in the page's own coordinates."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self.texts: list[Text] = []
        self.pictures: list[Rect] = []
        self.outlines: list[tuple[Rect, int]] = []  # filled shapes, and how many segments each has
        self.rules: list[Rect] = []
        self.strikes: list[Rect] = []  # that were added as notes
        self.squares: list[tuple[Rect, bool]] = []  # of a tick box's size, and whether each has four straight sides
        self._odd: set[int] = set()  # the order of text that is not plainly painted
        self._covers: list[_Cover] = []
        self._floats, self._ints = [ctypes.c_float() for _ in range(4)], [ctypes.c_uint() for _ in range(4)]
        self._name, self._length = (pdfium.FPDF_WCHAR * 3)(), ctypes.c_ulong()
        self._order, self._segments = itertools.count(), 0
        self._walk(_on_page(page))
        self._notes(page)

    def bounds(self, handle: Any, matrix: Matrix) -> Rect:
        left, bottom, right, top = self._floats
        pdfium.FPDFPageObj_GetBounds(handle, left, bottom, right, top)
        rect = left.value, bottom.value, right.value, top.value
        return matrix.on_rect(*rect) if matrix else rect

    def brightness(self, handle: Any, getter: Any = pdfium.FPDFPageObj_GetFillColor) -> float | None:
        """From 0 to 255. None for a pattern, or a colour that lets others through."""
        red, green, blue, alpha = self._ints
        if not getter(handle, red, green, blue, alpha) or alpha.value < 255:
            return None
        return 0.3 * red.value + 0.6 * green.value + 0.1 * blue.value

    def clip(self, text: Text) -> Rect:
        """The bounds that it is cut to."""
        path, (x, y, *_), rects = pdfium.FPDFPageObj_GetClipPath(text.handle), self._floats, [_EVERYWHERE]
        for at in range(pdfium.FPDFClipPath_CountPaths(path)):
            points = []
            for index in range(pdfium.FPDFClipPath_CountPathSegments(path, at)):
                pdfium.FPDFPathSegment_GetPoint(pdfium.FPDFClipPath_GetPathSegment(path, at, index), x, y)
                points.append(text.matrix.on_point(x.value, y.value) if text.matrix else (x.value, y.value))
            rects += [_around(points)] if points else []
        lefts, bottoms, rights, tops = zip(*rects, strict=True)
        return max(lefts), max(bottoms), min(rights), min(tops)

    def _is_in_layer(self, handle: Any) -> bool:
        for at in range(pdfium.FPDFPageObj_CountMarks(handle)):
            pdfium.FPDFPageObjMark_GetName(pdfium.FPDFPageObj_GetMark(handle, at), self._name, 6, self._length)
            if self._length.value == len(_LAYER) and bytes(self._name) == _LAYER:
                return True
        return False

    def _is_plain(self, text: Any) -> bool:
        """PDFium drops a clipping path that cuts nothing."""
        brightness = self.brightness(text)
        return (
            brightness is not None
            and brightness < _DARK
            and pdfium.FPDFTextObj_GetTextRenderMode(text) in _PLAIN_MODES
            and pdfium.FPDFClipPath_CountPaths(pdfium.FPDFPageObj_GetClipPath(text)) < 1
            and not pdfium.FPDFPageObj_HasTransparency(text)
            and not self._is_in_layer(text)
        )

    def _walk(self, objects: Iterable[Any], matrix: Matrix = None, depth: int = 0) -> None:
        for each, order in zip(objects, self._order, strict=False):
            kind = pdfium.FPDFPageObj_GetType(each)
            if kind == pdfium.FPDF_PAGEOBJ_TEXT:
                self.texts.append(Text(each, matrix, order))
                if depth or not self._is_plain(each):  # what hides a whole form cannot be asked for
                    self._odd.add(order)
            elif kind == pdfium.FPDF_PAGEOBJ_PATH:
                self._path(each, matrix, order)
            elif kind != pdfium.FPDF_PAGEOBJ_FORM:
                self._covers.append(_Cover(rect := self.bounds(each, matrix), order, is_light=False))
                self.pictures += [rect] * (kind == pdfium.FPDF_PAGEOBJ_IMAGE)
            elif depth < _DEEPEST_FORM:
                self._walk(_in_form(each), _matrix_of(each, matrix), depth + 1)

    def _subpaths(self, path: Any, count: int, outer: Matrix) -> Iterator[tuple[list[tuple[float, float]], bool]]:
        """The points of each, and whether it has no curve."""
        matrix, (x, y, *_), points, is_straight = (
            _matrix_of(path, outer),
            self._floats,
            list[tuple[float, float]](),
            True,
        )
        for at in range(count):
            segment = pdfium.FPDFPath_GetPathSegment(path, at)
            kind = pdfium.FPDFPathSegment_GetType(segment)
            if kind == pdfium.FPDF_SEGMENT_MOVETO and points:
                yield points, is_straight
                points, is_straight = [], True
            pdfium.FPDFPathSegment_GetPoint(segment, x, y)
            points.append(matrix.on_point(x.value, y.value))
            is_straight &= kind != pdfium.FPDF_SEGMENT_BEZIERTO
        yield from [(points, is_straight)] * bool(points)

    def _path(self, path: Any, matrix: Matrix, order: int) -> None:
        left, bottom, right, top = rect = self.bounds(path, matrix)
        count, fills, strokes = pdfium.FPDFPath_CountSegments(path), ctypes.c_int(), ctypes.c_int()
        pdfium.FPDFPath_GetDrawMode(path, fills, strokes)
        fill = self.brightness(path) if fills else 255
        stroke = self.brightness(path, pdfium.FPDFPageObj_GetStrokeColor) if strokes else 255
        shows = min(fill or 0, stroke or 0) < _WHITE
        if fills and count > _OUTLINE_SEGMENTS:
            self.outlines.append((rect, count))
        if min(right - left, top - bottom) <= _THICKEST_RULE and count <= 5:
            self.rules += [rect] * shows
            return
        pdfium.FPDFPageObj_GetStrokeWidth(path, width := ctypes.c_float())
        is_thick = bool(strokes) and width.value * scale_of(_matrix_of(path, matrix)) > _THICKEST_RULE
        if fills or is_thick:
            self._covers.append(_Cover(rect, order, is_light=not is_thick and (fill or 0) > _LIGHT))
        is_small = max(right - left, top - bottom) <= 1.2 * _LARGEST_BOX
        if shows and (strokes or count > 5 or is_small) and self._segments + count < _MOST_SEGMENTS:
            self._segments += count
            for points, is_straight in self._subpaths(path, count, matrix):
                self._subpath(points, is_straight=is_straight, is_stroked=bool(strokes) and not is_thick)

    def _subpath(self, points: list[tuple[float, float]], *, is_straight: bool, is_stroked: bool) -> None:
        left, bottom, right, top = rect = _around(points)
        shorter, longer = sorted((right - left, top - bottom))
        if shorter >= _SMALLEST_BOX and longer <= min(_LARGEST_BOX, 1.25 * shorter):
            self.squares.append((rect, is_straight and len(points) in (4, 5)))
        elif is_straight and is_stroked:
            sides = map(_around, itertools.pairwise(points))
            self.rules += (side for side in sides if min(side[2] - side[0], side[3] - side[1]) < 1)
        elif is_straight and shorter <= _THICKEST_RULE and longer > _SMALLEST_BOX:
            self.rules.append(rect)

    def _notes(self, page: pypdfium2.PdfPage) -> None:
        for index in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
            note, rect = pdfium.FPDFPage_GetAnnot(page.raw, index), pdfium.FS_RECTF()
            kind = pdfium.FPDFAnnot_GetSubtype(note)
            is_shown = not pdfium.FPDFAnnot_GetFlags(note) & (
                pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
            )
            if is_shown and kind not in _NO_COVERS and pdfium.FPDFAnnot_GetRect(note, rect):
                whole = _around([(rect.left, rect.bottom), (rect.right, rect.top)])
                if kind == pdfium.FPDF_ANNOT_STRIKEOUT:
                    self.strikes += list(_quads(note)) or [whole]
                else:
                    self._covers.append(_Cover(whole, next(self._order), is_light=False))
            pdfium.FPDFPage_CloseAnnot(note)

    def suspects(self) -> list[Text]:
        """Text that may not show. The rest is dark, and stands on the paper or on a light fill."""
        if len(self._covers) > _MOST_COVERS:
            return self.texts
        covered = np.zeros(len(self.texts), bool)
        if self._covers and self.texts:
            lefts, bottoms, rights, tops = np.array([self.bounds(text.handle, text.matrix) for text in self.texts]).T
            orders = np.array([text.order for text in self.texts])
            for (left, bottom, right, top), order, is_light in self._covers:
                meets = (lefts < right - 1) & (rights > left + 1) & (bottoms < top - 1) & (tops > bottom + 1)
                covered |= meets & (orders < order) if is_light else meets
        return [text for text, hit in zip(self.texts, covered.tolist(), strict=True) if hit or text.order in self._odd]


def _matrix_of(handle: Any, outer: Matrix) -> pypdfium2.PdfMatrix:
    pdfium.FPDFPageObj_GetMatrix(handle, raw := pdfium.FS_MATRIX())
    own = pypdfium2.PdfMatrix.from_raw(raw)
    return own.multiply(outer) if outer else own


def scale_of(matrix: pypdfium2.PdfMatrix) -> float:
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c) ** 0.5)


def _quads(note: Any) -> Iterator[Rect]:
    for at in range(pdfium.FPDFAnnot_CountAttachmentPoints(note)):
        pdfium.FPDFAnnot_GetAttachmentPoints(note, at, quad := pdfium.FS_QUADPOINTSF())
        yield _around([(quad.x1, quad.y1), (quad.x2, quad.y2), (quad.x3, quad.y3), (quad.x4, quad.y4)])
