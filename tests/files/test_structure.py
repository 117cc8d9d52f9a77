"""What a parser states of a file's blocks, and what a model then reads."""

import io
import random

import docx
import openpyxl
import pptx
import pytest
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table as SheetTable
from reportlab.platypus import SimpleDocTemplate, Table
from support.documents import lines, paragraph, pdf, saved, word

from quoth import Document
from quoth.parsers.parsing import parse_file
from quoth.text.normalizing import model_text_of


def as_html(rows, bold):
    tags = ["th" if bold else "td", *["td"] * len(rows)]
    body = "".join("<tr>" + "".join(f"<{tag}>{c}</{tag}>" for c in row) for tag, row in zip(tags, rows, strict=False))
    return f"<table>{body}</table>".encode()


def as_pdf(rows, bold, **options):
    style = [("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold")] * bold
    SimpleDocTemplate(stream := io.BytesIO()).build([Table(rows, 100, style=style, **options)])
    return stream.getvalue()


def as_docx(rows, bold):
    table = (document := docx.Document()).add_table(len(rows), len(rows[0]))
    for at, row in enumerate(rows):
        for cell, text in zip(table.rows[at].cells, row, strict=True):
            cell.paragraphs[0].add_run(text).bold = bold and not at
    return saved(document)


def as_xlsx(rows, bold):
    sheet = (book := openpyxl.Workbook()).active
    for row in rows:
        sheet.append([each or None for each in row])
    for cell in sheet[1]:
        cell.font = Font(bold=bold)
    return saved(book)


def as_pptx(rows, bold):
    slide = (slides := pptx.Presentation()).slides.add_slide(slides.slide_layouts[6])
    table = slide.shapes.add_table(len(rows), len(rows[0]), 0, 0, 9999, 9999).table
    table.first_row = bold
    for at, row in enumerate(rows):
        for column, text in enumerate(row):
            table.cell(at, column).text = text
    return saved(slides)


every_format = pytest.mark.parametrize("make", [as_html, as_pdf, as_docx, as_xlsx, as_pptx])


def read(data):
    return parse_file(data.encode() if isinstance(data, str) else data, "The file")


def headers(document):
    """Of each cell that has one, as the parser states it and as a model reads it."""
    cells = [cell for block in document.blocks for row in block.rows for cell in row]
    assert all(document.text[cell.start : cell.end] == cell.text for cell in cells)
    stated, shown = {cell.text: cell.header.text for cell in cells if cell.header}, model_text_of(document)
    for cell in (cell for cell in shown.cells if cell.header):
        assert shown.text[slice(*cell.header)].endswith(stated[shown.text[cell.start : cell.end]])
    return stated


def expected(rows):
    return {cell: header for row in rows[1:] for header, cell in zip(rows[0], row, strict=True) if cell and header}


@every_format
@pytest.mark.parametrize("lacking", [1, 2, 3])
@pytest.mark.parametrize("bold", [False, True])
def test_a_row_with_an_empty_last_cell_keeps_its_headers(make, lacking, bold):
    rows = [
        ["Ship", "Built", "Berth"],
        ["Alder", "Cork", "North"],
        ["Birch", "Oslo", "East"],
        ["Cedar", "Riga", "West"],
    ]
    rows[lacking][-1] = ""
    document = read(make(rows, bold))
    assert headers(document) == expected(rows)
    assert all(f"{row[0]} Built: {row[1]}" in model_text_of(document).text for row in rows[1:])


@every_format
@pytest.mark.parametrize(
    ("rows", "bold"),
    [
        ([["Name", "Role"], ["Ann", "Clerk"], ["Bob", "Cook"]], False),
        ([["Name", "Role"], ["Ann", "Clerk"], ["Bob", ""], ["Cy", "Cook"]], False),
        ([["2023", "2024"], ["410", "520"]], False),
        ([["", "2023", "2024"], ["Sales", "410", "520"], ["Costs", "300", "310"]], False),
        ([["Year", "2024"], ["Sales", "410"]], True),
        ([["Genus", "Species"], ["Anas", "Mallard"], ["Aythya", "Pochard"]], True),
    ],
)
def test_headers_of_words_and_of_years_are_headers(make, rows, bold):
    assert headers(read(make(rows, bold))) == expected(rows)


