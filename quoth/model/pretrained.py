"""Loading a checkpoint's model and tokenizer through transformers."""

import contextlib
import importlib.util
from dataclasses import dataclass
from typing import Any

import transformers  # its classes take seconds to import, so each is named only where it is needed

from ..errors import LoadError
from ..settings import Settings
from . import compat
from .adapters import apply_adapter, has_answer_head, require_peft
from .checkpoint import VOCABULARY_FILES, Checkpoint, checkpoint_of, explained, tokenizer_source
from .hub_kernels import import_bitsandbytes, turn_off_hub_kernels
from .kernels import Kernel
from .planning import Plan, plan_precision
from .precision import Precision, loaded_precision
from .tokens import Tokenizer

# Without its files, transformers 5 makes a tokenizer of the special tokens and one or two more, rather than fail.
_LEAST_TOKENS = 8
_LENGTH_NAMES = ("max_position_embeddings", "max_seq_len", "n_positions", "seq_length")
_OTHER_HEADS = ("MaskedLM", "PreTraining", "Classification", "MultipleChoice")
_UNSTATED_LENGTH = 2048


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
    def rope_switch(self) -> int | None:
        return compat.rope_switch(self.model.config)

    @property
    def end_ids(self) -> set[int]:
        """What the model's own files list. `model.generate` knows the first of these sources only."""
        sources = (getattr(self.model, "generation_config", None), self.model.config, self.tokenizer.pretrained)
        listed = (getattr(source, "eos_token_id", None) for source in sources)
        ids = (id_ for value in listed for id_ in (value if isinstance(value, list | tuple) else [value]))
        return {id_ for id_ in ids if isinstance(id_, int)}


def reload_tokenizer(settings: Settings, checkpoint: Checkpoint, class_name: str, digest: str) -> Tokenizer:
    """AutoTokenizer takes seconds to import. The class that it once chose will do, if that gives the same result."""
    source = tokenizer_source(settings, checkpoint)
    with contextlib.suppress(Exception):  # the long way explains what is wrong
        tokenizer = Tokenizer.of(getattr(transformers, class_name).from_pretrained(source.name, **source.arguments))
        if tokenizer.digest() == digest:
            return tokenizer
    return load_tokenizer(settings, checkpoint, load_config(settings, checkpoint))


def load_tokenizer(settings: Settings, checkpoint: Checkpoint, config: Any) -> Tokenizer:
    source = tokenizer_source(settings, checkpoint)
    remedy = "Set `tokenizer` to the repository or folder that has it (MPT uses EleutherAI/gpt-neox-20b)."
    with explained(f"a tokenizer from {source.name}", remedy):
        if not source.gguf_file and not any(map(source.file, (*VOCABULARY_FILES, "tokenizer_config.json"))):
            raise LoadError(f"{source.name} has no tokenizer files. {remedy}")
        saved = source.read_json("tokenizer_config.json")
        load = compat.tokenizer_loader(saved, config if source is checkpoint else None)
        loaded = load(source.name, trust_remote_code=settings.trust_remote_code, **source.arguments)
    if getattr(loaded, "backend_tokenizer", None) is None:
        raise LoadError(f"The tokenizer of {source.name} gives no offsets. Set `tokenizer` to one with tokenizer.json.")
    if loaded.backend_tokenizer.get_vocab_size() - len(loaded.get_added_vocab()) < _LEAST_TOKENS:
        raise LoadError(f"The tokenizer of {source.name} is empty: its vocabulary file is missing. {remedy}")
    return Tokenizer.of(loaded)


