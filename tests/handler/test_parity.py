"""Every family beside its plain model, and the check that any other model gets as it loads."""

import functools
import logging
import re
import shutil

import pytest
import torch
from checking.parity import Parity, load_plain
from checking.shapes import SHAPES
from support.samples import LIGHT, ROOT, WHO, filler
from support.stub import Spy
from support.tiny import make_model, make_tokenizer, rewrite_config, save_with_own_code

from quoth import Quoth
from quoth.engine import attention
from quoth.engine.budget import ON_A_GPU
from quoth.engine.families import TESTED
from quoth.engine.sequences import ForwardRequest, TokenSequence

QUESTIONS = [WHO, "When was it built?", "How tall is it?"]


@pytest.fixture(scope="module")
def shaped(tmp_path_factory):
    @functools.cache
    def save(name):
        SHAPES[name].save(folder := tmp_path_factory.mktemp(name), tiny=True)
        return folder

    return save


def parity_of(model, allowed=None):
    return Parity(model._runtime, load_plain(model._runtime), allowed)


@pytest.mark.parametrize("name", SHAPES)
def test_a_family_agrees_with_its_plain_model(shaped, name):
    model = Quoth(shaped(name), quantization="none")
    assert parity_of(model).check() < 2e-4
    assert model.info["runner"] == ("pairs" if name == "roberta" else "packed")


@pytest.mark.parametrize("name", SHAPES)
def test_in_8_bit_it_stays_near(shaped, name):
    model = Quoth(shaped(name))
    assert parity_of(model, 0.15).check() > 0 and model.info["precision"] == "int8"


@pytest.mark.parametrize("name", ["llama", "gemma2", "mpt"])
def test_with_the_chunks_of_a_gpu_and_scores_a_head_at_a_time(shaped, name, monkeypatch):
    monkeypatch.setattr(attention, "_MOST_SCORES", 1)
    model = Quoth(shaped(name), quantization="none")
    model._runtime.engine.budget = ON_A_GPU
    parity = parity_of(model)
    assert ON_A_GPU.chunk in parity.thresholds and parity.check() < 2e-4


@pytest.mark.parametrize(
    ("name", "dropped", "where"),
    [("gemma3", "window", "at 104 tokens"), ("gemma2", "softcap", "at 56 tokens"), ("mpt", "slopes", "at 232 tokens")],
)
def test_the_parity_test_can_fail(shaped, name, dropped, where, monkeypatch):
    model, attend = Quoth(shaped(name), quantization="none"), attention.Batch.attend
    monkeypatch.setattr(attention.Batch, "attend", lambda *a: attend(*a[:-1], a[-1]._replace(**{dropped: None})))
    with pytest.raises(AssertionError) as raised:
        parity_of(model).check()
    assert all(f"{kind} {where}" in str(raised.value) for kind in ("logits", "greedy text", "spans"))


def test_the_manuals_table_is_what_is_tested():
    page = (ROOT / "docs/settings.md").read_text().partition("## Families")[2].partition("\n## ")[0]
    listed = {name for row in re.findall(r"(?m)^\|[^|]*\|([^|]*)\|", page) for name in re.findall(r"`(\w+)`", row)}
    assert listed - {"model_type"} == {shape.model_type for shape in SHAPES.values()} == {*TESTED, "roberta"}


def test_sequences_on_both_sides_of_the_rope_switch_share_a_pass(shaped):
    engine, texts = Quoth(shaped("phi3-128k"), quantization="none")._runtime.engine, [[5] * 9, [*range(5, 400)]]

    def last_logits(*prompts):
        return engine.forward([ForwardRequest(TokenSequence(), ids, [len(ids) - 1]) for ids in prompts])

    for together, ids in zip(last_logits(*texts), texts, strict=True):
        assert torch.allclose(together, last_logits(ids)[0], atol=1e-4)


def forwards(model):
    """Of the model itself, for three questions."""
    calls = []
    with model._runtime.engine.runner.model.get_input_embeddings().register_forward_hook(
        lambda _, inputs, __: calls.append(inputs[0].shape)
    ):
        model.answer_each(QUESTIONS, LIGHT)
    return calls


def test_mpt_takes_at_most_twice_the_forwards_of_llama(tiny):
    llama, mpt = (len(forwards(Quoth(tiny(name), quantization="none"))) for name in ("llama", "mpt"))
    assert 0 < mpt <= 2 * llama


