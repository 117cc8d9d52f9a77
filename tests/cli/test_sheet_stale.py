"""A rerun after a document, a question or the model has changed."""

import json
import shutil
from pathlib import Path

import pytest
from support.invoices import write_sheet
from support.sheets import FORMATS, edit, extract, rows_of, write_document, write_fields

from quoth.evaluation.labels import load_labels
from quoth.fields import Field


@pytest.fixture(autouse=True)
def invoices(copier):
    write_fields(total="number", due="date")
    write_invoices(1200.5, "2025-04-14")


def write_invoices(total, due):
    for name in "abc":
        write_document(f"{name}.txt", total=(str(total), total), due=(due, due))


def column(out, name):
    return [str(row[name]) for row in rows_of(out)]


@pytest.mark.parametrize("out", FORMATS)
def test_only_cells_that_are_still_quoths_are_read_again(copier, out):
    extract(out)
    edit(out, 1, total=7)
    edit(out, 2, checked="x")
    write_invoices(650, "2025-04-28")
    assert extract(out).code == 0
    assert column(out, "total") == ["650", "7", "1200.5"]
    assert [each[:10] for each in column(out, "due")] == ["2025-04-28", "2025-04-28", "2025-04-14"]
    assert column(out, "notes") == ["", "[file changed: total]", "[file changed: total] [file changed: due]"]
    edit(out, 1, notes="")
    before, loads = Path(out).read_bytes(), copier.loads
    assert "0 of them read now" in extract(out).err and (Path(out).read_bytes(), copier.loads) == (before, loads)
    edit(out, 2, checked="")
    extract(out)
    assert (column(out, "total"), column(out, "notes")) == (["650", "7", "650"], [""] * 3)


@pytest.mark.parametrize("change", ["question", "type", "many", "weights", "learnt", "settings", "locale", "blanks"])
def test_each_change_to_the_asking_is_seen(change):
    for name in ("model/model.safetensors", "reader/learnt/weights.safetensors", "reader/learnt/learnt.json"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("1")
    settings = {"version": 1, "model": "../model", "learnt": "./learnt"}
    Path("reader/quoth.json").write_text(json.dumps(settings))
    extract("s.csv", "--model", "reader")
    edit("s.csv", 0, checked="x")
    shutil.copytree("reader", "moved")
    assert "0 of them read now" in extract("s.csv", "--model", "moved").err
    totals = {"question": {"question": "sum"}, "type": {"type": "money"}, "many": {"many": True}}
    write_fields(total={"type": "number"} | totals.get(change, {}), due="date")
    files = {"weights": "model/model.safetensors", "learnt": "reader/learnt/weights.safetensors"}
    Path(files.get(change, "model/notes.txt")).write_text("2")
    if change == "settings":
        Path("reader/quoth.json").write_text(json.dumps(settings | {"parameters": {"min_score": 0.5}}))
    flags = {"locale": ["--locale", "de-DE"], "blanks": ["--no-handle-impossible-answer"]}.get(change, [])
    assert "2 of them read now" in extract("s.csv", "--model", "reader", *flags).err
    what = "question" if change in totals else "model or flags"
    assert column("s.csv", "notes")[0].startswith(f"[{what} changed: total]")
    assert not load_labels([Path("s.csv")], {"due": Field("due", "date")}).problems


@pytest.mark.parametrize(
    ("total", "due", "score"),
    [("1,200.50", "4/14/2025", "0.90"), ("1.200,50", "14.04.25", "0,9"), ("1 200,5", "14-Apr-25", "90%")],
)
def test_a_spreadsheets_spelling_is_no_edit(total, due, score):
    extract()
    edit("s.csv", 0, total=total, due=due, total_score=score, due_evidence="see the letter")
    write_document("a.txt", total='650 => {"value": 650, "score": 0.75}', due=("soon", "2025-04-28"))
    extract()
    row = rows_of("s.csv")[0]
    assert (row["total"], row["due"], row["notes"]) == ("650", "2025-04-28", "")
    assert (row["total_score"][2:], row["due_evidence"]) == ("75", "see the letter")


@pytest.mark.parametrize(
    ("saved", "stay"),
    [
        (["03/04/2025", "x", "y"], [1, 1, 1]),
        (["03/04/2025", "04/03/2025", "14/04/2025"], [0, 1, 1]),
        (["4/3/25"] * 3, [0] * 3),
    ],
)
def test_a_date_whose_day_and_month_may_have_been_swapped_stays(saved, stay):
    write_invoices(1, "2025-04-03")
    extract()
    for index, each in enumerate(saved):
        edit("s.csv", index, due=each)
    write_invoices(1, "2026-01-01")
    extract()
    assert column("s.csv", "due") == [each if stays else "2026-01-01" for each, stays in zip(saved, stay, strict=True)]


def test_a_changed_file_that_cannot_be_read_keeps_its_cells_until_it_can():
    extract()
    Path("docs/a.txt").write_text("")
    assert extract().code == 1 and column("s.csv", "total")[0] == "1200.5"
    assert column("s.csv", "notes")[0].startswith("[file changed: total] [file changed: due] Error: ")
    write_document("a.txt", total=("2", 2))
    assert extract().code == 0 and (column("s.csv", "total")[0], column("s.csv", "notes")[0]) == ("2", "")


@pytest.mark.parametrize("out", FORMATS)
def test_a_cell_that_was_never_read_is_no_label_and_is_filled_in(out):
    fields = {"total": Field("total", "number"), "due": Field("due", "date")}
    extract(out)
    write_document("d.txt", total=("5", 5), due=("2025-01-02", "2025-01-02"))
    write_fields(total="number")
    extract(out)
    edit(out, 3, checked="x")
    labels = load_labels([Path(out)], fields)
    assert [each.name for each in labels.examples] == ["total"] and "`due`: it was never read" in labels.problems[0]
    write_fields(total="number", due="date")
    extract(out)
    assert (column(out, "due")[3][:10], column(out, "notes")[3]) == ("2025-01-02", "[not checked: due]")


def test_a_hand_made_sheet_keeps_its_blanks():
    rows = [{"file": "docs/a.txt", "checked": "x", "total": "3", "due": ""}, {"file": "docs/b.txt"}]
    write_sheet("s.csv", rows)
    extract()
    assert (column("s.csv", "total"), column("s.csv", "due")[0]) == (["3", "1200.5", "1200.5"], "")
    assert column("s.csv", "notes") == ["[may be out of date]", "", ""]
    assert load_labels([Path("s.csv")], {"due": Field("due", "date")}).examples[0].answers == ()


def test_a_note_that_was_removed_does_not_come_back_with_another_change():
    extract()
    edit("s.csv", 0, checked="x")
    write_invoices(650, "2025-04-28")
    extract()
    edit("s.csv", 0, total=650, notes="")
    extract("s.csv", "--min-score", "0.1")
    assert column("s.csv", "notes")[0] == "[model or flags changed: total] [model or flags changed: due]"


def test_a_row_of_a_newer_release_is_refused():
    extract()
    edit("s.csv", 1, quoth="v2 more")
    before, done = Path("s.csv").read_bytes(), extract()
    assert "row 3 was written by a newer Quoth" in done.err and Path("s.csv").read_bytes() == before
