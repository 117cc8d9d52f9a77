"""What a person cannot see, or sees struck out, is left out with a warning. All else stays."""

import io

import openpyxl
import pptx
import pypdfium2
import pypdfium2.raw as pdfium
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font, PatternFill
from PIL import Image
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from reportlab.lib.utils import ImageReader
from support.bare_pdfs import bare_pdf
from support.documents import paragraph, pdf, run, saved, word

from quoth.parsers.parsing import parse_file

HIDDEN, STRUCK = "covered or invisible text", "struck-out text"
OVER = 118, 696, 32, 14  # the old fee


def check(data, why, name="a"):
    read = parse_file(data, name)
    assert " ".join(read.text.replace("█", "").split()) == ("The fee is $390." if why else "The fee is $450 $390.")
    assert why in read.warning and "left out" in read.warning if why else read.warning is None


def fill(colour, alpha=1, area=OVER):
    def draw(canvas):
        canvas.setFillColor(colour, alpha)
        canvas.rect(*area, stroke=0, fill=1)

    return draw


def paint(colour, alpha=1):
    return lambda canvas: canvas.setFillColor(colour, alpha)


def line(y, width=0.7, ends=(119, 148)):
    return lambda canvas: (canvas.setLineWidth(width), canvas.line(ends[0], y, ends[1], y))


def image(colour):
    return lambda canvas: canvas.drawImage(ImageReader(Image.new("RGB", (9, 9), colour)), 118, 696, 27.9, 14)


def clip(*area):
    def draw(canvas):
        (path := canvas.beginPath()).rect(*area)
        canvas.clipPath(path, stroke=0)

    return draw


def within_a_form(data):
    outer = pypdfium2.PdfDocument.new()
    form = pypdfium2.PdfDocument(data).page_as_xobject(0, outer).as_pageobject()
    form.transform(pypdfium2.PdfMatrix().scale(0.8, 0.8))
    (first := outer.new_page(800, 800)).insert_obj(form)
    first.gen_content()
    return saved(outer)


def page(before=(), after=(), *, turn=0, in_form=False, **options):
    def fee(canvas):
        canvas.drawString(60, 700, "The fee is")
        canvas.saveState()
        for each in before:
            each(canvas)
        canvas.drawString(119, 700, "$450", **options)
        canvas.restoreState()
        canvas.drawString(151, 700, "$390.")
        for each in after:
            each(canvas)

    def draw(canvas):
        canvas.setPageRotation(turn)
        fee(canvas)

    data = pdf(draw, pagesize=(800, 800))
    return within_a_form(data) if in_form else data


@pytest.mark.parametrize("way", [{}, {"turn": 90}, {"turn": 180}, {"in_form": True}], ids=str)
@pytest.mark.parametrize(
    ("drawn", "why"),
    [
        ({"after": [fill("black")]}, HIDDEN),
        ({"after": [fill("white")]}, HIDDEN),
        ({"after": [image("grey")]}, HIDDEN),
        ({"after": [line(704, 13)]}, HIDDEN),
        ({"before": [fill("black")]}, HIDDEN),
        ({"before": [paint("white")]}, HIDDEN),
        ({"before": [paint("#fbfbfb")]}, HIDDEN),
        ({"before": [paint("black", 0)]}, HIDDEN),
        ({"before": [clip(0, 0, 9, 9)]}, HIDDEN),
        ({"before": [lambda canvas: canvas.setFontSize(0.5)]}, HIDDEN),
        ({"mode": 3}, HIDDEN),
        ({"after": [line(704)]}, STRUCK),
        ({"after": [line(703), line(705)]}, STRUCK),
        ({"after": [fill("red", area=(119, 703.5, 27, 0.8))]}, STRUCK),
        ({"before": [fill("navy"), paint("white")]}, None),
        ({"before": [image("black"), paint("white")]}, None),
        ({"before": [fill("yellow"), paint("black")]}, None),
        ({"after": [fill("yellow", 0.4)]}, None),
        ({"before": [paint("#cccccc")]}, None),
        ({"before": [clip(0, 0, 135, 800)]}, None),
        ({"mode": 1}, None),
        ({"after": [line(698.5)]}, None),
        ({"after": [line(704, ends=(20, 580))]}, None),
        ({"after": [lambda canvas: canvas.rect(58, 650, 125, 54)]}, None),
    ],
)
def test_a_pdf(drawn, why, way):
    check(page(**drawn, **way), why)


