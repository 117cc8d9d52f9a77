"""The files that a command's paths stand for."""

import os
from pathlib import Path

from ..errors import InputError
from ..files.parsing import SUFFIXES
from .terminal import note


def find_files(paths: list[Path], own: list[Path]) -> list[Path]:
    found: dict[str, Path] = {}
    skipped, ours = [], {os.path.realpath(path) for path in own}
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            hidden = any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
            if file != path and (hidden or file.is_dir() or os.path.realpath(file) in ours):
                continue
            if file == path or file.suffix.lower() in SUFFIXES:
                found.setdefault(os.path.realpath(file), file)
            else:
                skipped.append(file)
    if skipped:
        note(f"Left out {len(skipped)} files of other types, such as {skipped[0]}. Name one to read it as text.")
    if not found:
        raise InputError(f"There are no files to read. Quoth looks in folders for {', '.join(SUFFIXES)}.")
    return list(found.values())
