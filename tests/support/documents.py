"""Making files as other programs write them."""

import contextlib
import io
import zipfile
import zlib

import docx
import psutil
from docx.oxml import parse_xml
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from quoth.parsers.parsing import parse_file

NAMES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape" '
    'xmlns:v="urn:schemas-microsoft-com:vml"'
)


def text_of(data, name="file"):
    return parse_file(data.encode() if isinstance(data, str) else data, name).text


def saved(document):
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def picture(kind="PNG"):
    Image.new("RGB", (200, 100), "red").save(stream := io.BytesIO(), kind)
    return io.BytesIO(stream.getvalue())


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in files.items():
            package.writestr(name, content)
    return stream.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        return {name: package.read(name) for name in package.namelist()}


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*contents, properties=""):
    runs = "".join(each if each.startswith("<") else run(each) for each in contents)
    return f"<w:p><w:pPr>{properties}</w:pPr>{runs}</w:p>"


def word(*blocks, styles="", numbering=""):
    """Takes XML, to add to python-docx's empty document."""
    document = docx.Document()
    parts = (document.element.body, document.styles.element, document.part.numbering_part.element)
    for part, xml in zip(parts, ("".join(blocks), styles, numbering), strict=True):
        part[:0] = parse_xml(f"<w:any {NAMES}>{xml}</w:any>")
    return saved(document)


def pdf(*pages, **options):
    """A page is a function that draws it, or strings with where they stand: (x, y, text)."""
    canvas = Canvas(stream := io.BytesIO(), **options)
    for page in pages:
        for x, y, text in () if callable(page) else page:
            canvas.drawString(x, y, text)
        if callable(page):
            page(canvas)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def lines(text, x=60, y=700):
    return [(x, y - 14 * at, line) for at, line in enumerate(text.splitlines())]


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


def readers(pid=None):
    """The processes that parse files for this one."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return [each for each in psutil.Process(pid).children() if "quoth.parsers.child" in each.cmdline()]