@pytest.mark.parametrize(
    ("kind", "why"),
    [
        (pdfium.FPDF_ANNOT_SQUARE, HIDDEN),
        (pdfium.FPDF_ANNOT_STRIKEOUT, STRUCK),
        (pdfium.FPDF_ANNOT_HIGHLIGHT, None),
        (pdfium.FPDF_ANNOT_UNDERLINE, None),
    ],
)
def test_a_pdfs_notes(kind, why):
    document = pypdfium2.PdfDocument(page())
    note = pdfium.FPDFPage_CreateAnnot((first := document[0]).raw, kind)
    pdfium.FPDFAnnot_SetRect(note, pdfium.FS_RECTF(117, 711, 149, 696))
    pdfium.FPDFAnnot_AppendAttachmentPoints(note, pdfium.FS_QUADPOINTSF(117, 711, 149, 711, 117, 696, 149, 696))
    pdfium.FPDFAnnot_SetColor(note, pdfium.FPDFANNOT_COLORTYPE_Color, 255, 255, 0, 255)
    pdfium.FPDFAnnot_SetColor(note, pdfium.FPDFANNOT_COLORTYPE_InteriorColor, 0, 0, 0, 255)
    pdfium.FPDFPage_CloseAnnot(note)
    first.close()
    check(saved(document), why)


@pytest.mark.parametrize(("state", "why"), [(b"OFF", HIDDEN), (b"ON", None)])
def test_a_layer_that_is_switched_off(state, why):
    data = bare_pdf(b"(The fee is ) Tj /OC /L BDC ($450) Tj EMC ( $390.) Tj")
    data = data.replace(b"/Catalog", b"/Catalog/OCProperties<</OCGs[9 0 R]/D<</%b[9 0 R]>>>>" % state)
    data = data.replace(b"/Resources<<", b"/Resources<</Properties<</L 9 0 R>>")
    check(data.replace(b"trailer", b"9 0 obj\n<</Type/OCG/Name(Old)>>\nendobj\ntrailer"), why)


@pytest.mark.parametrize("band", ["white", "navy"])
def test_text_that_was_typed_over_other_text_takes_its_place(band):
    def retype(canvas):
        canvas.setFillColor("white" if band == "navy" else "black")
        canvas.drawString(119, 700, "$475")

    assert parse_file(page(after=[fill(band), retype]), "a").text == "The fee is $475 $390."


def test_a_bar_shows_and_a_gap_parts_no_sentence():
    for drawn, left in [(fill("black"), " ███ "), (fill("white"), " "), (line(704), " ")]:
        read = parse_file(page(after=[drawn]), "a")
        assert read.text == f"The fee is{left}$390." and read.words[-1].box == parse_file(page(), "a").words[-1].box


WHITE, DARK = '<w:color w:val="FFFFFF"/>', '<w:shd w:val="clear" w:fill="1F3864"/>'


@pytest.mark.parametrize(
    ("look", "why"),
    [
        ("<w:strike/>", STRUCK),
        ("<w:dstrike/>", STRUCK),
        (WHITE, HIDDEN),
        ('<w:rStyle w:val="Pale"/>', HIDDEN),
        ('<w:highlight w:val="black"/>', HIDDEN),
        ('<w:color w:val="1F3864"/>' + DARK, HIDDEN),
        ('<w:sz w:val="2"/>', HIDDEN),
        (WHITE + DARK, None),
        (DARK, None),
        ('<w:highlight w:val="yellow"/><w:u w:val="single"/><w:strike w:val="0"/>', None),
    ],
)
def test_a_word_document(look, why):
    pale = f'<w:style w:type="character" w:styleId="Pale"><w:rPr>{WHITE}</w:rPr></w:style>'
    check(word(paragraph("The fee is ", run("$450", look), " $390."), styles=pale), why)


def test_white_text_in_words_shaded_paragraphs_and_cells_is_read():
    text = run("The fee is $450 $390.", WHITE)
    banded = f'<w:style w:type="table" w:styleId="Band"><w:tblStylePr><w:tcPr>{DARK}</w:tcPr></w:tblStylePr></w:style>'
    check(word(paragraph(text, properties=DARK)), None)
    for table, cell in [("", DARK), ('<w:tblStyle w:val="Band"/>', "")]:
        row = f"<w:tr><w:tc><w:tcPr>{cell}</w:tcPr>{paragraph(text)}</w:tc></w:tr>"
        check(word(f"<w:tbl><w:tblPr>{table}</w:tblPr>{row}</w:tbl>", styles=banded), None)


