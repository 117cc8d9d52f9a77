"""A long run adds to its table without parsing it again, and writes what it would have written at once."""

from pathlib import Path

import pytest
from support.command import quoth
from support.sheets import extract, write_document, write_fields

from quoth.files.resuming import Results
from quoth.sheet.table import Table


def parsed_rows(monkeypatch):
    counts, table, records = [], Table.__init__, Results._records
    monkeypatch.setattr(Table, "__init__", lambda *each: counts.append(len(each[3])) or table(*each))
    monkeypatch.setattr(Results, "_records", lambda *each: counts.append(len(found := records(*each))) or found)
    return counts


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize("asked", [("--fields", "f.json"), ("--questions", "q.txt")])
def test_the_rows_are_not_parsed_again(copier, monkeypatch, suffix, asked):
    write_fields(who="text", total="number")
    Path("q.txt").write_text("who")
    for number in range(12):
        write_document(f"{number:02}.txt", who=f'Zoë "{number}"', total=("1.5", 1.5))
    counts = parsed_rows(monkeypatch)
    assert quoth("extract", "docs", *asked, "--out", f"each{suffix}").code == 0 and max(counts) <= 2
    monkeypatch.setattr("quoth.files.output._WORK_PER_SAVE", float("inf"))
    monkeypatch.setattr("quoth.sheet.appending.Appender.appended", lambda *_: None)
    quoth("extract", "docs", *asked, "--out", f"once{suffix}")
    assert Path(f"each{suffix}").read_bytes() == Path(f"once{suffix}").read_bytes()


def test_new_rows_keep_a_persons_separator_and_decimal_comma(copier):
    write_fields(total="number")
    write_document("0.txt", total=("1.5", 1.5))
    extract()
    Path("s.csv").write_text(Path("s.csv").read_text().replace(",", ";").replace("1.5;0.9", "1,5;0,9"))
    for number in range(1, 5):
        write_document(f"{number}.txt", total=("2.5", 2.5))
    extract()
    assert Path("s.csv").read_text().count(";2,5;0,9;") == 4
