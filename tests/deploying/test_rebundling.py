"""`quoth bundle` replaces and deletes only what it wrote itself."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import EvalResult, ModelCard
from support.command import quoth
from support.samples import ROOT, WHO
from support.servers import wait_for
from support.tiny import write_settings

FIRST_RELEASE = ROOT / "tests/promises/version1/bundle"


def contents(folder="."):
    return {file.relative_to(folder): file.is_file() and file.read_bytes() for file in Path(folder).rglob("*")}


def append(name, text):
    with Path(name).open("a") as stream:
        stream.write(text)


def assert_refused(named, *flags):
    before = contents()
    done = quoth("bundle", "out", *flags)
    assert done.code == 1 and named in done.err and contents() == before, done.err


@pytest.fixture
def bundled(tiny):
    assert quoth("bundle", "out", "--model", tiny()).code == 0


@pytest.fixture(params=["of today", "of 0.1.0"])
def any_bundle(request, tiny):
    if request.param == "of today":
        quoth("bundle", "out", "--model", tiny())
    else:
        shutil.copytree(FIRST_RELEASE, "out")


@pytest.mark.parametrize("listing", ["thesis.tex\n", "MANIFEST.txt\nREADME.md\nhandler.py\nthesis.tex\n", ""])
@pytest.mark.parametrize("also", [[], ["CHECKSUMS.json"]])
def test_a_folder_with_its_own_manifest_is_not_a_bundle(tiny, listing, also):
    Path("out").mkdir()
    for name in ("thesis.tex", "README.md", "handler.py", *also):
        Path("out", name).write_text("{}")
    Path("out/MANIFEST.txt").write_text(listing)
    assert_refused("not a bundle", "--model", tiny())


def test_the_owners_requirements_card_and_listed_files_are_kept_every_time(any_bundle, tiny):
    append("out/requirements.txt", "einops==0.8  # for our model")
    append("out/README.md", "\nOur own words.\n")
    append("out/MANIFEST.txt", "NOTICE.txt\nmodel/notes.txt\n")
    Path("out/model").mkdir(exist_ok=True)
    for name in ("NOTICE.txt", "model/notes.txt"):
        Path("out", name).write_text("mine")
    for model in (tiny("gpt2"), tiny()):
        assert quoth("bundle", "out", "--model", model).code == 0
        lines, card = Path("out/requirements.txt").read_text().splitlines(), Path("out/README.md").read_text()
        assert "einops==0.8  # for our model" in lines and len(lines) == len(set(lines))
        assert "Our own words." in card and f"The model is {Path(model).name}." in card
        listed = Path("out/MANIFEST.txt").read_text().splitlines()
        assert all(name in listed and Path("out", name).exists() for name in ("NOTICE.txt", "model/notes.txt"))


def test_an_edited_requirements_file_gains_what_it_lacks(bundled, tiny):
    Path("out/requirements.txt").write_text("Torch>=2.6")
    quoth("bundle", "out", "--model", tiny())
    lines = Path("out/requirements.txt").read_text().lower().splitlines()
    assert [line for line in lines if "torch" in line] == ["torch>=2.6"] and "jinja2>=3.1" in lines


@pytest.mark.parametrize("name", ["handler.py", "quoth/errors.py"])
def test_edited_code_is_refused_by_name(any_bundle, tiny, name):
    Path("out/quoth").mkdir(exist_ok=True)
    append(f"out/{name}", "# ours\n")
    assert_refused(name, "--model", tiny())


def test_weights_that_the_owner_put_in_are_not_replaced(any_bundle, tiny):
    shutil.copytree(tiny("gpt2"), "out/model", dirs_exist_ok=True)
    assert_refused("out/model/", "--model", tiny())
    assert quoth("bundle", "out").code == 0
    assert_refused("out/model/", "--model", tiny())


def test_a_link_or_an_unlisted_file_in_the_way_is_refused(bundled, tiny):
    Path("out/tokenizer").mkdir()
    Path("out/tokenizer/tokenizer.json").write_text("mine")
    assert_refused("tokenizer.json", "--model", write_settings(Path("mine"), model=tiny(), tokenizer=tiny()))
    Path("out/model").rename("only-copy")
    Path("out/model").symlink_to("../only-copy")
    assert_refused("link", "--model", tiny("gpt2"))


def test_settings_made_in_the_bundle_are_not_replaced_by_others(bundled, tiny):
    for template in ("plain", "instruction"):
        assert (
            quoth("bundle", "out", "--model", write_settings(Path("mine"), model=tiny(), template=template)).code == 0
        )
    write_settings(Path("out"), model="./model", system="Ours.")
    assert quoth("bundle", "out").code == 0
    assert_refused("`system`", "--model", "mine")
    for system in ("Ours.", "Now kept at the source."):
        assert quoth("bundle", "out", "--model", write_settings(Path("mine"), model=tiny(), system=system)).code == 0


def test_a_cards_results_stay_until_the_model_changes_and_other_peoples_for_good(bundled, tiny):
    def results():
        return {
            (result.dataset_name, result.metric_type) for result in ModelCard.load("out/README.md").data.eval_results
        }

    card = ModelCard.load("out/README.md")
    card.data.model_name, card.data.eval_results = "Ours", [EvalResult("question-answering", "set", "set", "bleu", 1)]
    card.save("out/README.md")
    qas = [{"question": WHO, "answers": [{"text": "Oslo"}]}]
    Path("set.json").write_text(json.dumps({"data": [{"paragraphs": [{"context": "Oslo", "qas": qas}]}]}))
    quoth("eval", "set.json", "--model", "out", "--card", "out/README.md")
    quoth("bundle", "out", "--model", tiny())
    assert results() > {("set", "bleu"), ("set", "f1")}
    quoth("bundle", "out", "--model", tiny("gpt2"))
    assert results() == {("set", "bleu")} and ModelCard.load("out/README.md").data.model_name == "Ours"


HANGS = """
import sys, time
sys.path.insert(0, sys.argv.pop(1))
import quoth.deploying.bundle
quoth.deploying.bundle._card = lambda *_: open("staged", "w").close() or time.sleep(600)
import quoth.__main__
"""


def test_the_next_run_clears_what_a_killed_one_left_and_nothing_else(tiny):
    Path(".quoth-notes").mkdir()
    with subprocess.Popen([sys.executable, "-c", HANGS, ROOT, "bundle", "out", "--model", tiny()]) as process:
        try:
            wait_for(Path("staged").exists)
            left = set(os.listdir())
            refused = quoth("bundle", "out", "--model", tiny())
            assert quoth("bundle", "other", "--model", tiny()).code == 0 and set(os.listdir()) == {*left, "other"}
        finally:
            process.kill()
    assert quoth("bundle", "out", "--model", tiny()).code == 0
    assert sorted(os.listdir()) == [".quoth-notes", "other", "out", "staged"] and "Another" in refused.err
