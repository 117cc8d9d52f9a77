"""Labels as people type them, and as spreadsheets and `datasets` save them."""

import json
import random
from pathlib import Path

import pytest
from support.command import quoth
from support.invoices import FIELDS, checked_sheet, read_sheet, write_sheet
from support.samples import LIGHT, ROOT, WHO

from quoth import Document, InputError
from quoth.evaluation.labels import load_labels
from quoth.fields import Field, parse_fields
from quoth.sheet.aligning import Aligner

TEXT = (
    "This deed of the 4th day of March, 2024 is between **Łódź  Mills,\nInc.** (“the Seller”) and Ash Ltd.\n"
    "The price is $1,500.00, of which €250,50 is due within thirty (30) days. Code 00123. It ends in June 2031."
)
THE_DATE = "4th day of March, 2024"


@pytest.mark.parametrize(
    ("typed", "kind", "found"),
    [
        ("łódź mills, inc.", None, "Łódź  Mills,\nInc."),
        ("?ód? Mills, Inc.", None, "Łódź  Mills,\nInc."),
        ("ASH LTD", None, "Ash Ltd"),
        ('"the Seller"', None, "the Seller"),
        ("123", None, "00123"),
        *((each, "date", THE_DATE) for each in ("2024-03-04", "04.03.2024", "3/4/24", "4-Mar-24", "45355")),
        *((each, None, THE_DATE) for each in ("March 4, 2024", "2024-03-04 00:00:00", "Monday, 4 March 2024")),
        *((each, "date", "June 2031") for each in ("2031-06", "Jun-31", "01/06/2031")),
        *(
            (each, "money", "$1,500.00")
            for each in ("1500", "1.500,00", "$ 1,500", "1500 USD", "\uff11\uff15\uff10\uff10")
        ),
        ("250.5", "money", "€250,50"),
        ("30 days", "duration", "thirty (30) days"),
        *((each, None, None) for each in ("Mill", "500", "-", "Invoice 2024", "2024-03-05")),
    ],
)
def test_a_value_is_found_however_it_is_typed(typed, kind, found):
    places = Aligner(Document(TEXT)).find(typed, kind)
    assert [TEXT[start:end] for start, end in places] == ([found] if found else [])


def test_any_quote_is_found_in_any_spacing_and_case():
    pick, words = random.Random(0), TEXT.split()
    for _ in range(100):
        first = pick.randrange(len(words))
        quote = words[first : first + pick.randint(1, 9)]
        typed = pick.choice([str.upper, str.lower])(pick.choice([" ", "\r\n", "\u00a0 "]).join(quote))
        assert any(
            TEXT[start:end].split()[0].strip("*(“$") in quote[0] for start, end in Aligner(Document(TEXT)).find(typed)
        )


@pytest.mark.parametrize("cell", ["Ash Ltd. | Łódź Mills, Inc.", "Ash Ltd.; Łódź Mills, Inc.", "Ash Ltd.\nŁódź Mills"])
def test_a_list_is_split(cell):
    members = Aligner(Document(TEXT)).members(cell, Field("Who?", many=True), "")
    assert len(members) == 2 and all(members.values())


def test_a_date_that_may_be_either_of_two_is_not_guessed():
    aligner = Aligner(Document("From 3 April 2024 to 4 March 2024."))
    with pytest.raises(InputError, match="may mean 2024-03-04 or 2024-04-03"):
        aligner.find("03/04/2024", "date")
    assert aligner.find("03/04/2024", "date", "From 3 April 2024") == [(5, 17)]


def labels_of(name):
    labels = load_labels([Path(name)], parse_fields("fields", FIELDS))
    return [(each.name, each.context, each.places) for each in labels.examples], labels.problems


