"""Short digests, by which Quoth knows its own cells and notes again."""

import base64
from decimal import Decimal

import xxhash

from .table import text_of


def digest(text: str) -> str:
    return base64.urlsafe_b64encode(xxhash.xxh3_64_digest(text.encode(errors="backslashreplace")))[:6].decode()


def text_digest(text: str) -> str:
    return digest(" ".join(text.split())) if text else ""


def cell_digest(suffix: str, text: str) -> str:
    """Evidence is known again after a save as Windows-1252."""
    return text_digest(text.encode("cp1252", "replace").decode("cp1252") if suffix == "_evidence" else text)


def value_digest(value: str | float | Decimal) -> str:
    """Of a number, or of a date in ISO 8601. It differs from that of the same characters as text."""
    written = text_of(value) if not isinstance(value, Decimal) else f"{value:f}"
    return digest("\0" + (written.rstrip("0").rstrip(".") if "." in written else written))


def note_digest(note: str) -> str:
    """Enough to find the note again among a person's own."""
    return f"{digest(note)}{len(note)}"
