"""Stand-ins for what a GPU does to a model, for machines that have one or none."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from accelerate.utils import send_to_device
from torch.nn.modules.module import register_module_forward_pre_hook


def _strand_indices(_model: Any, arguments: Any, options: dict[str, Any]) -> Any:
    """accelerate sends each argument to the first GPU, where no index into the last one's states may be."""
    moved = send_to_device(options.get("logits_to_keep"), "meta")
    if isinstance(moved, torch.Tensor):
        raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor")
    return arguments, options | ({} if moved is None else {"logits_to_keep": moved})


@contextlib.contextmanager
def as_on_two_gpus() -> Iterator[None]:
    """Causal models take `logits_to_keep` as they do when `device_map="auto"` has spread them."""
    hooks: dict[Any, Any] = {}

    def spread(module: Any, _arguments: Any) -> None:
        if hasattr(module, "lm_head") and module not in hooks:
            hooks[module] = module.register_forward_pre_hook(_strand_indices, with_kwargs=True)

    hooks[None] = register_module_forward_pre_hook(spread)
    try:
        yield
    finally:
        for hook in hooks.values():
            hook.remove()
