"""Loading a checkpoint's model and tokenizer through transformers."""

import contextlib
import importlib.util
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForQuestionAnswering

from ..errors import LoadError, QuothError
from ..settings import Settings
from . import compat
from .adapters import apply_adapter, require_peft
from .checkpoint import Checkpoint, find_checkpoint
from .kernels import Kernel
from .precision import Precision, loaded_precision, plan_precision
from .tokens import Tokenizer

_TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spiece.model")
_LENGTH_NAMES = ("max_position_embeddings", "max_seq_len", "n_positions", "seq_length")
_OTHER_HEADS = ("MaskedLM", "PreTraining", "Classification", "MultipleChoice")
_UNSTATED_LENGTH = 2048
NOT_FOUND_REMEDY = "Check the name, the network, and HF_TOKEN if the model is private or gated."


@dataclass(frozen=True)
class Pretrained:
    """A model as transformers built it. If `kernel` is set, its layers are still to be quantized with it."""

    model: Any
    tokenizer: Tokenizer
    checkpoint: Checkpoint
    kernel: Kernel | None
    precision: Precision
    is_encoder: bool
    max_tokens: int

    @property
    def end_ids(self) -> set[int]:
        """What the model's own files list. `model.generate` knows the first of these sources only."""
        sources = (getattr(self.model, "generation_config", None), self.model.config, self.tokenizer.pretrained)
        listed = (getattr(source, "eos_token_id", None) for source in sources)
        ids = (id_ for value in listed for id_ in (value if isinstance(value, list | tuple) else [value]))
        return {id_ for id_ in ids if isinstance(id_, int)}


@contextlib.contextmanager
def explained(what: str, remedy: str) -> Iterator[None]:
    """The libraries fail in many ways, with errors of any class. Callers get one."""
    try:
        yield
    except QuothError:
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            remedy = "It needs to run its own code. If you trust it, set `trust_remote_code` to true."
        cause = " ".join(str(error).split())[:500]
        raise LoadError(f"Could not load {what}. {remedy} ({type(error).__name__}: {cause})") from error


def load_tokenizer(settings: Settings, checkpoint: Checkpoint) -> Tokenizer:
    if settings.tokenizer:
        source = Checkpoint(settings.tokenizer, settings.tokenizer_revision)
    elif checkpoint.adapter and any(map(checkpoint.adapter.file, _TOKENIZER_FILES)):
        source = checkpoint.adapter
    else:
        source = checkpoint
    remedy = "Set `tokenizer` to the repository or folder that has it (MPT uses EleutherAI/gpt-neox-20b)."
    with explained(f"a tokenizer from {source.name}", remedy):
        # Without its files, transformers 5 makes an empty tokenizer rather than fail.
        if not source.gguf_file and not any(map(source.file, (*_TOKENIZER_FILES, "tokenizer_config.json"))):
            raise LoadError(f"{source.name} has no tokenizer files. {remedy}")
        loaded = compat.tokenizer_loader(source.read_json("tokenizer_config.json"))(
            source.name, trust_remote_code=settings.trust_remote_code, **source.arguments
        )
    if getattr(loaded, "backend_tokenizer", None) is None:
        raise LoadError(f"The tokenizer of {source.name} gives no offsets. Set `tokenizer` to one with tokenizer.json.")
    return Tokenizer(loaded)


def load_config(settings: Settings, checkpoint: Checkpoint) -> Any:
    remedy = "Check its config.json."
    if checkpoint.gguf_file:
        if importlib.util.find_spec("gguf") is None:
            raise LoadError("A GGUF file needs `gguf`. Run `pip install gguf`, or add it to requirements.txt.")
        remedy = "transformers maps only some GGUF architectures, and not MPT: set `model` to the original checkpoint."
    with explained(checkpoint.name, remedy):
        config = AutoConfig.from_pretrained(
            checkpoint.name, trust_remote_code=settings.trust_remote_code, **checkpoint.arguments
        )
    compat.read_newer_config(config)
    architecture = "".join(config.architectures or ())
    if getattr(config, "is_encoder_decoder", False) or architecture.endswith(_OTHER_HEADS):
        raise LoadError(
            f"{checkpoint.name} is a {architecture or config.model_type}. "
            "Set `model` to a causal language model, or to an encoder of the class ...ForQuestionAnswering."
        )
    return config


def is_encoder(config: Any) -> bool:
    return "".join(config.architectures or ()).endswith("ForQuestionAnswering")


def _max_tokens(model: Any, encoder: bool) -> int:
    config = model.config.get_text_config()
    length = next((int(getattr(config, name)) for name in _LENGTH_NAMES if getattr(config, name, 0)), _UNSTATED_LENGTH)
    # RoBERTa counts positions from after its padding id.
    padding = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None) if encoder else None
    return length if padding is None else length - int(padding) - 1


def load_pretrained(settings: Settings) -> Pretrained:
    with explained(str(settings.model), NOT_FOUND_REMEDY):
        checkpoint = find_checkpoint(settings)
    if checkpoint.adapter:
        require_peft(checkpoint.adapter)
    config = load_config(settings, checkpoint)
    tokenizer = load_tokenizer(settings, checkpoint)
    encoder = is_encoder(config)
    plan = plan_precision(settings, config, encoder=encoder, gguf=bool(checkpoint.gguf_file))
    remedy = "Check that its weight files are whole, and that it fits this machine's memory."
    with explained(f"the weights of {checkpoint.name}", remedy):
        model, report = (AutoModelForQuestionAnswering if encoder else AutoModelForCausalLM).from_pretrained(
            checkpoint.name,
            trust_remote_code=settings.trust_remote_code,
            output_loading_info=True,
            config=config,
            **checkpoint.arguments,
            **plan.arguments,
        )
    if missing := sorted(report["missing_keys"]):
        raise LoadError(
            f"{checkpoint.name} lacks {len(missing)} weights, such as {missing[0]}, and would answer at random. "
            "Save or download the whole model again."
        )
    if checkpoint.adapter:
        with explained(f"the adapter {checkpoint.adapter.name}", "Check that it was trained on this base model."):
            model = apply_adapter(model, checkpoint.adapter)
    model.eval().requires_grad_(False)
    tokenizer.fit_to(model.get_input_embeddings().weight.shape[0])
    precision = loaded_precision(model, plan.kernel)
    return Pretrained(model, tokenizer, checkpoint, plan.kernel, precision, encoder, _max_tokens(model, encoder))
