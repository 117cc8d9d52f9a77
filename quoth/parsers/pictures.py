"""A photo or a scan, by Pillow and OCR: as a file of its own, or within another."""

import contextlib
import io
import math
import struct
from collections.abc import Iterator

from PIL import Image, ImageOps, UnidentifiedImageError

from ..document import Box, Document, Page
from ..errors import InputError, QuothError
from .building import Builder
from .layout.margins import PageLines
from .layout.order import in_order
from .layout.paged import Paged
from .layout.scanned import lines_of
from .layout.writing import write_pages
from .marks import HIDDEN_TEXT, PICTURE, STRUCK_TEXT, unreadable
from .plain import check_pixels

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, KeyError, IndexError, struct.error)
_MOST_READ, _LONGEST_SIDE = 16_000_000, 30_000  # pixels: more show no more letters, and OpenCV takes no longer side
_ICON_WIDTH, _ICON_HEIGHT, _PAGE_INCHES = 64, 12, 11
_SUBFILE_TYPE, _THUMBNAIL = 254, 1  # a TIFF's tag, and a bit of it

Image.MAX_IMAGE_PIXELS = None  # `limits.PIXELS` stands in its place. Only the child process loads this module


def _frames(picture: Image.Image, name: str) -> list[int]:
    """Those that are pages. A photo's further frames are previews, and an animation has no pages."""
    frames = []
    for frame in range(getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1):
        picture.seek(frame)
        check_pixels(picture.size, name)
        if not (frame and getattr(picture, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _THUMBNAIL):
            frames.append(frame)
    return frames


def _on_paper(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):  # Pillow would clip 16 bits to 8
        picture = picture.convert("F")
        brightest = float(picture.getextrema()[1]) or 1  # type: ignore[arg-type]
        picture = picture.point(lambda value: value * (255 / brightest)).convert("L")
    if not picture.has_transparency_data:
        return picture if picture.mode in ("L", "RGB") else picture.convert("L" if picture.mode == "1" else "RGB")
    paper = Image.new("RGB", picture.size, "white")
    picture = picture if picture.mode == "RGBA" else picture.convert("RGBA")
    paper.paste(picture, mask=picture)
    return paper


def _as_seen(picture: Image.Image, frame: int) -> tuple[Image.Image, tuple[int, int]]:
    """Upright, in RGB and no larger than it needs to be; and the size that it had."""
    picture.seek(frame)
    across, down = (float(each) for each in picture.info.get("dpi", (1, 1)))
    ImageOps.exif_transpose(picture, in_place=True)
    seen = _on_paper(picture)
    stretch = across / down if across > 1.5 * down > 0 and across < 3 * down else 1  # a fax has tall pixels
    scale = min(1, _LONGEST_SIDE / (max(seen.size) * stretch), math.sqrt(_MOST_READ / (math.prod(seen.size) * stretch)))
    size = max(1, round(seen.width * scale)), max(1, round(seen.height * scale * stretch))
    return seen.resize(size).convert("RGB"), seen.size


@contextlib.contextmanager
def _unless_damaged(name: str) -> Iterator[None]:
    try:
        yield
    except QuothError:
        raise
    except _DAMAGE:
        raise InputError(f"{name} is a damaged picture. Download it again, or save it again as PNG or JPEG.") from None


def pages_of(data: bytes, name: str, skipped: int = 0) -> tuple[int, Iterator[tuple[Image.Image, tuple[int, int]]]]:
    """How many there are, and each after those `skipped` as it is seen, with its own size."""
    with _unless_damaged(name):
        picture = Image.open(io.BytesIO(data), formats=_FORMATS)
        frames = _frames(picture, name)

    def decoded() -> Iterator[tuple[Image.Image, tuple[int, int]]]:
        for frame in frames[skipped:]:
            with _unless_damaged(name):
                page = _as_seen(picture, frame)
            yield page

    return len(frames), decoded()


def read_picture(data: bytes, builder: Builder) -> Document:
    (count, pages), paged = pages_of(data, builder.name), Paged(builder)
    builder.scanner.expect(count)
    for number, (picture, size) in enumerate(pages, 1):
        scan = builder.scanner.page(picture)
        width, height = picture.size[:: -1 if scan.angle % 180 else 1]
        lines = in_order(lines_of(scan, Box(number, 0, 0, 1, 1)))
        paged.add(number, Page(0, *size, scan.angle), PageLines(lines, (0, -height, width, 0)))
        paged.note_scan(number, scan)
    return paged.build()


def as_pdf(data: bytes) -> bytes:
    """Its pages as they were read."""
    pdf = io.BytesIO()
    for at, (page, _) in enumerate(pages_of(data, "The file")[1]):
        page.save(pdf, "PDF", append=at > 0, resolution=max(page.size) / _PAGE_INCHES, quality=90)
    return pdf.getvalue()


def picture_text(data: bytes, builder: Builder) -> str:
    """For the builder: that of a picture within another file."""
    try:
        picture, _ = next(pages_of(data, builder.name)[1])
    except InputError as error:
        if not isinstance(error.__context__, UnidentifiedImageError):  # that is a drawing, such as clip art
            builder.lacks(PICTURE)
        return ""
    if max(picture.size) < _ICON_WIDTH or min(picture.size) < _ICON_HEIGHT:
        return ""
    if (scan := builder.scanner.extra(picture)) is None:
        builder.lacks(PICTURE)
        return ""
    builder.lacks(*[unreadable(scan.script)] if scan.script else ())
    builder.leaves_out(*[STRUCK_TEXT] * scan.has_struck, *[HIDDEN_TEXT] * scan.has_bars)
    lines = in_order(lines_of(scan, Box(1, 0, 0, 1, 1)))
    return write_pages([lines], [], builder)[0] if lines else ""
