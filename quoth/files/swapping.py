"""Replacing a file that a person may save at any moment.

To look and then rename would leave a gap for a save to fall into. So the new file is swapped for the old one in one
step, and the old one is examined afterwards. If it is not what was read, or a program has it open to write, it is
swapped back.
"""

import contextlib
import errno
import glob
import itertools
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import psutil
import xxhash

from ..errors import InputError
from ..writing import cannot_write, draft_of, exchange


class Busy(InputError):
    """The file cannot be replaced just now."""


def _move_unless_taken(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except FileExistsError:
        raise
    except OSError:  # a disk without hard links
        with target.open("xb") as stream:
            stream.write(source.read_bytes())
    source.unlink()


def _lease(file: Path) -> int | None:
    """Linux grants a read lease only if nobody has the file open to write. Returns the error, or else 0."""
    if sys.platform != "linux":
        return None
    import fcntl

    with file.open("rb") as stream:
        try:
            fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # the usual one, SIGIO, would end this process
            fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return error.errno
    return 0


def _has_writer(file: Path) -> bool:
    """Windows needs no answer: it refuses to rename a file that is open."""
    if sys.platform == "win32" or (refusal := _lease(file)) == 0:
        return False
    if refusal == errno.EAGAIN:
        with draft_of(file, b"") as unopened:
            if _lease(unopened) == 0:  # a network drive may refuse every lease
                return True
    opened = (each for process in psutil.process_iter(["open_files"]) for each in process.info["open_files"] or ())
    return any(each.path == str(file) and getattr(each, "mode", "w") != "r" for each in opened)


def _digest(content: bytes | None) -> str:
    return "none" if content is None else xxhash.xxh3_64_hexdigest(content)


def _settled_digest(file: Path) -> str | None:
    return None if _has_writer(file) else _digest(file.read_bytes())


class SharedFile:
    """For one run at a time. `tell` gets what the person must know."""

    def __init__(self, file: Path, tell: Callable[[str], None]) -> None:
        self.path, self._tell = file.resolve(), tell
        # The name of a file that was swapped out has the digests of its successor and of what it should hold.
        self._replaced = list(self.path.parent.glob(f".{glob.escape(self.path.name)}.*-*.replaced"))

    def _in_use(self) -> Busy:
        return Busy(f"{self.path} is open in another program, such as Excel, or is read-only. Close it there.")

    def read(self) -> bytes | None:
        try:
            self.clear_up()
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
        except PermissionError:
            raise self._in_use() from None

    def has_writer(self) -> bool:
        with contextlib.suppress(FileNotFoundError):
            return _has_writer(self.path)
        return False

    def replace(self, before: bytes | None, content: bytes) -> None:
        """Raises `Busy`, and leaves the file as it is, unless it holds `before` and nobody is writing to it."""
        changed = Busy(f"{self.path} is being saved by another program. Let that finish.")
        try:
            if self.has_writer():
                raise self._in_use()
            with draft_of(self.path, content) as draft:
                if self.read() != before or self.has_writer():
                    raise changed
                if before is None:
                    return _move_unless_taken(draft, self.path)
                old = self._swap(draft, _digest(content), _digest(before))
            if _settled_digest(old) != _digest(before):
                self.clear_up()
                raise changed
        except (FileExistsError, FileNotFoundError):
            raise changed from None
        except PermissionError:
            raise self._in_use() from None
        except OSError as error:
            raise cannot_write(self.path, error) from None

    def _swap(self, new: Path, digest: str, expected: str) -> Path:
        old = self.path.with_name(f".{self.path.name}.{digest}-{expected}.replaced")
        self._replaced.append(old)
        new.rename(old)
        if not exchange(old, self.path):
            old.rename(new)
            self.path.rename(old)
            _move_unless_taken(new, self.path)
        return old

    def clear_up(self) -> None:
        """Removes the files that were swapped out, and puts back one that a save has reached, also after a kill."""
        while self._replaced:
            old = self._replaced.pop()
            successor, expected = old.suffixes[-2][1:].split("-")
            if not old.exists():
                continue
            found = _settled_digest(old)
            try:
                if not self.path.exists():
                    _move_unless_taken(old, self.path)
                elif found in (successor, expected):
                    old.unlink()
                elif _settled_digest(self.path) == successor:
                    self._swap(old, found or "open", successor)
                else:
                    self._tell(
                        f"{self.path.name} was saved twice at once. The other save is {old.rename(self.spare_name())}."
                    )
            except (FileExistsError, FileNotFoundError):  # yet another save
                self._replaced.append(old)

    def spare_name(self) -> Path:
        """For another version of the file."""
        names = (self.path.with_stem(f"{self.path.stem} (copy {number})") for number in itertools.count(1))
        return next(name for name in names if not name.exists())
