"""Reading a file as a `Document`, within the limits."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import checks
from ..document import Document
from ..errors import InputError
from .parsing import parse_file
from .plain import check_size, read_bytes
from .sandbox import Deadline, in_child

Source = os.PathLike[str] | bytes | bytearray | memoryview
SOURCE_TYPES = (os.PathLike, bytes, bytearray, memoryview)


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
        check_size(len(source), name)
        return cls(bytes(source), name)

    def data(self) -> bytes:
        return read_bytes(self.source) if isinstance(self.source, Path) else self.source


def reading(file: File, deadline: Deadline | None = None) -> AbstractContextManager[Future[Document]]:
    def make_call() -> Callable[[], Document]:
        return functools.partial(parse_file, file.data(), file.name, file.suffix)

    return in_child(make_call, file.name, deadline)


def read(file: Source) -> Document:
    """The text of a file, with its pages, words and blocks. Takes a `Path`, or the file's bytes."""
    if isinstance(file, str):
        raise InputError(
            "`read` takes a `Path` or bytes, and never opens a string. For a file, pass "
            f"`Path({checks.describe(file)})`. For a text, pass the string itself as the context."
        )
    if not isinstance(file, SOURCE_TYPES):
        raise checks.must_be("file", "a `Path` or bytes", file)
    return read_file(File.of(file, "The file"))


def read_file(file: File) -> Document:
    with reading(file) as parsed:
        return parsed.result()
