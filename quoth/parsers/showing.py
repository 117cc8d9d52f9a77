"""The pages of a PDF or a picture as they look, for a browser. Each format's libraries load only in the child."""

import contextlib
import functools
import io
import math
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from pathlib import PurePath
from typing import Any

from ..errors import InputError
from .kinds import kind_of
from .sandbox import in_child

_WIDTH, _MOST_PIXELS, _LONGEST_SIDE = 1700, 8_000_000, 30_000  # sharp on a laptop; JPEG has no side over 65,500
_LANE = "showing"  # so that no page waits for another file's OCR


def _scale(size: tuple[float, float], angle: int) -> float:
    width, height = size
    across = height if angle % 180 else width
    return min(_WIDTH / across, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))


@contextlib.contextmanager
def _pdf(data: bytes, name: str) -> Iterator[Any]:
    import pypdfium2

    from .pdf.pages import unless_damaged

    with unless_damaged(name), contextlib.closing(pypdfium2.PdfDocument(data)) as document:
        document.init_forms()
        yield document


def _kind(data: bytes, name: str) -> str:
    return kind_of(data, name, PurePath(name).suffix.lower())


def _sizes(data: bytes, name: str) -> list[tuple[float, float]]:
    from .pictures import pages_of

    if _kind(data, name) == "pdf":
        with _pdf(data, name) as document:
            return [document.get_page_size(at) for at in range(len(document))]
    return [page.size for page, _ in pages_of(data, name)[1]] if _kind(data, name) == "picture" else []


def _drawn(data: bytes, name: str, number: int, angle: int) -> Any:
    """None if it has no such page."""
    from .pictures import pages_of

    if _kind(data, name) == "pdf":
        with _pdf(data, name) as document:
            if number > len(document):
                return None
            page = document[number - 1]
            return page.render(_scale(page.get_size(), angle)).to_pil().convert("RGB")
    for page, _ in pages_of(data, name, number - 1)[1] if _kind(data, name) == "picture" else ():
        scale = min(1, _scale(page.size, angle))
        return page.resize([max(1, round(side * scale)) for side in page.size])
    return None


def _jpeg(data: bytes, name: str, number: int, angle: int) -> bytes:
    if number < 1 or (picture := _drawn(data, name, number, angle)) is None:
        raise InputError(f"{name} has no page {number} to show. Only a PDF or a picture has pages, counted from 1.")
    picture.rotate(angle, expand=True).save(stream := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return stream.getvalue()


def page_sizes(data: bytes, name: str) -> AbstractContextManager[Future[list[tuple[float, float]]]]:
    """The width and height of each. Any other kind of file has none."""
    return in_child(lambda: functools.partial(_sizes, data, name), name, lane=_LANE)


def page_picture(data: bytes, name: str, number: int, angle: int = 0) -> AbstractContextManager[Future[bytes]]:
    """A JPEG, turned back by the `angle` of its text."""
    return in_child(lambda: functools.partial(_jpeg, data, name, number, angle), name, lane=_LANE)
