"""A request that has been checked, and is ready to run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .. import checks
from ..engine.jobs import Job, T
from ..results import Generation, Piece

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    job: Job[Any]  # returns the JSON reply
    events: Callable[[Piece], list[Json]] | None = None  # set if the caller asked for a stream
    openai: bool = False
    asks: bool = False  # a question or a batch, rather than one generation


def shaped(job: Job[T], shape: Callable[[T], Any]) -> Job[Any]:
    return shape((yield from job))


def parameters_of(body: Mapping[str, Any]) -> dict[str, Any]:
    return {} if body.get("parameters") is None else dict(checks.mapping("parameters", body["parameters"]))


def flag(name: str, value: Any) -> bool:
    return value is not None and checks.boolean(name, value)


def finish_fields(result: Generation, names: Mapping[str, str]) -> Json:
    """Clients know no reason for a loop, so it is `length` with a flag beside it."""
    if result.finish_reason == "loop":
        return {"finish_reason": "length", "loop_detected": True}
    return {"finish_reason": names.get(result.finish_reason, result.finish_reason)}
