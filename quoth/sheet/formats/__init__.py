"""The files that hold a sheet."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from ...parsers.kinds import OFFICE_MAGIC
from ...parsers.plain import decode_text, read_bytes
from ..table import CHECKED, FILE, HEADINGS, Table, column_key, not_a_sheet
from .delimited import CsvTable
from .lines import JsonTable
from .workbook import WorkbookTable

FORMATS: dict[str, type[CsvTable | WorkbookTable | JsonTable]] = {
    ".csv": CsvTable,
    ".xlsx": WorkbookTable,
    ".jsonl": JsonTable,
}


def is_sheet(file: Path) -> bool:
    """As against labels in SQuAD's JSON or JSON Lines."""
    data = read_bytes(file)
    if not _is_json(file, data):
        return True
    try:
        first = json.loads(re.split("[\r\n]", decode_text(data, str(file)).lstrip(), maxsplit=1)[0])
    except (ValueError, RecursionError):
        return False
    keys = set(map(column_key, first)) if isinstance(first, dict) else set()
    return FILE in keys and (CHECKED in keys or "context" not in keys)


def _is_json(file: Path, data: bytes) -> bool:
    opening = data[:1000].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
    return file.suffix.lower() in (".json", ".jsonl", ".ndjson") or opening.startswith(b"{")


def read_table(file: Path, headings: Sequence[str] = HEADINGS) -> Table:
    if not (data := read_bytes(file)) and (headings == HEADINGS or not _is_json(file, data)):
        raise not_a_sheet(file, headings)
    kind = WorkbookTable if data.startswith(OFFICE_MAGIC) else JsonTable if _is_json(file, data) else CsvTable
    return kind(file, data, headings)
