import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support.command import quoth
from support.invoices import FIELDS, checked_sheet, invoice, read_sheet, write_sheet
from support.tiny import write_settings

from quoth import Quoth
from quoth.evaluation.labels import load_labels
from quoth.fields import parse_fields
from quoth.training.datasets import datasets_of
from quoth.training.scoring import Mark, is_clearly_worse


@pytest.fixture
def train(tiny):
    """A random reader knows nothing, so whatever is right was learnt."""
    checked_sheet("s.csv", "in", range(5))
    return lambda *flags, out="reader": quoth(
        "train", "s.csv", "--fields", "fields.json", "--model", tiny("bert"), "--out", out, *flags
    )


def squad(name, labels):
    """`labels` has each context's answers by question."""
    paragraphs = [
        {"context": text, "qas": [{"question": q, "answers": [{"text": a}] * bool(a)} for q, a in answers.items()]}
        for text, answers in labels.items()
    ]
    Path(name).write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))


def test_the_folder_loads_every_way_and_holds_no_words_of_the_documents(train, tiny, monkeypatch):
    done = train()
    assert done.code == 0 and "too few labels to tell" in done.out and "untrained" in done.out, done.err
    files = {file.as_posix(): file.read_bytes() for file in Path("reader").rglob("*.*")}
    names = ["README.md", "learnt/learnt.json", "learnt/weights.safetensors", "precision.png", "quoth.json"]
    assert sorted(files) == [f"reader/{name}" for name in names]
    assert done.out.partition("\n\nWrote")[0].encode() in files["reader/README.md"]
    assert not any(word in content for content in files.values() for word in (b"Overdue", b"Ltd", b"in/00"))

    text, labels = invoice(50)
    write_settings(Path("outer"), model="../reader", parameters={"evidence": True})
    found = [Quoth("reader").extract(text)["order"], Quoth("outer").extract(text)["order"]]
    monkeypatch.setenv("QUOTH_MODEL", "reader")
    found.append(Quoth("outer").extract(text)["order"])
    assert [(each.answer, bool(each.evidence)) for each in found] == [(labels["order"], has) for has in (0, 1, 1)]
    monkeypatch.delenv("QUOTH_MODEL")
    assert "learnt" not in Quoth("reader", model=str(tiny())).info

    write_settings(Path("mine"), max_seconds=30)
    assert quoth("bundle", "out", "--model", "reader", "--settings", "mine/quoth.json").code == 0
    Path("reader").rename("gone")
    assert Quoth("out").extract(text)["order"].answer == labels["order"]
    assert "too few labels to tell" in Path("out/README.md").read_text()


def test_a_word_of_one_document_leaves_no_trace(train):
    Path("in/000.md").write_text(Path("in/000.md").read_text() + " Zanzibar.")
    train()
    keys = load_file("reader/learnt/weights.safetensors")["segments.keys"]
    assert [zlib.crc32(word) & ~3 in keys for word in (b"zanzibar", b"thank")] == [False, True]


def test_recurring_questions_need_no_fields(tiny):
    order, late = FIELDS["order"], FIELDS["penalty"]["question"]
    labels = {text: {order: row["order"], late: row["penalty"]} for text, row in map(invoice, range(8))}
    squad("l.json", labels | {"Once only.": {"How often?": "Once"}})
    done = quoth("train", "l.json", "--model", tiny("bert"), "--out", "reader")
    assert "1 labels are of questions that do not recur" in done.out
    model, (text, row) = Quoth("reader"), invoice(50)
    assert model.info["learnt"] == [order, late] and model.extract(text)[order].answer == row["order"]


def test_many_rare_questions_are_counted_and_not_listed(tiny):
    labels = {
        f"The hall is old. It was built in 19{n}.": {"When?": f"19{n}"}
        | {f"Is it {chr(97 + at % 26) * (1 + at // 26)}?": "" for at in range(50) if n < 13}
        for n in range(10, 16)
    }
    squad("l.json", labels)
    done = quoth("train", "l.json", "--model", tiny("bert"), "--out", "reader")
    assert "| When?" in done.out and "Is it" not in done.out and "how well each does: 50." in done.out


def test_a_total_that_is_also_a_price_is_learnt_where_totals_stand(tiny):
    checked_sheet("s.csv", "in", range(8))
    examples = load_labels([Path("s.csv")], parse_fields("fields", {"total": {"question": "Sum?", "type": "money"}}))
    (dataset,) = datasets_of(Quoth(tiny("bert"))._runtime, examples.examples)
    assert any(len(case.example.places) > 1 for case in dataset.cases)
    assert all(case.text.document.model_text.around(*case.places[0]).startswith("Total") for case in dataset.cases)


def test_training_again_keeps_what_the_owner_did(train):
    train()
    settings = json.loads(Path("reader/quoth.json").read_text())
    Path("reader/quoth.json").write_text(json.dumps(settings | {"max_seconds": 5}))
    Path("reader/notes.txt").write_text("mine")
    done = train()
    assert done.code == 0 and "quoth.json had been edited, and is now quoth.json.1.old" in done.err
    assert json.loads(Path("reader/quoth.json").read_text()) == settings | {"max_seconds": 5}
    assert Path("reader/notes.txt").read_text() == "mine" and not Path("reader/README.md.1.old").exists()


def test_refusals_write_nothing(train, tiny):
    assert "did not write" in train(out="in").err and "is a file" in train(out="s.csv").err
    assert "`--template` is for a causal model" in train("--template", "instruction").err
    write_sheet("s.csv", read_sheet("s.csv")[:1])
    assert "too little to learn from" in train().err
    assert sorted(file.name for file in Path().iterdir()) == ["fields.json", "in", "s.csv"]


def test_only_a_clear_loss_counts_as_worse():
    def marks(scores):
        return {("q", str(at)): Mark(f1, f1, 0.5, True) for at, f1 in enumerate(scores)}

    assert is_clearly_worse(marks([0, 0, 0, 1] * 5), marks([1] * 20))
    assert not is_clearly_worse(marks([0] * 5), marks([1] * 5))
    assert not is_clearly_worse(marks([0, 1] * 10), marks([1, 0] * 9 + [1, 1]))


def test_a_field_that_learning_spoils_is_dropped(with_roberta, monkeypatch):
    """Its candidates are ranked upside down, which stands for a fit that has gone wrong."""
    monkeypatch.setattr(
        "quoth.training.reranking._fit_ranks", lambda _, fields, prior, trust: -np.tile(prior, (fields, 1))
    )
    texts = {f"The hall is old. It was built in 19{n}. It has a tin roof.": f"19{n}" for n in range(10, 22)}
    squad("l.json", {text: {"When was it built?": year} for text, year in texts.items()})
    done = quoth("train", "l.json", "--out", "reader")
    assert "left to the reader" in done.out
    assert json.loads(Path("reader/learnt/learnt.json").read_text())["fields"] == []
