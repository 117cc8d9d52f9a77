"""Boxes, checked against the ink of the rendered page."""

import io
import itertools
import pickle
import random

import numpy as np
import pypdfium2
import pytest
from reportlab.lib.colors import red, white
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table
from support.bare_pdfs import bare_pdf
from support.documents import boxes_of, changed, coloured, lines, pdf, rendered

from quoth import read
from quoth.parsers.pdf.highlights import Highlight, highlighted

CROPS = [None, (150, 250, 500, 640)]


def assert_holds(boxes, ink, slack=0.025):
    """The boxes cover all of the ink, and reach no further than a line's height does."""
    rows, columns = np.nonzero(ink)
    y, x = (rows + 0.5) / ink.shape[0], (columns + 0.5) / ink.shape[1]
    inside = [
        (b.left - 0.002 < x) & (x < b.right + 0.002) & (b.top - 0.002 < y) & (y < b.bottom + 0.002) for b in boxes
    ]
    assert len(x) and np.any(inside, axis=0).all()
    for box, held in zip(boxes, inside, strict=True):
        tight = x[held].min(), y[held].min(), x[held].max(), y[held].max()
        assert (box.left, box.top, box.right, box.bottom) == pytest.approx(tight, abs=slack)


def with_red(before, red, after, degrees=0):
    def draw(canvas):
        canvas.translate(320, 440)
        canvas.rotate(degrees)
        text = canvas.beginText(-90, 20)
        for colour, words in (("black", before), ("red", red), ("black", after)):
            text.setFillColor(colour)
            *whole, rest = words.split("\n")
            for line in whole:
                text.textLine(line)
            text.textOut(rest)
        canvas.drawText(text)

    return draw


@pytest.mark.parametrize(
    ("rotation", "degrees", "crop"), list(itertools.product([0, 90, 180, 270], [0, 90, 180, 270], CROPS))
)
def test_a_box_for_each_line_on_turned_and_cropped_pages(rotation, degrees, crop):
    page = with_red("The light was designed by ", "Mara\nEllison", " in 1911.", degrees)
    data = changed(pdf(lines("Cover"), page), 1, rotation=rotation, crop=crop)
    document = read(data)
    boxes, shown = boxes_of(document, "Mara\nEllison"), rendered(data, 2)
    assert [box.page for box in boxes] == [2, 2]
    assert_holds(boxes, coloured(shown, "red"))
    assert document.pages[1].width / document.pages[1].height == pytest.approx(
        shown.shape[1] / shown.shape[0], abs=0.01
    )


@pytest.mark.parametrize(
    ("before", "red", "after"), [("No.:", "4711", "/B"), ("(", "$1,248.00", "),"), ("Will", "iam", "")]
)
def test_a_box_holds_only_its_part_of_a_word(before, red, after):
    data = changed(pdf(with_red(f"See {before}", red, after)), 0, media=(100, 200, 500, 600))
    (box,) = boxes_of(read(data), red)
    ink = np.nonzero(coloured(rendered(data), "red").any(0))[0] / rendered(data).shape[1]
    assert (box.left, box.right) == pytest.approx((ink.min(), ink.max()), abs=0.008)


def test_a_script_without_spaces():
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))

    def draw(canvas):
        canvas.setFont("STSong-Light", 10)
        canvas.drawString(100, 500, "灯塔由李明设计")

    (box,) = boxes_of(read(pdf(draw, pagesize=(1000, 1000))), "李明")
    assert (box.left, box.right) == pytest.approx((0.13, 0.15), abs=0.001)


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize("crop", CROPS)
def test_a_filled_form(rotation, crop):
    def draw(canvas):
        canvas.drawString(170, 500, "Signed by:")
        canvas.drawString(170, 470, "I, ______________, agree.")
        field = {"borderWidth": 0, "fillColor": white, "height": 18}
        canvas.acroForm.textfield(name="a", value="Ilse Varga", x=260, y=495, width=200, textColor=red, **field)
        canvas.acroForm.textfield(name="b", value="Bo Lind", x=182, y=465, width=90, **field)

    data = changed(pdf(draw), 0, rotation=rotation, crop=crop)
    document = read(data)
    assert_holds(boxes_of(document, "Ilse Varga"), coloured(rendered(data), "red"))
    assert len(boxes_of(document, "I, Bo Lind, agree.")) == 1


def test_a_wrapped_cell_and_a_sentence_over_a_page_break():
    style = getSampleStyleSheet()["Normal"]
    cell = Paragraph('Oak crates with <font color="red">steel corners, on pallets</font>', style)
    SimpleDocTemplate(stream := io.BytesIO()).build([Table([["Crates", cell, "$12.00"], ["Rope", "Hemp", "$2"]], 110)])
    boxes = boxes_of(read(stream.getvalue()), "steel corners, on pallets")
    assert len(boxes) == 2
    assert_holds(boxes, coloured(rendered(stream.getvalue()), "red"))
    document = read(pdf(lines("They gave the contract to Northwind"), [], lines("Dredging.")))
    assert [box.page for box in document.boxes(0, len(document.text))] == [1, 3]


def test_words_whose_text_was_mended_keep_their_places():
    data = bare_pdf(
        b"(In Shef!eld 10) Tj 4 Ts (6) Tj 0 Ts ( left) Tj", b"/Encoding<</Differences[33/fi]>>", b"<21><0000>"
    )
    words = read(data).words
    assert [word.text for word in words] == ["In", "Sheffield", "10^6", "left"]
    assert all(a.box.left < a.box.right < b.box.left for a, b in itertools.pairwise(words))


@pytest.mark.parametrize("seed", range(15))
def test_each_word_has_the_box_where_it_was_drawn(seed):
    rng, names = random.Random(seed), (f"w{number}x" for number in itertools.count())
    spots = [(x, y) for x in range(40, 560, 65) for y in range(500, 700, 14)]
    pages = [[(*spot, next(names)) for spot in rng.sample(spots, 30)] for _ in range(3)]
    for page in pages:
        page.sort(key=rng.choice([lambda _: 0, lambda at: (-at[1], at[0]), lambda at: (at[0], -at[1])]))
    document = pickle.loads(pickle.dumps(read(pdf(*pages, pagesize=(600, 800)))))
    drawn = {text: (number, x, y) for number, page in enumerate(pages, 1) for x, y, text in page}
    assert sorted(word.text for word in document.words) == sorted(drawn)
    for text, start, end, box, _ in document.words:
        number, x, y = drawn[text]
        assert document.text[start:end] == text and document.boxes(start, end) == (box,)
        assert (box.page, 600 * box.left) == (document.page_at(start), pytest.approx(x, abs=0.5))
        assert box.page == number and box.top < 1 - y / 800 < box.bottom


@pytest.mark.parametrize(("rotation", "crop"), [(0, None), (90, CROPS[1]), (180, None), (270, CROPS[1])])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_highlight_lies_over_its_words(rotation, crop, degrees):
    data = changed(
        pdf(with_red("It was designed by ", "Mara\nEllison", " in 1911.", degrees)), 0, rotation=rotation, crop=crop
    )
    boxes = boxes_of(document := read(data), "Mara\nEllison")
    copy = highlighted(data, [Highlight(boxes, "Who? 灯")])
    assert_holds(boxes, coloured(rendered(copy), "yellow"), slack=0.004)
    assert read(copy) == document and copy.count(b"/Subtype/Highlight") == 1
    assert pypdfium2.raw.FPDFPage_GetAnnotCount(pypdfium2.PdfDocument(copy)[0]) == 1
