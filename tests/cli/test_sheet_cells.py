"""What a sheet's cells hold in each format, and what is learnt from them after a spreadsheet has saved them."""

import datetime
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font, PatternFill
from support.command import quoth
from support.invoices import write_sheet
from support.sheets import FORMATS, convert, edit, extract, needs_soffice, rows_of, write_document, write_fields

from quoth.cli.common import load_runtime
from quoth.evaluation.labels import load_labels
from quoth.fields import parse_fields
from quoth.files.escaping import as_cell

pytestmark = pytest.mark.usefixtures("copier")
ALTERED = ["000123", "3.10", "12E3", "10/12", "1234567890123456789", "1,250", "(220)", "5%", "$5", "1 1/2", "12:30"]
ALTERED += [
    "SEPT2",
    "1-Mar",
    "4 March 2024",
    "2024-03-04",
    "1.2.3",
    "WAHR",
    "vrai",
    "9 AM",
    "=1+1",
    "+44 20 7946",
    ".5",
]


def labels_of(name):
    labels = load_labels([Path(name)], parse_fields("fields", json.loads(Path("f.json").read_text())))
    return [each.answers for each in labels.examples], labels.problems


def check_all(name):
    for index in range(len(rows_of(name))):
        edit(name, index, checked="x")


def test_only_text_that_a_spreadsheet_would_alter_gets_an_apostrophe():
    same = ["123", "0", "INV-000123", "123 Main Street", "May", "555-123-4567", "30 days", "1 | 2", "Zoë", "K12E3"]
    assert [as_cell(each) for each in ALTERED + same] == [f"'{each}" for each in ALTERED] + same


@needs_soffice
@pytest.mark.parametrize("route", [["csv"], ["xlsx"], ["xlsx", "csv", "csv"]])
def test_cells_survive_libreoffice(copier, route):
    write_fields(code="text")
    quotes = [*ALTERED, "Łódź “Á” 日本 à"]
    for number, each in enumerate(quotes):
        write_document(f"{number:02}é.txt", code=each, street="123 Main Street, 3.1 km")
    extract()
    check_all("s.csv")
    Path("s.csv").write_bytes(b"\xef\xbb\xbf" + Path("s.csv").read_bytes().replace(b"file", b'"file"', 1))
    before, saved = rows_of("s.csv"), convert("s.csv", *route)
    answers, problems = labels_of(saved)
    assert [each[0] for each in answers] == quotes and not problems
    write_document("new.txt", code="007")
    assert "1 of them read now" in extract(saved).err
    assert [(row["file"], row["code"], row["notes"]) for row in rows_of(saved)][:-1] == [
        (row["file"], row["code"], "") for row in before
    ]


@needs_soffice
def test_what_is_typed_into_a_sheet_that_libreoffice_misread_is_kept_too():
    write_fields(who="text", town="text")
    write_document("é.txt", who="Zoë", town="Bern", other="Zürich")
    extract()
    edit(convert("s.csv", "xlsx"), 0, checked="x", town="Zürich")
    assert labels_of("s.xlsx") == labels_of(convert("s.xlsx", "csv")) == ([("Zoë",), ("Zürich",)], [])


@needs_soffice
@pytest.mark.parametrize(("out", "route"), [("s.csv", ["xlsx", "csv"]), ("s.xlsx", ["xlsx"]), ("s.xlsx", ["csv"])])
def test_values_that_libreoffice_saved_are_still_quoths(out, route):
    write_fields(total="money", due="date", code="text")
    write_document("a.txt", total=("$5", {"amount": 5.0, "currency": "USD"}), due=("4 March", "2024-03-04"), code="007")
    extract(out)
    saved = convert(out, *route)
    write_document("a.txt", total=("£6", {"amount": 6, "currency": "GBP"}), code="B")
    extract(saved)
    (row,) = rows_of(saved)
    assert [str(row[name]) for name in ("total", "total_currency", "due", "code", "notes")] == ["6", "GBP", "", "B", ""]


