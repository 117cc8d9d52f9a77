"""What one start works out and the next can read: compiled kernels, a tokenizer, the KV cache of a prompt's head."""

import contextlib
import functools
import importlib.metadata
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import xxhash

from .version import __version__
from .writing import scratch_folder

_DIGEST_BYTES, _OTHERS_MAY_WRITE = 16, 0o022


@functools.cache
def _makers() -> bytes:
    """A digest of the code that makes such things, so that no change to it can leave a stale one in use."""
    digest = xxhash.xxh3_128(__version__.encode())
    for part in ("compiled", "engine", "generation", "model"):
        for file in sorted(Path(__file__).with_name(part).glob("*.py")):
            digest.update(file.read_bytes())
    for library in ("llvmlite", "tokenizers", "torch", "transformers"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            digest.update(importlib.metadata.version(library).encode())
    return digest.digest()


def _is_ours(stat: os.stat_result) -> bool:
    """A kernel is machine code, and a cache may be shared with other people."""
    return not hasattr(os, "getuid") or (stat.st_uid == os.getuid() and not stat.st_mode & _OTHERS_MAY_WRITE)


@dataclass(frozen=True)
class DiskCache:
    """A file that is missing, stale or damaged costs only time. With no `folder`, nothing is kept."""

    folder: Path | None = None
    key: str = ""  # what all of its files depend on

    def _digest(self, key: object, content: bytes | memoryview) -> bytes:
        digest = xxhash.xxh3_128(_makers() + repr((self.key, key)).encode())
        digest.update(content)
        return digest.digest()

    def get(self, name: str, key: object) -> bytes | None:
        if self.folder is None:
            return None
        try:
            with (self.folder / f"{name}.kept").open("rb", buffering=0) as stream:
                if not _is_ours(os.fstat(stream.fileno())):
                    return None
                digest, content = stream.read(_DIGEST_BYTES), stream.readall()
        except OSError:
            return None
        return content if digest == self._digest(key, content) else None

    def put(self, name: str, key: object, content: bytes) -> None:
        if self.folder is not None:
            with contextlib.suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)
                with scratch_folder(self.folder) as scratch:
                    (draft := scratch / f"{name}.kept").write_bytes(self._digest(key, content) + content)
                    draft.chmod(0o644)
                    draft.replace(self.folder / draft.name)

    def remember(self, name: str, key: object, make: Callable[[], bytes]) -> bytes:
        if (content := self.get(name, key)) is None:
            self.put(name, key, content := make())
        return content


NOT_KEPT = DiskCache()