@every_format
@pytest.mark.parametrize(
    "rows",
    [[["Name", "Ann"], ["Role", "Clerk"]], [["Founded", "1911"], ["Closed", "1987"]], [["1.", "Pay"], ["2.", "Go"]]],
)
def test_labels_beside_their_values_are_no_headers(make, rows):
    assert headers(read(make(rows, False))) == {}


def test_a_page_says_that_its_headers_are_those_of_rows():
    page = "<table><tr><th>Ship<td>Alder<td>Birch<tr><th>Berth<td>North<td>East</table>"
    assert headers(read(page)) == {}


def test_a_header_stands_over_all_that_it_spans():
    document = read(
        "<table><tr><th colspan=4>Results<tr><th rowspan=2>Shop<th colspan=2>2024<th rowspan=2>Town"
        "<tr><th>Q1<th>Q2<tr><td>Alder<td>5<td>6<td>Cork<tr><td colspan=4>Closed in May<tr><td>Birch<td>7<td>8</table>"
    )
    shown = model_text_of(document).text
    assert "Alder 2024 Q1: 5. Alder 2024 Q2: 6. Alder Town: Cork" in shown and "Birch 2024 Q2: 8" in shown
    (table,) = (block for block in document.blocks if block.kind == "table")
    assert [row[0].text for row in table.rows] == ["Alder", "Birch"]


@pytest.mark.parametrize("repeated", [0, 1])
def test_a_table_keeps_its_headers_over_pages(repeated):
    rows = [["Item", "Price"], *([f"Crate {at}x", f"${at}.50"] for at in range(100))]
    document = read(as_pdf(rows, False, repeatRows=repeated))
    assert len(document.pages) == 3 and headers(document) == expected(rows)


def test_a_sheet_has_several_tables_and_terms_under_them():
    items = [["Goods", "Count", "Charge"], ["Rope", "2", "30"], ["", "", ""], ["Crate", "4", "50"]]
    rows = [["Invoice:", "N7", ""], ["Order:", "K9", ""], ["", "", ""], *items, ["", "", ""], ["Terms:", "Net", ""]]
    assert headers(read(as_xlsx(rows, False))) == expected(items)


def test_word_and_excel_say_which_row_is_the_header():
    rows = [["10", "20"], ["Ann", "Bob"]]
    document = docx.Document(io.BytesIO(as_docx(rows, False)))
    properties = document.tables[0].rows[0]._tr.get_or_add_trPr()
    properties.append(properties.makeelement(docx.oxml.ns.qn("w:tblHeader")))
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx(rows, False)))
    book.active.add_table(SheetTable(displayName="Ages", ref="A1:B2"))
    assert headers(read(saved(document))) == headers(read(saved(book))) == expected(rows)


@pytest.mark.parametrize("line", ["# of units: 4", "## 7 is the gate", "&gt; 5 kg is *heavy*", "```", "[a](b)"])
def test_a_paragraph_is_never_markdown(line):
    rest, plain = "It is sent on Monday.", line.replace("&gt;", ">")
    files = (
        f"<h2>Order</h2><p>{line}</p><p>{rest}</p>",
        word(paragraph(line), paragraph(rest)),
        pdf(lines(f"{plain}\n{rest}")),
    )
    for document in map(read, files):
        shown = model_text_of(document)
        assert plain in shown.text and {shown.heading_of(each) for each in shown.segments} <= {None, "Order"}
        assert {each.kind for each in shown.segments[-2:]} == {"prose"}
    page = read(files[0])
    assert [(b.kind, b.level, page.text[b.start : b.end]) for b in page.blocks] == [
        ("heading", 2, "Order"),
        ("paragraph", 0, plain),
        ("paragraph", 0, rest),
    ]


