"""Writing to users' disks, so that neither a kill nor a second run loses anything."""

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .errors import InputError

_SCRATCH, _IN_USE = ".quoth-scratch-", "in-use.lock"


def replace_file(file: Path, content: bytes) -> None:
    """By rename, so that the file is always whole. It keeps its permissions, and a link to it stays a link."""
    file = file.resolve()
    draft = file.with_name(f".quoth-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            if file.exists():
                shutil.copymode(file, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}. Check its folder, and the disk.") from None
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def alone(target: Path, command: str) -> Iterator[None]:
    """Refuses a second run of `command` on the same file or folder."""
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
