"""LoRA adapters, checked to really apply."""

import importlib.util
from typing import Any

from ..errors import LoadError
from .checkpoint import Checkpoint
from .hub_kernels import import_bitsandbytes


def import_peft() -> Any:
    import_bitsandbytes()  # which peft imports even for a float model
    return importlib.import_module("peft")


def require_peft(adapter: Checkpoint) -> None:
    if importlib.util.find_spec("peft") is None:
        raise LoadError(
            f"{adapter.name} is a LoRA adapter, and `peft` is not installed. "
            "Run `pip install peft`, or add it to requirements.txt."
        )


def has_answer_head(adapter: Checkpoint) -> bool:
    """Such an adapter makes a reader of a base that has another head, or none."""
    config = adapter.read_json("adapter_config.json")
    return config.get("task_type") == "QUESTION_ANS" or "qa_outputs" in (config.get("modules_to_save") or ())


def apply_adapter(model: Any, adapter: Checkpoint) -> tuple[Any, set[str]]:
    """Merges the adapter into float weights. Beside quantized ones, it stays a layer of its own.

    Also returns the names of the weights that it brought.
    """
    peft = import_peft()
    config = peft.PeftConfig.from_pretrained(adapter.name, revision=adapter.revision)
    if config.is_prompt_learning:
        raise LoadError(f"{adapter.name} is a prompt-tuning adapter. Quoth applies LoRA and its variants only.")
    config.inference_mode = True
    weights = peft.load_peft_weights(adapter.name, device="cpu", revision=adapter.revision)
    names = {name.removeprefix("base_model.model.") for name in weights}  # before peft renames them in place
    wrapped = peft.PeftModel(model, config)
    outcome = peft.set_peft_model_state_dict(wrapped, weights)
    # peft only warns when keys do not match, and the model then answers as its base would.
    unmatched = [*outcome.unexpected_keys, *(key for key in outcome.missing_keys if "lora_" in key)]
    if unmatched or not weights:
        raise LoadError(
            f"The weights of the adapter {adapter.name} do not match the layers of its base model "
            f"(for example {next(iter(unmatched), 'there are none')}). Check `base_model_name_or_path` and "
            "`target_modules` in adapter_config.json, or save the adapter again."
        )
    wrapped.eval()
    tuned = wrapped.get_base_model() if getattr(model, "is_quantized", False) else wrapped.merge_and_unload()
    return tuned, names
