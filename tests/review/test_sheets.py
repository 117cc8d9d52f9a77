"""Out of a review into a sheet, and back in."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from support.command import quoth
from support.invoices import read_sheet, write_sheet
from support.reviews import store_of, words
from support.samples import DISTILBERT
from support.tables import LINES, as_pdf, cells, items

from quoth.annotations.store import Store
from quoth.evaluation.labels import load_labels
from quoth.fields import parse_fields
from quoth.review.importing import import_labels

FIELDS = {
    "code": "What is the code?",
    "due": {"question": "When is it due?", "type": "date"},
    "total": {"question": "What is the total?", "type": "money"},
    "term": {"question": "How long does it run?", "type": "duration"},
    "buyers": {"question": "Who buys?", "many": True},
    "paid": {"question": "Is it paid?", "choices": ["yes", "no"]},
    "fax": "What is the fax number?",
    "lines": LINES,
}
BILL = """Code: =1+000123
Due: 14 March 2025

It runs for 6 months. It was settled in cash.
Sold to Alder Ltd and Birch GmbH.

| Item | Qty | Amount |
|---|---|---|
| Lamp | 2 | €40.00 |
| Rug | 1 | €1,208.00 |

Total: €1,248.00
"""


def check_all(client, name="a.md"):
    file, rows = client.open(name), [("Lamp", "2", "€40.00"), ("Rug", "1", "€1,208.00")]
    lines = [
        {"typed": text, "row": 2 * at, "column": column}
        for at, row in enumerate(rows)
        for column, text in zip(LINES["columns"], row, strict=True)
    ]
    picks = {"code": "=1+000123", "due": "March", "total": "1,248", "term": "months"}
    buyers, paid = [words(file, "Alder Ltd"), words(file, "Birch GmbH")], words(file, "settled")["picked"]
    client.save(file, **{name: [words(file, each)] for name, each in picks.items()})
    client.save(file, buyers=buyers, paid=[{"typed": "yes", "place": paid}], fax=[], lines=lines)


def meanings(file):
    examples = load_labels([file], parse_fields("fields", FIELDS)).examples

    def said(example):
        if example.rows is not None:
            return [[cell.meanings or cell.text for cell in row.values()] for row in example.rows]
        return example.values if any(example.values) else example.answers

    return {each.name: (said(each), each.places) for each in examples}


def unpack(content, kind, folder):
    if kind == "xlsx":
        (folder / "results.xlsx").write_bytes(content)
    else:
        zipfile.ZipFile(io.BytesIO(content)).extractall(folder)
    return folder / f"results.{kind}"


@pytest.mark.parametrize("kind", ["xlsx", "csv", "jsonl"])
def test_an_export_has_the_same_labels_and_can_be_brought_into_another_review(start, folder, kind):
    client = start(FIELDS, {"a.md": BILL, "b.md": "Nothing."})
    check_all(client)
    sheet = unpack(client.export(kind), kind, folder)
    wanted = meanings(store_of(folder))
    assert wanted["total"][0] == ({"amount": 1248, "currency": "EUR"},) and len(wanted["lines"][0]) == 2
    assert meanings(sheet) == wanted
    start.stop()
    shutil.rmtree(store_of(folder).parent)
    start(FIELDS)
    assert import_labels(sheet, Store(store_of(folder)), folder.resolve(), None) == (len(FIELDS), 0, [])
    assert start().states()["a.md"] == "checked" and meanings(store_of(folder)) == wanted


def test_a_csv_keeps_text_as_text(start, folder):
    check_all(client := start(FIELDS, {"a.md": BILL, "=cmd.md": "Nothing."}))
    rows = read_sheet(unpack(client.export("csv"), "csv", folder))
    assert [row["file"] for row in rows] == ["'=cmd.md", "a.md"] and [row["checked"] for row in rows] == ["", "x"]
    assert (rows[1]["code"], rows[1]["paid_evidence"]) == ("'=1+000123", "It was settled in cash.")


def test_the_unchecked_cells_are_what_extract_gives_and_it_leaves_the_checked_ones(start, folder):
    fields = {"total": FIELDS["total"], "due": FIELDS["due"], "lines": LINES}
    client = start(fields, {"a.md": BILL, "b.pdf": as_pdf(cells(items(3)))}, model=DISTILBERT)
    client.save(client.open("a.md"), total="40")
    sheet = unpack(client.export("jsonl"), "jsonl", folder)
    Path("fields.json").write_text(json.dumps(fields))
    asked = ("extract", folder / "a.md", folder / "b.pdf", "--fields", "fields.json", "--model", DISTILBERT, "--out")
    assert quoth(*asked, folder / "own.jsonl").code == 0

    def rows(name):
        return [
            {k: v for k, v in json.loads(e).items() if k != "quoth"} for e in (folder / name).read_text().splitlines()
        ]

    assert rows("results.lines.jsonl") == rows("own.lines.jsonl") and rows("results.jsonl")[1] == rows("own.jsonl")[1]
    assert quoth(*asked, sheet).code == 0
    assert [rows("results.jsonl")[0][key] for key in ("total", "due", "checked")] == [40, "2025-03-14", False]


def test_an_import_changes_nothing_that_was_checked_here(start, folder):
    fields = {"code": FIELDS["code"], "total": FIELDS["total"]}
    client = start(fields, {"a.md": BILL, "b.md": BILL + "Again.", "c.md": "Unseen."})
    client.save(client.open("a.md"), total="40")
    start.stop()
    rows = [
        {"file": f"docs/{name}.md", "checked": mark, "code": name * 3, "total": "1248"}
        for name, mark in zip("abc", ["x", "x", ""], strict=True)
    ]
    write_sheet("sheet.csv", rows, delimiter=";")
    store = Store(store_of(folder))
    first, second = (import_labels(Path("sheet.csv"), store, folder.resolve(), None) for _ in "12")
    assert (first.cells, first.kept, second.cells) == (3, 1, 0) and "'aaa' is not in" in first.problems[0]
    rows = start().exported(only_checked=True)
    assert {name: (row["code"], row["total"]) for name, row in rows.items()} == {
        "a.md": ("aaa", 40),
        "b.md": ("bbb", 1248),
    }
    assert not store.sample()