def test_a_text_file_and_a_plain_message_are_read_as_strings():
    text = "# Fees\n\nIt is **9** euros."
    assert parse_file(text.encode(), "a.md") == Document(text)
    assert "It is 9 euros." in model_text_of(read(f"From: a@example.com\nSubject: Fees\n\n{text}")).text


ENDED, RUNS_ON = "The board met on day {}.\nIt rose at noon.", "and it went on.\nThey spoke on day {} of the pier and"


@pytest.mark.parametrize("body", [ENDED, RUNS_ON])
@pytest.mark.parametrize("shown", [(1, 2, 3), (2, 3), (2, 3, 4), (1, 2)])
def test_a_footer_is_on_a_page_that_shows_it_and_cuts_no_sentence(body, shown):
    document = read(pdf(*([*lines(body.format(n)), *[(60, 30, "Ref 7731")] * (n in shown)] for n in range(1, 5))))
    at = document.text.index("Ref 7731")
    (box,), by_starts = document.boxes(at, at + 8), sum(page.start <= at for page in document.pages)
    assert document.page_at(at) == box.page == by_starts and box.page in shown and box.top > 0.9
    assert document.text.count("Ref") == 1
    assert document.text.count("pier and\nand it") == 3 * (body == RUNS_ON)


def test_a_word_footer_is_on_a_page_that_shows_it():
    document = docx.Document()
    document.add_paragraph("One")
    document.add_page_break()
    document.add_paragraph("Two")
    document.add_section()
    document.add_paragraph("Three")
    first, last = document.sections
    first.different_first_page_header_footer, last.footer.is_linked_to_previous = True, False
    for margin, text in ((first.first_page_header, "Letterhead"), (first.footer, "Draft"), (last.footer, "Annex")):
        margin.paragraphs[0].text = text
    found = read(saved(document))
    pages = {each: found.page_at(found.text.index(each)) for each in found.text.split()}
    assert pages == {"Letterhead": 1, "One": 1, "Two": 2, "Draft": 2, "Three": 3, "Annex": 3}


@pytest.mark.parametrize("seed", range(30))
def test_any_grid_keeps_its_words_and_its_blocks_stay_apart(seed):
    rng = random.Random(seed)
    choices = [
        "",
        "",
        "Name",
        "2024",
        "$5",
        "Total:",
        "(a)",
        "-",
        "\u200b",
        "It runs on and on.",
        "\ufdd50\ufdd5",
        "\ufdd3",
    ]
    width, make = rng.randint(1, 4), rng.choice([as_html, as_docx, as_xlsx])
    rows = [[rng.choice(choices) for _ in range(width)] for _ in range(rng.randint(1, 9))] + [["End"] * width]
    document = read(make(rows, rng.random() < 0.5))
    assert document.text.count("2024") == str(rows).count("2024") <= model_text_of(document).text.count("2024")
    edges = [edge for block in document.blocks for edge in (block.start, block.end)]
    cells = [cell for block in document.blocks for row in (*block.header, *block.rows) for cell in row]
    assert edges == sorted(edges) and all(document.text[cell.start : cell.end] == cell.text for cell in cells)


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<p>It is <b>9</b> euros.</p>", "It is 9 euros."),
        ("<p> starts a paragraph.", "<p> starts a paragraph."),
        ("From: a@example.com\nX-Id: 7\nSubject: Fee\n\n9 euros", "Subject: Fee\nFrom: a@example.com\n\n9 euros"),
        ("From: Ann\nRoom: 7\nSubject: Fee\n\n9 euros", "From: Ann\nRoom: 7\nSubject: Fee\n\n9 euros"),
        (b"\r\n" + pdf(lines("9 euros")), "9 euros"),
    ],
    ids=["fragment", "about HTML", "mail", "memo", "PDF"],
)
def test_a_file_without_a_name_is_known_by_its_bytes(content, text):
    assert read(content).text == text
