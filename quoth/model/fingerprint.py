"""Telling weights apart wherever they lie, without reading all of them."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

from .checkpoint import Checkpoint

_FILE_SAMPLES, _FILE_SAMPLE_BYTES = 128, 256
_TENSOR_SAMPLES, _TENSOR_SAMPLE_BYTES = 16, 4096


def fingerprint(checkpoint: Checkpoint) -> str:
    """Two digests with a hyphen between. The first is all that 0.1.0 stored, and can miss a small tensor."""
    files = weight_files(checkpoint)
    adapter_files = weight_files(checkpoint.adapter) if checkpoint.adapter else []
    coarse = _by_files(files, _by_files(adapter_files) if checkpoint.adapter else "")
    digest = hashlib.sha256()
    for file in (*files, *adapter_files):
        for sample in _tensor_samples(file):
            digest.update(sample)
    return f"{coarse}-{digest.hexdigest()[:16]}"


def weight_files(checkpoint: Checkpoint) -> list[Path]:
    marker = checkpoint.file(checkpoint.gguf_file or "config.json") or checkpoint.file("adapter_config.json")
    assert marker is not None
    patterns = [marker.name] if checkpoint.gguf_file else ["*.safetensors", "*model*.bin"]
    return next((found for pattern in patterns if (found := sorted(marker.parent.glob(pattern)))), [])


def _by_files(files: list[Path], adapter: str = "") -> str:
    digest = hashlib.sha256(adapter.encode())
    for file in files:
        size = file.stat().st_size
        with file.open("rb") as stream:
            for index in range(_FILE_SAMPLES):
                stream.seek(size * index // _FILE_SAMPLES)
                digest.update(stream.read(_FILE_SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def _tensor_samples(file: Path) -> Iterator[bytes]:
    """Something of every tensor, and all of a small one, such as a reader's head."""
    with file.open("rb") as stream:
        try:
            length = int.from_bytes(stream.read(8), "little")
            if file.suffix != ".safetensors" or length > file.stat().st_size:
                raise ValueError
            header = json.loads(stream.read(length))
        except ValueError:  # no table of its tensors, so all of it counts
            stream.seek(0)
            yield hashlib.file_digest(stream, "sha256").digest()
            return
        for first, last in sorted(entry["data_offsets"] for name, entry in header.items() if name != "__metadata__"):
            for at in range(first, last, max(_TENSOR_SAMPLE_BYTES, (last - first) // _TENSOR_SAMPLES)):
                stream.seek(8 + length + at)
                yield stream.read(min(_TENSOR_SAMPLE_BYTES, last - at))
