"""What a file really is: by its bytes where they tell, and else by its name."""

import re

from ..errors import InputError

_BY_SUFFIX = {
    **dict.fromkeys((".txt", ".text", ".md", ".markdown"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".gif", ".bmp"), "picture"),
    **{".eml": "mail", ".docx": "docx", ".xlsx": "xlsx", ".pptx": "pptx", ".pdf": "pdf"},
}
SUFFIXES = tuple(_BY_SUFFIX)
OFFICE = ("docx", "xlsx", "pptx")
_ZIP, _OLE, _RTF = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"
OFFICE_MAGIC = (_ZIP, _OLE)
_PICTURE = re.compile(rb"(?s)\xff\xd8\xff|\x89PNG|RIFF....WEBP|II[*+]\0|MM\0[*+]|GIF8[79]a.{0,6}\0|BM....\0\0\0\0")
# anydoc opens these too, but it would show their hidden text and run 10^6 together.
_OTHERS = {
    "doc": "an old Word file. Save it as DOCX",
    "rtf": "RTF. Save it as DOCX",
    "odt": "an OpenDocument text. Save it as DOCX",
    "ods": "an OpenDocument spreadsheet. Save it as XLSX",
    "odp": "an OpenDocument presentation. Save it as PPTX",
    "ppt": "an old PowerPoint file. Save it as PPTX",
    "xlsx": "an old Excel file. Save it as XLSX",
    "epub": "an e-book. Convert it to PDF or DOCX",
}
_HEADERS = re.compile(rb"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?i:MIME-Version|Content-Transfer-Encoding):")
_PAGE = re.compile(rb"(?:<\?xml.*?>\s*|<!--.*?-->\s*)*+<(?:!doctype html|html)", re.DOTALL | re.IGNORECASE)
_TAG = re.compile(
    rb"(?i)(?:<!--.*?-->\s*)*+<(?:head|body|meta|title|style|script|main|article|section|header|div|span|p|h[1-6]"
    rb"|table|[oud]l|pre|form|center|font|b)[\s>]"
)
_HEADER_NAME = re.compile(rb"(?m)^[\w-]+(?=:)")
_HEADER_LINES = re.compile(rb"(?:From .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*+)++(?=\r?\n)")


def damaged(name: str, kind: str) -> InputError:
    return InputError(f"{name} is damaged. Download it again, or save it again as {kind.upper()}.")


def _container(data: bytes, name: str, suffix: str) -> str:
    import anydoc  # here, since every command loads this module

    kind = anydoc.format_from_bytes(data)
    if kind in OFFICE and data.startswith(_ZIP):
        return str(kind)
    if kind in _OTHERS:
        what = _OTHERS[kind]
    elif data.startswith(_ZIP) and suffix[1:] in OFFICE:
        raise damaged(name, suffix[1:])
    elif data.startswith(_ZIP) and suffix in (".pages", ".numbers", ".key"):
        what = "an iWork file. Export it as PDF"
    elif data.startswith(_ZIP):
        what = "an archive. Unpack it, and give the files in it"
    elif "EncryptedPackage".encode("utf-16-le") in data:
        what = "an Office file with a password. Remove its password"
    elif "__substg1.0_".encode("utf-16-le") in data:
        what = "an Outlook message. Save it as EML, or print it to PDF"
    else:
        what = "an old Office file, or a damaged one. Save it as DOCX or PDF"
    raise InputError(f"{name} is {what}.")


def is_document(data: bytes) -> bool:
    """And so no plain text, whatever its name."""
    return data.startswith((*OFFICE_MAGIC, _RTF, b"%PDF-")) or is_picture(data)


def is_picture(data: bytes) -> bool:
    return bool(_PICTURE.match(data))


def _is_bare_mail(opening: bytes) -> bool:
    """One with no MIME headers. A memo may begin with From and Subject too, but names no address."""
    found = _HEADER_LINES.match(opening)
    return bool(found and b"@" in found[0] and {b"from", b"subject"} <= set(_HEADER_NAME.findall(found[0].lower())))


def kind_of(data: bytes, name: str, suffix: str) -> str:
    """One of text, html, mail, pdf, picture and `OFFICE`; or misnamed, if it is not the document that its name says."""
    named = _BY_SUFFIX.get(suffix)
    may_be_pdf = named == "pdf" or (not suffix and b"%%EOF" in data[-1100:])
    if data.startswith(b"%PDF-") or (may_be_pdf and b"%PDF-" in data[:1100]):
        return "pdf"
    if is_picture(data):
        return "picture"
    if is_document(data):
        return _container(data, name, suffix)
    if named in ("pdf", "picture", *OFFICE):
        return "misnamed"
    # Text may be about HTML, and begin with its tag.
    opening = data[:20_000].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")
    whole_page = b"</html>" in data[-200:].replace(b"\0", b"").lower()[-20:] or opening[:9].lower() == b"<!doctype"
    if _PAGE.match(opening) and (named is None or (whole_page and suffix not in (".md", ".markdown"))):
        return "html"
    if not suffix and _TAG.match(opening) and data[-200:].replace(b"\0", b"").rstrip().endswith(b">"):
        return "html"
    if not suffix and _is_bare_mail(opening):
        return "mail"
    return "mail" if named in (None, "text") and _HEADERS.match(opening) else named or "text"
