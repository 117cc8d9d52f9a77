"""A table's rows in a sheet, and as labels."""

import json
from pathlib import Path

import openpyxl
import pytest
from support.command import quoth
from support.invoices import read_sheet, write_sheet
from support.samples import ROOT
from support.sheets import FORMATS, convert, edit, extract, needs_soffice, rows_of
from support.tables import LINES, as_pdf, as_typed, cells, items

from quoth import Quoth
from quoth.evaluation.labels import load_labels
from quoth.fields import parse_fields

FIELDS = {"lines": LINES}


@pytest.fixture(autouse=True)
def documents(tiny, monkeypatch):
    monkeypatch.setenv("QUOTH_MODEL", str(tiny()))
    Path("docs").mkdir()
    Path("f.json").write_text(json.dumps(FIELDS))
    for name, count in (("a", 3), ("b", 2)):
        write(name, count)
    Path("docs/c.txt").write_text("Thank you for your letter.")


def write(name, count):
    Path(f"docs/{name}.txt").write_text(as_typed(cells(items(count, seed=ord(name)))))


def lines_of(sheet):
    if not sheet.endswith(".xlsx"):
        return rows_of(sheet.replace(".", ".lines."))
    header, *values = openpyxl.load_workbook(sheet)["lines"].values
    return [{key: "" if value is None else value for key, value in zip(header, row, strict=True)} for row in values]


def change_lines(sheet, change):
    rows = lines_of(sheet)
    change(rows)
    if sheet.endswith(".csv"):
        write_sheet("s.lines.csv", rows)
    elif sheet.endswith(".jsonl"):
        Path("s.lines.jsonl").write_text("\n".join(map(json.dumps, rows)))
    else:
        del (book := openpyxl.load_workbook(sheet))["lines"]
        for row in [[*rows[0]], *([each or None for each in row.values()] for row in rows)]:
            (book["lines"] if "lines" in book else book.create_sheet("lines")).append(row)
        book.save(sheet)


def amounts(sheet, name):
    return [float(row["amount"]) for row in lines_of(sheet) if row["file"] == f"docs/{name}.txt"]


def wanted(name, count):
    return [each.amount for each in items(count, seed=ord(name))]


@pytest.mark.parametrize("sheet", FORMATS)
def test_rows_have_a_place_of_their_own_and_follow_their_document(sheet):
    assert extract(sheet).code == 0 and [str(row["lines"]) for row in rows_of(sheet)] == ["3", "2", ""]
    assert (amounts(sheet, "a"), amounts(sheet, "b"), len(lines_of(sheet))) == (wanted("a", 3), wanted("b", 2), 5)
    before = {file: file.read_bytes() for file in Path().glob("s.*")}
    assert "0 of them read now" in extract(sheet).err and before == {file: file.read_bytes() for file in before}
    write("a", 5)
    assert "1 of them read now" in extract(sheet).err and str(rows_of(sheet)[0]["lines"]) == "5"
    assert (amounts(sheet, "a"), amounts(sheet, "b"), len(lines_of(sheet))) == (wanted("a", 5), wanted("b", 2), 7)
    if sheet.endswith(".xlsx"):
        files = openpyxl.load_workbook(sheet)["lines"]["A"][1:]
        assert [each.hyperlink.target for each in files] == [each.value for each in files]


CHANGES = {
    "a cell": lambda rows: rows[1].update(amount=9.5),
    "a removed row": lambda rows: rows.pop(1),
    "an added row": lambda rows: rows.insert(1, dict.fromkeys(rows[0], "") | {"file": "docs/a.txt", "amount": 1}),
    "a column of their own": lambda rows: [row.update(account="4711" * (at == 0)) for at, row in enumerate(rows)],
    "a note": lambda rows: rows[0].update(notes="Ask Ada."),
}


@pytest.mark.parametrize("sheet", FORMATS)
@pytest.mark.parametrize("change", CHANGES)
def test_rows_that_a_person_has_changed_stay(sheet, change):
    extract(sheet)
    change_lines(sheet, CHANGES[change])
    theirs = amounts(sheet, "a")
    write("a", 5), write("b", 4)
    assert extract(sheet).code == 0 and (amounts(sheet, "a"), amounts(sheet, "b")) == (theirs, wanted("b", 4))
    assert [row["notes"] for row in rows_of(sheet)] == ["[file changed: lines]", "", ""]


def test_rows_that_were_lost_are_read_again_unless_the_count_was_emptied():
    extract()
    Path("s.lines.csv").unlink()
    edit("s.csv", 1, lines="")
    assert extract().code == 0 and (amounts("s.csv", "a"), amounts("s.csv", "b")) == (wanted("a", 3), [])


def test_a_file_of_that_name_which_is_not_for_rows_is_left_alone():
    Path("s.lines.csv").write_text("my,own\n1,2\n")
    done = extract()
    assert (
        done.code == 1
        and "s.lines.csv is not a sheet" in done.err
        and Path("s.lines.csv").read_text() == "my,own\n1,2\n"
    )


