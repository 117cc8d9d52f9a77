"""`quoth eval` and `quoth calibrate`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.command import quoth
from support.samples import DISTILBERT, LIGHT, MEDIUM, ROBERTA, WHO
from support.tiny import write_settings

from quoth import Answer, Document, Quoth
from quoth.calibration import FEATURES, Calibrator, ModelIdentity, sigmoid
from quoth.evaluation import metrics
from quoth.evaluation.data import Example
from quoth.evaluation.fitting import fit_trials
from quoth.evaluation.trials import Trial
from quoth.qa.prediction import Prediction


def write_squad(labels, copies=1):
    qas = [{"question": question, "answers": [{"text": text} for text in texts]} for question, texts in labels]
    paragraphs = [{"context": f"{LIGHT} It has {number} steps.", "qas": qas} for number in range(copies)]
    Path("set.json").write_text(json.dumps({"data": [{"title": "Light", "paragraphs": paragraphs}]}))


@pytest.mark.parametrize(
    ("reply", "answers", "exact", "f1"),
    [
        ("the Pier.", ["pier"], 1, 1),
        ("north pier", ["a quay", "pier"], 0, 2 / 3),
        ("東京都。", ["東京"], 0, 0.8),
        ("", [], 1, 1),
        ("", ["pier"], 0, 0),
        ("the", [], 0, 0),
    ],
)
def test_metrics(reply, answers, exact, f1):
    assert (metrics.exact_match(reply, answers), metrics.f1(reply, answers)) == (exact, pytest.approx(f1))


def test_calibration_error_and_coverage():
    scores, right = np.array([0.9, 0.9, 0.2, 0.2]), np.array([1.0, 1.0, 1.0, 0.0])
    assert metrics.calibration_error(scores, right) == pytest.approx(0.2)
    assert [metrics.accuracy_at(coverage, scores, right) for coverage in (0.5, 1)] == [1, 0.75]


def test_eval_reports_both_halves_and_draws(with_roberta):
    write_squad([(WHO, ["Mara Ellison"]), ("When was it built?", ["in 1911"]), ("Who owns the bakery?", [])])
    report = json.loads(quoth("eval", "set.json", "--json", "--plot", "plot.png").out)
    figures = [report[name] for name in ("exact_match", "f1", "answerable_f1", "unanswerable_accuracy", "exact_quotes")]
    assert figures == pytest.approx([200 / 3, 800 / 9, 250 / 3, 100, 100], abs=0.01)
    assert report["intervals"]["f1"][0] < report["f1"] < report["intervals"]["f1"][1]
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert quoth("eval", "set.json", "--limit", 2).out.startswith("2 questions")


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("{", "line 1"),
        ("{}", "`data`"),
        ('{"data": [{"paragraphs": [{"qas": []}]}]}', "`data[0].paragraphs[0].context`"),
    ],
)
def test_a_bad_data_file_names_the_place(content, named):
    Path("set.json").write_text(content)
    assert named in quoth("eval", "set.json").err


def predicted(answer, state=None, **features):
    spans, blank = [Answer(answer, 0, 0, 0)], Answer("", 0, 0, 0)
    return Prediction(spans, blank, features=dict.fromkeys(FEATURES, 0) | features, state=state)


def test_a_fit_recovers_the_true_chances():
    random, trials = np.random.default_rng(0), []
    for span, none in random.normal(0, 2, (3000, 2)):
        answerable, right = random.random(2) < 1 / (1 + np.exp([none - 1, -span]))
        prediction = predicted("yes" if right else "no", span=span, none=none)
        trials.append(Trial(Example("", Document(""), "", ("yes",) if answerable else ()), [], prediction, 0))
    calibrator, _ = fit_trials(trials, ModelIdentity("m", "f", "t", "p"))
    features = predicted("yes", span=2.2, none=1).features
    assert (sigmoid(calibrator.right, features), sigmoid(calibrator.answerable, features)) == pytest.approx(
        (0.9, 0.5), abs=0.04
    )
    assert 0.1 < calibrator.threshold < 0.5


def test_a_fit_is_saved_and_used_only_for_what_it_was_made_for(tiny):
    folder = write_settings(Path("endpoint"), model=tiny(), system="Kept.")
    write_squad([(WHO, ["Mara Ellison"]), ("Who owns it?", [])])
    assert "label more" in quoth("calibrate", "set.json", "--model", folder).err
    write_squad([(WHO, ["Mara Ellison"]), ("Who owns it?", [])], copies=20)
    assert quoth("calibrate", "set.json", "--model", folder).code == 0
    saved = json.loads(Path(folder, "quoth.json").read_text())
    assert (saved["version"], saved["system"], saved["calibration"]["precision"]) == (1, "Kept.", "int8")
    assert Quoth(folder).answer(WHO, LIGHT).score != Quoth(tiny()).answer(WHO, LIGHT).score
    assert (
        "another model" in quoth("calibrate", "set.json", "--model", tiny("gpt2"), "--out", f"{folder}/quoth.json").err
    )
    moved = str(shutil.copytree(tiny(), "moved"))
    assert Quoth(folder, model=moved).info["calibration"] == "the owner's fit, on 40 questions"
    for change, why in (
        ({"quantization": "none"}, "precision"),
        ({"template": "instruction"}, "template"),
        ({"model": tiny("gpt2")}, "model"),
    ):
        fitted, plain = Quoth(folder, **change), Quoth(tiny(), **change)
        assert "is not used" in fitted.info["calibration"] and why in fitted.info["calibration"]
        assert fitted.answer(WHO, LIGHT) == plain.answer(WHO, LIGHT)


@pytest.mark.parametrize("name", [MEDIUM, ROBERTA, DISTILBERT])
def test_recommended_models_ship_with_a_fit(real, name):
    assert real(name).info["calibration"].startswith("the shipped fit")


def test_a_probe_learns_from_states_and_earns_no_trust_from_noise():
    def fitted(strength):
        random, trials = np.random.default_rng(0), []
        for number in range(200):
            state = random.normal(size=256).astype(np.float32)
            state[:8] += strength * (number % 2)
            prediction = predicted("yes", state)
            trials.append(
                Trial(Example(f"article {number // 40}", Document(""), "", ("yes",) * (number % 2)), [], prediction, 0)
            )
        calibrator = Calibrator.parse("calibration", fit_trials(trials, ModelIdentity("m", "f", "t", "p"))[0].to_dict())
        readings = [
            {**prediction.features, "probe": calibrator.read_state(trial.prediction.state)} for trial in trials[1::2]
        ]
        return np.mean([sigmoid(calibrator.answerable, features) for features in readings])

    assert fitted(0) < 0.65 and fitted(2) > 0.9


def test_spans_beside_generated_answers(tiny):
    write_squad([(WHO, ["Mara Ellison"]), ("When was it built?", ["1911"])])
    arguments = ("eval", "set.json", "--model", tiny(), "--mode")
    both = json.loads(quoth(*arguments, "both", "--json", "--plot", "both.png").out)
    assert (both["span"]["exact_quotes"], both["generate"]["exact_quotes"]) == (100, 0) and Path("both.png").exists()
    for mode, report in both.items():
        assert json.loads(quoth(*arguments, mode, "--json").out)["reliability"] == report["reliability"]
    lines = [line.split() for line in quoth(*arguments, "both").out.splitlines()]
    assert lines[1] == ["span", "generate"] and lines[4][3::3] == ["100.0", "0.0"]
    assert "`--mode`" in quoth(*arguments, "both", "--card", "README.md").err
