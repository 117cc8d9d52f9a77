"""Making files as other programs write them."""

import contextlib
import io
import zipfile

import docx
import numpy as np
import psutil
import pypdfium2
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


def in_white(canvas):
    """A page that gives a warning, and no text."""
    canvas.setFillColor("white")
    canvas.drawString(60, 700, "Nobody sees this.")


def changed(data, index, rotation=0, crop=None, media=None):
    """With one page turned or cropped."""
    page = (document := pypdfium2.PdfDocument(data))[index]
    page.set_rotation(rotation)
    for box, set_box in ((crop, page.set_cropbox), (media, page.set_mediabox)):
        if box:
            set_box(*box)
    return saved(document)


def rendered(data, number=1):
    (document := pypdfium2.PdfDocument(data)).init_forms()
    return np.array(document[number - 1].render(2).to_pil().convert("RGB"), int)


def coloured(image, colour):
    red, green, blue = image.transpose(2, 0, 1)
    return (red - blue > 100) & ((green - blue > 100) if colour == "yellow" else (red - green > 100))


def boxes_of(document, quote):
    return document.boxes(at := document.text.index(quote), at + len(quote))


def readers(pid=None):
    """The processes that parse files for this one."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return [each for each in psutil.Process(pid).children() if "quoth.parsers.child" in each.cmdline()]
