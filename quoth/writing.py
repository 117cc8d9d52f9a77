"""Writing to users' disks, so that neither a kill nor a second run loses anything."""

import contextlib
import ctypes
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .errors import InputError

_DRAFT, _SCRATCH, _IN_USE = ".quoth-{}.part", ".quoth-scratch-", "in-use.lock"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # macOS calls the flag RENAME_SWAP


def _lock(file: Path, held: contextlib.ExitStack, *, wait: bool) -> None:
    """Windows needs none: it does not remove a file that is being written."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(held.enter_context(file.open("rb")), fcntl.LOCK_EX if wait else fcntl.LOCK_SH | fcntl.LOCK_NB)


def _remove_drafts(folder: Path) -> None:
    """Those that killed runs left. A live run holds a lock on its own."""
    for file in folder.glob(_DRAFT.format("[0-9a-f]" * 16)):
        with contextlib.suppress(OSError), contextlib.ExitStack() as held:
            _lock(file, held, wait=False)
            file.unlink()


@contextlib.contextmanager
def draft_of(file: Path, content: bytes) -> Iterator[Path]:
    """The content, safe on the disk beside `file` and with its permissions, for the block to move into place."""
    with contextlib.ExitStack() as held:
        draft = None
        while not (draft and draft.exists()):  # another run may remove it before it is locked
            draft = file.with_name(_DRAFT.format(secrets.token_hex(8)))
            draft.touch(exist_ok=False)
            held.callback(draft.unlink, missing_ok=True)
            with contextlib.suppress(OSError):  # not every disk has locks
                _lock(draft, held, wait=True)
        with draft.open("wb") as stream:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(file, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        yield draft


def exchange(first: Path, second: Path) -> bool:
    """Whether the system could swap the two in one step."""
    if sys.platform == "win32":
        return False
    libc, one, other = ctypes.CDLL(None), bytes(first), bytes(second)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _RENAME_EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(one, other, _RENAME_EXCHANGE)


def cannot_write(file: Path, error: OSError) -> InputError:
    return InputError(f"{file} cannot be written: {error.strerror}. Check its folder, and the disk.")


def replace_file(file: Path, content: bytes) -> None:
    """By rename, so that the file is always whole. It keeps its permissions, and a link to it stays a link."""
    file = file.resolve()
    try:
        _remove_drafts(file.parent)
        with draft_of(file, content) as draft:
            draft.replace(file)
    except OSError as error:
        raise cannot_write(file, error) from None


@contextlib.contextmanager
def alone(target: Path, command: str) -> Iterator[None]:
    """Refuses a second run of `command` on the same file or folder, and clears up after a killed one."""
    from filelock import FileLock, Timeout

    real = target.resolve()
    lock = FileLock(file := real.with_name(f".{real.name}.lock"), timeout=0)
    if file.is_symlink() or (file.exists() and file.stat().st_size):
        raise InputError(f"`{command}` needs the name {file} for its lock. Move that file away.")
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another `{command}` is writing {target}. Wait for it, or write somewhere else.") from None
    try:
        for folder in (real.parent, real):
            _remove_drafts(folder)
        yield
    finally:
        lock.release()
        file.unlink(missing_ok=True)


@contextlib.contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder for the length of the block. Those that killed runs left in `parent` are cleared first."""
    from filelock import FileLock

    for mark in list(parent.glob(f"{_SCRATCH}*/{_IN_USE}")):
        with contextlib.suppress(OSError), FileLock(mark, timeout=0):  # held by a live run, or another user's
            shutil.rmtree(mark.parent)
    with tempfile.TemporaryDirectory(dir=parent, prefix=_SCRATCH) as name, FileLock(Path(name, _IN_USE)):
        folder = Path(name, "files")
        folder.mkdir()
        yield folder
