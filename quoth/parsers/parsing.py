"""Any supported file as a `Document`. It runs with no bound on time or memory, so `reading.py` calls it in a child."""

import json
from pathlib import Path

from ..checks import is_blank
from ..document import Document
from ..errors import InputError
from ..text.rejected import struck
from . import limits
from .building import Builder
from .kinds import OFFICE, kind_of
from .marks import STRUCK_TEXT
from .ocr.scanner import Allowance


def _parse(data: bytes, builder: Builder, suffix: str) -> Document:
    """Each format's libraries load only when they are needed."""
    name = builder.name
    if not data:
        raise InputError(f"{name} has no text: it is empty. Save or download it again.")
    kind = kind_of(data, name, suffix)
    if kind == "pdf":
        from .pdf.pages import read_pdf

        return read_pdf(data, builder)
    if kind == "picture":
        from .pictures import read_picture

        return read_picture(data, builder)
    if kind in OFFICE:
        from .office.package import read_office

        return read_office(data, builder, kind)
    if kind == "html":
        from .web.html import read_html

        return read_html(data, builder)
    if kind == "mail":
        from .web.mail import read_mail

        return read_mail(data, builder)
    text = builder.decoded(data)
    if kind == "misnamed":
        named = suffix[1:].upper()
        raise InputError(f"{name} is text, such as a web page, and not a {named}. Download it again, or rename it.")
    if is_blank(text):
        raise InputError(f"{name} has no text: it is blank. Save or download it again.")
    builder.leaves_out(*[STRUCK_TEXT] * any(struck(text, 0, len(text))))
    return Document(text, warning=builder.warning)


def parse_file(data: bytes, name: str, suffix: str | None = None, allowance: Allowance | None = None) -> Document:
    """Without a `suffix`, it is that of the name."""
    builder = Builder(name, allowance or Allowance())
    document = _parse(data, builder, (Path(name).suffix if suffix is None else suffix).lower())
    if len(document.text) > limits.CHARACTERS:
        raise InputError(f"{name} has more text than the limit of {limits.CHARACTERS:,} characters. Split it.")
    return document


def text_as_json(data: bytes, name: str) -> bytes:
    """A long text takes a while to encode, which would stop a server's other threads."""
    document = parse_file(data, name, allowance=Allowance(limits.SECONDS))
    return json.dumps(document.text_to_dict(), ensure_ascii=False).encode(errors="backslashreplace")