@pytest.mark.parametrize(
    ("printed", "saved"),
    [
        *[("000123", "123"), ("3.10", "3.1"), ("3.10", "3,1"), ("12E3", "12000"), ("12E3", "1.20E+04")],
        *[("10/12", "12-Oct"), ("10/12", "10/12/26"), ("1234567890123456789", "1.23457E+18"), ("SEPT2", "2-Sep")],
    ],
)
def test_a_cell_that_a_spreadsheet_altered_is_learnt_as_printed_or_not_at_all(printed, saved):
    write_fields(code="text")
    write_document("a.txt", code=printed)
    write_document("b.txt", code=printed, street=f"{saved} Main Street")
    row = {"checked": "x", "code": saved, "code_evidence": f"code: {printed}"}
    write_sheet("s.csv", [{"file": "docs/a.txt", **row}, {"file": "docs/b.txt", **row}])
    answers, (problem,) = labels_of("s.csv")
    assert (
        answers == [(printed,)] and f"row 3, `code`: '{saved}' may be what a spreadsheet made of {printed}" in problem
    )
    edit("s.csv", 1, code=f"'{saved}")
    assert labels_of("s.csv") == ([(printed,), (saved,)], [])


def test_a_date_in_a_column_of_text_is_not_taken_for_a_section():
    write_fields(code="text")
    write_document("a.txt", code="4 March 2024", see="section 4.3")
    write_sheet("s.csv", [{"file": "docs/a.txt", "checked": "x", "code": "2024-03-04"}])
    assert labels_of("s.csv") == ([("4 March 2024",)], [])


@pytest.mark.parametrize("out", FORMATS)
def test_a_duration_sorts_and_is_read_back(out):
    write_fields(term="duration")
    terms = {
        "2 hours 30 minutes": "PT2H30M",
        "10 days": "P10D",
        "six months": "P6M",
        "one year": "P1Y",
        "18 months": "P18M",
    }
    for number, term in enumerate(terms.items()):
        write_document(f"{number}.txt", term=term, notice="3 weeks")
    extract(out)
    assert [float(row["term"]) for row in rows_of(out)] == [0.104167, 10, 182.5, 365, 547.5]
    assert [row["term_iso"] for row in rows_of(out)] == list(terms.values())
    check_all(out)
    answers, problems = labels_of(out)
    assert [each[0] for each in answers] == list(terms) and not problems
    edit(out, 0, term=21)
    edit(out, 1, term="3 weeks")
    assert labels_of(out)[0][:2] == [("3 weeks",)] * 2


def test_a_null_value_and_a_warning_are_doubtful():
    write_fields(due="date", count="number", total="money", items={"many": True})
    warned = 'nails => {"warning": "The list may be incomplete."}'
    write_document("a.txt", due="03/04/2024", count="48210", total=("9", {"amount": 9, "currency": None}), items=warned)
    extract()
    (row,) = rows_of("s.csv")
    assert [row[name] for name in ("due", "count", "total", "total_currency")] == ["'03/04/2024", "'48210", "9", ""]
    assert row["doubtful"] == "due (may be wrong), count (may be wrong), items (may be wrong)"
    assert row["notes"] == "items: The list may be incomplete."
    edit("s.csv", 0, notes=f"Ask Ann. {row['notes']} Urgent.")
    write_document("a.txt", due="03/04/2024", items="nails")
    extract()
    assert [rows_of("s.csv")[0][name] for name in ("doubtful", "notes")] == ["due (may be wrong)", "Ask Ann. Urgent."]


@pytest.mark.parametrize(("word", "counts"), [("FAŁSZ", 0), ("ЛОЖЬ", 0), ("FALSKT", 0), ("PRAWDA", 1), ("✔️", 1)])
def test_checked_in_other_languages(word, counts):
    write_fields(code="text")
    write_document("a.txt", code="A")
    write_sheet("s.csv", [{"file": "docs/a.txt", "checked": each, "code": "A"} for each in ("x", word, "später")])
    answers, (question,) = labels_of("s.csv")
    assert len(answers) == 1 + counts and "row 4: does 'später' under `checked` mean" in question


def invoice(name="a b.txt", total=-1200.5):
    write_fields(total="money", due="date", code="text", items={"many": True})
    money = ("$1,200.50", {"amount": total, "currency": "USD"})
    write_document(name, total=money, due=("4 March 2024", "2024-03-04"), code='=A1 => {"score": 0.2}', items="007")


