import io
import random
import re

import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table
from support.bare_pdfs import bare_pdf
from support.documents import lines, pdf, text_of

from quoth.parsers.parsing import parse_file

STYLE = getSampleStyleSheet()["Normal"]
LEFT = "The lighthouse was designed by Mara\nEllison and was finished in 1911."
RIGHT = "The ferry is run by the Varn Canal\nCompany and sails twice a day."


def flowing(*parts):
    SimpleDocTemplate(stream := io.BytesIO()).build(list(parts))
    return stream.getvalue()


def test_a_hyphen_at_the_end_of_a_line_stays_as_printed():
    text = "It was mended by a firm from Rotter-\ndam, and checked by a well-\nknown surveyor."
    assert text_of(pdf(lines(text))) == text


@pytest.mark.parametrize(("glyph", "word"), [(b"fi", "Shefield"), (b"fl", "Shefleld")])
def test_a_ligature_with_no_text_is_read_from_its_shape(glyph, word):
    data = bare_pdf(b"(Issued in She!eld.) Tj", b"/Encoding<</Differences[33/%b]>>" % glyph, b"<21><0000>", pages=2)
    read = parse_file(data, "a.pdf")
    assert read.text.split() == ["Issued", "in", f"{word}."] * 2 and read.warning is None


def test_a_glyph_that_nothing_names_is_shown_and_said():
    read = parse_file(bare_pdf(b"(It costs 4!0.) Tj", b"/Encoding<</Differences[33/g7]>>", b"<21><0000>"), "a.pdf")
    assert read.text == "It costs 4\ufffd0." and "characters with no text" in read.warning and "page 1" in read.warning


def test_a_form_has_its_values_beside_their_labels():
    def draw(canvas):
        form = canvas.acroForm
        for x, y, text in [(60, 700, "Name:"), (60, 670, "I, ______________, agree."), (60, 640, "Sent by:")]:
            canvas.drawString(x, y, text)
        for x, y, text in [(80, 610, "Cash"), (160, 610, "Card"), (60, 580, "PIN:")]:
            canvas.drawString(x, y, text)
        form.textfield(name="a", value="Ilse Varga", x=170, y=695, height=18)
        form.textfield(name="b", value="Zoë", x=72, y=665, height=18, width=90)
        form.choice(name="c", value="c", options=[("Post", "p"), ("Courier", "c")], x=170, y=635, height=18)
        form.checkbox(name="d", x=62, y=607, size=14)
        form.checkbox(name="e", checked=True, x=142, y=607, size=14)
        form.textfield(name="f", value="1234", fieldFlags="password", x=170, y=575, height=18)
        form.textfield(name="g", value="unseen", annotationFlags="hidden", x=170, y=545, height=18)

    text = text_of(pdf(draw)).replace("\t", " ").replace("\n\n", "\n")
    assert text == "Name: Ilse Varga\nI, Zoë, agree.\nSent by: Courier\n☐ Cash ☒ Card\nPIN:"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("The rent is $4,500<super>2</super> a year.", "The rent is $4,500^2 a year."),
        ("It holds 10<super>-6</super> litres of H<sub>2</sub>O.", "It holds 10^-6 litres of H2O."),
        ("Due on the 21<super>st</super> of May.", "Due on the 21st of May."),
    ],
)
def test_a_raised_digit_stays_apart(markup, text):
    assert text_of(flowing(Paragraph(markup, STYLE))) == text


def framed(number, body, footer="Page {} of 3"):
    return [(60, 810, "Harbour Board Minutes"), *body, (280, 30, footer.format(number))]


@pytest.mark.parametrize("footer", ["Page {} of 3", "{}", "- {} -", "Ref 77 | Page {}", "Ref 77"])
def test_running_lines_cut_no_sentence_and_stay_once(footer):
    bodies = ["After a long search they gave the contract to Northwind", "Dredging Limited.", "It starts in May."]
    read = parse_file(pdf(*(framed(at, lines(body), footer) for at, body in enumerate(bodies, 1))), "a.pdf")
    assert "Northwind\nDredging Limited" in read.text and read.page_at(read.text.index("Dredging")) == 2
    assert read.text.count("Harbour Board Minutes") == 1 and read.text.count("Ref 77") == ("Ref" in footer)


