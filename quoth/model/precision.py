"""How a loaded model's weights are held."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from .kernels import KERNELS, Compiled, Kernel
from .linear import Linear

_NOTABLE_SHARE = 0.1  # routers and the like stay in float, and are too small to mention


def described_quantization(quantization: Any) -> dict[str, Any]:
    return dict(quantization if isinstance(quantization, dict) else quantization.to_dict())


@dataclass(frozen=True)
class Precision:
    name: str
    kernel: str
    dtype: str  # of the activations, and of the weights that are not quantized
    # Whether a row's result depends on the rows beside it. bitsandbytes picks outlier columns across all of them.
    couples_rows: bool = False
    mixed: bool = False  # whether much of the model stayed in float, as experts do that are not linear layers

    @property
    def is_compiled(self) -> bool:
        return isinstance(KERNELS.get(self.kernel), Compiled)

    @property
    def label(self) -> str:
        return f"{self.name}+{self.dtype}" if self.mixed else self.name


def _is_packed(weight: torch.Tensor) -> bool:
    return not weight.is_floating_point() or weight.itemsize == 1


def is_mixed(model: Any) -> bool:
    """Whether a quantized model has much left in float, besides its embeddings and head, which always are."""
    tables = [layer for layer in model.modules() if isinstance(layer, nn.Embedding)] + [model.get_output_embeddings()]
    in_tables = {id(weight) for layer in tables if layer is not None for weight in layer.parameters()}
    matrices = [weight for weight in model.parameters() if weight.dim() > 1 and id(weight) not in in_tables]
    floats = sum(weight.numel() for weight in matrices if not _is_packed(weight))
    packed = sum(layer.in_features * layer.out_features for layer in model.modules() if isinstance(layer, Linear))
    packed += sum(weight.numel() for weight in (*matrices, *model.buffers()) if _is_packed(weight))
    return floats > _NOTABLE_SHARE * (floats + packed)


def loaded_precision(model: Any, kernel: Kernel | None) -> Precision:
    """Read from the model itself, since a checkpoint may bring its own quantization."""
    if kernel is not None:
        return Precision("int8", kernel.name, "float32")
    quantization, dtype = getattr(model.config, "quantization_config", None), str(model.dtype).removeprefix("torch.")
    # A GGUF file says that it is quantized even after transformers has widened it.
    if quantization is None or not any(map(_is_packed, model.state_dict().values())):
        return Precision(dtype, "none", dtype)
    described = described_quantization(quantization)
    if described.get("load_in_8bit"):
        return Precision("int8", "bitsandbytes", dtype, described["llm_int8_threshold"] > 0)
    if described.get("load_in_4bit"):
        return Precision(described["bnb_4bit_quant_type"], "bitsandbytes", dtype)
    method = str(getattr(described["quant_method"], "value", described["quant_method"]))
    return Precision(f"int{described['bits']}" if "bits" in described else method, method, dtype, couples_rows=True)
