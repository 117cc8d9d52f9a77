"""Prefix caching: the KV caches of text that was read lately, bounded in bytes."""

from collections import OrderedDict

from torch import Tensor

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
        for layer, stored in (block or {}).items():
            kv_cache.write(layer, first, stored)
        return block is not None

    def store(self, key: Key, kv_cache: KVCache, first: int) -> None:
        views = {layer: held[:, :, first : first + len(key[-1])] for layer, held in kv_cache.layers.items()}
        size = sum(view.numel() for view in views.values()) * kv_cache.given_dtype.itemsize
        if size // len(key[-1]) * sum(map(len, key)) > self.limit:
            return
        with self._lock:
            self._touch(key)
            if key not in self._blocks:
                while self.size + size > self.limit:
                    self.size -= _size(self._blocks.popitem(last=False)[1])
                self._blocks[key] = {layer: view.to(kv_cache.given_dtype, copy=True) for layer, view in views.items()}
                self.size += size
                self._touch(key)


def _size(block: dict[int, Tensor]) -> int:
    return sum(tensor.nbytes for tensor in block.values())
