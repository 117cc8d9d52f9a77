"""Settings, the ways to name a model, and the checkpoints that load or are refused."""

import importlib.util
import json
import math
import shutil
import tomllib

import pytest
import torch
from safetensors.torch import load_file, save_file
from support.marks import needs_cpu_bitsandbytes
from support.samples import HI, LIGHT, ROOT, SMALL, WHO
from support.tiny import make_model, make_tokenizer, rewrite_config, save_parrot, write_settings
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

from quoth import InputError, LoadError, Quoth, SettingsError
from quoth.model import compat
from quoth.model.source import DEFAULT_MODEL, resolve


def hide(monkeypatch, package):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *rest: None if name == package else find(name, *rest))


def assert_same_answers(model, reference, tolerance):
    """Its best spans are about as likely to the reference, in nats, and none of them is far from that one's best."""
    expected = {answer.answer: math.log(answer.score) for answer in reference.answers(WHO, LIGHT, top_k=20)}
    found = {answer.answer: math.log(answer.score) for answer in model.answers(WHO, LIGHT, top_k=5)}
    assert found == pytest.approx({text: expected[text] for text in found}, abs=tolerance)
    assert list(found.values()) == pytest.approx(list(expected.values())[:5], abs=tolerance)


def test_the_bare_checkout_means_the_default_model(tmp_path):
    assert {resolve(path, {}).model for path in (ROOT, None, "", write_settings(tmp_path))} == {DEFAULT_MODEL}


def test_variables_override_the_file_and_arguments_override_both(tmp_path, monkeypatch):
    folder = write_settings(tmp_path, model="a/b", revision="abc", quantization="none", threads=3)
    assert (resolve(folder, {}).model, resolve(folder, {}).revision) == ("a/b", "abc")
    monkeypatch.setenv("QUOTH_MODEL", "c/d")
    monkeypatch.setenv("QUOTH_THREADS", "5")
    monkeypatch.setenv("QUOTH_PORT", "tcp://set-by-kubernetes")
    settings = resolve(folder, {})
    assert (settings.model, settings.revision, settings.quantization, settings.threads) == ("c/d", None, "none", 5)
    assert resolve(folder, {"threads": 7}).threads == 7


def test_a_model_beside_the_settings_is_found_from_anywhere(tiny, tmp_path):
    shutil.copytree(tiny(), tmp_path / "weights")
    assert Quoth(write_settings(tmp_path, model="weights")).info["model"] == str(tmp_path / "weights")


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("{", "JSON"),
        ("[]", "object"),
        ("{}", '"version": 1'),
        ('{"version": 2}', "Upgrade"),
        ('{"version": 1, "modle": "a/b"}', "`model`"),
        ('{"version": 1, "quantization": "4bit"}', '"bitsandbytes"'),
        ('{"version": 1, "template": "{context}"}', "{question}"),
        ('{"version": 1, "chat_template": "vicuna"}', "chatml"),
        ('{"version": 1, "parameters": {"top_k": 2, "reply": "text"}}', "`top_k`"),
        ('{"version": 1, "calibration": {"model": 1}}', "quoth calibrate"),
    ],
)
def test_a_bad_settings_file_fails_with_its_remedy(tmp_path, content, named):
    (tmp_path / "quoth.json").write_text(content)
    with pytest.raises(SettingsError) as raised:
        Quoth(tmp_path)
    assert named in str(raised.value) and "quoth.json" in str(raised.value)


@pytest.mark.parametrize("variable", ["QUOTH_THREADS", "QUOTH_TRUST_REMOTE_CODE", "QUOTH_MODLE", "QUOTH_PARAMETERS"])
def test_a_bad_variable_is_named(monkeypatch, variable):
    monkeypatch.setenv(variable, "many")
    with pytest.raises(SettingsError, match=variable):
        Quoth()


def drop_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    kept = {name: weight.clone() for name, weight in weights.items() if "1.mlp.up_proj" not in name}
    save_file(kept, folder / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda folder: (folder / "model.safetensors").unlink(), "no weights"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"version https://git-lfs"), "whole"),
        (lambda folder: (folder / "config.json").unlink(), "config.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "Could not load"),
        (lambda folder: [file.unlink() for file in folder.glob("tokenizer*")], "`tokenizer`"),
        (drop_a_weight, "up_proj"),
        (shutil.rmtree, "does not exist"),
    ],
)
def test_a_broken_folder_is_an_error_and_never_the_default_model(tiny, tmp_path, damage, named):
    damage(shutil.copytree(tiny(), tmp_path / "model"))
    with pytest.raises(LoadError, match=named):
        Quoth(tmp_path / "model")


