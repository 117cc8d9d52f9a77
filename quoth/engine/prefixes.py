"""Prefix caching: the KV caches of text that was read lately, bounded in bytes."""

from collections import OrderedDict

import safetensors.torch
import torch
from torch import Tensor

from ..disk_cache import NOT_KEPT, DiskCache
from ..model.forking import fork_safe_lock
from .kvcache import KVCache

# The parts of a prompt, up to and including the one that a block holds.
Key = tuple[tuple[int, ...], ...]


class PrefixCache:
    """Blocks never change, and each reader gets a copy.

    A block is found only by the very parts that made it. So a hit gives bit for bit what reading
    would have given, and no reply depends on what was asked before.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self._blocks: OrderedDict[Key, dict[int, Tensor]] = OrderedDict()
        self._lock = fork_safe_lock()
        self._lasting: Key = ()
        self._disk = NOT_KEPT

    def keep_on_disk(self, key: Key, disk: DiskCache) -> None:
        """The blocks of this key outlast the process, unless there is to be no cache at all."""
        self._lasting, self._disk = key if disk.folder and self.limit else (), disk

    def _from_disk(self, key: Key) -> dict[int, Tensor] | None:
        if key != self._lasting[: len(key)] or (content := self._disk.get(f"prefix-{len(key)}", key)) is None:
            return None
        self._hold(key, block := {int(layer): each for layer, each in safetensors.torch.load(content).items()})
        return block

    def _touch(self, key: Key) -> None:
        # A block is useless without those before it, so they count as the more recently used.
        for length in range(len(key), 0, -1):
            if key[:length] in self._blocks:
                self._blocks.move_to_end(key[:length])

    def clear(self) -> None:
        with self._lock:
            self._blocks.clear()
            self.size = 0

    def restore(self, key: Key, kv_cache: KVCache, first: int) -> bool:
        with self._lock:
            block = self._blocks.get(key)
            self._touch(key)
        block = block or self._from_disk(key)
        for layer, stored in (block or {}).items():
            kv_cache.write(layer, first, stored)
        return block is not None

    def store(self, key: Key, kv_cache: KVCache, first: int) -> None:
        views = {layer: held[:, :, first : first + len(key[-1])] for layer, held in kv_cache.layers.items()}
        if key == self._lasting[: len(key)]:
            named = {str(layer): view.to(kv_cache.given_dtype).contiguous() for layer, view in views.items()}
            self._disk.put(f"prefix-{len(key)}", key, safetensors.torch.save(named))
        self._hold(key, views, kv_cache.given_dtype)

    def _hold(self, key: Key, views: dict[int, Tensor], dtype: torch.dtype | None = None) -> None:
        """With a `dtype`, it takes copies of that type."""
        size = sum(view.numel() * (dtype or view.dtype).itemsize for view in views.values())
        if size // len(key[-1]) * sum(map(len, key)) > self.limit:
            return
        with self._lock:
            self._touch(key)
            if key not in self._blocks:
                while self.size + size > self.limit:
                    self.size -= _size(self._blocks.popitem(last=False)[1])
                self._blocks[key] = {at: view.to(dtype, copy=True) if dtype else view for at, view in views.items()}
                self.size += size
                self._touch(key)


def _size(block: dict[int, Tensor]) -> int:
    return sum(tensor.nbytes for tensor in block.values())
