"""The files that a command's paths stand for, and reading them."""

import os
import sys
from pathlib import Path

from ..contexts import check_askable
from ..document import Document
from ..errors import InputError
from ..files.walking import files_in
from ..parsers.kinds import SUFFIXES
from ..parsers.reading import File, read_for_command
from .terminal import note


def find_files(paths: list[Path], own: list[Path]) -> list[Path]:
    found: dict[str, Path] = {}
    skipped, ours = [], {os.path.realpath(path) for path in own}
    for path in paths:
        for file in sorted(files_in(path)) if path.is_dir() else [path]:
            if file != path and os.path.realpath(file) in ours:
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


def file_named(name: str) -> File:
    return File.of(sys.stdin.buffer.read(), "Standard input") if name == "-" else File.of(Path(name), name)


def read_to_ask(file: File) -> Document:
    check_askable(document := read_for_command(file), file.name)
    return document


def warned(document: Document) -> Document:
    if document.warning:
        note(document.warning)
    return document