def test_remote_code_runs_only_if_the_owner_says_so(tiny, tmp_path, own_code, monkeypatch):
    folder = shutil.copytree(tiny(), tmp_path / "model")
    (folder / "own.py").write_text(
        f"import transformers\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "class Config(transformers.LlamaConfig):\n    model_type = 'own'\n"
        "class Model(transformers.LlamaForCausalLM):\n    config_class = Config\n"
    )
    rewrite_config(folder, model_type="own", auto_map={"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"})
    monkeypatch.setenv("TRUST_REMOTE_CODE", "1")
    with pytest.raises(LoadError, match="`trust_remote_code`"):
        Quoth(folder)
    assert not (tmp_path / "ran").exists()
    own, built_in = (Quoth(each, trust_remote_code=True, quantization="none") for each in (folder, tiny()))
    assert_same_answers(own, built_in, 0.01)
    assert (tmp_path / "ran").exists()


@needs_cpu_bitsandbytes
def test_bitsandbytes_answers_with_a_real_model():
    model = Quoth(SMALL, quantization="bitsandbytes")
    assert (model.info["kernel"], model.info["precision"]) == ("bitsandbytes", "int8")
    assert model.answer("When was it built?", LIGHT).answer == "1911"


@needs_cpu_bitsandbytes
def test_a_quantized_checkpoint_loads_as_it_is(tiny, tmp_path):
    config = BitsAndBytesConfig(load_in_8bit=True)
    AutoModelForCausalLM.from_pretrained(tiny(), quantization_config=config, device_map="cpu").save_pretrained(tmp_path)
    model = Quoth(tmp_path, tokenizer=tiny())
    assert model.info["kernel"] == "bitsandbytes"
    assert model.answer(WHO, LIGHT).answer == Quoth(tiny(), quantization="bitsandbytes").answer(WHO, LIGHT).answer


@pytest.mark.parametrize("bits", ["load_in_8bit", "load_in_4bit"])
def test_a_checkpoint_that_needs_bitsandbytes_says_so_where_it_is_missing(tiny, tmp_path, monkeypatch, bits):
    shutil.copytree(tiny(), folder := tmp_path / "model")
    rewrite_config(folder, quantization_config={"quant_method": "bitsandbytes", bits: True})
    hide(monkeypatch, "bitsandbytes")
    with pytest.raises(LoadError, match="pip install bitsandbytes.*has not quantized"):
        Quoth(folder)


def test_forcing_bitsandbytes_where_it_cannot_run_says_why(tiny, monkeypatch):
    monkeypatch.setattr(compat, "BITSANDBYTES_ON_CPU", False)
    with pytest.raises(LoadError, match="GPU only"):
        Quoth(tiny(), quantization="bitsandbytes")
    hide(monkeypatch, "bitsandbytes")
    with pytest.raises(LoadError, match="pip install bitsandbytes"):
        Quoth(tiny(), quantization="bitsandbytes")


def test_mpt_chats_with_a_separate_tokenizer_and_no_pad_token(tmp_path):
    tokenizer = make_tokenizer(chat=None)
    tokenizer.save_pretrained(tmp_path / "tokenizer")
    make_model("mpt", len(tokenizer)).save_pretrained(tmp_path / "mpt")
    with pytest.raises(InputError, match="chatml"):
        Quoth(tmp_path / "mpt", tokenizer=str(tmp_path / "tokenizer")).chat(HI)
    model = Quoth(write_settings(tmp_path, model="mpt", tokenizer="tokenizer", chat_template="chatml"))
    assert tokenizer.pad_token is None and tokenizer.convert_tokens_to_ids("<|im_end|>") in model.info["end_ids"]
    assert len(model.chat(HI, max_new_tokens=5).tokens) == 5


@pytest.fixture
def adapter(tmp_path):
    """A base that writes A after X, and an adapter that makes it write B."""
    import peft

    tokenizer = make_tokenizer()
    x, y, a, b = tokenizer.convert_tokens_to_ids(["X", "Y", "A", "B"])
    save_parrot(tmp_path / "base", tokenizer, {x: a, y: b})
    base = AutoModelForCausalLM.from_pretrained(tmp_path / "base")
    tuned = peft.get_peft_model(
        base, peft.LoraConfig(r=1, lora_alpha=1, target_modules=["o_proj"], task_type="CAUSAL_LM")
    )
    attention = base.model.layers[0].self_attn
    with torch.no_grad():
        # The prompt is X alone, so attention passes on X's values. The adapter turns them into Y's channel.
        values = attention.v_proj.weight[:, 1].view(2, 16).repeat_interleave(2, 0).flatten()
        attention.o_proj.lora_A["default"].weight[0] = values / values.square().sum()
        attention.o_proj.lora_B["default"].weight[2] = 5
    tuned.save_pretrained(tmp_path / "adapter")
    return tmp_path / "adapter"


@pytest.mark.parametrize("quantization", ["auto", "none", pytest.param("bitsandbytes", marks=needs_cpu_bitsandbytes)])
def test_an_adapter_really_applies(adapter, quantization):
    base, tuned = (Quoth(folder, quantization=quantization) for folder in (adapter.parent / "base", adapter))
    assert [model.generate("X", max_new_tokens=1).text for model in (base, tuned)] == ["A", "B"]
    assert (tuned.info["base_model"], tuned.info["precision"]) == (base.info["model"], base.info["precision"])


