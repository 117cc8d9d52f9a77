"""Changing several files of a folder so that a kill at any moment leaves the old folder or the new."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..model.source import SNAPSHOT
from ..writing import exchange, scratch_folder


def _exchange(first: Path, second: Path) -> None:
    """Swaps two folders in one step. Windows and NFS cannot."""
    if not exchange(first, second):
        raise OSError("This disk cannot exchange folders.")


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
