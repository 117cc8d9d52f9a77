"""`extract --fields`."""

import json
from pathlib import Path

import pytest
from support.command import quoth
from support.invoices import read_sheet, write_sheet
from support.samples import LIGHT, WHO

FIELDS = {
    "designer": WHO,
    "built": {"question": "When was it built?", "type": "date"},
    "cost": {"question": "What did it cost?", "type": "Money "},
}
MILL = "The mill was built on 3 May 1950. It was designed by Zoë Müller, and cost €1,200.50."


@pytest.fixture(autouse=True)
def papers(with_roberta):
    Path("papers").mkdir()
    Path("papers/a.txt").write_text(LIGHT)
    Path("papers/b.txt").write_text(MILL)
    Path("f.json").write_text(json.dumps(FIELDS))


def extract(*paths, out="s.csv"):
    return quoth("extract", "--fields", "f.json", *(paths or ["papers"]), "--out", out)


def test_a_row_for_each_document():
    assert extract().code == 0
    light, mill = read_sheet("s.csv")
    assert (mill["file"], mill["checked"], mill["designer"]) == ("papers/b.txt", "", "Zoë Müller")
    assert (mill["built"], mill["cost"], mill["cost_currency"]) == ("1950-05-03", "1200.5", "EUR")
    assert mill["built_evidence"] == "The mill was built on 3 May 1950." and 0 < float(mill["built_score"]) <= 1
    assert light["cost"] == "" and light["cost_evidence"].startswith("Absent from the text.")
    for row in (light, mill):
        assert [name for name in FIELDS if float(row[f"{name}_score"]) < 0.7] == [
            name for name in FIELDS if name in row["doubtful"]
        ]


def test_no_cell_runs_as_a_formula():
    Path("=1+1.txt").write_text("=SUM(A1) was designed by Mara Ellison.")
    Path("f.json").write_text(json.dumps({"@who": WHO}))
    assert extract("=1+1.txt").code == 0 and "0 of them read now" in extract("=1+1.txt").err
    (row,) = read_sheet("s.csv")
    assert (row["file"], row["'@who_evidence"][:5]) == ("'=1+1.txt", "'=SUM")


def test_edits_outlive_new_files_and_a_spreadsheets_way_of_saving():
    extract("papers/a.txt")
    (row,) = read_sheet("s.csv")
    row |= {"designer": "Zoë; or not", "built": "", "checked": "x", "mine": "two\nlines", "built_score": "0,9"}
    row = {name: row[name] for name in reversed(row) if name == "built_score" or not name.endswith("_score")}
    write_sheet("s.csv", [row], title="Our buildings\r\n\r\n", encoding="cp1252", delimiter=";")
    assert "1 of them read now" in extract().err
    title, rest = Path("s.csv").read_text("utf-8-sig").split("\n\n", 1)
    Path("rest.csv").write_text(rest)
    kept, new = read_sheet("rest.csv", delimiter=";")
    assert title == '"Our buildings"' and kept == row and new["cost"] == "1200,5"


def test_a_new_field_is_added_to_old_rows_and_is_no_label_yet():
    Path("f.json").write_text(json.dumps({"designer": WHO}))
    extract()
    write_sheet("s.csv", [row | {"checked": mark} for row, mark in zip(read_sheet("s.csv"), ["x", ""], strict=True)])
    Path("f.json").write_text(json.dumps(FIELDS))
    assert extract().code == 0
    checked, other = read_sheet("s.csv")
    assert (checked["built"], other["built"], other["notes"]) == ("1911", "1950-05-03", "")
    done = quoth("eval", "s.csv", "--fields", "f.json", "--json")
    assert json.loads(done.out)["questions"] == 1 and "row 2, `built`: the row's `notes` say" in done.err


def test_a_file_that_failed_is_tried_again():
    Path("papers/c.pdf").write_text("not a PDF")
    assert extract().code == 1 and "not a PDF" in read_sheet("s.csv")[2]["notes"]
    assert "1 of them read now, 1 errors" in extract().err and len(read_sheet("s.csv")) == 3


def test_a_sheet_that_was_cut_anywhere_goes_on():
    extract()
    whole = Path("s.csv").read_bytes()
    last = whole.rindex(b'"papers/b.txt"')
    for size in (0, 2, 30, last - 1, last, last + 5, last + 15, whole.index("ë".encode()) + 1, len(whole) - 4):
        Path("s.csv").write_bytes(whole[:size])
        assert extract().code == 0 and Path("s.csv").read_bytes() == whole, size


def test_the_sheet_moves_with_its_documents(monkeypatch):
    extract()
    Path("moved").mkdir()
    for name in ("papers", "s.csv"):
        Path(name).rename(Path("moved", name))
    assert "0 of them read now" in extract("moved/papers", out="moved/s.csv").err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,age\r\nAnn,3\r\n", "not a sheet"),
        (b'file,checked\r\n"a"b,\r\nc,\r\n', "row 2: a quote"),
        (b"file,checked\r\na,,more\r\n", "row 2: it has 3 cells"),
        (b"file,checked,built,Built\r\n", "2 columns named `built`"),
        (b"PK\x03\x04", "Save it as CSV"),
    ],
)
def test_another_file_is_left_as_it_is(content, message):
    Path("s.csv").write_bytes(content)
    done = extract()
    assert done.code == 1 and message in done.err and Path("s.csv").read_bytes() == content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": "Who?", "a": "What?"}', "`a` stands twice"),
        ('{"a": "Who?", "A score": "What?"}', "two columns named"),
        ('{"file": "Who?"}', "two columns named `file`"),
        ('{"a": {"question": "Who?", "type": "name"}}', "f.json: `fields.a.type`"),
        ("Who?", "is not JSON"),
    ],
)
def test_bad_fields(content, message):
    Path("f.json").write_text(content)
    done = extract()
    assert done.code == 1 and message in done.err and not Path("s.csv").exists()
