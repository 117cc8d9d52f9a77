"""How much one file may take."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileLimits:
    memory_mb: int = 2000
    seconds: float = 300
    characters: int = 50_000_000
    pages: int = 10_000
    unpacked_mb: int = 120  # of an Office file's XML


LIMITS = FileLimits()
