"""The 8-bit kernels, the choice between them, and the cache of text already read."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples import LIGHT, ROOT, SMALL, WHO, filler
from support.stub import Spy
from support.tiny import make_tokenizer
from transformers import AutoModelForCausalLM, LlamaConfig, MixtralConfig

from quoth import LoadError, Quoth, machine
from quoth.engine.sequences import ForwardRequest, TokenSequence
from quoth.model import cpu, kernels
from quoth.model.int8 import ObservedLinear
from quoth.model.planning import plan_precision
from quoth.settings import Settings

WORKING = [name for name, kernel in kernels.KERNELS.items() if kernels.fault_of(kernel) is None]


def log_probabilities(model, text):
    engine = model._runtime.engine
    ids = engine.tokenizer.encode(text).ids
    return engine.forward([ForwardRequest(TokenSequence(), ids, list(range(len(ids))))])[0].log_softmax(-1)


def divergence(exact, rounded):
    return float((exact.exp() * (exact - rounded)).sum(-1).mean())


@pytest.mark.parametrize("name", WORKING)
@settings(max_examples=15)
@given(width=st.sampled_from([7, 48, 64, 200, 256]), outputs=st.sampled_from([17, 64]), seed=st.integers(0, 99))
def test_a_layer_survives_huge_channels_and_keeps_rows_apart(name, width, outputs, seed):
    torch.manual_seed(seed)
    weight, bias, size = torch.randn(outputs, width), torch.randn(outputs), torch.ones(width)
    size[3], weight[:, 3] = 300, weight[:, 3] / 300
    observed = ObservedLinear(lambda: [weight], weight.shape, bias)
    observed(torch.randn(32, width) * size)
    kernel = kernels.KERNELS[name]
    layer = kernel.linear(weight.shape, observed.rounded(reduce_range=kernel.reduce_range))
    rows = torch.randn(5, width) * size
    exact = rows @ weight.T + bias
    assert (layer(rows) - exact).norm() < 0.03 * exact.norm()
    beside = layer(torch.cat([rows, 1e4 * rows, 0 * rows]))
    assert torch.allclose(beside[:5], layer(rows), atol=1e-4) and torch.allclose(beside[-1], bias)


@pytest.fixture(scope="module")
def exact():
    return log_probabilities(Quoth(SMALL, quantization="none"), LIGHT * 2)


@pytest.mark.parametrize("name", WORKING)
def test_each_kernel_keeps_a_real_models_predictions(exact, name):
    model = Quoth(SMALL, kernel=name)
    assert model.info["kernel"] == name
    assert divergence(exact, log_probabilities(model, LIGHT * 2)) < 0.02


@pytest.mark.parametrize("architecture", ["llama", "mistral", "qwen2", "phi3", "gpt2", "gpt_neox", "mpt"])
def test_8_bit_follows_float32_on_each_architecture(tiny, architecture):
    exact, rounded = (log_probabilities(Quoth(tiny(architecture), quantization=q), LIGHT * 2) for q in ("none", "auto"))
    assert divergence(exact, rounded) < 0.02 < divergence(exact, rounded.roll(1, 0))


def test_experts_that_the_sample_never_reaches_are_quantized_too(tmp_path):
    tokenizer = make_tokenizer()
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 8}
    torch.manual_seed(0)
    config = MixtralConfig(vocab_size=len(tokenizer), num_local_experts=64, num_experts_per_tok=1, **sizes)
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    exact, rounded = (Quoth(tmp_path, quantization=quantization) for quantization in ("none", "auto"))
    assert not any(isinstance(layer, ObservedLinear) for layer in rounded._runtime.engine.runner.model.modules())
    assert divergence(log_probabilities(exact, LIGHT), log_probabilities(rounded, LIGHT)) < 0.001


@pytest.mark.skipif("avx2" not in cpu.instruction_sets(), reason="imitates older x86 CPUs")
@pytest.mark.parametrize(("aten", "onednn", "expected"), [("avx2", "AVX2", "avx2"), ("default", "SSE41", "portable")])
def test_an_older_cpu_gets_a_kernel_that_is_right_on_it(aten, onednn, expected):
    code = (
        "from quoth import Quoth; from quoth.model import kernels\n"
        f"model = Quoth({SMALL!r}); answer = model.answer('When was it built?', {LIGHT!r}).answer\n"
        "print(model.info['kernel'], answer, bool(kernels.fault_of(kernels.OneDnn())))"
    )
    caps = {"ATEN_CPU_CAPABILITY": aten, "ONEDNN_MAX_CPU_ISA": onednn, "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2"}
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | caps, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.split() == [expected, "1911", "True"], done.stderr


@pytest.mark.parametrize(
    ("features", "first"),
    [
        (["avx2", "avx512_vnni", "amx_tile"], "vnni"),
        (["avx2", "avx512_bw", "avx512_vnni"], "vnni"),
        (["avx2", "avx512_bw"], "avx512"),
        (["avx2"], "avx2"),
        (["neon"], "int8pack"),
        ([], "portable"),
    ],
)
def test_the_kernel_for_each_class_of_cpu(features, first):
    assert (kernels.preferred_kernels(features)[0], kernels.preferred_kernels(features)[-1]) == (first, "portable")


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_beyond_linux_no_kernel_is_tried_that_needs_llvmlite(monkeypatch, caplog, system):
    monkeypatch.setitem(sys.modules, "quoth.compiled.linear", None)
    monkeypatch.setattr(kernels, "sys", SimpleNamespace(platform=system))
    assert kernels.preferred_kernels(["avx2", "avx512_bw", "avx512_vnni"]) == ["onednn", "fbgemm", "portable"]
    assert not isinstance(kernels.choose_kernel("auto"), kernels.Compiled) and not caplog.records


def test_without_fma_nothing_runs_that_would_use_it(tiny, monkeypatch, caplog):
    monkeypatch.setattr(cpu, "cpu_has", lambda feature: feature == "avx2")
    monkeypatch.setattr(cpu.platform, "machine", lambda: "x86_64")
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "ALL")
    torch.nn.functional.gelu(torch.ones(8, 8))  # oneDNN reads the variable once: not in this test
    assert Quoth(tiny()).info["kernel"] == "portable" and os.environ["ONEDNN_MAX_CPU_ISA"] == "AVX"
    assert "does not work" not in caplog.text
    for name in ("avx2", "fbgemm"):
        with pytest.raises(LoadError, match="this CPU has no"):
            kernels.choose_kernel(name)


@pytest.mark.parametrize("refused", [False, True])
def test_amx_counts_only_if_the_system_allows_it(monkeypatch, refused):
    asked = []
    monkeypatch.setattr(cpu, "cpu_has", lambda _: True)
    monkeypatch.setattr(cpu.platform, "machine", lambda: "x86_64")
    libc = SimpleNamespace(syscall=lambda *arguments: asked.append(arguments) or -refused)
    monkeypatch.setattr(cpu, "ctypes", SimpleNamespace(CDLL=lambda _: libc))
    assert ("amx_tile" in cpu.instruction_sets()) != refused and asked == [(158, 0x1023, 18)]


def test_an_older_torch_tells_of_fma_too(monkeypatch):
    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)
    for capability, expected in (("AVX2", True), ("AVX512", True), ("DEFAULT", False), ("NO AVX", False)):
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda said=capability: said)
        assert cpu.cpu_has("fma3") == expected


@pytest.mark.skipif("avx2" not in WORKING, reason="needs the compiled kernels")
@pytest.mark.parametrize("hidden", ["fma", "f16c", "bmi", "bmi2", "lzcnt", "movbe"])
def test_a_compiled_kernel_is_passed_over_if_any_feature_of_its_target_is_hidden(monkeypatch, hidden):
    from llvmlite import binding

    features = {**binding.get_host_cpu_features(), hidden: False}
    monkeypatch.setattr(binding, "get_host_cpu_features", lambda: features)
    assert not isinstance(kernels.choose_kernel("auto"), kernels.Compiled)
    with pytest.raises(LoadError, match=f"no {hidden}"):
        kernels.choose_kernel("avx2")


@pytest.mark.skipif("fbgemm" not in WORKING, reason="needs AVX2")
def test_a_kernel_that_is_missing_is_passed_over(monkeypatch):
    monkeypatch.setattr(kernels, "instruction_sets", lambda: ["avx2"])
    with pytest.raises(LoadError, match="no avx512_vnni"):
        kernels.choose_kernel("vnni")
    monkeypatch.setitem(sys.modules, "quoth.compiled.linear", None)  # as without llvmlite
    assert kernels.choose_kernel("auto").name == "fbgemm"
    monkeypatch.delattr(torch, "_make_per_channel_quantized_tensor")
    assert kernels.choose_kernel("auto").name == "portable"
    with pytest.raises(LoadError, match="`kernel`"):
        kernels.choose_kernel("fbgemm")


@pytest.mark.parametrize(("native_bfloat16", "dtype"), [(True, torch.bfloat16), (False, torch.float16)])
def test_what_a_gpu_is_asked_for(monkeypatch, native_bfloat16, dtype):
    config = LlamaConfig.from_pretrained(SMALL)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native_bfloat16)
    plan = plan_precision(Settings(), config, encoder=True)
    wanted = plan.arguments.pop("quantization_config")
    assert (wanted.load_in_8bit, wanted.llm_int8_threshold, wanted.llm_int8_skip_modules) == (
        True,
        6,
        ["qa_outputs", "classifier"],
    )
    assert (plan.kernel, list(plan.arguments.values())) == (None, ["auto", dtype])
    assert "quantization_config" not in plan_precision(Settings(quantization="none"), config, encoder=False).arguments
    assert "quantization_config" not in plan_precision(Settings(), config, encoder=False, gguf=True).arguments
    config.quantization_config = {"quant_method": "awq"}
    assert "quantization_config" not in plan_precision(Settings(), config, encoder=False).arguments


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "250000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({}, 64),
    ],
)
def test_threads_follow_the_containers_quota(tmp_path, files, threads):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert machine.choose_threads(None, 64, machine.cpu_quota(tmp_path)) == threads
    assert machine.choose_threads(7, 64, machine.cpu_quota(tmp_path)) == 7


def test_nothing_is_read_twice_and_the_cache_keeps_its_bound(tiny):
    model = Quoth(tiny(length=4096), cache_mb=1)
    first = model.answer(WHO, LIGHT)
    with Spy(model) as spy:
        assert model.answer(WHO, LIGHT) == first
        assert all(request.wanted for request in spy.requests)
        for number in range(16):
            model.answer(WHO, f"{number} {filler(12)}")
            assert 0 < spy.model.prefixes.size <= 2**20
        spy.passes.clear()
        assert model.answer(WHO, LIGHT) == first
    read = spy.model.tokenizer.decode(
        [token for request in spy.requests if not request.wanted for token in request.tokens]
    )
    assert "Harbour" in read and "Varn Canal" not in read


@pytest.mark.parametrize(
    ("architecture", "quantization"), [("llama", "auto"), ("llama", "none"), ("mpt", "none"), ("bloom", "none")]
)
def test_every_runner_reports_the_same_middle_states(tiny, architecture, quantization):
    folder = tiny(architecture, num_hidden_layers=4)
    engine = Quoth(folder, quantization=quantization)._runtime.engine
    ids, states = engine.tokenizer.encode(LIGHT).ids, []
    engine.forward([ForwardRequest(TokenSequence(), ids, [len(ids) - 1], states=states)])
    plain = AutoModelForCausalLM.from_pretrained(folder)(torch.tensor([ids]), output_hidden_states=True)
    for state, expected in zip(states[0].chunk(2), plain.hidden_states[2:4], strict=True):
        assert torch.cosine_similarity(state, expected[0, -1], dim=0) > 0.99
