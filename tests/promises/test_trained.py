"""A trained folder keeps its answers. trained1_answers/ has what Quoth 0.2.0 said, and must never be edited."""

import json
from pathlib import Path

import pytest
from support.documents import text_of

from quoth import Quoth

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
