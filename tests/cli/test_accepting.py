"""Fields that are learnt from a page's layout, and the cells that need no check."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import quoth
from support.documents import lines, pdf
from support.forms import FIELDS, form, write_forms, write_lines
from support.invoices import read_sheet

from quoth import EndpointHandler, Quoth
from quoth.cli import build_parser
from quoth.evaluation.acceptance import Cell, advice, figures_of, threshold_for

RECIPE = "Lemon cake\nBeat four eggs with sugar until pale.\nFold in flour, then bake slowly.\nServes 8\nTotal 12.50"


def train(folder, model, seeds, *flags):
    labels = write_lines(folder / "l.jsonl", write_forms(folder, seeds))
    return quoth("train", labels, "--fields", folder / "fields.json", "--model", model, "--out", folder / "m", *flags)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny):
    """Its reader is random, so whatever is right was learnt."""
    done = train(folder := tmp_path_factory.mktemp("forms"), tiny("bert"), range(16))
    assert done.code == 0, done.err
    return folder / "m", done.out


@pytest.fixture
def without_reader(monkeypatch):
    monkeypatch.setattr("quoth.engine.loading.load_engine", lambda *_, **__: pytest.fail("The reader was loaded."))


@pytest.mark.parametrize("seed", range(100, 105))
def test_a_value_is_found_by_the_label_above_it(trained, without_reader, seed):
    content, labels = form(seed)
    found = Quoth(trained[0]).extract(content)
    assert [found["shop"].answer, found["mark"].answer, found["start"].value] == [*labels.values()][:3]
    assert found["total"].value["amount"] == float(labels["total"]) and all(each.boxes for each in found.values())


def test_the_labels_teach_that_the_day_comes_first(trained):
    content, labels = form(100, day=5)
    assert Quoth(trained[0]).extract(content)["start"].value == labels["start"]


def test_train_states_the_share_that_needs_no_check_and_plots_it(trained):
    folder, summary = trained
    assert "At a precision of 95%, " in summary and "% of documents need no check" in summary
    assert (folder / "precision.png").read_bytes().startswith(b"\x89PNG") and "precision.png" in summary


def test_the_sheet_doubts_just_what_is_not_accepted(trained, without_reader):
    write_forms(".", range(100, 105))
    Path("recipe.pdf").write_bytes(pdf(lines(RECIPE)))
    assert quoth("extract", *Path().glob("*.pdf"), "--model", trained[0], "--out", "s.csv").code == 0
    model, accepted = Quoth(trained[0]), {}
    for row in read_sheet("s.csv"):
        found = model.extract(Path(row["file"]))
        assert {name: name not in row["doubtful"] for name in FIELDS} == {n: e.accepted for n, e in found.items()}
        accepted[row["file"]] = sum(each.accepted for each in found.values())
    assert accepted.pop("recipe.pdf") == 0 and sum(accepted.values()) >= 12


def test_a_document_unlike_the_labelled_ones_scores_low(trained):
    assert max(each.score for each in Quoth(trained[0]).extract(pdf(lines(RECIPE))).values()) < 0.2


def test_only_a_field_as_it_was_trained_is_accepted(trained):
    model, (content, _) = Quoth(trained[0]), form(100)
    found = model.extract(content, {"total": FIELDS["total"] | {"type": "number"}, "new": "Who signed?"})
    assert [each.accepted for each in found.values()] == [False, False]
    assert model.answer("Who signed?", content).accepted is None


def test_the_handler_loads_its_reader_at_start_and_python_when_it_must(trained):
    handler, model = EndpointHandler(str(trained[0])), Quoth(trained[0])
    assert handler._runtime.is_loaded and not model._runtime.is_loaded
    assert all(isinstance(each["accepted"], bool) for each in handler({"inputs": {"context": RECIPE}}).values())
    model.answer("Who signed?", RECIPE)
    assert model._runtime.is_loaded


def test_fields_that_need_no_reader_import_no_torch(trained):
    Path("new.pdf").write_bytes(form(100)[0])
    program = "import sys; from quoth.cli import main; main(sys.argv[1:]); print({'torch', 'quoth'} & {*sys.modules})"
    arguments = "extract", "new.pdf", "--model", trained[0], "--out", "out.csv"
    assert subprocess.check_output([sys.executable, "-c", program, *arguments], text=True) == "{'quoth'}\n"
    assert read_sheet("out.csv")[0]["mark"] == form(100)[1]["mark"]


def test_eval_counts_a_wrong_cell_that_was_accepted(trained, without_reader):
    labels = write_forms(".", range(100, 105))
    labels[0]["labels"] = dict.fromkeys(FIELDS)
    arguments = "eval", write_lines("l.jsonl", labels), "--model", trained[0]
    figures = json.loads(quoth(*arguments, "--json", "--plot", "p.svg").out)["acceptance"]
    found = [Quoth(trained[0]).extract(Path(each["file"])).values() for each in labels]
    accepted = [sum(each.accepted for each in answers) for answers in found]
    assert figures["cells"] == sum(accepted) / 20 and figures["documents"] == pytest.approx(accepted.count(4) / 5)
    assert figures["right"] == sum(accepted[1:]) / sum(accepted) and figures["curve"][-1] == {"cells": 1, "right": 0.8}
    assert "Precision against the share accepted" in Path("p.svg").read_text()
    assert f"{figures['cells']:.0%} of cells and" in quoth(*arguments).out


def test_too_few_labels_accept_nothing_and_say_how_many_more(tiny, tmp_path):
    done = train(tmp_path, tiny("bert"), range(5))
    assert "No cell is accepted" in done.out and "more documents, or lower `--precision`" in done.out
    assert not any(each.accepted for each in Quoth("m").extract(form(100)[0]).values())
    assert "At a precision of 70%" in train(tmp_path, tiny("bert"), range(5), "--precision", "0.7").out


@pytest.mark.parametrize("precision", ["95", "1", "0", "nan", "high"])
def test_a_precision_is_a_share(precision, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["train", "l.jsonl", "--out", "m", "--precision", precision])
    assert "such as 0.95" in capsys.readouterr().err


def test_the_documents_that_it_asks_for_are_enough():
    def cells(documents):
        return [Cell(str(at // 4), 0.99, True) for at in range(4 * documents)]

    assert threshold_for(cells(11), 0.95) is None and threshold_for(cells(12), 0.95) == 0.99
    assert "at least 7 more documents" in advice(cells(5), 0.95)
    assert "at least 13 more documents" in advice([*cells(7)[1:], Cell("0", 0.99, False)], 0.95)


@pytest.mark.parametrize("count", [120, 250, 1000])
def test_a_threshold_keeps_its_precision_on_other_cells(count):
    """The scores are honest, so the true precision above a threshold is their mean."""
    pick = random.Random(count)
    scores, kept = [pick.betavariate(4, 0.4) for _ in range(5000)], []
    for _ in range(100):
        cells = [Cell("", score, pick.random() < score) for score in pick.sample(scores, count)]
        if (threshold := threshold_for(cells, 0.95)) is not None:
            above = [score for score in scores if score >= threshold]
            kept.append(sum(above) / len(above) >= 0.95)
            assert figures_of(cells, 0.95, threshold)["right"] > 0.95
    assert len(kept) > 50 and sum(kept) >= 0.8 * len(kept)
