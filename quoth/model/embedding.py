"""A sentence embedding model, as sentence-transformers saves one."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import LoadError
from .checkpoint import NOT_FOUND_REMEDY, Checkpoint, explained
from .forking import fork_safe_lock
from .hub_kernels import turn_off_hub_kernels

POOLING_FILE, PROMPTS_FILE = "1_Pooling/config.json", "config_sentence_transformers.json"
_MOST_TOKENS = 128  # of a sentence, for ranking alone: the reader still gets all of it


class Embedder:
    def __init__(self, name: str) -> None:
        import transformers

        turn_off_hub_kernels()
        source = Checkpoint(name)
        with explained(f"the `embedding_model` {name}", NOT_FOUND_REMEDY):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            device = "cuda" if torch.cuda.is_available() else "cpu"
            self._model = transformers.AutoModel.from_pretrained(name).to(device).eval()
            pooling, self._prompts = source.read_json(POOLING_FILE), source.read_json(PROMPTS_FILE).get("prompts") or {}
        ways = {"mean": "pooling_mode_mean_tokens", "cls": "pooling_mode_cls_token"}
        self._pooling = pooling.get("pooling_mode") or next(
            (way for way, key in ways.items() if pooling.get(key)), None
        )
        if self._pooling not in ways:
            raise LoadError(
                f"{name} has no {POOLING_FILE} with mean or CLS pooling. Set `embedding_model` to a "
                "sentence-transformers model, such as sentence-transformers/all-MiniLM-L6-v2."
            )
        self._lock = fork_safe_lock()

    def embed(self, texts: Sequence[str], *, queries: bool = False) -> NDArray[np.float32]:
        """Vectors of unit length."""
        prompt = self._prompts.get("query" if queries else "document", "")
        with self._lock, torch.inference_mode():
            batch = self._tokenizer(
                [prompt + text for text in texts],
                padding=True,
                truncation=True,
                max_length=_MOST_TOKENS,
                return_tensors="pt",
            ).to(self._model.device)
            states = self._model(**batch)[0].float()
            pooled = states[:, 0] if self._pooling == "cls" else (states * batch["attention_mask"][..., None]).sum(1)
            return torch.nn.functional.normalize(pooled).cpu().numpy()
