"""Quantized weights as one safetensors file, which is used where it lies.

The library's writer would copy the whole model, and neither it nor its reader aligns tensors to cache lines or lets
go of pages. The format itself is only a JSON header before the bytes.
"""

import importlib.metadata
import json
import mmap
import os
import weakref
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xxhash
from torch import Tensor, nn

from ..compiled.layout import Rounded
from .kernels import Kernel
from .linear import Parts

VERSION = 1  # raise it when the layout, the rounding or the sample changes
_VERSION_KEY = "quoth_quantized"
_NAMES = {torch.int8: "I8", torch.int32: "I32", torch.float32: "F32", torch.float16: "F16", torch.bfloat16: "BF16"}
_DTYPES = {name: dtype for dtype, name in _NAMES.items()}
_LINE, _STRETCH = 64, 2**26


class Unusable(Exception):
    """Says why a file is no good."""


def _bytes_of(tensor: Tensor) -> memoryview:
    return tensor.contiguous().view(-1).view(torch.uint8).numpy().data


def _checksum(header: dict[str, Any], pieces: Iterable[memoryview]) -> str:
    digest = xxhash.xxh3_128(json.dumps(header, sort_keys=True).encode())
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


class _Table(nn.Module):
    """Embeddings, read from the file a row at a time. Through the mapping, each row would bring 2 MB of others."""

    def __init__(self, rows: Tensor, file: int, offset: int) -> None:
        super().__init__()
        self.rows, self._file, self._offset = nn.Parameter(rows, requires_grad=False), os.dup(file), offset
        weakref.finalize(self, os.close, self._file)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, ids: list[int]) -> Tensor:
        if not 0 <= min(ids) <= max(ids) < len(self):
            raise IndexError("a token is not in the model's vocabulary")
        size, (distinct, places) = self.rows[0].nbytes, np.unique(ids, return_inverse=True)
        content = bytearray().join([os.pread(self._file, size, self._offset + id_ * size) for id_ in distinct.tolist()])
        rows = torch.frombuffer(content, dtype=self.rows.dtype).view(len(distinct), -1)
        return rows.index_select(0, torch.from_numpy(places))


class Quantized:
    """A model's tensors, and `notes`: whatever else it takes to run them."""

    def __init__(self, tensors: dict[str, Any], notes: dict[str, Any], mapping: mmap.mmap | None = None) -> None:
        """A layer's tensors are named `layer:field`, after those of `Rounded`. notes["shapes"] lists the layers."""
        self.tensors, self.notes, self._mapping = tensors, notes, mapping
        self.checksum: str | None = None  # once they are read from a file

    def _let_go(self) -> None:
        """The pages stay in the system's cache, and come back when they are next read."""
        if self._mapping is not None and hasattr(mmap, "MADV_DONTNEED"):
            self._mapping.madvise(mmap.MADV_DONTNEED)

    def take(self, kernel: Kernel) -> Parts:
        """Empties this a layer at a time, since torch's kernels keep a copy of their own."""
        parts: Parts = {}
        for name, (outputs, inputs) in self.notes["shapes"].items():
            rounded = Rounded(*(self.tensors.pop(f"{name}:{field}") for field in Rounded._fields))
            parts[name] = kernel.linear((outputs, inputs), rounded)
            self._let_go()
        return parts | self.tensors

    def write(self, file: Path, key: str) -> None:
        tensors = dict(
            sorted(self.tensors.items(), key=lambda named: (named[1].nbytes % _LINE > 0, -named[1].itemsize))
        )
        metadata = {"format": "pt", _VERSION_KEY: str(VERSION), "key": key, "notes": json.dumps(self.notes)}
        header: dict[str, Any] = {"__metadata__": metadata}
        end = 0
        for name, tensor in tensors.items():
            start, end = end, end + tensor.nbytes
            header[name] = {"dtype": _NAMES[tensor.dtype], "shape": [*tensor.shape], "data_offsets": [start, end]}
        metadata["checksum"] = _checksum(header, map(_bytes_of, tensors.values()))
        text = json.dumps(header).encode()
        text += b" " * (-(8 + len(text)) % _LINE)
        with file.open("wb") as stream:
            stream.writelines([len(text).to_bytes(8, "little"), text])
            stream.writelines(map(_bytes_of, tensors.values()))

    @classmethod
    def read(cls, file: Path, keys: Collection[str]) -> "Quantized":
        """Every byte is checked."""
        try:
            with file.open("rb") as stream:
                return cls._mapped(stream.fileno(), keys)
        except OSError as error:
            raise Unusable(f"cannot be read ({error.strerror})") from None
        except (ValueError, LookupError, TypeError) as error:
            raise Unusable(f"is damaged ({error})") from None

    @classmethod
    def _mapped(cls, file: int, keys: Collection[str]) -> "Quantized":
        mapping = mmap.mmap(file, 0, access=mmap.ACCESS_COPY)
        first = 8 + int.from_bytes(mapping[:8], "little")
        if first > _STRETCH:
            raise ValueError("it has no header")
        header = json.loads(mapping[8:first])
        metadata = header["__metadata__"]
        if metadata[_VERSION_KEY] != str(VERSION) or metadata["key"] not in keys:
            raise Unusable("is for another model, kernel or version of Quoth")
        found = cls({}, json.loads(metadata["notes"]), mapping)
        found.checksum = metadata.pop("checksum")
        if _checksum(header, found._stretches(memoryview(mapping)[first:])) != found.checksum:
            raise ValueError("its checksum is wrong")
        if (made_with := found.notes["transformers"]) and made_with != importlib.metadata.version("transformers"):
            raise Unusable("names the layers as another version of transformers does")
        del header["__metadata__"]
        for name, entry in header.items():
            start, end = (first + offset for offset in entry["data_offsets"])
            tensor = torch.frombuffer(memoryview(mapping)[start:end], dtype=_DTYPES[entry["dtype"]]).view(
                entry["shape"]
            )
            found.tensors[name] = (
                _Table(tensor, file, start) if name == "embeddings" and hasattr(os, "pread") else tensor
            )
        return found

    def _stretches(self, content: memoryview) -> Iterable[memoryview]:
        for at in range(0, len(content), _STRETCH):
            yield content[at : at + _STRETCH]
            self._let_go()
