"""The files that a command's paths stand for, and their texts."""

import os
from pathlib import Path

from ..errors import InputError
from ..files.contents import FileText
from ..files.kinds import SUFFIXES
from ..files.parser import Parser
from ..requests import MAX_CHARACTERS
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
        note(f"Left out {len(skipped)} files of other types, such as {skipped[0]}. Name one to try it.")
    if not found:
        raise InputError(f"There are no files to read. Quoth looks in folders for {', '.join(SUFFIXES)}.")
    return list(found.values())


def askable(source: FileText, name: object) -> FileText:
    """A request would refuse it too, but only once the model has loaded."""
    if len(source.text) > MAX_CHARACTERS:
        raise InputError(f"{name} has more than the {MAX_CHARACTERS:,} characters that a question takes. Split it.")
    return source


def text_or_error(parser: Parser, file: Path) -> FileText | InputError:
    """One bad file does not stop the others."""
    try:
        return askable(parser.read(file), file)
    except InputError as error:
        return error
