"""How much a server takes on."""

from dataclasses import dataclass

STALL_SECONDS = 15  # how long a client may neither send its request nor read its reply


@dataclass(frozen=True)
class Limits:
    max_active: int = 8
    max_queue: int = 64
    max_body_mb: int = 64
    shutdown_seconds: int = 90

    @property
    def body_bytes(self) -> int:
        return self.max_body_mb * 2**20