def test_an_adapter_that_cannot_apply_refuses_to_start(adapter, monkeypatch):
    file = adapter / "adapter_model.safetensors"
    save_file({name.replace("layers", "blocks"): weight.clone() for name, weight in load_file(file).items()}, file)
    with pytest.raises(LoadError, match="do not match"):
        Quoth(adapter)
    hide(monkeypatch, "peft")
    with pytest.raises(LoadError, match="pip install peft"):
        Quoth(adapter)
    shutil.rmtree(adapter.parent / "base")
    with pytest.raises(LoadError, match="base_model_name_or_path"):
        Quoth(adapter)


def write_gguf(file, source, architecture="llama"):
    import gguf

    tokenizer, model = AutoTokenizer.from_pretrained(source), AutoModelForCausalLM.from_pretrained(source)
    writer = gguf.GGUFWriter(file, architecture)
    sizes = {"context_length": 512, "embedding_length": 64, "block_count": 2, "feed_forward_length": 128}
    sizes |= {"head_count": 4, "head_count_kv": 2, "layer_norm_rms_eps": 1e-6, "vocab_size": len(tokenizer)}
    for name, value in {**sizes, "name": "tiny", "file_type": 7, "bos_token_id": 1, "eos_token_id": 2}.items():
        getattr(writer, f"add_{name}")(value)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(len(tokenizer))))
    writer.add_token_types([3 if id_ in tokenizer.added_tokens_decoder else 1 for id_ in range(len(tokenizer))])
    writer.add_token_merges(
        [" ".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
    )
    names, q8 = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 2), gguf.GGMLQuantizationType.Q8_0
    for name, weight in model.state_dict().items():
        if "q_proj" in name or "k_proj" in name:  # GGUF keeps the two channels of a rotary angle side by side
            weight = weight.view(-1, 2, 8, 64).transpose(1, 2).reshape(weight.shape)
        data, kind = (gguf.quants.quantize(weight.numpy(), q8), q8) if weight.ndim == 2 else (weight.numpy(), None)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), data, raw_dtype=kind)
    for write in (
        writer.write_header_to_file,
        writer.write_kv_data_to_file,
        writer.write_tensors_to_file,
        writer.close,
    ):
        write()


def test_a_gguf_file_answers_as_its_source_does_and_info_gives_its_real_precision(tiny, tmp_path):
    write_gguf(tmp_path / "tiny.gguf", tiny(chat=None))
    quantized, widened = Quoth(tmp_path / "tiny.gguf"), Quoth(tmp_path, quantization="none")
    assert (quantized.info["precision"], widened.info["precision"]) == ("int8", "float32")
    source = Quoth(tiny(chat=None), quantization="none")
    own, original = (model._runtime.engine.tokenizer.encode(LIGHT).ids for model in (widened, source))
    assert own == original
    # transformers 4 has a GGUF file's own tokenizer add a BOS, which would move every probability.
    for quantization, tolerance in (("none", 0.3), ("auto", 0.6)):
        assert_same_answers(Quoth(tmp_path, tokenizer=tiny(chat=None), quantization=quantization), source, tolerance)


def test_gguf_of_an_unmapped_architecture_is_explained(tiny, tmp_path):
    write_gguf(tmp_path / "mpt.gguf", tiny(), "mpt")
    with pytest.raises(LoadError, match="original checkpoint"):
        Quoth(tmp_path)


@pytest.mark.parametrize("name", ["", "mpt-7b-chat.q4_0.bin"])
def test_old_ggml_points_to_the_original_and_chatml(tmp_path, name):
    (tmp_path / "mpt-7b-chat.q4_0.bin").write_bytes(b"lmgg" + bytes(64))
    with pytest.raises(LoadError, match="original checkpoint.*chatml"):
        Quoth(tmp_path / name)


def test_requirements_cap_only_what_no_image_has_and_agree_with_the_package():
    lines = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    capped = {line.split("<")[0].split("~")[0] for line in lines if ">=" not in line or "<" in line}
    assert capped == {"opencv-python-headless", "rapidocr"}
    assert set(lines) <= set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])


def test_a_checkpoint_in_the_newer_format_means_the_same_on_either_transformers(tiny, tmp_path):
    def saved(name, rope, tokenizer_class):
        folder = shutil.copytree(tiny(), tmp_path / name)
        for file, change in (("config.json", rope), ("tokenizer_config.json", {"tokenizer_class": tokenizer_class})):
            values = {key: value for key, value in json.loads((folder / file).read_text()).items() if "rope" not in key}
            (folder / file).write_text(json.dumps(values | change))
        return Quoth(folder, quantization="none").answer(WHO, LIGHT)

    newer = saved("newer", {"rope_parameters": {"rope_theta": 50.0, "rope_type": "default"}}, "TokenizersBackend")
    assert newer == saved("older", {"rope_theta": 50.0}, "PreTrainedTokenizerFast")
    assert newer != saved("default", {}, "PreTrainedTokenizerFast")
