"""PDFs that are written by hand, with no library."""

import zlib


def _stream(content):
    packed = zlib.compress(content)
    return b"<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream" % (len(packed), packed)


def bare_pdf(content, font=b"", unicode_map=b"", pages=1):
    """What reportlab would not write: any operators, and a font with its own glyph names and their text."""
    table = b"begincmap 1 begincodespacerange <00><FF> endcodespacerange 1 beginbfchar %b endbfchar endcmap"
    page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 4 0 R>>>>/Contents 3 0 R>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%b]>>" % (pages, b" ".join(b"%d 0 R" % (6 + at) for at in range(pages))),
        _stream(b"BT /F 11 Tf 60 760 Td %b ET" % content),
        b"<</Type/Font/Subtype/Type1/BaseFont/Times-Roman%b%b>>" % (font, b"/ToUnicode 5 0 R" * bool(unicode_map)),
        _stream(table % unicode_map),
        *[page] * pages,
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


def million_lines():
    return bare_pdf(b"(A line of some words in a row) Tj 0 -12 Td\n" * 10**6)


def slow_pdf():
    """Within every limit on size, but slow to read."""
    return bare_pdf(b"(A line of words) Tj 0 -1 Td\n" * 700, pages=9000)
