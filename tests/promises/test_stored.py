"""Stored data keeps opening. Quoth 0.1.0 wrote the files in version1/, which must never be edited."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from support.command import quoth
from support.samples import LIGHT, WHO

from quoth import Quoth

STORED = Path(__file__).with_name("version1")


# The scores are those of 0.1.0, give or take a kernel. Without the calibrations they are 0.98 and 0.70.
@pytest.mark.parametrize(("kind", "score", "abstains"), [("encoder", 0.34, False), ("causal", 0.25, True)])
def test_a_calibration_still_applies(kind, score, abstains):
    model = Quoth(STORED / f"{kind}.quoth.json")
    assert model.info["kind"] == kind and model.info["calibration"].startswith("the owner's fit, on 72 questions")
    answer = model.answer("When was it built?", LIGHT)
    assert (answer.answer, answer.score) == ("1911", pytest.approx(score, abs=0.08))
    assert (model.answer("Who owns it?", LIGHT, handle_impossible_answer=True).answer == "") == abstains


@pytest.mark.parametrize("name", ["results.csv", "results.jsonl"])
def test_half_finished_results_go_on(tiny, name):
    """They hold two answers for a.txt, two errors for b.pdf, and an answer and a torn row for ü.md."""

    def rows():
        with open(name, encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream)) if name.endswith(".csv") else list(map(json.loads, stream))

    Path("papers").mkdir()
    for file in ("a.txt", "ü.md"):
        Path("papers", file).write_text("Oslo")
    Path("q.txt").write_text(f'{WHO}\n=When, "roughly", was it built?\n')
    stored = Path(shutil.copyfile(STORED / name, name)).read_bytes()
    done = quoth("extract", "--questions", "q.txt", "papers", "--out", name, "--model", tiny())
    assert done.code == 0 and "4 rows, 1 of them new" in done.err
    assert Path(name).read_bytes().startswith(stored[: stored.rindex(b"\n") + 1])
    assert [row["answer"] or "" for row in rows()] == ["Mara\r\nEllison", "1911", "", "", "Zoë Müller", "Oslo"]


def test_a_bundle_is_still_a_bundle(tiny):
    """Its weights and its copy of the package are not stored here, so one weight file stands for them."""
    shutil.copytree(STORED / "bundle", "out")
    Path("out/model").mkdir()
    Path("out/model/merges.txt").write_text("of the earlier model")
    Path("out/notes.txt").write_text("mine")
    assert quoth("bundle", "out", "--model", tiny()).code == 0
    assert json.loads(Path("out/quoth.json").read_text()) == json.loads((STORED / "bundle/quoth.json").read_text())
    assert not Path("out/model/merges.txt").exists() and Path("out/notes.txt").read_text() == "mine"
    assert "SmolLM2" not in Path("out/README.md").read_text()
    listed = Path("out/MANIFEST.txt").read_text().splitlines()
    assert "model/model.safetensors" in listed and all(Path("out", name).is_file() for name in listed)
    assert Quoth("out").info["template"] == "instruction"