def load_config(settings: Settings, checkpoint: Checkpoint) -> Any:
    remedy = "Check its config.json."
    if checkpoint.gguf_file:
        if importlib.util.find_spec("gguf") is None:
            raise LoadError("A GGUF file needs `gguf`. Run `pip install gguf`, or add it to requirements.txt.")
        remedy = "transformers maps only some GGUF architectures, and not MPT: set `model` to the original checkpoint."
    with explained(checkpoint.name, remedy):
        saved = {} if checkpoint.gguf_file else checkpoint.read_json("config.json")
        own_code = settings.trust_remote_code and "auto_map" in saved
        config = None if own_code else compat.read_older_config(saved)
        config = config or transformers.AutoConfig.from_pretrained(
            checkpoint.name, trust_remote_code=settings.trust_remote_code, **checkpoint.arguments
        )
    compat.read_newer_config(config)
    if getattr(config, "reference_compile", False) is None:
        config.reference_compile = False  # on a GPU, ModernBERT would compile its layers, bitsandbytes' too
    if checkpoint.adapter and has_answer_head(checkpoint.adapter):
        config.architectures = ["ForQuestionAnswering"]
    architecture = "".join(config.architectures or ())
    remedy = "Set `model` to a causal language model, or to a reader such as deepset/roberta-base-squad2."
    if getattr(config, "is_encoder_decoder", False):
        raise LoadError(f"{checkpoint.name} is an encoder-decoder, and encoder-decoders are not supported. {remedy}")
    if architecture.endswith(_OTHER_HEADS):
        raise LoadError(f"{checkpoint.name} is a {architecture}, and not a ...ForQuestionAnswering. {remedy}")
    return config


def is_encoder(config: Any) -> bool:
    return "".join(config.architectures or ()).endswith("ForQuestionAnswering")


def _max_tokens(model: Any, encoder: bool) -> int:
    config = model.config.get_text_config()
    length = next((int(getattr(config, name)) for name in _LENGTH_NAMES if getattr(config, name, 0)), _UNSTATED_LENGTH)
    # RoBERTa counts positions from after its padding id.
    padding = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None) if encoder else None
    return length if padding is None else length - int(padding) - 1


def _model_class(config: Any) -> Any:
    return transformers.AutoModelForQuestionAnswering if is_encoder(config) else transformers.AutoModelForCausalLM


def empty_model(settings: Settings, config: Any) -> Any:
    """The model's layers, with no memory behind their weights."""
    from accelerate import init_empty_weights

    with explained(str(settings.model), "Check its config.json."), init_empty_weights():
        model = _model_class(config).from_config(config, trust_remote_code=settings.trust_remote_code)
    model.tie_weights()
    return model


def _load_model(settings: Settings, checkpoint: Checkpoint, config: Any, plan: Plan) -> Any:
    remedy = "Check that its weight files are whole, and that it fits this machine's memory."
    with explained(f"the weights of {checkpoint.name}", remedy):
        if plan.bitsandbytes:
            import_bitsandbytes()
        model, report = _model_class(config).from_pretrained(
            checkpoint.name,
            trust_remote_code=settings.trust_remote_code,
            output_loading_info=True,
            config=config,
            **checkpoint.arguments,
            **plan.arguments,
            **(compat.widening_gguf() if checkpoint.gguf_file else {}),
        )
    missing = {name for name in report["missing_keys"] if "vision_tower" not in name}
    if checkpoint.adapter:
        with explained(f"the adapter {checkpoint.adapter.name}", "Check that it was trained on this base model."):
            model, supplied = apply_adapter(model, checkpoint.adapter)
        missing -= supplied
    for layer in list(model.modules()):
        if hasattr(layer, "vision_tower"):  # it is never shown a picture
            layer.vision_tower = None
    if missing:
        raise LoadError(
            f"{checkpoint.name} lacks {len(missing)} weights, such as {min(missing)}, and would answer at random. "
            "Save or download the whole model again."
        )
    return model


def load_pretrained(settings: Settings, checkpoint: Checkpoint | None = None, *, weights: bool = True) -> Pretrained:
    turn_off_hub_kernels()
    compat.turn_off_cudnn_attention()
    checkpoint = checkpoint or checkpoint_of(settings)
    if checkpoint.adapter:
        require_peft(checkpoint.adapter)
    config = load_config(settings, checkpoint)
    tokenizer = load_tokenizer(settings, checkpoint, config)
    encoder = is_encoder(config)
    plan = plan_precision(settings, config, encoder=encoder, gguf=bool(checkpoint.gguf_file)) if weights else Plan({})
    model = _load_model(settings, checkpoint, config, plan) if weights else empty_model(settings, config)
    model.eval().requires_grad_(False)
    tokenizer.fit_to(model.get_input_embeddings().weight.shape[0])
    precision = loaded_precision(model, plan.kernel)
    return Pretrained(model, tokenizer, checkpoint, plan.kernel, precision, encoder, _max_tokens(model, encoder))
