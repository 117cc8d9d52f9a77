import dataclasses
import itertools
import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from checking.devices import as_on_two_gpus
from checking.replies import check_tuning
from support.command import quoth
from support.samples import LIGHT, WHO

from quoth import Document, Quoth
from quoth.evaluation.data import Example
from quoth.model.kernels import choose_kernel
from quoth.model.pretrained import load_pretrained
from quoth.tuning.frozen import multiply_in_8_bit
from quoth.tuning.lora import Tuner
from quoth.tuning.passes import Passes
from quoth.tuning.samples import SampleBuilder

WORDS = ["pier", "north", "tall", "built", "metres", "designed"]


def example(seed):
    """The answer is always the same words, which even a tiny model can learn to pick."""
    words = random.Random(seed).choices(WORDS, k=6)
    words.insert(seed % 6, "Mara Ellison")
    return " ".join(words) + " 1911.", f"{WHO} {seed}"


@pytest.fixture(autouse=True)
def labels(monkeypatch):
    monkeypatch.setattr("quoth.tuning.lora._RATE", 5e-3)  # a random model has far to go
    rows = ({"context": c, "question": q, "answers": {"text": ["Mara Ellison"]}} for c, q in map(example, range(64)))
    Path("l.jsonl").write_text("\n".join(map(json.dumps, rows)))


def tune(model, *flags):
    """With time to spare, so that a slow machine takes the same steps."""
    return quoth("train", "l.jsonl", "--tune", "--model", model, "--out", "reader", "--minutes", "1000", *flags)


def right(model, **parameters):
    answers = [model.answer(question, text, **parameters) for text, question in map(example, range(100, 110))]
    return sum(each.answer == "Mara Ellison" for each in answers)


def test_an_encoder_learns(tiny):
    done = tune(tiny("roberta"))
    assert done.code == 0 and "left" in done.err and "tuned for" in done.out, done.err
    assert right(Quoth("reader")) >= 8 > 3 >= right(Quoth(tiny("roberta")))
    assert {file.suffix for file in Path("reader").rglob("*.*")} <= {".json", ".safetensors", ".md", ".txt", ".jinja"}
    assert "holds the model to train" in tune("reader").err


def test_a_causal_model_learns_its_template_and_to_end(tiny, monkeypatch):
    monkeypatch.setattr("quoth.tuning.trainer._EPOCHS", 8)
    assert tune(tiny(), "--template", "instruction").code == 0
    assert quoth("bundle", "out", "--model", "reader").code == 0
    model = Quoth("out")
    assert model.info["template"] == "instruction" and model.info["base_model"].endswith("base")
    assert right(model, mode="generate") >= 8
    assert model.answer(*example(100)[::-1], mode="generate").finish_reason == "eos_token"


def test_a_rerun_goes_on_after_a_kill(tiny, monkeypatch):
    step, progress = Tuner.step, []

    def counted(self, batch, done):
        progress.append(done)
        if len(progress) == 10:
            raise KeyboardInterrupt
        return step(self, batch, done)

    monkeypatch.setattr(Tuner, "step", counted)
    monkeypatch.setattr("quoth.tuning.loop._SECONDS_UNSAVED", 0)
    assert tune(tiny("bert")).code == 130 and not Path("reader").exists()
    assert "going on from step 9" in tune(tiny("bert")).err
    assert progress[10] == progress[9] and sorted(file.name for file in Path().iterdir()) == ["l.jsonl", "reader"]


def test_minutes_end_it_early(tiny, monkeypatch):
    monkeypatch.setattr("quoth.tuning.loop.time", SimpleNamespace(monotonic=itertools.count().__next__))
    assert "tuned for 2 steps" in tune(tiny("bert"), "--minutes", "0.00001").out


@pytest.mark.parametrize("architecture", ["roberta", "bert", "llama"])
def test_lessons_are_the_very_tokens_that_answering_reads(tiny, monkeypatch, architecture):
    model, read = Quoth(tiny(architecture), template="instruction", cache_mb=0), []
    runtime, context = model._runtime, f"# Lights\n\n**{LIGHT}**"
    forward = runtime.engine.forward

    def recorded(batch):
        read.extend(token for request in batch for token in request.tokens)
        return forward(batch)

    monkeypatch.setattr(runtime.engine, "forward", recorded)
    model.answer("designer", context)
    start = context.index("Mara")
    (sample,) = SampleBuilder(runtime).of(
        [Example("", Document(context), "designer", ("Mara Ellison",), ((start, start + 12),))]
    )
    decode = runtime.engine.tokenizer.decode
    if runtime.causal:
        prompt = sample.ids[: sample.positions[0] + 1]
        assert read[: len(prompt)] == prompt and decode(sample.targets[:-1]) == " Mara Ellison"
        assert sample.targets[-1] in model.info["end_ids"]
    else:
        ((first, last),) = sample.targets
        quoted = decode([sample.ids[at] for at in sample.positions[first : last + 1]])
        assert read == sample.ids and quoted.strip().lower() == "mara ellison"


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("architecture", ["roberta", "llama"])
def test_a_model_in_16_bits_as_on_a_gpu_learns(tiny, architecture, dtype):
    losses = check_tuning(tiny(architecture), dtype=dtype)
    assert losses["last_loss"] < losses["first_loss"]


def test_8_bit_layers_give_nearly_the_gradients_of_float_ones():
    torch.manual_seed(0)
    layer, rows, weights = torch.nn.Linear(128, 192).requires_grad_(False), torch.randn(40, 128), torch.randn(40, 192)

    def gradient():
        inputs = rows.clone().requires_grad_()
        (layer(inputs).tanh() * weights).sum().backward()
        return inputs.grad

    exact = gradient()
    multiply_in_8_bit(layer, choose_kernel("auto"))
    gradient()  # the first pass is the sample, in float
    assert 0 < (gradient() - exact).norm() / exact.norm() < 0.05


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "gpt_neox", "gpt2"])
def test_questions_that_share_a_context_get_what_they_would_alone(tiny, architecture):
    runtime = Quoth(tiny(architecture), template="instruction", quantization="none")._runtime
    asked = [
        Example("", Document(LIGHT), question, ("1911",), ((31, 35),))
        for question in (WHO, "When?", "Built in what year?")
    ]
    samples = SampleBuilder(runtime).of(asked)
    passes = Passes(load_pretrained(runtime.settings).model, is_encoder=False)
    assert len(passes.of(samples)) == 1 or architecture == "gpt2"
    with as_on_two_gpus():
        alone = [passes.log_probabilities([dataclasses.replace(sample, prefix=())])[0] for sample in samples]
        for together, expected in zip(passes.log_probabilities(samples), alone, strict=True):
            assert torch.allclose(together, expected, atol=1e-3)
