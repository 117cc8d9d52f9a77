"""Choices in the commands, and learning them."""

import json
import random
from pathlib import Path

import pytest
from support.command import quoth
from support.sheets import edit, extract, rows_of

from quoth import Quoth
from quoth.evaluation.labels import load_labels
from quoth.fields import parse_fields

FIELDS = {
    "mutual": {"question": "Are the obligations mutual?", "choices": ["yes", "no"]},
    "covers": {"question": "What does it cover?", "choices": ["designs", "prices"], "many": True},
}
MUTUAL = {
    "yes": ["Each party shall protect what the other discloses.", "Each party must protect the other's secrets."],
    "no": ["Only the Recipient is bound by these obligations.", "The obligations bind only the Recipient."],
}
COVERS = {"designs": "Drawings and models are secret.", "prices": "Quotations and margins stay private."}
OTHERS = [
    f"{who} {what}."
    for who in ("Notices", "Disputes", "Changes")
    for what in ("go by post", "need a signature", "cost nothing")
]


def agreement(seed):
    pick = random.Random(seed)
    mutual, covers = ["yes", "no", None][seed % 3], [each for each in COVERS if pick.random() < 0.6]
    support = [pick.choice(MUTUAL[mutual])] if mutual else []
    sentences = [*pick.sample(OTHERS, 4), *support, *map(COVERS.get, covers), f"It is number {seed}."]
    Path(f"docs/{seed:02}.txt").write_text(" ".join(pick.sample(sentences, len(sentences))))
    return {
        "file": f"docs/{seed:02}.txt",
        "labels": {"mutual": mutual, "covers": covers},
        "evidence": {"mutual": support},
    }


@pytest.fixture(autouse=True)
def folder():
    Path("docs").mkdir()
    Path("f.json").write_text(json.dumps(FIELDS))


def train(model, lines):
    Path("l.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return quoth("train", "l.jsonl", "--fields", "f.json", "--model", model, "--out", "reader")


@pytest.mark.parametrize("key", ["evidence", "nothing"])
def test_labels_teach_an_encoder_with_or_without_evidence(tiny, key):
    assert (
        train(
            tiny("bert"),
            [{n: each[n] for n in each if n in ("file", "labels", key)} for each in map(agreement, range(24))],
        ).code
        == 0
    )
    model = Quoth("reader")
    for line in map(agreement, range(30, 39)):
        found = model.extract(Path(line["file"]))
        assert (found["mutual"].value, found["mutual"].answer) == (
            line["labels"]["mutual"],
            "".join(line["evidence"]["mutual"]),
        )
        assert {e.value: e.answer for e in found["covers"] if e.answer} == {
            e: COVERS[e] for e in line["labels"]["covers"]
        }
    alone = model.answer("Are the obligations mutual?", Path("docs/30.txt"), choices=["no", "yes"])
    assert alone.value == "yes" and not model._runtime.is_loaded


def test_a_sheets_choices_are_labels_however_they_are_typed(tiny):
    train(tiny("bert"), map(agreement, range(24)))
    assert extract("s.csv", "--model", "reader").code == 0
    assert [row["mutual"] for row in rows_of("s.csv")[:3]] == ["yes", "no", ""]
    edit("s.csv", 0, checked="x", mutual="Yes", covers="Prices; DESIGNS")
    edit("s.csv", 1, checked="x", mutual="TRUE")
    edit("s.csv", 2, checked="x", mutual="perhaps")
    edit("s.csv", 3, checked="x")
    labels = load_labels([Path("s.csv")], parse_fields("fields", FIELDS))
    mutual = [(each.answers, bool(each.places)) for each in labels.examples if each.name == "mutual"]
    # Quoth's evidence for a choice that was corrected is no evidence.
    assert mutual == [(("yes",), True), (("yes",), False), (("yes",), True)]
    assert labels.examples[1].answers == ("prices", "designs")
    assert labels.problems == [
        "s.csv, row 4, `mutual`: 'perhaps' is none of its `choices` ('yes', 'no'). Put one of those, or nothing."
    ]
    assert json.loads(quoth("eval", "s.csv", "--model", "reader", "--json").out)["questions"] == 7


@pytest.mark.parametrize(("fields", "model"), [(FIELDS, "SmolLM2-1.7B"), ({"who": "Who signed?"}, "roberta")])
def test_a_command_with_no_model_picks_one_that_can_judge(monkeypatch, fields, model):
    def load(settings, *_, **__):
        raise OSError(f"It would load {settings.model}.")

    monkeypatch.setattr("quoth.engine.loading.load_engine", load)
    Path("f.json").write_text(json.dumps(fields))
    agreement(0)
    assert model in extract().err


def test_ask_takes_choices(with_roberta):
    Path("a.txt").write_text("We left early. The tickets were paid for by card.")
    done = quoth("ask", "How were the tickets paid for?", "a.txt", "--choices", "cash, card")
    assert done.out.startswith('The tickets were paid for by card.\n  value "card", score')
