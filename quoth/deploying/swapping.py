"""Changing several files of a folder so that a kill at any moment leaves the old folder or the new."""

import contextlib
import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from ..model.source import SNAPSHOT
from ..writing import scratch_folder

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # macOS calls the flag RENAME_SWAP


def _exchange(first: Path, second: Path) -> None:
    """Swaps two folders in one step. Windows and NFS cannot."""
    libc, one, other = None if os.name == "nt" else ctypes.CDLL(None, use_errno=True), bytes(first), bytes(second)
    if sys.platform == "darwin" and (swap := getattr(libc, "renamex_np", None)):
        failed = swap(one, other, _RENAME_EXCHANGE)
    elif swap := getattr(libc, "renameat2", None):
        failed = swap(_AT_FDCWD, one, _AT_FDCWD, other, _RENAME_EXCHANGE)
    else:
        raise OSError("This system cannot exchange folders.")
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(second))


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _versions(folder: Path) -> dict[Path, tuple[int, int]]:
    stats = ((file, file.lstat()) for file in folder.rglob("*") if not file.is_dir())
    return {file.relative_to(folder): (stat.st_ino, stat.st_mtime_ns) for file, stat in stats}


def _keep_saves(snapshot: Path, versions: dict[Path, tuple[int, int]], folder: Path) -> None:
    """Of the owner's, which landed in the snapshot while it stood in for the folder."""
    for name, version in _versions(snapshot).items():
        if version != versions.get(name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (snapshot / name).replace(folder / name)


@contextlib.contextmanager
def _with_snapshot_inside(folder: Path, snapshot: Path) -> Iterator[None]:
    """Quoth loads a folder's snapshot while it is there. One that a killed run left is still the old folder."""
    inside = folder / SNAPSHOT
    if not inside.exists() and any(folder.iterdir()):
        with contextlib.suppress(shutil.Error):  # for files that cannot be read, and so are no part of the model
            shutil.copytree(folder, snapshot, symlinks=True, copy_function=_link_or_copy)
        snapshot.rename(inside)
    yield
    if inside.exists():
        inside.rename(snapshot)


@contextlib.contextmanager
def changing(folder: Path) -> Iterator[Path]:
    """Yields where to change it, by renaming and deleting alone. Until the block ends, a snapshot stands in for it.

    The folder itself comes back, and not a copy: a shell may be in it, or a container have it mounted.
    """
    folder = folder.resolve()
    with scratch_folder(folder.parent) as scratch:
        aside = scratch / "aside"
        if not folder.exists():
            aside.mkdir()
            yield aside
            aside.rename(folder)
            return
        try:
            shutil.copytree(folder, aside, symlinks=True, copy_function=os.link)
            versions = _versions(aside)
            _exchange(aside, folder)
        except OSError:
            with _with_snapshot_inside(folder, scratch / "snapshot"):
                yield folder
            return
        yield aside
        if (aside / SNAPSHOT).exists():
            (aside / SNAPSHOT).rename(scratch / "snapshot")
        _exchange(aside, folder)
        _keep_saves(aside, versions, folder)
