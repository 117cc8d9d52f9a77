"""The folder that a review was given. Nothing outside it is opened, whatever a link says."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files.walking import files_in
from ..parsers.kinds import SUFFIXES
from ..parsers.plain import check_size


class Listed(NamedTuple):
    id: str  # a hash of its path, so that the order of ids is a random one
    name: str
    path: bytes  # from the folder
    stamp: str  # it changes when the file does
    size: int
    error: str | None


def name_of(path: Path) -> str:
    return path.as_posix().encode(errors="backslashreplace").decode()


def _unreadable(name: str, error: OSError) -> InputError:
    return InputError(f"{name} cannot be read: {error.strerror}.")


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def _stat(self, file: Path, name: str) -> os.stat_result:
        if not Path(os.path.realpath(file)).is_relative_to(self.root):
            raise InputError(f"{name} is a link to a place outside the folder. Copy the file in.")
        try:
            found = file.stat()
        except OSError as error:
            raise _unreadable(name, error) from None
        if not file.is_file():
            raise InputError(f"{name} is no ordinary file.")
        if file.suffix.lower() not in SUFFIXES:
            raise InputError(f"{name} is not of a type that Quoth reads. Save it as PDF, DOCX, JPEG or text.")
        check_size(found.st_size, name)
        return found

    def _listed(self, file: Path, failure: OSError | None = None) -> Listed:
        path = file.relative_to(self.root)
        known = hashlib.sha256(bytes(path)).hexdigest()[:16], name_of(path), bytes(path)
        try:
            if failure:
                raise _unreadable(name_of(path), failure)
            found = self._stat(file, name_of(path))
        except InputError as error:
            return Listed(*known, str(error), 0, str(error))
        return Listed(*known, f"{found.st_size} {found.st_mtime_ns}", found.st_size, None)

    def files(self) -> Iterator[Listed]:
        """None is opened. A subfolder that cannot be listed stands for its files."""
        failures = list[OSError]()
        yield from map(self._listed, files_in(self.root, failures.append))
        yield from (self._listed(Path(each.filename), each) for each in failures)

    def look_at(self, path: bytes) -> Listed:
        return self._listed(self.root / os.fsdecode(path))

    def read(self, listed: Listed) -> bytes:
        """Of a file that was just looked at."""
        if listed.error:
            raise InputError(listed.error)
        try:
            return (self.root / os.fsdecode(listed.path)).read_bytes()
        except OSError as error:
            raise _unreadable(listed.name, error) from None
