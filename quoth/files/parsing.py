"""Any supported file as one text, whatever its name says."""

import bisect
import itertools
from dataclasses import dataclass
from pathlib import Path

from ..checks import is_blank
from ..errors import InputError
from .plain import decode_text, read_bytes

SUFFIXES = (".txt", ".text", ".md", ".markdown", ".html", ".htm", ".xhtml", ".docx", ".pdf")
_PAGE_BREAK = "\n\n"
_OCR = "Run it through OCR first, for example with ocrmypdf."


@dataclass(frozen=True)
class FileText:
    text: str
    page_starts: tuple[int, ...] = ()
    warning: str | None = None

    def page_at(self, offset: int) -> int | None:
        return bisect.bisect_right(self.page_starts, offset) or None


def _pdf(data: bytes, name: str) -> FileText:
    from .pdf import pdf_pages

    pages = pdf_pages(data, name)
    empty = [str(number) for number, page in enumerate(pages, start=1) if is_blank(page)]
    if len(empty) == len(pages):
        raise InputError(f"{name} has no text: it looks like a scan. {_OCR}")
    starts = itertools.accumulate((len(page) + len(_PAGE_BREAK) for page in pages[:-1]), initial=0)
    warning = f"{name} has no text on page {', '.join(empty)}. If that is a scan, it was not read." if empty else None
    return FileText(_PAGE_BREAK.join(pages), tuple(starts), warning)


def _text(data: bytes, name: str, suffix: str) -> str:
    if data.startswith((b"\xd0\xcf\x11\xe0", b"{\\rtf")):
        raise InputError(f"{name} is RTF, an old Office file or one with a password. Save it as DOCX or PDF.")
    if data.startswith(b"PK\x03\x04") or suffix == ".docx":
        from .word import word_text

        return word_text(data, name)
    opening = data[:200].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n").lower()
    if suffix in (".html", ".htm", ".xhtml") or opening.startswith((b"<!doctype html", b"<html")):
        from .html import html_text

        return html_text(data, name)
    return decode_text(data, name)


def parse_file(data: bytes, name: str) -> FileText:
    suffix = Path(name).suffix.lower()
    if data.startswith(b"%PDF-") or suffix == ".pdf":
        return _pdf(data, name)
    text = _text(data, name, suffix)
    if is_blank(text):
        raise InputError(f"{name} has no text. If it holds only pictures of text: {_OCR}")
    return FileText(text)


def read_file(file: Path) -> FileText:
    return parse_file(read_bytes(file), str(file))