def test_a_sheet_as_a_german_spreadsheet_saves_it_has_the_same_labels():
    checked_sheet("clean.csv", "in", range(6))
    rows = []
    for row in read_sheet("clean.csv"):
        row |= {
            "due": ".".join(row["due"].split("-")[::-1]),
            "total": row["total"].replace(".", ","),
            "checked": "WAHR",
        }
        row |= {"file": row["file"].replace("/", "\\"), "Prüfer": "ö"}
        rows += [{f" {name.upper()}": row[name] for name in reversed(row)}]
    rows += [dict.fromkeys(rows[0], ""), rows[0] | {" CHECKED": "FALSCH", " ORDER": "wrong"}]
    write_sheet("saved.csv", rows, title="Rechnungen;;\r\n", encoding="cp1252", delimiter=";")
    examples, problems = labels_of("clean.csv")
    assert labels_of("saved.csv") == (examples, []) and len(examples) == 36 and not problems
    assert [bool(places) for name, _, places in examples if name == "penalty"] == [False, True, True] * 2


def test_what_cannot_be_used_is_listed_with_its_row():
    checked_sheet("s.csv", "in", range(3))
    first, second, third = read_sheet("s.csv")
    write_sheet("s.csv", [first, second | {"order": "K1"}, third | {"file": "gone.md"}], title="Title\n")
    examples, (typo, missing) = labels_of("s.csv")
    assert sum(bool(places) for *_, places in examples) == 10 and len(examples) == 12
    assert "row 4, `order`: 'K1' is not in in/001.md" in typo
    assert "row 5: gone.md cannot be read" in missing


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [({"checked": ""}, ["--fields", "fields.json"], "No row of s.csv is marked"), ({}, [], "Give `--fields`")],
)
def test_a_sheet_that_says_too_little(change, flags, message):
    checked_sheet("s.csv", "in", range(2))
    write_sheet("s.csv", [row | change for row in read_sheet("s.csv")])
    assert message in quoth("eval", "s.csv", *flags).err


def test_json_lines_as_datasets_writes_them(with_roberta):
    lines = [
        {"id": "1", "context": LIGHT, "question": WHO, "answers": {"text": ["mara  ellison"], "answer_start": [-1]}},
        {"id": "2", "context": LIGHT, "question": "Who owns the shop?", "answers": {"text": [], "answer_start": []}},
    ]
    Path("l.json").write_text("\r\n".join(map(json.dumps, lines)) + "\r\n\r\n", "utf-8-sig")
    assert json.loads(quoth("eval", "l.json", "--json").out)["exact_match"] == 100
    assert load_labels([Path("l.json")], None).examples[0].places == ((74, 86),)
    Path("l.jsonl").write_text(json.dumps(lines[0] | {"answers": {"text": ["Ann"]}}))
    assert "question 1 ('Who designed it?'): 'Ann' is not in its context" in quoth("eval", "l.jsonl").err
    Path("l.jsonl").write_text(json.dumps(lines[0]) + "\n{")
    assert "Line 2 is not JSON" in quoth("eval", "l.jsonl").err
    Path("l.json").write_bytes("\r".join(map(json.dumps, lines)).encode())
    assert len(load_labels([Path("l.json")], None).examples) == len(lines)
    Path("l.json").write_text(json.dumps({"question": WHO}) + "\n" + json.dumps(lines[0]))
    assert "`line 1.context` is missing" in quoth("eval", "l.json").err


def test_eval_and_calibrate_take_a_sheet(with_roberta):
    checked_sheet("s.csv", "in", range(5))
    report = json.loads(quoth("eval", "s.csv", "--fields", "fields.json", "--json").out)
    assert report["questions"] == 30 and {"hit", "list_f1", "right_value"} <= report.keys()
    assert "on 25 questions" in quoth("calibrate", "s.csv", "--fields", "fields.json").out


def test_a_trained_model_is_scored_on_its_own_fields():
    checked_sheet("s.csv", "in", range(200, 203))
    report = json.loads(quoth("eval", "s.csv", "--model", ROOT / "tests/promises/trained1", "--json").out)
    assert [report[name] for name in ("f1", "hit", "right_value", "list_f1")] == [100] * 4
