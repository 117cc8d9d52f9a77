"""Moving a new bundle into its folder, without losing what the owner has done there."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..settings import FILE_NAME, MODEL_SOURCE, read_file
from .card import SHAPE_RESULTS, carry_over
from .manifest import CHECKSUMS, MANIFEST, Checksums, digest_of, listed_files, write_checksums, write_manifest
from .requirements import with_missing
from .swapping import changing


def _refusal(file: Path, why: str, fix: str = "Move it away") -> InputError:
    return InputError(f"{file} {why}, so nothing was changed. {fix}, and bundle again.")


def _keep_settings(theirs: Path, ours: Path) -> None:
    new = read_file(ours)
    for name, value in read_file(theirs).items():
        if name not in MODEL_SOURCE and value not in (None, new.get(name)):
            why = f"has a `{name}` that may be your own work, and that the new settings would replace"
            raise _refusal(theirs, why, "Copy that into the new settings, or remove it there")


def _keep_requirements(theirs: Path, ours: Path) -> None:
    try:
        ours.write_bytes(with_missing(theirs.read_bytes().decode("utf-8-sig"), ours.read_text()).encode())
    except UnicodeDecodeError:
        raise _refusal(theirs, "is not UTF-8", "Save it as UTF-8") from None


def _keep_card(theirs: Path, ours: Path) -> None:
    def shape(card: Path) -> list[Any]:
        file = card.with_name(FILE_NAME)
        return list(map((read_file(file) if file.exists() else {}).get, (*MODEL_SOURCE, *SHAPE_RESULTS)))

    ours.write_bytes(carry_over(theirs, ours, same_settings=shape(theirs) == shape(ours)))


# The files that owners are meant to edit. Each function brings the owner's edits into the new file, or refuses.
_SHARED: dict[str, Callable[[Path, Path], None]] = {
    FILE_NAME: _keep_settings,
    "requirements.txt": _keep_requirements,
    "README.md": _keep_card,
}


def _is_edited(folder: Path, name: str, earlier: Checksums) -> bool:
    """Whether something is in the place of `name` that `quoth bundle` did not put there."""
    file = folder / name
    for path in (file, *(folder / parent for parent in Path(name).parents[:-1])):
        if path.is_symlink():
            raise _refusal(path, "is a link to your own files")
        if path.exists() and path.is_dir() == (path == file):
            raise _refusal(path, "is in the way")
    return file.exists() and digest_of(file) not in earlier.get(name, ())


def _keep_edits(staged: Path, folder: Path, fresh: Checksums, earlier: Checksums, from_itself: bool) -> Checksums:
    """The checksums to record. A file that holds the owner's work gets none, so that it stays theirs."""
    edited = [name for name in sorted({*fresh, *earlier}) if _is_edited(folder, name, earlier)]
    if lost := [name for name in edited if name not in _SHARED and fresh.get(name) != [digest_of(folder / name)]]:
        more = f" (nor are {len(lost) - 1} more, up to {lost[-1]})" if lost[1:] else ""
        raise _refusal(folder / lost[0], f"is not as `quoth bundle` wrote it{more}")
    checksums = dict(fresh)
    for name in edited:
        if name in _SHARED:
            _SHARED[name](folder / name, staged / name)
        if from_itself or fresh[name] != [digest_of(staged / name)]:
            checksums[name] = []
    return checksums


def move_in(staged: Path, folder: Path, earlier: Checksums, *, from_itself: bool) -> None:
    """Every refusal comes before the first change. A kill leaves the old bundle or the new.

    `from_itself` says that the settings or the model came from the folder, which may hold the only copy of them.
    """
    names = sorted(file.relative_to(staged).as_posix() for file in staged.rglob("*") if file.is_file())
    fresh = {name: [digest_of(staged / name)] for name in names}
    checksums = _keep_edits(staged, folder, fresh, earlier, from_itself)
    listed = listed_files(folder) if (folder / MANIFEST).exists() else []
    added = [name for name in listed if name not in {*earlier, MANIFEST, CHECKSUMS} and (folder / name).exists()]

    either = {name: [*earlier.get(name, []), *checksums.get(name, [])] for name in {*earlier, *checksums}}
    with changing(folder) as target:
        write_checksums(target, either, finished=False)
        for name in names:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).replace(target / name)
        for name in earlier.keys() - checksums.keys():
            (target / name).unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # it holds other files
                (target / name).parent.rmdir()
        write_manifest(target, [*names, *added])
        write_checksums(target, checksums, finished=True)
