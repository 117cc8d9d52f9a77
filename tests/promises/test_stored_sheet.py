"""A sheet without a `quoth` column keeps opening. Quoth 0.2.0 wrote sheet1/sheet.csv, which must never be edited."""

import json
import shutil
from pathlib import Path

import pytest
from support.command import quoth
from support.invoices import read_sheet, write_sheet

from quoth.evaluation.labels import load_labels
from quoth.fields import parse_fields


@pytest.fixture(autouse=True)
def stored(in_an_empty_folder):
    """It has rows for a.txt and b.txt, and an error for c.txt."""
    shutil.copytree(Path(__file__).with_name("sheet1"), ".", dirs_exist_ok=True)


def test_it_goes_on_and_its_rows_stay(tiny):
    command = ("extract", "papers", "--fields", "fields.json", "--out", "sheet.csv", "--model", tiny())
    before = read_sheet("sheet.csv")
    for name in ("a.txt", "c.txt", "d.txt"):
        Path("papers", name).write_text("Total: $650.00")
    done = quoth(*command)
    assert done.code == 0 and "4 documents, 2 of them read now" in done.err
    *old, retried, new = read_sheet("sheet.csv")
    assert [{name: row[name] for name in before[0]} for row in old] == [
        row | {"notes": "[may be out of date]"} for row in before[:2]
    ]
    assert retried["total_score"] and new["total_score"] and "Error" not in retried["notes"]
    saved = Path("sheet.csv").read_bytes()
    assert "0 of them read now" in quoth(*command).err and Path("sheet.csv").read_bytes() == saved


def test_its_checked_rows_are_labels():
    write_sheet("sheet.csv", [row | {"checked": "x"} for row in read_sheet("sheet.csv")[:1]])
    labels = load_labels([Path("sheet.csv")], parse_fields("fields", json.loads(Path("fields.json").read_text())))
    assert [each.answers for each in labels.examples] == [
        ("000123",),
        ("$500.00",),
        ("14 April 2025",),
        ("six months",),
    ]
