"""A table's rows. They need no reader, so a tiny model serves."""

import base64
import io
import random

import pypdfium2
import pytest
from support import tables
from support.documents import pdf
from support.scans import stored
from support.tables import LINES, Item, as_pdf, cells, items, read_back

from quoth import Document, InputError, Quoth, read

FIELDS = {"lines": LINES}


@pytest.fixture(scope="module")
def model(tiny):
    return Quoth(tiny())


def rows_of(model, context, field=LINES, **parameters):
    return model.extract(context, {"lines": field}, **parameters)["lines"]


def test_each_cell_is_an_exact_quote_with_its_box(handler):
    lines = items(4, fees=True)
    file = base64.b64encode(as_pdf(cells(lines))).decode()
    reply = handler({"inputs": {"file": file, "fields": FIELDS}, "parameters": {"return_text": True}})
    rows = reply["result"]["lines"]
    assert [row["amount"]["value"]["amount"] for row in rows] == [each.amount for each in lines]
    assert rows[3]["quantity"] | {"score": 0} == {"answer": "", "start": 0, "end": 0, "value": None, "score": 0}
    for row in rows[:3]:
        assert all(reply["text"][cell["start"] : cell["end"]] == cell["answer"] != "" for cell in row.values())
        boxes = [cell["boxes"][0] for cell in row.values()]
        assert boxes == sorted(boxes, key=lambda box: box["left"]) and len({box["top"] for box in boxes}) == 1
        assert min(cell["score"] for cell in row.values()) > 0.7


@pytest.mark.parametrize("seed", range(12))
def test_any_printed_table_gives_its_items_and_nothing_else(model, seed):
    pick = random.Random(seed)
    lines = items(pick.choice([1, 2, 9, 45]), seed, wraps=pick.random() < 0.6, fees=pick.random() < 0.5)
    rows = cells(lines, pick.choice(["en", "de", "fi"]), sections=pick.random() < 0.5, notes=pick.random() < 0.5)
    looks = {"ruled": seed % 2, "repeats": seed % 3 > 0, "align": ["TOP", "MIDDLE", "BOTTOM", "TOP"][seed % 4]}
    file = as_pdf(rows, font=pick.choice(["Helvetica", "Courier"]), padding=pick.choice([0, 3]), **looks)
    assert read_back(rows_of(model, file)) == lines


@pytest.mark.parametrize("kind", ["docx", "xlsx", "html", "markdown", "typed", "csv"])
@pytest.mark.parametrize("language", ["en", "de"])
def test_every_format(model, kind, language):
    lines = items(9, wraps=True, fees=True)
    context = getattr(tables, f"as_{kind}")(cells(lines, language, sections=True, notes=True))
    rows, text = rows_of(model, context), context if isinstance(context, str) else read(context).text
    assert read_back(rows) == lines
    assert all(text[cell.start : cell.end] == cell.answer for row in rows for cell in row.values())


def test_a_crooked_scan(model):
    lines = items(4)
    page = pypdfium2.PdfDocument(io.BytesIO(as_pdf(cells(lines))))[0].render(2.5, crop=(0, 520, 0, 0)).to_pil()
    assert read_back(rows_of(model, stored(page.convert("L").rotate(1, fillcolor=255, resample=3)))) == lines


def test_two_thousand_rows_come_out_whole(model):
    lines = items(2000)
    rows = rows_of(model, as_pdf(cells(lines)))
    assert read_back(rows) == lines and rows[-1]["amount"].page >= 50


def test_a_quantity_close_to_a_price_is_no_group_of_thousands(model):
    rows = [("Item", "Qty", "Amount"), ("Hinge", "12", "450.00"), ("Latch", "13", "125.00"), ("Bolt", "40", "310.00")]

    def draw(canvas):
        for at, (name, quantity, amount) in enumerate(rows):
            canvas.drawString(60, 700 - 18 * at, name)
            canvas.drawRightString(220, 700 - 18 * at, quantity)
            canvas.drawString(225, 700 - 18 * at, amount)

    assert read_back(rows_of(model, pdf(draw)))[0] == Item("Hinge", 12, 450)


RECEIPT = """Corner Shop
12 Mill Lane

Total Care shampoo      3.20
Tax advice             40.00
Bread                   1.80
TOTAL                  45.00
CASH                   50.00
CHANGE                  5.00
Loyalty points        120.00
"""


def test_a_receipt_has_no_header_and_may_sell_what_sounds_like_a_total(model):
    wanted = [Item("Total Care shampoo", None, 3.2), Item("Tax advice", None, 40), Item("Bread", None, 1.8)]
    assert read_back(rows_of(model, RECEIPT)) == wanted


def test_the_title_of_a_section_is_no_part_of_its_first_item(model):
    text = "Item      Qty   Amount\nLamp        1     4.00\nRug         2    18.00\n\nTools\nHinge       3     7.50"
    assert [row["description"].value for row in rows_of(model, text)] == ["Lamp", "Rug", "Hinge"]


def test_sections_with_headers_of_their_own_are_one_table(model):
    text = "Services      Hours    Rate    Amount\nDrafting          2   50.00    100.00\n\n\n"
    text += "Goods           Qty   Price    Amount\nFolder            3    2.00      6.00"
    assert read_back(rows_of(model, text)) == [Item("Drafting", 2, 100), Item("Folder", 3, 6)]