def test_text_in_a_cell_stays_text_and_any_name_may_be_a_tables():
    Path("docs/a.txt").write_text("Item\tAmount\n=HYPERLINK(A1)\t2.50\nLamp\t4.00")
    Path("f.json").write_text(json.dumps({"../line: items": LINES}))
    assert extract().code == extract("s.xlsx").code == 0
    (beside,), tab = Path().glob("s.*.csv"), openpyxl.load_workbook("s.xlsx").worksheets[1]
    assert read_sheet(beside)[0]["description"] == "'=HYPERLINK(A1)" and tab["C2"].data_type == "s"


@needs_soffice
def test_a_workbook_that_a_spreadsheet_has_saved_is_still_followed():
    extract("s.xlsx")
    convert("s.xlsx", "xlsx")
    write("a", 5)
    assert extract("s.xlsx").code == 0 and amounts("s.xlsx", "a") == wanted("a", 5)


@pytest.mark.parametrize("sheet", FORMATS)
def test_corrections_are_labels(sheet):
    extract(sheet)
    change_lines(sheet, CHANGES["a cell"])
    edit(sheet, 0, checked="x"), edit(sheet, 2, checked="x")
    first, none = load_labels([Path(sheet)], parse_fields("fields", FIELDS)).examples
    assert (len(first.rows), first.rows[1]["amount"].meanings, none.rows) == (3, {9.5}, ())
    report = json.loads(quoth("eval", sheet, "--fields", "f.json", "--json").out)
    assert (report["exact_match"], report["cell_f1"]) == (50, pytest.approx(100 * 8 / 9, abs=0.01))


def test_a_cell_that_is_no_value_is_named():
    extract()
    change_lines("s.csv", lambda rows: rows[0].update(amount="n/a"))
    edit("s.csv", 0, checked="x"), edit("s.csv", 1, checked="x")
    (problem,) = load_labels([Path("s.csv")], parse_fields("fields", FIELDS)).problems
    assert problem == "s.csv, row 2, `lines`: a row has 'n/a' where money belongs. Type a value, or nothing."


def test_labels_teach_the_columns_and_the_rows_that_are_no_items(monkeypatch):
    fields = {"lines": LINES | {"columns": LINES["columns"] | {"lot": "Which batch is it from?"}}}

    def invoice(seed):
        lines = items(3, seed)
        rows = [["Tuote", "Varasto", "Erä", "Kpl", "Rivisumma"]]
        rows += (
            [e.description, f"V{seed}", f"E{seed}{at}", str(e.quantity), f"{e.amount:.2f}"]
            for at, e in enumerate(lines)
        )
        Path(f"{seed}.txt").write_text("\n".join(map("\t".join, [*rows, ["Pantti", "V0", "E0", "1", "0.15"]])))
        return [each._asdict() | {"lot": f"E{seed}{at}"} for at, each in enumerate(lines)]

    labels = (json.dumps({"file": f"{seed}.txt", "labels": {"lines": invoice(seed)}}) for seed in range(1, 6))
    Path("l.jsonl").write_text("\n".join(labels))
    Path("f.json").write_text(json.dumps(fields))
    assert "have an F1 of 100" in quoth("train", "l.jsonl", "--fields", "f.json", "--out", "reader").out
    right, untrained = invoice(9), Quoth().extract(Path("9.txt"), fields)["lines"]
    monkeypatch.delenv("QUOTH_MODEL")
    rows = (model := Quoth("reader")).extract(Path("9.txt"))["lines"]
    assert [row["lot"].answer for row in rows] == [each["lot"] for each in right] and rows[0]["lot"].accepted is False
    assert [row["lot"].answer for row in untrained] == [""] * 4 and not model._runtime.is_loaded
    assert "Pantti" not in Path("reader/learnt/learnt.json").read_text()


def test_a_newcomer_needs_only_a_ready_sets_name(with_roberta):
    Path("docs/d.pdf").write_bytes(as_pdf(cells(items(2))))
    assert (
        quoth(
            "extract", "--fields", "invoice", ROOT / "docs/examples/invoice.pdf", "docs/d.pdf", "--out", "s.xlsx"
        ).code
        == 0
    )
    assert (rows_of("s.xlsx")[0]["total"], len(lines_of("s.xlsx"))) == (1248, 5)
    assert "neither a file nor a ready set" in quoth("extract", "--fields", "invoices", "docs", "--out", "s.csv").err


@pytest.mark.parametrize("sheet", FORMATS)
@pytest.mark.parametrize("name", ["start_page", "start_evidence", "start_score"])
def test_a_column_whose_name_ends_like_one_of_quoths_is_kept(sheet, name):
    columns = {"amount": LINES["columns"]["amount"], name: LINES["columns"]["quantity"]}
    Path("f.json").write_text(json.dumps({"lines": LINES | {"columns": columns}}))
    assert extract(sheet).code == 0
    quantities = [int(row[name]) for row in lines_of(sheet) if row["file"] == "docs/a.txt"]
    assert quantities == [each.quantity for each in items(3, seed=ord("a"))]