@pytest.mark.parametrize("name", ["mpt", "phi3-128k", "gemma3"])
def test_a_text_is_read_once_for_all_requests(shaped, name):
    model = Quoth(shaped(name))
    with Spy(model) as spy:
        for question in QUESTIONS:
            model.answer(question, filler(4) + " 1911")
    prefilled = [token for request in spy.requests if not request.wanted for token in request.tokens]
    assert spy.model.tokenizer.decode(prefilled).count("1911") == 1


_WIDE = {"intermediate_size": 128, "num_key_value_heads": 2}
OTHERS = {
    "granite": ("packed", {**_WIDE, "logits_scaling": 4.0, "attention_multiplier": 0.3}),
    "cohere2": ("packed", {**_WIDE, "sliding_window": 80, "sliding_window_pattern": 2}),
    "bloom": ("stock", {}),
    "falcon": ("stock", {"alibi": True}),
    "gpt_neo": ("stock", {"window_size": 80, "attention_types": [[["global", "local"], 1]], "num_layers": 2}),
    "mamba": ("plain", {"state_size": 4}),
}


def save_other(folder, name):
    make_tokenizer().save_pretrained(folder)
    model = make_model(name, 600, 2048, num_attention_heads=4, initializer_range=0.15, **OTHERS[name][1])
    model.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("name", OTHERS)
def test_any_other_model_gets_the_fastest_runner_that_agrees_with_it(tmp_path, name):
    save_other(tmp_path, name)
    exact, rounded = (Quoth(tmp_path, quantization=each) for each in ("none", "auto"))
    assert exact.info["runner"] == rounded.info["runner"] and exact.info["runner"] in (OTHERS[name][0], "packed")
    assert ("fell back" in exact.info["parity"]) == (exact.info["runner"] == "plain")
    assert parity_of(exact).check() < 2e-4 and rounded.info["precision"].startswith("int8")
    assert rounded.answer(WHO, "Oslo").answer == "Oslo"


def test_through_its_own_attention_branches_share_forwards_and_the_text_is_read_once(tmp_path):
    model = Quoth(save_other(tmp_path, "bloom"), quantization="none")
    calls = forwards(model)
    with Spy(model) as spy:
        model.answer_each(QUESTIONS, LIGHT)
    assert len(calls) == len(spy.passes) and max(rows for rows, _ in calls) > 8
    assert sum(length for _, length in calls) <= len(spy.tokens)


@pytest.mark.parametrize("quantization", ["auto", "none"])
@pytest.mark.parametrize(
    ("change", "runner"),
    [
        ("pass", "packed"),
        ("options.pop('position_ids', None)", "stock"),
        ("options['position_ids'] = torch.arange(options['input_ids'].shape[1])[None]", "plain"),
    ],
    ids=["sound", "ignores positions", "forgets its cache"],
)
def test_a_model_that_a_runner_gets_wrong_falls_back_and_says_so(
    tiny, tmp_path, own_code, caplog, change, runner, quantization
):
    folder = save_with_own_code(tmp_path / f"{runner}_{quantization}", tiny(), change)
    with caplog.at_level(logging.WARNING, "quoth"):
        model = Quoth(folder, trust_remote_code=True, quantization=quantization)
    assert model.info["runner"] == runner
    assert ("fell back" in model.info["parity"]) == ("fell back" in caplog.text) == (runner != "packed")
    if quantization == "none":
        assert parity_of(model).check() < 2e-4


def test_long_rope_through_a_models_own_attention(shaped, tmp_path, own_code):
    folder = save_with_own_code(tmp_path / "phi", shaped("phi3-128k"))
    model = Quoth(folder, trust_remote_code=True, quantization="none")
    parity = parity_of(model)
    assert model.info["runner"] == "stock" and 320 in parity.thresholds and parity.check() < 2e-4


def test_dynamic_rope_shares_passes_and_agrees(shaped, tmp_path):
    folder = shutil.copytree(shaped("llama"), tmp_path / "model")
    rewrite_config(folder, "rope", rope_scaling={"rope_type": "dynamic", "factor": 2.0})
    model = Quoth(folder, quantization="none")
    assert model.info["runner"] == "packed" and parity_of(model).check() < 2e-4
