"""A trained folder keeps its answers. trained1_answers/ has what Quoth 0.2.0 said, and must never be edited."""

import json
import shutil
from pathlib import Path

import pytest
from support.command import quoth
from support.documents import text_of
from support.invoices import read_sheet

from quoth import LoadError, Quoth
from quoth.extraction.learnt import store
from quoth.extraction.learnt.segment_ranker import SEGMENT_FEATURES

PINNED = Path(__file__).with_name("trained1_answers")
ANSWERS = json.loads((PINNED / "answers.json").read_text())


@pytest.fixture(scope="module")
def trained():
    return Quoth(Path(__file__).with_name("trained1"))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_trained_folder_answers_as_it_did(trained, name):
    """A PDF's text may gain other spaces and offsets. A string's may not."""
    data = (PINNED / name).read_bytes()
    found = trained.extract(text_of(data, name) if name.endswith(".pdf") else data.decode())
    assert list(found) == list(ANSWERS[name])
    for field, pinned in ANSWERS[name].items():
        answers = found[field] if isinstance(found[field], list) else [found[field]]
        for answer, was in zip(answers, pinned, strict=True):
            assert (answer.answer.split(), answer.value) == (was["answer"].split(), was["value"]), field
            assert answer.start == was.get("start", answer.start), field
            assert answer.score == pytest.approx(was["score"], abs=0.08), field


@pytest.mark.parametrize("name", [name for name in ANSWERS if name.endswith(".pdf")])
def test_it_answers_a_pdf_as_it_did_its_text(trained, name):
    for field, found in trained.extract(PINNED / name).items():
        for answer, was in zip(found if isinstance(found, list) else [found], ANSWERS[name][field], strict=True):
            assert (answer.answer.split(), answer.value) == (was["answer"].split(), was["value"]), field
            assert answer.score == pytest.approx(was["score"], abs=0.08) and bool(answer.boxes) == bool(answer.answer)


def test_its_weights_keep_their_meaning_under_their_names(trained, tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("trained1"), tmp_path / "named")
    store.save(folder / "learnt", store.load(folder / "learnt"))
    index, text = json.loads((file := folder / "learnt/learnt.json").read_text()), (PINNED / "201.md").read_text()
    for field in index["fields"]:
        field["passages"]["rank"] = dict(reversed(field["passages"]["rank"].items()))
    file.write_text(json.dumps(index))
    assert index["version"] >= 3 and Quoth(folder).extract(text) == trained.extract(text)

    del index["fields"][0]["passages"]["rank"]["score"]
    file.write_text(json.dumps(index))
    assert store.load(folder / "learnt").fields[0].passages.rank[SEGMENT_FEATURES.index("score")] == 0
    index["fields"][0]["expansion"]["colour"] = 1
    file.write_text(json.dumps(index))
    with pytest.raises(LoadError, match="`colour`, a feature that only a newer Quoth may have"):
        Quoth(folder)


@pytest.mark.parametrize("name", ["100.pdf", "101.pdf"])
def test_a_folder_of_version_4_answers_and_accepts_as_it_did(name):
    folder = Path(__file__).with_name("trained4")
    found = Quoth(folder).extract(folder / name)
    for field, was in json.loads((folder / "answers.json").read_text())[name].items():
        assert {key: getattr(found[field], key) for key in was} == was | {
            "score": pytest.approx(was["score"], abs=0.02)
        }


def test_a_folder_of_version_5_gives_the_choices_and_rows_that_it_did():
    folder = Path(__file__).with_name("trained5")
    found, was = Quoth(folder).extract(folder / "paper.txt"), json.loads((folder / "answers.json").read_text())
    now = [found["mutual"], *found["covers"], *(cell for row in found["lines"] for cell in row.values())]
    then = [was["mutual"], *was["covers"], *(cell for row in was["lines"] for cell in row.values())]
    assert [each.to_dict() for each in now] == [
        each | {"score": pytest.approx(each["score"], abs=0.02)} for each in then
    ]


def test_the_stored_rows_of_a_sheet_are_still_quoths_own():
    shutil.copytree(Path(__file__).with_name("trained5"), "reader")
    paper = Path("reader/paper.txt")
    paper.write_text(paper.read_text("utf-8") + "Lamp\tV1\tE1\t1\t4.00\n", "utf-8")
    assert quoth("extract", paper, "--model", "reader", "--out", "reader/sheet.csv").code == 0
    assert [row["lot"] for row in read_sheet("reader/sheet.lines.csv")] == ["E300", "E301", "E1"]
