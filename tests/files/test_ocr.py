import base64
import email.message
import io
import itertools
import random
from dataclasses import astuple
from pathlib import Path

import docx
import matplotlib as mpl
import numpy as np
import openpyxl
import pptx
import pytest
from matplotlib.textpath import TextPath
from openpyxl.drawing.image import Image as SheetImage
from PIL import Image, ImageFilter
from reportlab.lib.utils import ImageReader
from support.bare_pdfs import bare_pdf
from support.documents import lines, pdf, saved, text_of
from support.scans import RECEIPT, RECEIPT_TEXT, SIZE, photo, scanned, stored, strip

from quoth import InputError, LoadError, TimeLimitError
from quoth.parsers import limits, progress
from quoth.parsers.ocr import page as ocr
from quoth.parsers.ocr import scanner
from quoth.parsers.ocr.cache import PageCache
from quoth.parsers.ocr.scan import Scan, ScannedWord
from quoth.parsers.ocr.scanner import Allowance
from quoth.parsers.parsing import parse_file

DEJAVU = str(Path(mpl.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
NOTE = "Account number 4471 2290"


def box_of(document, text):
    (box,) = document.boxes(start := document.text.index(text), start + len(text))
    return astuple(box)[1:]


@pytest.fixture
def unread(monkeypatch):
    """Fails the test if the engine is asked."""
    monkeypatch.setattr(ocr, "scan", lambda _: pytest.fail("OCR ran"))


def with_alpha(image):
    black = Image.new("RGBA", image.size, "black")
    black.putalpha(image.convert("L").point(lambda value: 255 - value))
    return black


@pytest.mark.parametrize(
    "save",
    [
        lambda image: stored(image.convert("CMYK"), "JPEG", quality=70),
        lambda image: stored(image, "WEBP"),
        lambda image: stored(with_alpha(image)),
        lambda image: stored(Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257)),
        lambda image: stored(
            image.resize((1200, 460)).convert("1", dither=0), "TIFF", compression="group4", dpi=(204, 98)
        ),
        lambda image: pdf(scanned(image), pagesize=SIZE),
    ],
    ids=["CMYK", "WebP", "transparent", "16 bits", "fax", "PDF"],
)
def test_a_picture_gives_the_words_and_boxes_of_its_page(save):
    read, printed = parse_file(save(photo()), "a"), parse_file(pdf(RECEIPT, pagesize=SIZE), "a")
    assert read.text == printed.text == RECEIPT_TEXT and read.warning is None
    for ours, theirs in zip(read.words, printed.words, strict=True):
        assert astuple(ours.box) == pytest.approx(astuple(theirs.box), abs=0.025)
        assert 0.5 < ours.confidence <= 1 and theirs.confidence is None


@pytest.mark.parametrize("degrees", [90, 180, 270, 3, -12, 160])
def test_a_turned_page_is_read_with_boxes_where_it_is_seen(degrees):
    marked = Image.new("L", (600, 460))
    marked.paste(255, (440, 262, 500, 282))  # the total
    left, top, right, bottom = (marked := marked.rotate(-degrees, expand=True)).getbbox()
    read = parse_file(stored(photo().rotate(-degrees, Image.BICUBIC, expand=True, fillcolor="white")), "a")
    assert read.text == RECEIPT_TEXT and read.pages[0].angle == 90 * round(degrees / 90) % 360
    shares = np.divide((left, top, right, bottom), marked.size * 2)
    assert box_of(read, "44.15") == pytest.approx(shares, abs=0.025)


def test_a_photo_is_turned_as_its_exif_says_and_a_pdf_as_it_is_shown():
    upright, sideways, exif = parse_file(stored(photo()), "a"), photo().rotate(90, expand=True), Image.Exif()
    exif[0x112] = 6

    def turned(canvas):
        canvas.setPageRotation(90)
        canvas.drawImage(ImageReader(sideways), 0, 0, *SIZE[::-1])

    for data in (stored(sideways, "JPEG", exif=exif), pdf(turned, pagesize=SIZE)):
        read = parse_file(data, "a")
        assert read.text == RECEIPT_TEXT and read.pages[0].angle == 0 and read.pages[0].width > read.pages[0].height
        assert box_of(read, "44.15") == pytest.approx(box_of(upright, "44.15"), abs=0.01)


def test_a_till_roll_is_read_to_its_end():
    roll, texts = Image.new("RGB", (640, 9000), "white"), {y: f"Item at {y}" for y in (20, 2000, 3230, 8900)}
    for y, text in texts.items():
        roll.paste(strip(text), (0, y))
    assert text_of(stored(roll)).split() == " ".join(texts.values()).split()


@pytest.mark.parametrize("place", [(40, 60), (900, 1100), (300, 2250)])
def test_a_lone_line_on_a_page_is_found(place):
    (sheet := Image.new("RGB", (1654, 2339), "white")).paste(strip("Signed 3 May"), place)
    assert text_of(stored(sheet)) == "Signed 3 May"


def test_each_page_of_a_tiff_is_turned_as_it_says():
    sideways = [strip(text).rotate(90, expand=True) for text in ("The first page.", "The second page.")]
    read = parse_file(stored(sideways[0], "TIFF", save_all=True, append_images=sideways[1:], tiffinfo={0x112: 6}), "a")
    assert read.text == "The first page.\n\nThe second page." and [page.angle for page in read.pages] == [0, 0]


def test_every_page_of_a_tiff_and_of_a_mixed_pdf_is_read_with_progress(monkeypatch):
    monkeypatch.setattr(progress, "listeners", [(told := []).append])
    pages = [strip("The rent is due monthly."), Image.new("RGB", (90, 90), "white"), strip("The deposit is 900.")]
    read = parse_file(stored(pages[0], "TIFF", save_all=True, append_images=pages[1:]), "a")
    assert read.page_at(read.text.index("rent")) == 1 and read.page_at(read.text.index("900")) == len(read.pages) == 3
    assert told == [(0, 3), (1, 3), (2, 3)]
    stamped = scanned(photo(), lambda canvas: canvas.drawString(30, 20, "Received 3 May"))
    read = parse_file(pdf([(30, 100, "A cover page.")], stamped, [(30, 100, "The end.")], pagesize=SIZE), "a")
    assert read.text == f"A cover page.\n\n{RECEIPT_TEXT}\n\nReceived 3 May\n\nThe end." and read.warning is None


def as_layer(canvas, strings=RECEIPT):
    for x, y, words in strings:
        canvas.drawString(x, y, words, mode=3)


@pytest.mark.usefixtures("unread")
@pytest.mark.parametrize("under", [False, True])
def test_a_scan_keeps_its_own_text_layer(under):
    def beneath(canvas):
        for each in RECEIPT:
            canvas.drawString(*each)
        scanned(photo())(canvas)

    read = parse_file(pdf(beneath if under else scanned(photo(), as_layer), pagesize=SIZE), "a")
    assert (read.text, read.warning) == (RECEIPT_TEXT, None)


def test_a_text_layer_gives_nothing_that_the_scan_does_not_show():
    blacked = photo()
    blacked.paste("black", (430, 255, 520, 290))
    for image, layer, gone in [(blacked, RECEIPT, "44.15"), (photo(), [*RECEIPT, (30, 40, "Pay 9,999 to Eve")], "Eve")]:
        read = parse_file(pdf(scanned(image, lambda canvas, layer=layer: as_layer(canvas, layer)), pagesize=SIZE), "a")
        assert gone not in read.text and "31.75" in read.text and "invisible text on page 1" in read.warning


def in_pdf(image):
    def draw(canvas):
        for each in lines("Please pay the invoice to this account.\n" * 6):
            canvas.drawString(*each)
        canvas.drawImage(ImageReader(image), 60, 400, image.width / 3, image.height / 3)

    return pdf(draw)


def in_word(image):
    (document := docx.Document()).add_paragraph("Please pay.")
    document.add_picture(io.BytesIO(stored(image)))
    return saved(document)


def in_slides(image):
    slide = (deck := pptx.Presentation()).slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Please pay."
    slide.shapes.add_picture(io.BytesIO(stored(image)), 0, 3_000_000)
    return saved(deck)


def in_sheet(image):
    (book := openpyxl.Workbook()).active["A1"] = "Please pay."
    book.active.add_image(SheetImage(io.BytesIO(stored(image))), "A3")
    return saved(book)


def in_page(image):
    return b"<!doctype html><p>Please pay.<img src='data:image/png;base64,%b'>" % base64.b64encode(stored(image))


def in_mail(image):
    (message := email.message.EmailMessage()).set_content("Please pay.")
    message.add_related(stored(image), "image", "png", disposition="inline")
    return message.as_bytes()


@pytest.mark.parametrize("within", [in_pdf, in_word, in_slides, in_sheet, in_page, in_mail])
def test_text_in_a_picture_is_read_and_a_logo_is_no_cause_for_a_warning(within, monkeypatch):
    read = parse_file(within(strip(NOTE)), "a")
    assert read.text.startswith(("Please", "## Please")) and read.text.strip().endswith(NOTE) and read.warning is None
    assert parse_file(within(Image.radial_gradient("L").convert("RGB")), "a").warning is None
    monkeypatch.setattr(scanner, "_LIBRARIES", ("no_such_library",))
    assert "a picture that could not be read" in parse_file(within(strip(NOTE)), "a").warning


def test_a_picture_with_its_own_text_layer_among_text_is_read_once():
    def draw(canvas):
        for each in lines("Please pay the invoice to this account.\n" * 6):
            canvas.drawString(*each)
        canvas.drawImage(ImageReader(strip(NOTE)), 60, 400, 256, 26)
        canvas.drawString(66, 410, NOTE, mode=3)

    read = parse_file(pdf(draw), "a")
    assert read.text.count(NOTE) == 1 and read.warning is None


def test_lines_that_cannot_be_made_out_are_said(monkeypatch):
    monkeypatch.setattr(ocr, "_is_text", lambda reading: "Thank" not in reading.text)
    read = parse_file(stored(photo()), "a")
    assert "Thank" not in read.text and "writing that OCR could not make out on page 1" in read.warning


def test_letters_that_are_shapes_or_have_wrong_codes_are_read_as_they_look():
    def outlines(canvas):
        path = canvas.beginPath()
        for polygon in TextPath((60, 700), NOTE, size=14).to_polygons():
            path.moveTo(*polygon[0])
            for point in polygon[1:]:
                path.lineTo(*point)
        canvas.drawPath(path, stroke=0, fill=1)

    assert text_of(pdf(outlines)) == NOTE
    jumbled = b"/Encoding<</Differences[33/P/a/i/d/n/f/u/l]>>"
    assert (
        text_of(
            bare_pdf(b"(!\"#$ #% &'\\(\\() Tj", jumbled, b"".join(b"<%x><00%x>" % (at, at) for at in range(33, 41)))
        )
        == "Paid in full"
    )


@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("Cyrillic", "Счёт на оплату товаров\nПокупатель получил заказ\nВсего к оплате за месяц"),
        ("Greek", "Τιμολόγιο πώλησης αγαθών\nΕυχαριστούμε για την προτίμηση\nΣυνολικό ποσό πληρωμής"),
        ("Hebrew", "חשבונית מס קבלה מקור\nתודה שקניתם אצלנו היום\nסכום לתשלום כולל מעמ"),
    ],
)
def test_a_script_that_cannot_be_read_is_named_and_not_garbled(script, text):
    with pytest.raises(InputError, match=f"only {script} script that OCR cannot read"):
        parse_file(stored(strip(text, DEJAVU)), "a")
    read = parse_file(stored(strip(f"{text}\n{NOTE}", DEJAVU)), "a")
    assert read.text == NOTE and f"{script} script" in read.warning


