"""JSON Lines of files and their labels."""

import json
from pathlib import Path

import pytest
from support.command import quoth
from support.forms import FIELDS, write_forms, write_lines
from support.samples import ROBERTA
from support.scans import photo

from quoth import InputError
from quoth.evaluation.labels import load_labels
from quoth.fields import parse_fields
from quoth.training.habits import habits_of


def load(name, fields=FIELDS):
    return load_labels([Path(name)], parse_fields("fields", fields))


def test_files_are_found_beside_their_labels_however_those_were_saved():
    Path("set").mkdir()
    lines = write_forms("set", range(3))
    clean = load(write_lines("set/clean.jsonl", lines))
    assert len(clean.examples) == 12 and all(each.places for each in clean.examples) and not clean.problems
    retyped = [
        {
            "Labels": {name.upper(): each for name, each in labels.items()} | {"TOTAL": float(labels["total"])},
            "File": file,
        }
        for file, labels in map(dict.values, lines)
    ]
    Path("set/saved.json").write_text("\r\n" + "\r\n\r\n".join(map(json.dumps, retyped)), "utf-16", newline="")
    assert [each.places for each in load("set/saved.json").examples] == [each.places for each in clean.examples]


def test_null_is_absent_and_a_field_that_is_left_out_is_not_labelled():
    first, second = write_forms(".", range(2))
    first["labels"]["mark"] = None
    del second["labels"]["mark"]
    assert [each.answers for each in load(write_lines("l.jsonl", [first, second])).examples if each.name == "mark"] == [
        ()
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"file": "0.pdf", "labels": {"mark": ["1", "2"]}}', "`line 2.labels.mark` has 2 values"),
        ('{"file": "0.pdf", "labels": {"mark": true}}', "`line 2.labels.mark` must be a string"),
        ('{"file": 1.5, "labels": {}}', r"`line 2.file` must be a string, but it is 1\.5"),
        ('{"labels": {}}', "`line 2.file` is missing"),
        ('{"file": ', "Line 2 is not JSON"),
    ],
)
def test_a_bad_line_is_named(line, message):
    Path("l.jsonl").write_text(f"{json.dumps(*write_forms('.', [0]))}\n{line}\n")
    with pytest.raises(InputError, match=message):
        load("l.jsonl")


def test_a_missing_file_is_listed_and_a_field_with_no_label_is_refused():
    (line,) = write_forms(".", [0])
    (problem,) = load(write_lines("l.jsonl", [line, line | {"file": "gone.pdf"}])).problems
    assert "line 2" in problem and "gone.pdf" in problem
    with pytest.raises(InputError, match="has a label for `buyer`"):
        load("l.jsonl", FIELDS | {"buyer": "Who buys?"})


def test_a_label_may_be_a_letter_off_only_where_ocr_read_it():
    photo().save("r.png")
    Path("r.txt").write_text("Lowther Plumbing Supplies")
    lines = [{"file": file, "labels": {"shop": "Lowther Plumbinq Supplies"}} for file in ("r.png", "r.txt")]
    read, typed = load(write_lines("l.jsonl", lines), {"shop": "Who?"}).examples
    assert read.context[slice(*read.places[0])] == "Lowther Plumbing Supplies" and not typed.places
    assert read.answers == ("Lowther Plumbinq Supplies",)


@pytest.mark.parametrize(("labels", "order"), [("04-03 06-05", "dmy"), ("03-04 05-06", "mdy"), ("04-03 05-06", None)])
def test_the_order_of_dates_is_learnt_only_if_the_labels_agree(labels, order):
    for at, day in enumerate(["03/04/2025", "05/06/2025"]):
        Path(f"{at}.txt").write_text(f"Date: {day}")
    lines = [{"file": f"{at}.txt", "labels": {"start": f"2025-{each}"}} for at, each in enumerate(labels.split())]
    assert habits_of(load(write_lines("l.jsonl", lines), {"start": FIELDS["start"]}).examples).date_order == order


def test_fields_default_to_roberta_which_reads_the_layout_untrained():
    lines = write_forms(".", range(4))
    assert quoth("extract", *Path().glob("*.pdf"), "--fields", "fields.json", "--out", "s.jsonl").code == 0
    rows = {row["file"]: row for row in map(json.loads, Path("s.jsonl").read_text().splitlines())}
    for file, labels in map(dict.values, lines):
        assert [rows[file][name] for name in ("shop", "start")] == [labels["shop"], labels["start"]]
        assert rows[file]["total"] == float(labels["total"])
    assert quoth("train", write_lines("l.jsonl", lines), "--fields", "fields.json", "--out", "m").code == 0
    assert json.loads(Path("m/quoth.json").read_text())["model"] == ROBERTA