def test_json_lines_have_values_lists_and_plain_text():
    invoice()
    extract("s.jsonl")
    (row,) = rows_of("s.jsonl")
    assert [row[name] for name in ("checked", "total", "due", "code", "items")] == [
        False,
        -1200.5,
        "2024-03-04",
        "=A1",
        ["007"],
    ]
    edit("s.jsonl", 0, checked=True, mine={"a": [1]})
    line = Path("s.jsonl").read_text()
    Path("old_mac.jsonl").write_text(f"{line}\r{line}\r")
    assert labels_of("old_mac.jsonl")[0] == labels_of("s.jsonl")[0] * 2 != []
    invoice("b.txt")
    assert extract("s.jsonl").code == 0 and Path("s.jsonl").read_text().startswith(f"{line}\n")


def test_a_workbook_has_typed_cells_a_frozen_header_shading_and_links():
    invoice()
    extract("s.xlsx")
    tab = openpyxl.load_workbook("s.xlsx").active
    cells = {heading.value: cell for heading, cell in zip(tab[1], tab[2], strict=True)}
    assert (cells["total"].value, cells["due"].value) == (-1200.5, datetime.datetime(2024, 3, 4))
    assert [(cells[name].value, cells[name].data_type) for name in ("code", "items")] == [("=A1", "s"), ("007", "s")]
    assert [name for name, cell in cells.items() if cell.fill.fill_type] == ["code"]
    assert tab.freeze_panes == "B2" and cells["file"].hyperlink.target == "docs/a%20b.txt"
    write_document("a b.txt", code="B")
    extract("s.xlsx")
    assert not any(cell.fill.fill_type for cell in openpyxl.load_workbook("s.xlsx").active[2])


def test_a_persons_work_in_a_workbook_survives():
    invoice()
    extract("s.xlsx")
    tab = (book := openpyxl.load_workbook("s.xlsx")).active
    tab.insert_rows(1)
    tab["A1"], tab["Z2"], tab["Z3"] = "Invoices", "gross", "=D3*1.2"
    tab["D3"].font, tab["D3"].fill, tab["D3"].number_format = Font(bold=True), PatternFill("solid", "FF00FF00"), "0.000"
    book.create_sheet("Mine", 0)["A1"] = "=SUM(Documents!D:D)"
    book.save("s.xlsx")
    invoice(total=7)
    invoice("b.txt")
    assert extract("s.xlsx").code == 0
    tab = (book := openpyxl.load_workbook("s.xlsx"))["Documents"]
    assert [tab[at].value for at in ("A1", "Z3", "D3", "A4")] == ["Invoices", "=D3*1.2", 7, "docs/b.txt"]
    assert (tab["D3"].font.b, tab["D3"].fill.fgColor.rgb, tab["D3"].number_format) == (True, "FF00FF00", "0.000")
    assert book["Mine"]["A1"].value == "=SUM(Documents!D:D)" and not list(Path().glob("*copy*"))


def test_a_workbook_with_parts_that_cannot_be_written_is_kept_as_it_was():
    invoice()
    extract("s.xlsx")
    with zipfile.ZipFile("s.xlsx", "a") as package:
        package.writestr("xl/slicers/slicer1.xml", "<slicers/>")
    before = Path("s.xlsx").read_bytes()
    invoice("b.txt")
    assert "s (copy 1).xlsx" in extract("s.xlsx").err and Path("s (copy 1).xlsx").read_bytes() == before


@pytest.mark.parametrize("out", FORMATS[1:])
def test_train_eval_and_calibrate_read_it(out, tiny, monkeypatch):
    write_fields(code="text")
    for number in range(20):
        write_document(f"{number}.txt", code=f"00{number}")
    extract(out)
    check_all(out)
    monkeypatch.setattr("quoth.cli.common.load_runtime", load_runtime)
    flags = (out, "--fields", "f.json", "--model", tiny())
    assert json.loads(quoth("eval", *flags, "--json").out)["questions"] == 20
    assert "on 20 questions" in quoth("calibrate", *flags, "--out", "c.json").out
    assert quoth("train", *flags, "--out", "reader").code == 0