def test_accents_are_kept():
    text = "Zoë Müller a payé à Besançon.\nŁukasz mieszka w Gdańsku."
    assert text_of(stored(strip(text, DEJAVU))) == text


def test_a_scan_has_its_ticks_rules_and_strikes():
    def form(canvas):
        for x, y, words in [(20, 200, "Payment:"), (105, 200, "Cash"), (175, 200, "Card"), (20, 160, "The fee is")]:
            canvas.drawString(x, y, words)
        for x, y, words in [(80, 160, "$450"), (112, 160, "$390 a month."), (20, 120, "Hinge"), (95, 120, "450.00")]:
            canvas.drawString(x, y, words)
        canvas.drawRightString(89, 120, "12")
        canvas.drawString(20, 80, "Signed and agreed")
        canvas.rect(88, 198, 11, 11)
        canvas.rect(158, 198, 11, 11)
        canvas.lines(
            [(160, 200, 167, 207), (160, 207, 167, 200), (79, 164, 108, 164), (92, 110, 92, 138), (20, 78, 120, 78)]
        )

    read = parse_file(stored(photo(form)), "a")
    assert read.text.replace("\t", " ").splitlines()[0] == "Payment: ☐ Cash ☒ Card"
    assert "Hinge\t12\t450.00" in read.text and "Signed and agreed" in read.text
    assert "$450" not in read.text and "$390 a month." in read.text and "struck-out text on page 1" in read.warning


