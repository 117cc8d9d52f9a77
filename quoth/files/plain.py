"""Bytes to text, for files as editors on any system save them."""

import codecs
from pathlib import Path

from ..errors import InputError

MAX_FILE_BYTES = 500 * 2**20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAVE_AGAIN = "Save it as UTF-8 text, HTML, DOCX or PDF."


def read_bytes(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{file} is larger than {MAX_FILE_BYTES // 2**20} MB. Split it.")
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Check the path.") from None


def marked_encoding(data: bytes) -> str | None:
    """From a byte-order mark, or from the zero bytes that Latin letters have in UTF-16."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[:4000:2].count(0), data[1:4000:2].count(0)
    if max(even, odd) > max(len(data[:4000]) // 20, 8 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _guess(data: bytes, name: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        lenient = data.decode(errors="replace")
        broken = lenient.count("\ufffd")
        if sum(not char.isascii() for char in lenient) >= 2 * broken:
            raise InputError(f"{name} is UTF-8 with a damaged character at byte {error.start}. {_SAVE_AGAIN}") from None
    text = data.decode("cp1252")
    # Any bytes decode as Windows-1252, but Cyrillic or Japanese come out as mostly accents.
    if sum(not char.isascii() for char in text) > max(8, len(text) * 0.3):
        raise InputError(f"{name} is not in UTF-8, UTF-16 or Windows-1252. {_SAVE_AGAIN}")
    return text


def decode_text(data: bytes, name: str) -> str:
    """Line ends stay as they are, so that offsets fit the file."""
    encoding = marked_encoding(data)
    try:
        text = data.decode(encoding) if encoding else _guess(data, name)
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not text that Quoth can read (byte {error.start}). {_SAVE_AGAIN}") from None
    if text.count("\0") > max(2, len(text) // 200):  # exports leave a stray one now and then
        raise InputError(f"{name} is not a text file. {_SAVE_AGAIN}")
    return text
