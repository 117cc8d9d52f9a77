"""Where a model's quantized weights are kept between starts, and whether they are still that model's."""

import contextlib
import hashlib
import json
import logging
import os
import shutil
from pathlib import Path
from typing import Any

from huggingface_hub import constants

from ..disk_cache import NOT_KEPT, DiskCache
from ..machine import return_freed_memory
from ..settings import Settings
from ..writing import scratch_folder
from .checkpoint import VOCABULARY_FILES, Checkpoint, tokenizer_source
from .cpu import instruction_sets
from .fingerprint import fingerprint, weight_files
from .kernels import Kernel
from .stored import Quantized, Unusable

log = logging.getLogger("quoth")
_DESCRIBING = ("config.json", "generation_config.json", "adapter_config.json", "tokenizer_config.json")
# These can change a tokenizer, though not the weights.
_TOKENIZER_FILES = ("*.jinja", "additional_chat_templates/*.jinja", "chat_template.json", "*tokens*.json", "merges.txt")
_SOURCE = "source.txt"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _contents(source: Checkpoint, *, weights: bool) -> list[str | None]:
    """The same wherever the files lie. For a Hub model, nothing large has to be downloaded to tell."""
    if not source.is_local:
        return [source.commit(), source.gguf_file]
    files = filter(None, map(source.file, (*_DESCRIBING, *VOCABULARY_FILES)))
    digests: list[str | None] = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    return digests + ([fingerprint(Checkpoint(source.name, gguf_file=source.gguf_file))] if weights else [])


def _forget_the_gone(root: Path) -> None:
    for note in root.glob(f"*/{_SOURCE}"):
        with contextlib.suppress(OSError):  # another process was quicker
            if (source := Path(os.fsdecode(note.read_bytes()))).is_absolute() and not source.exists():
                shutil.rmtree(note.parent)


def _root() -> Path:
    return Path(constants.HF_ASSETS_CACHE, "quoth")


def kernel_cache(settings: Settings) -> DiskCache:
    return DiskCache(_root() / "kernels") if settings.weights_cache else NOT_KEPT


class WeightsCache:
    def __init__(self, settings: Settings, checkpoint: Checkpoint, kernel: Kernel) -> None:
        sources, tokenizer = [*filter(None, (checkpoint, checkpoint.adapter))], tokenizer_source(settings, checkpoint)
        model = [*(_contents(source, weights=True) for source in sources), _contents(tokenizer, weights=False)]
        # Kernels differ only in whether they need the reduced range, which all of them can run.
        rounding = "reduced" if kernel.reduce_range else "full"
        self.portable_key, self._reduced_key = _digest([model, rounding]), _digest([model, "reduced"])
        # A fingerprint reads samples. Here, any write to the weights shows in their times too.
        stats = [file.stat() for source in sources if source.is_local for file in weight_files(source)]
        self._key = _digest([self.portable_key, [(stat.st_size, stat.st_mtime_ns) for stat in stats]])
        self.kernel, self._carried, self._source = kernel, settings.quantized_weights, sources[-1].name
        # A newer commit, or an edited folder, takes the place of the older one.
        name = _digest([self._source, checkpoint.revision, checkpoint.gguf_file, settings.tokenizer])
        self._file = _root() / name / f"{rounding}.safetensors" if settings.weights_cache else None
        self._settings, self._tokenizer = settings, tokenizer

    def beside(self, weights: Quantized) -> DiskCache:
        """For what else a start works out from these weights and their tokenizer."""
        if self._file is None or weights.checksum is None or self._settings.trust_remote_code:
            return NOT_KEPT
        with contextlib.suppress(OSError):
            self._make_folder(self._file.parent)
        files = (file for pattern in _TOKENIZER_FILES for file in sorted(Path(self._tokenizer.name).glob(pattern)))
        texts = [(file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files]
        arithmetic = weights.checksum, self.kernel.name, self._settings.dtype, instruction_sets()
        return DiskCache(self._file.parent, _digest([self._key, texts, arithmetic]))

    def _make_folder(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _SOURCE).exists():
            (folder / _SOURCE).write_bytes(os.fsencode(self._source))

    def find(self) -> Quantized | None:
        """Those that `quantized_weights` names, or else those that an earlier start kept."""
        places = {Path(self._carried): [self.portable_key, self._reduced_key]} if self._carried else {}
        places |= {self._file: [self._key]} if self._file and os.path.exists(self._file) else {}
        for file, keys in places.items():
            try:
                return Quantized.read(file, keys)
            except Unusable as reason:
                log.warning("%s %s, so it is not used.", file, reason)
        return None

    def keep(self, weights: Quantized) -> Quantized:
        """Returns them from the file, or as they are if the disk will not take them."""
        if self._file is None:
            return weights
        folder = self._file.parent
        try:
            self._make_folder(folder)
            _forget_the_gone(folder.parent)
            with scratch_folder(folder) as scratch:
                weights.write(draft := scratch / self._file.name, self._key)
                draft.replace(self._file)  # whoever has the older file mapped keeps it
            mapped = Quantized.read(self._file, [self._key])
        except (OSError, Unusable) as error:
            log.info("The quantized weights were not kept for the next start: %s", error)
            return weights
        weights.tensors.clear()
        return_freed_memory()
        return mapped
