"""Any supported file as a `Document`. It runs with no bound on time or memory, so `reading.py` calls it in a child."""

import json
from pathlib import Path

from ..checks import is_blank
from ..document import Document
from ..errors import InputError
from . import limits
from .kinds import OFFICE, kind_of
from .marks import OCR
from .plain import decode_text


def _parse(data: bytes, name: str, suffix: str) -> Document:
    """Each format's libraries load only when they are needed."""
    if not data:
        raise InputError(f"{name} has no text: it is empty. Save or download it again.")
    kind = kind_of(data, name, suffix)
    if kind == "pdf":
        from .pdf.pages import read_pdf

        return read_pdf(data, name)
    if kind in OFFICE:
        from .office.package import read_office

        return read_office(data, name, kind)
    if kind == "html":
        from .html import read_html

        return read_html(data, name)
    if kind == "mail":
        from .mail import read_mail

        return read_mail(data, name)
    text = decode_text(data, name)
    if kind == "misnamed":
        named = suffix[1:].upper()
        raise InputError(f"{name} is text, such as a web page, and not a {named}. Download it again, or rename it.")
    if is_blank(text):
        raise InputError(f"{name} has no text. If it is a scan: {OCR}")
    return Document(text)


def parse_file(data: bytes, name: str, suffix: str | None = None) -> Document:
    """Without a `suffix`, it is that of the name."""
    document = _parse(data, name, (Path(name).suffix if suffix is None else suffix).lower())
    if len(document.text) > limits.CHARACTERS:
        raise InputError(f"{name} has more text than the limit of {limits.CHARACTERS:,} characters. Split it.")
    return document


def text_as_json(data: bytes, name: str) -> bytes:
    """A long text takes a while to encode, which would stop a server's other threads."""
    return json.dumps(parse_file(data, name).text_to_dict(), ensure_ascii=False).encode(errors="backslashreplace")
