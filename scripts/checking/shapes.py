"""Random models in the shape of real ones, at their real size or tiny."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer, processors

from quoth.model import compat
from quoth.qa.readers.templates import EXAMPLES

PARAGRAPH = " ".join(passage for passage, _ in EXAMPLES)
_SIZES = ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
_KEY_HEADS, _LENGTH, _SWITCH = "num_key_value_heads", "max_position_embeddings", "original_max_position_embeddings"
# Larger weights make attention sharp, so that a wrong position shows.
_TINY = dict(zip(_SIZES, (1024, 64, 128, 2, 4), strict=True)) | {"initializer_range": 0.15}
_TINY_OF = {_KEY_HEADS: 2, "head_dim": 16, "query_pre_attn_scalar": 12, "moe_intermediate_size": 32}


@dataclass(frozen=True)
class Shape:
    title: str
    model_type: str
    sizes: tuple[int, ...]
    options: dict[str, Any] = field(default_factory=dict)
    tiny: dict[str, Any] = field(default_factory=dict)  # its thresholds, brought down to a tiny model's size

    def config(self, *, tiny: bool) -> Any:
        values = dict(zip(_SIZES, self.sizes, strict=True)) | self.options
        if tiny:
            values |= _TINY | {name: size for name, size in _TINY_OF.items() if name in values} | self.tiny
        values |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
        if self.model_type == "gemma3":
            vision = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
            values = {"text_config": values, "vision_config": vision}
        return transformers.AutoConfig.for_model(self.model_type, **values)

    def save(self, folder: Path, *, tiny: bool) -> None:
        trained, reads = ByteLevelBPETokenizer(), self.model_type == "roberta"
        trained.train_from_iterator([PARAGRAPH] * 2, special_tokens=["<pad>", "<s>", "</s>"], show_progress=False)
        if reads:
            trained.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 1), add_prefix_space=False)
        names = {"pad_token": "<pad>", "bos_token": "<s>", "cls_token": "<s>", "eos_token": "</s>"}
        transformers.PreTrainedTokenizerFast(tokenizer_object=trained._tokenizer, **names).save_pretrained(folder)
        kind = transformers.AutoModelForQuestionAnswering if reads else transformers.AutoModelForCausalLM
        dtype = compat.dtype_argument(torch.float32 if reads else torch.bfloat16)
        torch.manual_seed(0)
        with torch.device("cuda" if torch.cuda.is_available() and not tiny else "cpu"):
            kind.from_config(self.config(tiny=tiny), **dtype).save_pretrained(folder)


def _long_rope(angles: int, switch: int) -> dict[str, Any]:
    factors = {name: torch.linspace(1, most, angles).tolist() for name, most in (("short", 2), ("long", 60))}
    scaling = {"type": "longrope", **{f"{name}_factor": each for name, each in factors.items()}}
    return {_SWITCH: switch, _LENGTH: 32 * switch, "sliding_window": 64 * switch, "rope_scaling": scaling}


_LLAMA_3_ROPE = {"rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, _SWITCH: 8192}
_LLAMA_3 = {_KEY_HEADS: 8, _LENGTH: 131072, "rope_theta": 5e5, "rope_scaling": _LLAMA_3_ROPE}
_GEMMA_3 = {"head_dim": 256, "query_pre_attn_scalar": 256, "rope_theta": 1e6, _LENGTH: 32768}
_GEMMA_3_4B = {_KEY_HEADS: 4, "sliding_window": 1024, "rope_scaling": {"rope_type": "linear", "factor": 8.0}}
_TINY_GEMMA_3 = {"sliding_window": 80, "num_hidden_layers": 3, "sliding_window_pattern": 2}
_QWEN_3 = {"head_dim": 128, "rope_theta": 1e6, "sliding_window": None}
SHAPES = {
    "llama": Shape("Llama-3.2-1B", "llama", (128256, 2048, 8192, 16, 32), _LLAMA_3 | {"tie_word_embeddings": True}),
    "mistral": Shape(
        "Mistral-7B-v0.1, 8 layers of 32",
        "mistral",
        (32000, 4096, 14336, 8, 32),
        {_KEY_HEADS: 8, "sliding_window": 4096},
        {"sliding_window": 80},
    ),
    "mixtral": Shape("Mixtral-8x7B, 2 layers of 32", "mixtral", (32000, 4096, 14336, 2, 32), {_KEY_HEADS: 8}),
    "phi3": Shape(
        "Phi-3-mini-4k", "phi3", (32064, 3072, 8192, 32, 32), {"sliding_window": 2047}, {"sliding_window": 80}
    ),
    "phi3-128k": Shape(
        "Phi-3-mini-128k", "phi3", (32064, 3072, 8192, 32, 32), _long_rope(48, 4096), _long_rope(8, 320)
    ),
    "qwen2": Shape("Qwen2.5-1.5B", "qwen2", (151936, 1536, 8960, 28, 12), {_KEY_HEADS: 2, "sliding_window": 32768}),
    "qwen3": Shape("Qwen3-1.7B", "qwen3", (151936, 2048, 6144, 28, 16), _QWEN_3 | {_KEY_HEADS: 8}),
    "qwen3-moe": Shape(
        "Qwen3-30B-A3B, 4 layers of 48",
        "qwen3_moe",
        (151936, 2048, 6144, 4, 32),
        _QWEN_3 | {_KEY_HEADS: 4, "num_experts": 128, "moe_intermediate_size": 768, "norm_topk_prob": True},
        {"num_experts": 16},
    ),
    "gemma": Shape("Gemma-2B", "gemma", (256000, 2048, 16384, 18, 8), {_KEY_HEADS: 1, "head_dim": 256}),
    "gemma2": Shape(
        "Gemma-2-2B",
        "gemma2",
        (256000, 2304, 9216, 26, 8),
        {_KEY_HEADS: 4, "head_dim": 256, "query_pre_attn_scalar": 256, "sliding_window": 4096},
        {"sliding_window": 80, "attn_logit_softcapping": 3.0, "final_logit_softcapping": 6.0},
    ),
    "gemma3": Shape(
        "Gemma-3-1B",
        "gemma3_text",
        (262144, 1152, 6912, 26, 4),
        _GEMMA_3 | {_KEY_HEADS: 1, "sliding_window": 512},
        _TINY_GEMMA_3,
    ),
    "gemma3-4b": Shape(
        "Gemma-3-4B, with a tiny vision tower",
        "gemma3",
        (262208, 2560, 10240, 34, 8),
        _GEMMA_3 | _GEMMA_3_4B,
        _TINY_GEMMA_3,
    ),
    "mpt": Shape(
        "MPT-1B",
        "mpt",
        (50432, 2048, 8192, 24, 16),
        {"attn_config": {"clip_qkv": 6.0}},
        {"attn_config": {"clip_qkv": 2.0}},
    ),
    "gpt2": Shape("GPT-2 XL", "gpt2", (50257, 1600, 6400, 48, 25)),
    "gpt-neox": Shape("Pythia-1.4B", "gpt_neox", (50304, 2048, 8192, 24, 16), {"rotary_pct": 0.25}),
    "roberta": Shape("RoBERTa-base", "roberta", (50265, 768, 3072, 12, 12), {_LENGTH: 514, "type_vocab_size": 1}),
}
