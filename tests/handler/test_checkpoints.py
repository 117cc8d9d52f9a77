"""Checkpoints as their owners saved them: other library versions, tokenizers, heads and experts."""

import dataclasses
import json
import shutil

import peft
import pytest
import sentencepiece
import torch
import transformers
from checking.shapes import SHAPES
from support.marks import needs_cpu_bitsandbytes
from support.samples import LIGHT, WHO
from support.tiny import rewrite_config, save_deberta

from quoth import LoadError, NumericError, Quoth
from quoth.engine.agreement import distance
from quoth.engine.pairs import pair_request
from quoth.engine.sequences import ForwardRequest, TokenSequence
from quoth.model import compat


def logits(folder):
    engine = Quoth(folder, quantization="none")._runtime.engine
    return engine.forward([ForwardRequest(TokenSequence(), list(range(5, 205)), [199])])[0]


@pytest.mark.parametrize("name", ["gemma3", "gemma3-4b"])
def test_gemma_3_keeps_the_rope_of_each_kind_of_layer_in_either_format(tmp_path, name):
    SHAPES[name].save(tmp_path, tiny=True)
    linear, layers = {"rope_type": "linear", "factor": 8.0}, ["sliding_attention", "full_attention"]
    older = {"rope_scaling": linear, "rope_theta": 900.0, "rope_local_base_freq": 50.0, "sliding_window_pattern": 2}
    nested = {layers[0]: {"rope_type": "default", "rope_theta": 50.0}, layers[1]: linear | {"rope_theta": 900.0}}
    newer = {"rope_parameters": nested, "layer_types": [*layers, layers[0]]}
    found = [
        logits(rewrite_config(tmp_path, "rope", "pattern", "layer_types", **values))
        for values in (older, newer, older | {"rope_scaling": None})
    ]
    assert torch.equal(found[0], found[1]) and not torch.allclose(found[0], found[2], atol=1e-3)


def test_the_number_of_experts_is_read_under_its_newer_name(tmp_path):
    SHAPES["qwen3-moe"].save(tmp_path, tiny=True)
    expected = logits(tmp_path)
    assert torch.equal(logits(rewrite_config(tmp_path, "num_local_experts", num_local_experts=16)), expected)
    if not compat.TRANSFORMERS_5:
        assert torch.equal(logits(rewrite_config(tmp_path, num_experts=128)), expected)


def test_whole_numbers_and_fractions_in_a_config_mean_the_same(tmp_path):
    SHAPES["mpt"].save(tmp_path, tiny=True)
    written = [{"clip_qkv": 2.0}, {"clip_qkv": 2, "attn_pdrop": 0.0}, {"clip_qkv": 2, "attn_pdrop": 0.1}, {}]
    first, *same, unclipped = (logits(rewrite_config(tmp_path, attn_config=each)) for each in written)
    assert all(torch.equal(first, each) for each in same) and not torch.allclose(first, unclipped, atol=1e-3)


@pytest.mark.parametrize("name", ["mixtral", "qwen3-moe"])
def test_experts_are_8_bit_too(tmp_path, name):
    # With all of Qwen's 128, some get no token of the sample that is read at load.
    dataclasses.replace(SHAPES[name], tiny={"moe_intermediate_size": 64}).save(tmp_path, tiny=True)
    rounded, exact = (Quoth(tmp_path, quantization=each).info for each in ("auto", "none"))
    embeddings = 1024 * 64 * 4
    assert rounded["precision"] == "int8" and rounded["weight_bytes"] - embeddings < 0.3 * exact["weight_bytes"]


@needs_cpu_bitsandbytes
def test_info_says_so_when_experts_stay_in_float(tmp_path):
    SHAPES["mixtral"].save(tmp_path, tiny=True)
    assert Quoth(tmp_path, quantization="bitsandbytes", dtype="bfloat16").info["precision"] == "int8+bfloat16"


