"""Reading a file as a `Document`, within the limits."""

import functools
import io
import math
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from .. import checks
from ..document import Document
from ..errors import InputError
from .ocr.cache import PageCache
from .ocr.scanner import Allowance
from .parsing import parse_file
from .plain import check_pixels, check_size, read_bytes
from .progress import Listener, progress_bar
from .sandbox import Deadline, in_child


@runtime_checkable
class Picture(Protocol):
    """One of Pillow's, which need not be loaded to know it."""

    def getexif(self) -> Any: ...


Source = os.PathLike[str] | bytes | bytearray | memoryview | Picture
SOURCE_TYPES = (os.PathLike, bytes, bytearray, memoryview, Picture)


def _as_tiff(picture: Any, name: str) -> bytes:
    """Unpacked, which is quick, and with every page that it has."""
    from PIL import ImageOps, ImageSequence

    check_pixels(picture.size, name)
    frames = ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]
    stream, pages = io.BytesIO(), []
    for frame in frames:
        pages.append(ImageOps.exif_transpose(frame.convert("RGBA") if "transparency" in frame.info else frame))
        check_size(sum(math.prod(each.size) * len(each.getbands()) for each in pages), name)
    pages[0].save(stream, "TIFF", compression="raw", save_all=True, append_images=pages[1:])
    return stream.getvalue()


@dataclass(frozen=True)
class File:
    """One that is still to be read."""

    source: Path | bytes = field(repr=False)
    name: str  # for messages
    suffix: str = ""  # it hints at the kind, where the bytes do not tell
    id: str | int | None = None  # this and the next are for its `Document`
    metadata: dict[str, Any] | None = None

    @classmethod
    def of(cls, source: Source, name: str) -> "File":
        """A path is its own name."""
        if isinstance(source, os.PathLike):
            return cls(path := Path(source), str(path), path.suffix)
        if isinstance(source, Picture):
            return cls(_as_tiff(source, name), name)
        check_size(len(source), name)
        return cls(bytes(source), name)

    def data(self) -> bytes:
        return read_bytes(self.source) if isinstance(self.source, Path) else self.source


def reading(
    file: File,
    deadline: Deadline | None = None,
    cache: PageCache | None = None,
    listener: Listener | None = None,
    lane: str = "",
) -> AbstractContextManager[Future[Document]]:
    def make_call() -> Callable[[], Document]:
        allowance = Allowance(deadline.left if deadline else math.inf, cache)
        return functools.partial(parse_file, file.data(), file.name, file.suffix, allowance)

    return in_child(make_call, file.name, deadline, listener, lane)


def read(file: Source) -> Document:
    """The text of a file, with its pages, words and blocks. Takes a `Path`, its bytes, or a Pillow image."""
    if isinstance(file, str):
        raise InputError(
            "`read` takes a `Path` or bytes, and never opens a string. For a file, pass "
            f"`Path({checks.describe(file)})`. For a text, pass the string itself as the context."
        )
    if not isinstance(file, SOURCE_TYPES):
        raise checks.must_be("file", "a `Path` or bytes", file)
    return _read(File.of(file, "The file"), None, quiet=not (sys.stderr and sys.stderr.isatty()))


def read_for_command(file: File, *, quiet: bool = False) -> Document:
    """Only the commands keep what OCR has read."""
    return _read(file, PageCache.of_user(), quiet=quiet)


def _read(file: File, cache: PageCache | None, *, quiet: bool) -> Document:
    with progress_bar() as bar, reading(file, None, cache, None if quiet else bar) as parsed:
        return parsed.result()
