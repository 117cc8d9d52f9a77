"""Exact answers from a language model: a span of the context, with offsets and a score."""

from typing import TYPE_CHECKING, Any

from .errors import InputError, LoadError, NumericError, OutOfMemoryError, QuothError, SettingsError, TimeLimitError
from .results import Answer, Evidence, Generation, Piece, Token, Windows
from .version import __version__ as __version__

if TYPE_CHECKING:
    from .api import Quoth
    from .endpoint import EndpointHandler

__all__ = [
    "Answer",
    "EndpointHandler",
    "Evidence",
    "Generation",
    "InputError",
    "LoadError",
    "NumericError",
    "OutOfMemoryError",
    "Piece",
    "Quoth",
    "QuothError",
    "SettingsError",
    "TimeLimitError",
    "Token",
    "Windows",
]


def __getattr__(name: str) -> Any:
    # These import torch, which takes seconds that `quoth --help` should not spend.
    if name == "Quoth":
        from .api import Quoth

        return Quoth
    if name == "EndpointHandler":
        from .endpoint import EndpointHandler

        return EndpointHandler
    raise AttributeError(f"module 'quoth' has no attribute {name!r}")
