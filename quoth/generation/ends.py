"""Which tokens end a reply."""

from typing import Any

from ..model.pretrained import Pretrained
from .chat import ChatFormat


def _as_ids(value: Any) -> list[int]:
    return [id_ for id_ in (value if isinstance(value, list | tuple) else [value]) if isinstance(id_, int)]


def configured_end_ids(loaded: Pretrained) -> set[int]:
    """What the model's own files list. `model.generate` knows the first of these sources only."""
    sources = (getattr(loaded.model, "generation_config", None), loaded.model.config, loaded.tokenizer.pretrained)
    return {id_ for source in sources for id_ in _as_ids(getattr(source, "eos_token_id", None))}


def find_end_ids(loaded: Pretrained, chat: ChatFormat) -> tuple[int, ...]:
    ids = {*configured_end_ids(loaded), *_as_ids(chat.closer_id)}
    return tuple(sorted(id_ for id_ in ids if 0 <= id_ < loaded.tokenizer.size))
