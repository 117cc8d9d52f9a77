"""A checked row's cells, as the words to look for in its document."""

from ..checks import describe
from ..errors import InputError
from ..fields import Field
from ..results import VALUE_TYPES
from ..values.choices import choice_named
from .aligning import Aligner
from .cells import SUFFIXES
from .digests import cell_digest, text_digest
from .durations import wordings
from .notes import FILE_CHANGED, NOT_CHECKED, NOT_READ, mark
from .record import Record
from .spelling import may_be_altered, number_in, originals
from .table import BETWEEN, NOTES, Row, Table


def _is_found(cell: str, aligner: Aligner) -> bool:
    try:
        return bool(aligner.find(cell))
    except InputError:  # in more ways than one
        return True


def _as_printed(table: Table, row: Row, name: str, text: str, aligner: Aligner) -> str:
    """Text that a spreadsheet took for a number or a date, as the document has it."""
    cell, entry = table.get(row, name), Record.of(table, row).get(name)
    if table.is_text(row, name) or not may_be_altered(cell) or (entry and text_digest(cell) in entry.cells[:1]):
        return cell
    found = originals(cell, text)
    quoted = found & originals(cell, table.get(row, f"{name}_evidence"))
    if number_in(cell, ".") is None and _is_found(cell, aligner):  # a date is not in doubt for any section 4.3
        found = {cell, *quoted}
    likely = quoted if quoted == {cell} or (quoted and cell not in found) else found
    if len(likely) > 1:
        raise InputError(
            f"{describe(cell)} may be what a spreadsheet made of {' or '.join(sorted(likely - {cell})[:3])}. "
            "Type it as the document has it, with an apostrophe before it."
        )
    return cell if not likely or cell in likely else "-" * cell.startswith("-") + likely.pop()


def _duration(table: Table, row: Row, name: str, member: str, aligner: Aligner) -> str:
    days, isos = number_in(member, table.decimal_mark), table.get(row, f"{name}_iso").split(BETWEEN)
    spelt = wordings(float(days), isos) if days else ()
    return next((each for each in spelt if aligner.find(each, "duration")), member)


def support_in(table: Table, row: Row, name: str, field: Field) -> list[str]:
    """A choice's evidence, unless it is Quoth's own for a choice that a person has since corrected."""
    evidence, entry = table.get(row, f"{name}_evidence"), Record.of(table, row).get(name)
    if entry and len(entry.cells) == len(SUFFIXES):
        is_edited = cell_digest("_evidence", evidence) != entry.cells[SUFFIXES.index("_evidence")]
        cell = choice_named(table.get(row, name), field.choices or ()) or table.get(row, name)
        evidence *= is_edited or text_digest(cell) == entry.cells[0]
    return [each.rstrip("\u2026") for each in evidence.split(BETWEEN) if each]


def label_in(table: Table, row: Row, name: str, field: Field, text: str, aligner: Aligner) -> str:
    """Empty if the field is absent. Raises `InputError` if the cell is no label."""
    if not Record.of(table, row).was_read(table, row, name):
        raise InputError("it was never read. Run `quoth extract` on this sheet again, or type the value.")
    for state in (NOT_READ, NOT_CHECKED, FILE_CHANGED):
        if mark(state, name) in table.get(row, NOTES):
            raise InputError(f"the row's `{NOTES}` say {mark(state, name)}. Check the cell, and remove that note.")
    if field.type == "duration":
        members = table.get(row, name).split("|")
        return BETWEEN.join(_duration(table, row, name, each.strip(), aligner) for each in members)
    return (
        table.get(row, name)
        if field.type in VALUE_TYPES or not field.is_quote
        else _as_printed(table, row, name, text, aligner)
    )
