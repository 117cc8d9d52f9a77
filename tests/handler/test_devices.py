"""What is sized for the device, and what stays on it. Tensors that hold no data stand in for a GPU's."""

import dataclasses

import pytest
import torch
from checking.devices import as_on_two_gpus
from hypothesis import given
from hypothesis import strategies as st
from support.samples import LIGHT, WHO, filler
from support.stub import Spy
from torch.overrides import TorchFunctionMode
from transformers import TopPLogitsWarper, TypicalLogitsWarper

from quoth import OutOfMemoryError, Quoth
from quoth.engine import budget
from quoth.engine.attention import Batch, Scoring
from quoth.engine.sequences import ForwardRequest, TokenSequence
from quoth.generation import sampling
from quoth.options import GenerateOptions


class Made(TorchFunctionMode):
    """Notes the size of each tensor that is made on the CPU, by the function that made it."""

    def __init__(self):
        super().__init__()
        self.sizes = []

    def __torch_function__(self, function, _types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        tensor = result[0] if isinstance(result, tuple) and result else result
        if isinstance(tensor, torch.Tensor) and tensor.is_cpu:
            self.sizes.append((function.__name__, tensor.numel()))
        return result


@pytest.mark.parametrize("parents", [None, [31_999, 32_000, 31_999]], ids=["trunk", "branches"])
@pytest.mark.parametrize(
    "scoring",
    [Scoring(), Scoring(window=4096, softcap=50.0), Scoring(slopes=torch.ones(2, device="meta"))],
    ids=["plain", "gemma", "alibi"],
)
def test_masks_are_made_on_the_device(scoring, parents):
    sequence, new = TokenSequence(), torch.empty(2, 2, 32_000, 8, dtype=torch.float16, device="meta")
    with Made() as made:
        Batch([ForwardRequest(sequence, [0] * 32_000, [])]).attend(0, new[0], new, scoring)
        mixed = Batch([ForwardRequest(sequence, [0] * 3, [], parents)]).attend(0, new[0, :, :3], new[:, :, :3], scoring)
    assert (mixed.shape, mixed.dtype, made.sizes) == ((3, 2, 8), torch.float16, [])


def test_logits_stay_on_the_device():
    (logits,) = Batch([ForwardRequest(TokenSequence(), [0], [0])]).split(torch.empty(1, 9, device="meta"))
    assert logits.is_meta


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "gpt_neox"])
def test_a_model_on_two_gpus_answers_as_on_one(tiny, architecture):
    def replies():
        model = Quoth(tiny(architecture), quantization="none")
        return model.info["runner"], model.answer(WHO, LIGHT), model.generate(LIGHT, max_new_tokens=3).text

    expected = replies()
    with as_on_two_gpus():
        assert replies() == expected and expected[0] == "packed"


def sampler_for(**options):
    options = GenerateOptions(**options)
    return sampling.Sampler(options, [])


@pytest.mark.parametrize("option", ["top_p", "typical_p"])
@pytest.mark.parametrize("spread", [0.02, 4])
def test_sampling_sorts_a_small_part_of_a_large_vocabulary(option, spread):
    logits = spread * torch.randn(152_000, generator=torch.Generator().manual_seed(0))
    with Made() as made:
        sampler_for(**{option: 0.9}).choose(logits, [])
    assert 0 < max(size for name, size in made.sizes if "sort" in name or "topk" in name) < 5000


@given(
    seed=st.integers(0, 999),
    spread=st.sampled_from([0.01, 1, 8, 100]),
    mass=st.sampled_from([1e-9, 0.3, 0.9, 0.999]),
    option=st.sampled_from([("top_p", TopPLogitsWarper), ("typical_p", TypicalLogitsWarper)]),
)
def test_a_seed_draws_the_token_that_transformers_draws(seed, spread, mass, option):
    logits = spread * torch.randn(3000, generator=torch.Generator().manual_seed(seed))
    logits[::7] = -torch.inf
    kept = option[1](mass)(None, (logits - logits.max())[None])[0]
    sampler, random = sampler_for(**{option[0]: mass}, seed=seed), torch.Generator().manual_seed(seed)
    for _ in range(3):
        assert sampler.choose(logits, []) == int(torch.multinomial(kept.softmax(-1), 1, generator=random))


def test_the_default_cache_holds_the_head_and_a_window_however_large_the_model(tiny, monkeypatch):
    monkeypatch.setattr(budget, "_LEAST_CACHE", 1000)
    model, context = Quoth(tiny(length=4096)), filler(20)
    assert model.answer(WHO, context).windows.total == 1 and model.info["cache_mb"] == 1
    with Spy(model) as spy:
        model.answer("What was damp?", context)
    assert all(request.wanted for request in spy.requests)


@pytest.mark.parametrize(
    ("token_bytes", "free", "megabytes"),
    [(2**10, None, 256), (2**19, None, 500), (2**19, 2**33, 2048), (2**19, 1500 * 2**20, 500), (2**19, 2**29, 256)],
)
def test_the_default_cache_suits_the_model_and_the_device(token_bytes, free, megabytes):
    sized = dataclasses.replace(budget.ON_A_GPU, token_bytes=token_bytes, free_bytes=free)
    assert sized.cache_bytes(1000) == megabytes * 2**20


def test_running_out_of_memory_empties_the_cache(tiny):
    model = Quoth(tiny())
    expected = model.answer(WHO, LIGHT)
    with Spy(model, [torch.OutOfMemoryError()]) as spy, pytest.raises(OutOfMemoryError):
        model.answer(WHO, LIGHT)
    assert spy.model.prefixes.size == 0 and model.answer(WHO, LIGHT) == expected


def test_loading_turns_off_the_attention_that_plans_for_each_length(tiny):
    torch.backends.cuda.enable_cudnn_sdp(True)
    Quoth(tiny(), quantization="none")  # kept weights are for a CPU alone, and load another way
    assert not torch.backends.cuda.cudnn_sdp_enabled()