def test_a_column_that_few_rows_fill_is_found(model):
    text = "Item\tRemark\tAmount\n" + "".join(f"Lamp\t{'Dented' * (at == 7)}\t4.00\n" for at in range(100))
    rows = rows_of(model, text, LINES | {"columns": LINES["columns"] | {"remark": "What is the remark?"}})
    assert [at for at, row in enumerate(rows) if row["remark"].answer] == [7]


def test_min_score_blanks_a_cell_and_keeps_its_row(model):
    text = "Tuote\tKpl\tAmount\nLamp\t1\t4.00\nRug\t2\t18.00"
    scores = {name: cell.score for name, cell in rows_of(model, text)[0].items()}
    assert scores["description"] < scores["amount"]
    rows = rows_of(model, text, min_score=(scores["description"] + scores["amount"]) / 2)
    assert read_back(rows) == [Item(None, None, 4), Item(None, None, 18)]


def test_items_that_add_up_to_no_total_are_doubtful(model):
    sure, unsure = (rows_of(model, RECEIPT.replace("1.80", each))[0]["amount"].score for each in ("1.80", "7.80"))
    assert sure > 0.7 > unsure


def test_what_a_column_holds_counts_before_a_misleading_header(model):
    text = "Amount\tProduct\tPrice\tTotal\n3\tHinge\t2.50\t7.50\n10\tLamp\t4.00\t40.00"
    assert read_back(rows_of(model, text)) == [Item("Hinge", 3, 7.5), Item("Lamp", 10, 40)]


@pytest.mark.parametrize("above", ["", "Details\tValues\t\t\n", "Order 7\t\t\t\n"])
def test_the_first_column_is_known_by_its_header_too(model, above):
    text = f"{above}Description\tQty\tAmount\tRemarks\nRug\t2\t18.00\tchecked twice\nLamp\t1\t#DIV/0!\tnot checked"
    text += "\nMat\t1\t3.00\tchecked\nPen\t1\t1.50\tchecked"
    assert read_back(rows_of(model, text))[:2] == [Item("Rug", 2, 18), Item("Lamp", 1, None)]


PEOPLE = """| Name | Role | Joined | Remote |
|-|-|-|-|
| Ada Moss | Chair | 2 May 2021 | Yes |
| Ben Rowe | | 2022-01-09 | no |"""
STAFF = {
    "question": "Who works here?",
    "columns": {
        "person": "What is the name?",
        "role": "What is their role?",
        "since": {"question": "When did they start?", "type": "date"},
        "remote": {"question": "Do they work remotely?", "choices": ["yes", "no"]},
    },
}


def test_each_field_finds_its_own_table(model):
    lines = items(2)
    found = model.extract(f"{PEOPLE}\n\n{tables.as_markdown(cells(lines))}", {"staff": STAFF} | FIELDS)
    values = [[cell.value for cell in row.values()] for row in found["staff"]]
    assert values == [["Ada Moss", "Chair", "2021-05-02", "yes"], ["Ben Rowe", None, "2022-01-09", "no"]]
    assert read_back(found["lines"]) == lines


@pytest.mark.parametrize(
    "text",
    ["The fee is 12.00, and is due in May.", PEOPLE, "Subtotal\t10.00\nVAT\t2.00\nTotal\t12.00", "7", "| | |\n|-|-|"],
)
def test_no_rows_is_an_empty_list(handler, text):
    assert handler({"inputs": {"context": text, "fields": FIELDS}}) == {"lines": []}


def test_several_documents_give_their_rows_in_turn(model):
    first, second = items(2), items(3, seed=1)
    rows = rows_of(model, None, documents=[tables.as_typed(cells(first)), "Nothing.", as_pdf(cells(second))])
    assert read_back(rows) == first + second and [row["amount"].document for row in rows] == [0, 0, 2, 2, 2]


def test_a_file_that_was_read_in_part_warns_in_each_cell(model):
    rows = rows_of(model, Document(RECEIPT, warning="Page 2 was not read."))
    assert {cell.warning for row in rows for cell in row.values()} == {"Page 2 was not read."}


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (LINES | {"columns": {}}, r"`fields.lines.columns` must be an object of 1 to 64"),
        (LINES | {"columns": {"parts": LINES}}, r"`fields.lines.columns.parts` is a column"),
        (LINES | {"columns": {"a": {"question": "A?", "type": "mony"}}}, r"`fields.lines.columns.a.type` must be"),
        (LINES | {"type": "money"}, "`type` belongs to one of its `columns`"),
    ],
)
def test_a_bad_table_is_refused_by_name(model, field, message):
    with pytest.raises(InputError, match=message):
        rows_of(model, RECEIPT, field)


def test_a_bare_string_cannot_hold_rows(handler):
    reply = handler({"inputs": {"context": RECEIPT, "fields": FIELDS}, "parameters": {"reply": "text"}})
    assert 'set `mode` to "span" and `reply` to "object"' in reply["lines"]["error"].lower()


def test_any_text_gives_exact_quotes_or_none(model):
    pick, pieces = random.Random(0), ["Qty", "Total", "Amount", "Lamp", "1", "2.50", "$", "(3,00)", "%", ":", "é", "-"]
    gaps, found = [" ", "   ", "\t", "\n", " | ", "\n\n", "     "], 0
    for _ in range(300):
        text = "x " + "".join(pick.choice(pieces) + pick.choice(gaps) for _ in range(pick.randrange(60)))
        for cell in (cell for row in rows_of(model, text) for cell in row.values()):
            assert text[cell.start : cell.end] == cell.answer and 0 <= cell.score <= 1
            found += 1
    assert found
