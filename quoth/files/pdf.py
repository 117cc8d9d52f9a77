"""The text of a PDF, page by page."""

import contextlib

import pypdfium2

from ..errors import InputError


def pdf_pages(data: bytes, name: str) -> list[str]:
    try:
        with contextlib.closing(pypdfium2.PdfDocument(data)) as document:
            pages = [page.get_textpage().get_text_bounded() for page in document]
    except pypdfium2.PdfiumError as error:
        fix = "Remove its password" if "password" in str(error).lower() else "Save or download it again"
        raise InputError(f"{name} is not a PDF that can be opened. {fix}. ({error})") from None
    # PDFium marks a hyphen at the end of a line with these, and joins the lines.
    return [page.replace("\r\n", "\n").replace("\x02", "-").replace("\ufffe", "-") for page in pages]