def test_values_at_the_edges_of_pages_are_no_running_lines():
    pages = [[(60, 810, f"Invoice {at}"), (60, 600, "Crates"), (60, 30, f"Total {at}")] for at in (1, 2, 3)]
    assert text_of(pdf(*pages)).split() == [word for page in pages for *_, text in page for word in text.split()]


@pytest.mark.parametrize("across", [True, False])
def test_columns_come_one_after_the_other(across):
    strings = [*lines(LEFT, 50), *lines(RIGHT, 320)]
    assert text_of(pdf(sorted(strings, key=lambda each: -each[1] * across))) == f"{LEFT}\n\n{RIGHT}"


def test_rows_of_phrases_are_no_columns():
    rows = [
        ("Delivery within the mainland area", "Three to five working days"),
        ("Delivery to any island", "Up to ten days more"),
    ]
    data = pdf(
        [(x, 700 - 14 * at, cell) for at, row in enumerate(rows) for x, cell in zip((50, 320), row, strict=True)]
    )
    assert text_of(data) == "\n".join(map("\t".join, rows))


@pytest.mark.parametrize("alignment", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_row_stays_a_row_with_its_wrapped_and_empty_cells(alignment):
    rows = [
        ["Item", "Description", "Discount", "Amount"],
        ["Crates", "Oak crates with steel corners, delivered to the north pier on pallets", "", "$1,200.00"],
        ["Rope", "Hemp", "10%", "$27.00"],
        ["Labour", "Loading and lashing of the goods", "5%", "$300.00"],
    ]
    cells = [[Paragraph(cell, STYLE) for cell in row] for row in rows]
    table = Table(cells, [70, 130, 70, 70], style=[("VALIGN", (0, 0), (-1, -1), alignment)])
    assert text_of(flowing(table)) == "\n".join(map("\t".join, rows))


def test_values_that_were_drawn_after_all_labels_stand_beside_them():
    data = pdf([*lines("Subtotal\nTax\nTotal"), *lines("$200.00\n$30.00\n$230.00", 300)])
    assert text_of(data) == "Subtotal\t$200.00\nTax\t$30.00\nTotal\t$230.00"


def test_two_addresses_stay_whole():
    one, other = "Alder Freight Ltd.\n12 Quay Street\nCork", "Birch Foods Inc.\n4 Elm Road\nDover"
    assert text_of(pdf([*lines(one), *lines(other, 320)])) == f"{one}\n{other}"


def test_a_title_that_was_drawn_last_comes_first():
    assert text_of(pdf([*lines(LEFT), (60, 760, "NOTICE")])) == f"NOTICE\n\n{LEFT}"


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_text_that_is_turned(degrees):
    def draw(canvas):
        canvas.translate(300, 400)
        canvas.rotate(degrees)
        for x, y, text in lines(LEFT, 0, 0):
            canvas.drawString(x, y, text)

    assert text_of(pdf(draw)) == LEFT


@pytest.mark.parametrize("seed", range(25))
def test_no_layout_loses_or_repeats_a_word(seed):
    rng, names = random.Random(seed), (f"w{number}x" for number in range(10**6))
    places = rng.sample([(x, y) for x in range(40, 560, 130) for y in range(500, 700, 14)], 40)
    places.sort(key=rng.choice([lambda _: 0, lambda at: (-at[1], at[0]), lambda at: (at[0], -at[1])]))
    page = [
        (*at, " ".join(next(names) for _ in range(rng.randint(1, 3))) + rng.choice(["", ".", ":"])) for at in places
    ]
    assert sorted(re.findall(r"\w+", text_of(pdf(page)))) == sorted(re.findall(r"w\d+x", str(page)))