def test_a_black_bar_in_a_scan_shows_and_a_dark_band_is_none():
    def draw(canvas):
        canvas.drawString(20, 180, "The sum is $86,000 and it is due now.")
        canvas.drawString(20, 150, "The filing fee is $400.")
        canvas.rect(81, 176, 46, 14, fill=1)
        canvas.rect(16, 96, 270, 16, fill=1)
        canvas.setFillColor("white")
        canvas.drawString(20, 100, "Notes")

    read = parse_file(stored(photo(draw)), "a")
    assert " ".join(read.text.split()) == "The sum is ███ and it is due now. The filing fee is $400. Notes"
    assert "covered or invisible text on page 1" in read.warning


def test_faint_print_has_less_confidence():
    clear, blurred = (parse_file(stored(photo().filter(ImageFilter.GaussianBlur(each))), "a") for each in (0, 3.2))
    assert min(word.confidence for word in blurred.words) < 0.9 < min(word.confidence for word in clear.words)


@pytest.mark.parametrize("size", [(1, 1), (4000, 2), (20, 40_000)])
def test_a_sliver_has_no_text(size):
    with pytest.raises(InputError, match="has no text"):
        parse_file(stored(Image.new("L", size)), "a")


@pytest.mark.usefixtures("unread")
def test_what_is_past_a_limit_is_refused_before_any_page_is_read(monkeypatch):
    with pytest.raises(InputError, match=r"12,000 by 11,000 pixels, and the limit is 120,000,000\. Scale"):
        parse_file(stored(Image.new("1", (12_000, 11_000))), "a")
    scans = pdf(*[scanned(photo())] * 200, pagesize=SIZE)
    with pytest.raises(TimeLimitError, match=r"200 scanned pages.*`max_seconds`"):
        parse_file(scans, "a", allowance=Allowance(10))
    monkeypatch.setattr(limits, "SCANNED_PAGES", 199)
    with pytest.raises(InputError, match="limit of 199 scanned pages"):
        parse_file(scans, "a")
    monkeypatch.setattr(scanner, "_LIBRARIES", ("no_such_library",))
    with pytest.raises(LoadError, match="needs OCR, which is not installed"):
        parse_file(stored(photo()), "a")


def test_a_page_is_read_once_and_a_damaged_cache_is_made_anew(tmp_path, monkeypatch):
    allowance, data = Allowance(cache=PageCache(tmp_path / "pages", 10**6)), stored(photo())
    first = parse_file(data, "a", allowance=allowance)
    (file,) = (tmp_path / "pages").iterdir()
    assert file.stat().st_mode & 0o777 == 0o600 and file.parent.stat().st_mode & 0o777 == 0o700
    file.write_bytes(b"damaged" * 999)
    assert parse_file(data, "a", allowance=allowance) == first
    monkeypatch.setattr(ocr, "scan", lambda _: pytest.fail("OCR ran"))
    assert parse_file(data, "b", allowance=allowance) == first


def test_the_cache_is_bounded_and_keeps_what_is_used(tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", itertools.count().__next__)
    cache, rng = PageCache(tmp_path, 100_000), random.Random(0)
    for key in range(60):
        cache.put(str(key), Scan([[ScannedWord(rng.randbytes(5000).hex(), 1, (0, 0, 1, 1), 0, 1, 1, 1)]]))
        assert cache.get("0")
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 100_000
    assert cache.get("59") and not cache.get("1")
