"""`quoth calibrate` and `quoth eval` replace only what they wrote, for the model that they wrote it for."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from matplotlib.figure import Figure
from support.command import quoth
from support.samples import WHO
from support.tiny import make_tokenizer, write_settings
from transformers import AutoConfig, AutoModelForQuestionAnswering

from quoth import Quoth


@pytest.fixture(autouse=True)
def labels():
    paragraph = {"context": "Oslo", "qas": [{"question": WHO, "answers": [{"text": "Oslo"}]}] * 20}
    Path("set.json").write_text(json.dumps({"data": [{"paragraphs": [paragraph]}]}))


def edit_settings(**changes):
    Path("quoth.json").write_text(json.dumps(json.loads(Path("quoth.json").read_text()) | changes))


@pytest.mark.parametrize("flags", [[], ["--out", "quoth.json"]])
@pytest.mark.parametrize("change", ["QUOTH_MODEL", "QUOTH_QUANTIZATION", "QUOTH_TEMPLATE", "the file's model"])
def test_another_models_calibration_is_not_overwritten(tiny, monkeypatch, change, flags):
    write_settings(Path(), model=tiny())
    assert quoth("calibrate", "set.json").code == 0
    values = {"QUOTH_MODEL": tiny("gpt2"), "QUOTH_QUANTIZATION": "none", "QUOTH_TEMPLATE": "instruction"}
    if change in values:
        monkeypatch.setenv(change, values[change])
    else:
        edit_settings(model=tiny("gpt2"))
    before, done = Path("quoth.json").read_bytes(), quoth("calibrate", "set.json", *flags)
    assert done.code == 1 and "`--out`" in done.err and Path("quoth.json").read_bytes() == before
    assert quoth("calibrate", "set.json", "--out", "other.json").code == 0


def test_a_model_can_be_calibrated_again_after_a_new_template_or_new_training(tiny):
    write_settings(Path(), model=str(shutil.copytree(tiny(), "mine")))
    Path("quoth.json.part").write_text("mine")
    for change in (
        lambda: None,
        lambda: None,
        lambda: edit_settings(template="instruction"),
        lambda: shutil.copytree(tiny("gpt2"), "mine", dirs_exist_ok=True),
    ):
        change()
        assert quoth("calibrate", "set.json").code == 0
        assert Quoth(".").info["calibration"].startswith("the owner's fit")
    assert Path("quoth.json.part").read_text() == "mine"


def save_reader(folder, changed, pickled):
    """Its embeddings are large enough that samples of the file pass the small tensors by."""
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    model = AutoModelForQuestionAnswering.from_config(AutoConfig.for_model("bert", vocab_size=100_000, **sizes))
    if changed:
        model.get_parameter(changed).data[-1] += 1
    model.save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)
    if pickled:
        Path(folder, "model.safetensors").unlink()
        torch.save(model.state_dict(), Path(folder, "pytorch_model.bin"))
    return str(Path(folder).absolute())


@pytest.mark.parametrize(
    ("changed", "pickled"),
    [("qa_outputs.weight", False), ("bert.embeddings.LayerNorm.bias", False), ("qa_outputs.weight", True)],
)
def test_readers_that_differ_in_one_small_tensor_are_told_apart(changed, pickled):
    write_settings(Path(), model=save_reader("first", None, pickled))
    assert quoth("calibrate", "set.json").code == 0
    assert Quoth(".", model=str(shutil.copytree("first", "copy"))).info["calibration"].startswith("the owner's fit")
    assert "another model" in Quoth(".", model=save_reader("second", changed, pickled)).info["calibration"]


@pytest.mark.parametrize("name", ["plot.png", "plot.svg", "plot.pdf"])
def test_a_plot_replaces_only_an_earlier_plot(tiny, name):
    flags = ("set.json", "--plot", name, "--model", tiny())
    assert quoth("eval", *flags).code == quoth("eval", *flags).code == 0
    Figure().savefig(name)
    before, done = Path(name).read_bytes(), quoth("eval", *flags)
    assert done.code == 1 and "`--plot`" in done.err and Path(name).read_bytes() == before
