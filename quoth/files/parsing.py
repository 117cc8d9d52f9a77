"""Any supported file as one text. It runs with no bound on time or memory, so commands call it through `Parser`."""

from pathlib import Path

from ..checks import is_blank
from ..errors import InputError
from . import limits
from .contents import FileText
from .formats.marks import OCR, Reading
from .kinds import OFFICE, kind_of
from .plain import decode_text


def _read(data: bytes, name: str) -> Reading:
    """Each format's libraries load only when they are needed."""
    if not data:
        raise InputError(f"{name} has no text: it is empty. Save or download it again.")
    kind = kind_of(data, name)
    if kind == "pdf":
        from .formats.pdf.pages import read_pdf

        return read_pdf(data, name)
    if kind in OFFICE:
        from .formats.office.package import read_office

        return read_office(data, name, kind)
    if kind == "html":
        from .formats.html import read_html

        return read_html(data, name)
    if kind == "mail":
        from .formats.mail import read_mail

        return read_mail(data, name)
    text = decode_text(data, name)
    if kind == "misnamed":
        named = Path(name).suffix[1:].upper()
        raise InputError(f"{name} is text, such as a web page, and not a {named}. Download it again, or rename it.")
    return Reading(text)


def parse_file(data: bytes, name: str) -> FileText:
    reading = _read(data, name)
    if len(reading.text) > limits.CHARACTERS:
        raise InputError(f"{name} has more text than the limit of {limits.CHARACTERS:,} characters. Split it.")
    unread = "; ".join(reading.unread)
    if is_blank(reading.text):
        raise InputError(f"{name} has no text{f', only {unread}' if unread else ''}. If it is a scan: {OCR}")
    return FileText(
        reading.text, reading.page_starts, f"{name} was not read in full. It has {unread}." if unread else None
    )
