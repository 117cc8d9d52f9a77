"""From a model that transformers has built: its runner, the facts about it, and its weights in 8-bit."""

import importlib.metadata
from dataclasses import asdict
from typing import Any

from ..model import int8
from ..model.checkpoint import WeightFiles
from ..model.fingerprint import fingerprint
from ..model.int8 import ObservedLinear
from ..model.kernels import Kernel
from ..model.linear import Parts
from ..model.pretrained import Pretrained
from ..model.stored import Quantized
from .core import Facts
from .families import checked_runner, is_tested, parity_words
from .fusing import fused_kind, take_apart
from .packed import PackedRunner
from .pairs import PairRunner, pair_request
from .sequences import ForwardRequest, Runner, TokenSequence
from .states import MiddleStates

# What a model reads once while it loads, to show which channels run large. Variety matters, not meaning.
_SAMPLE = (
    "The old harbour bridge, opened in 1932, carries 4,500 cars a day.\n"
    'Question: Who built it?\nAnswer: Nobody knows; see "notes" (p. 7).\n'
    "def f(x): return x + 1\nDas Wetter ist sch\u00f6n. \u4eca\u5929\u5f88\u597d\u3002"
)


def _sample(pretrained: Pretrained) -> ForwardRequest:
    tokenizer, most = pretrained.tokenizer, pretrained.max_tokens
    ids = tokenizer.encode_plain(_SAMPLE).ids
    if not pretrained.is_encoder:
        ids = tokenizer.with_one_bos(ids)[:most]
        return ForwardRequest(TokenSequence(), ids, list(range(len(ids))))
    question = tokenizer.encode_plain("Who built it?").ids
    return pair_request(tokenizer, question, ids[: most - len(tokenizer.pair_layout) - len(question)])


def facts_of(pretrained: Pretrained, runner: Runner, fallback: str | None) -> Facts:
    return Facts(
        *(pretrained.is_encoder, pretrained.max_tokens, sorted(pretrained.end_ids), pretrained.rope_switch),
        *(fingerprint(pretrained.checkpoint), parity_words(pretrained, runner, fallback), fallback),
    )


def own_runner(pretrained: Pretrained) -> tuple[Runner, Facts]:
    """One that runs the model's own layers. With a kernel, the linear ones are observed, and still in float."""
    model, fallback = pretrained.model, None
    runner: Runner
    if pretrained.kernel:
        int8.observe(model)
    if pretrained.is_encoder:
        runner = PairRunner(model)
    elif is_tested(model):
        runner = PackedRunner(model, MiddleStates(model))
    else:
        runner, fallback = checked_runner(model, _sample(pretrained).tokens)
    return runner, facts_of(pretrained, runner, fallback)


def _rounded(parts: Parts, kernel: Kernel, notes: dict[str, Any]) -> Quantized:
    tensors, shapes = dict[str, Any](), {}
    for name, part in parts.items():
        if isinstance(part, ObservedLinear):
            fields = part.rounded(reduce_range=kernel.reduce_range)._asdict()
            tensors |= {f"{name}:{field}": tensor for field, tensor in fields.items()}
            shapes[name] = part.out_features, part.in_features
        else:
            tensors[name] = part
    return Quantized(tensors, notes | {"shapes": shapes})


def quantize_fused(pretrained: Pretrained, kernel: Kernel) -> Quantized | None:
    """None if no fused runner suits the model."""
    kind = fused_kind(pretrained.model)
    if kind is None:
        return None
    shape, parts = take_apart(pretrained.model, WeightFiles(pretrained.checkpoint))
    runner, tokenizer = kind(shape, parts, Kernel(), "float32"), pretrained.tokenizer
    runner.run([_sample(pretrained)])
    notes: dict[str, Any] = {"runner": kind.name, "shape": shape, "facts": asdict(facts_of(pretrained, runner, None))}
    notes |= {"tokenizer": [type(tokenizer.pretrained).__name__, tokenizer.digest()], "transformers": None}
    return _rounded(parts, kernel, notes)


def quantize_own(pretrained: Pretrained, runner: Runner, kernel: Kernel) -> Quantized:
    """The layers of the model that `own_runner` runs."""
    if pretrained.is_encoder or is_tested(pretrained.model):  # any other has seen the sample in its check
        runner.run([_sample(pretrained)])
    notes = {"runner": None, "transformers": importlib.metadata.version("transformers")}
    return _rounded(int8.observed_layers(runner.model), kernel, notes)