def test_a_model_that_overflows_float16_names_the_setting_that_mends_it(tiny, tmp_path):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny())
    with torch.no_grad():
        model.model.layers[0].mlp.down_proj.weight *= 5e4
    model.bfloat16().save_pretrained(shutil.copytree(tiny(), tmp_path / "model"))
    with pytest.raises(NumericError, match="`dtype`"):
        Quoth(tmp_path / "model", quantization="none", dtype="float16").answer(WHO, LIGHT)
    for dtype in ("bfloat16", "float32"):
        mended = Quoth(tmp_path / "model", quantization="none", dtype=dtype)
        assert (mended.info["precision"], mended.answer(WHO, "Oslo").answer) == (dtype, "Oslo")


def test_a_reader_with_only_spm_model_loads_and_one_without_it_is_refused(tmp_path):
    model = Quoth(save_deberta(tmp_path))
    expected = sentencepiece.SentencePieceProcessor(str(tmp_path / "spm.model")).encode(LIGHT)
    assert model._runtime.engine.tokenizer.encode_plain(LIGHT).ids == expected
    assert model.answer(WHO, "Oslo").answer == "Oslo"
    (tmp_path / "spm.model").unlink()
    with pytest.raises(LoadError, match="`tokenizer`"):
        Quoth(tmp_path)


@needs_cpu_bitsandbytes
def test_bitsandbytes_leaves_modernberts_head_alone(tiny, tmp_path):
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.ModernBertConfig(vocab_size=600, pad_token_id=0, **sizes)
    transformers.ModernBertForQuestionAnswering(config).save_pretrained(tmp_path)
    model = Quoth(tmp_path, tokenizer=tiny("roberta"), quantization="bitsandbytes")
    layers = model._runtime.engine.runner.model
    assert (layers.classifier.weight.dtype, layers.head.dense.weight.dtype) == (torch.float32, torch.int8)
    assert model.answer(WHO, "Oslo").answer == "Oslo"


@pytest.fixture
def on_a_masked_lm(tiny, tmp_path):
    def save(**options):
        base = shutil.copytree(tiny("roberta"), tmp_path / "base")
        transformers.AutoModelForMaskedLM.from_pretrained(tiny("roberta")).save_pretrained(base)
        config = peft.LoraConfig(target_modules=["query"], init_lora_weights=False, **options)
        tuned = peft.get_peft_model(transformers.AutoModelForQuestionAnswering.from_pretrained(base), config)
        tuned.save_pretrained(tmp_path / "adapter")
        tuned.merge_and_unload().save_pretrained(shutil.copytree(base, tmp_path / "merged"))
        return tmp_path / "adapter", tmp_path / "merged"

    return save


@pytest.mark.parametrize("quantization", ["auto", "none", pytest.param("bitsandbytes", marks=needs_cpu_bitsandbytes)])
@pytest.mark.parametrize("options", [{"task_type": "QUESTION_ANS"}, {"modules_to_save": ["qa_outputs"]}], ids=str)
def test_a_readers_adapter_on_a_masked_lm_reads_as_its_merged_model(on_a_masked_lm, options, quantization):
    def read(folder):
        engine = Quoth(folder, quantization=quantization)._runtime.engine
        return engine.forward([pair_request(engine.tokenizer, list(range(5, 15)), list(range(15, 100)))])[0].T

    # bitsandbytes rounds the base without the adapter, and the merged model with it.
    assert distance(*map(read, on_a_masked_lm(**options))) < (0.1 if quantization == "bitsandbytes" else 1e-4)


def test_a_readers_adapter_that_left_its_head_behind_is_refused(on_a_masked_lm):
    adapter, _ = on_a_masked_lm()
    with pytest.raises(LoadError, match="MaskedLM"):
        Quoth(adapter)
    file = adapter / "adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"task_type": "QUESTION_ANS"}))
    with pytest.raises(LoadError, match="qa_outputs"):
        Quoth(adapter)


def test_an_encoder_decoder_is_told_that_it_is_not_supported(tmp_path):
    config = transformers.T5Config(vocab_size=64, d_model=16, d_ff=16, d_kv=4, num_layers=1, num_heads=2)
    transformers.T5ForQuestionAnswering(config).save_pretrained(tmp_path)
    with pytest.raises(LoadError, match="encoder-decoders are not supported") as raised:
        Quoth(tmp_path)
    assert "...ForQuestionAnswering" not in str(raised.value)
