"""`quoth ask --highlight`: a copy of a PDF with the answers marked."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

from ..document import Document
from ..errors import InputError
from ..parsers.reading import File
from ..parsers.sandbox import in_child
from ..results import Answer
from ..writing import replace_file
from .terminal import note


def _check_replaceable(out: Path) -> None:
    from ..parsers.pdf.highlights import is_untouched_copy

    if out.exists() and not (out.is_file() and (not out.stat().st_size or is_untouched_copy(out.read_bytes()))):
        raise InputError(f"{out} is not as `--highlight` wrote it, so it was left as it is. Choose another name.")


def checked(file: File | None, out: Path) -> File:
    """The file with its bytes, so that the copy is of what was read."""
    if file is None:
        raise InputError("`--highlight` marks one PDF or picture. Name that file alone.")
    if out.suffix.lower() != ".pdf" or not out.parent.is_dir():
        raise InputError(f"`--highlight` must be a .pdf file in a folder that exists, but it is {out}.")
    data = file.data()
    if isinstance(file.source, Path) and out.exists() and out.samefile(file.source):
        raise InputError(f"`--highlight` writes a copy, and {out} is the file that is asked. Choose another name.")
    _check_replaceable(out)
    return dataclasses.replace(file, source=data)


def check_has_boxes(document: Document, file: File) -> None:
    if not document.words:
        raise InputError(
            f"`--highlight` marks a PDF or a picture, and {file.name} is neither. Print it to PDF, or leave that out."
        )


def write(file: File, out: Path, question: str, answers: Sequence[Answer]) -> None:
    from ..parsers.pdf.highlights import Highlight, highlighted

    marks = [Highlight(each.boxes, f"{question} (score {each.score:.2f})") for each in answers if each.boxes]
    with in_child(lambda: functools.partial(highlighted, file.data(), marks), file.name) as copy:
        content = copy.result()
    _check_replaceable(out)  # it may have been saved meanwhile
    replace_file(out, content)
    note(f"Wrote {out}." if marks else f"Wrote {out}, with no quote to mark.")
