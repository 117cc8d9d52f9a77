"""Making pictures of pages."""

import contextlib
import io

import pypdfium2
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader

from .documents import pdf

RECEIPT = [
    (30, 190, "Lowther Plumbing Supplies"),
    (30, 170, "Thank you for shopping with us"),
    *((30, 130, "Copper pipe"), (220, 130, "12.40")),
    *((30, 110, "Brass valve"), (220, 110, "31.75")),
    *((30, 90, "Total due"), (220, 90, "44.15")),
]
RECEIPT_TEXT = "Lowther Plumbing Supplies\nThank you for shopping with us\n\n"
RECEIPT_TEXT += "Copper pipe\t12.40\nBrass valve\t31.75\nTotal due\t44.15"
SIZE = 300, 230


def photo(page=RECEIPT, size=SIZE):
    with contextlib.closing(pypdfium2.PdfDocument(pdf(page, pagesize=size))) as document:
        return document[0].render(2).to_pil().convert("RGB")


def strip(text, font=None):
    """Lines of text, as in a logo or a screenshot."""
    image = Image.new("RGB", (640, 20 + 44 * len(text.splitlines())), "white")
    face = ImageFont.truetype(font, 28) if font else ImageFont.load_default(28)
    ImageDraw.Draw(image).multiline_text((16, 12), text, "black", face, spacing=14)
    return image


def stored(image, kind="PNG", **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def scanned(image, then=lambda _: None):
    """A function that draws it as a whole page of `SIZE`."""

    def draw(canvas):
        canvas.drawImage(ImageReader(image), 0, 0, *SIZE)
        then(canvas)

    return draw