@pytest.mark.parametrize(
    ("markup", "why"),
    [
        ("<del>$450</del>", STRUCK),
        ("<s><b>$450</b></s>", STRUCK),
        ("<span class=old>$450</span><style>.old{text-decoration:red line-through}</style>", STRUCK),
        ("<span style='color:#FFF'>$450</span>", HIDDEN),
        ("<font color=white>$450</font>", HIDDEN),
        ("<span style='color:black;background:#000'>$450</span>", HIDDEN),
        ("<span style='color:rgba(0,0,0,0)'>$450</span>", HIDDEN),
        ("<span style='opacity:0'><b>$450</b></span>", HIDDEN),
        ("<span style='font-size:1px'>$450</span>", HIDDEN),
        ("<span style='position:absolute;left:-9999px'>$450</span>", HIDDEN),
        ("<span style='position:absolute;clip:rect(0,0,0,0)'>$450</span>", HIDDEN),
        ("<div style='max-height:0;overflow:hidden'>$450</div>", HIDDEN),
        ("<span style='background:navy'><b style='color:white'>$450</b></span>", None),
        ("<span style='background:url(a.png);color:white'>$450</span>", None),
        ("<span style='background:var(--a);color:white'>$450</span>", None),
        ("<table><td bgcolor=003366><font color=white>$450</table>", None),
        ("<link rel=stylesheet href=a.css><span class=band style='color:white'>$450</span>", None),
        ("<u><mark style='opacity:.6;font-size:.8em'>$450</mark></u>", None),
    ],
)
def test_a_web_page(markup, why):
    check(f"The fee is {markup} $390.".encode(), why, "a.html")


def test_white_text_on_a_dark_web_page_is_read():
    for opening in ("<body style='background:#111;color:#fff'>", "<style>html{background:#111;color:#fff}</style>"):
        check(f"{opening}<p>The fee is $450 $390.".encode(), None, "a.html")


@pytest.mark.parametrize(
    ("font", "behind", "why"),
    [
        (Font(strike=True), None, STRUCK),
        (Font(color="FFFFFF"), None, HIDDEN),
        (Font(color="1F3864"), "1F3864", HIDDEN),
        (Font(color="FFFFFF"), "1F3864", None),
        (Font(underline="single"), "FFFF00", None),
    ],
)
@pytest.mark.parametrize("value", ["$450", 450])
def test_a_workbook(font, behind, why, value):
    (sheet := (book := openpyxl.Workbook()).active).append(["The fee is", value, "$390."])
    sheet["B1"].font, sheet["B1"].number_format = font, '"$"0'
    sheet["B1"].fill = PatternFill("solid", behind) if behind else PatternFill()
    check(saved(book), why)


def test_part_of_a_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = CellRichText("The fee is ", TextBlock(InlineFont(strike=True), "$450"), " $390.")
    check(saved(book), STRUCK)


@pytest.mark.parametrize(
    ("look", "why"),
    [("struck", STRUCK), ("white", HIDDEN), ("theme", HIDDEN), ("filled", None), ("on a picture", None)],
)
def test_slides(look, why):
    slide = (deck := pptx.Presentation()).slides.add_slide(deck.slide_layouts[6])
    if look == "on a picture":
        Image.new("RGB", (9, 9)).save(stream := io.BytesIO(), "PNG")
        slide.shapes.add_picture(stream, 0, 0, 10**7, 10**7)
    box = slide.shapes.add_textbox(0, 0, 10**6, 10**6)
    _, old, _ = runs = [box.text_frame.paragraphs[0].add_run() for _ in range(3)]
    for each, text in zip(runs, ["The fee is ", "$450", " $390."], strict=True):
        each.text = text
    if look == "struck":
        old.font._element.set("strike", "sngStrike")
    elif look == "theme":
        old.font.color.theme_color = MSO_THEME_COLOR.BACKGROUND_1
    else:
        old.font.color.rgb = RGBColor(255, 255, 255)
    if look == "filled":
        box.fill.solid()
        box.fill.fore_color.rgb = RGBColor(200, 0, 0)
    check(saved(deck), why)


def test_a_text_file_stays_as_it_is_and_says_what_is_doubtful():
    read = parse_file(b"The fee is ~~$450~~ $390.", "a.md")
    assert read.text == "The fee is ~~$450~~ $390." and STRUCK in read.warning
    for data in ("Łukasz".encode("cp1250"), "Zoë’s café".encode() + b"\x92", b"<!doctype html><p>caf\xe9 au lait"):
        assert "is not valid Unicode, and was read as Windows-125" in parse_file(data, "a").warning
    assert all(parse_file("Zoë".encode(each), "a").warning is None for each in ("utf-8", "utf-8-sig", "utf-16"))
