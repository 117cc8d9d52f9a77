"""How much a server takes on."""

from dataclasses import dataclass

from ..checks import integer, option

STALL_SECONDS = 15  # how long a client may neither send its request nor read its reply


@dataclass(frozen=True)
class Limits:
    max_active: int = option(8, integer(1), "generations that run together, and as many questions")
    max_queue: int = option(64, integer(1), "requests that may be running or waiting; more get 429")
    max_body_mb: int = option(64, integer(1), "the largest request body; more gets 413")
    shutdown_seconds: int = option(90, integer(1), "how long accepted requests may go on after SIGTERM")

    @property
    def body_bytes(self) -> int:
        return self.max_body_mb * 2**20
