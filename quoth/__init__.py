"""Exact answers from a language model: a span of the context, with offsets and a score."""

from typing import TYPE_CHECKING, Any

from .document import Block, Box, Cell, Document, Page, Word
from .errors import (
    InputError,
    LoadError,
    NumericError,
    OutOfMemoryError,
    QuothError,
    SettingsError,
    TimeLimitError,
    ValidationError,
)
from .results import Answer, Evidence, Generation, Piece, Token, Windows
from .version import __version__ as __version__

if TYPE_CHECKING:
    from .api import Quoth
    from .endpoint import EndpointHandler
    from .instances import answers_of
    from .parsers.reading import read

__all__ = [
    "Answer",
    "Block",
    "Box",
    "Cell",
    "Document",
    "EndpointHandler",
    "Evidence",
    "Generation",
    "InputError",
    "LoadError",
    "NumericError",
    "OutOfMemoryError",
    "Page",
    "Piece",
    "Quoth",
    "QuothError",
    "SettingsError",
    "TimeLimitError",
    "Token",
    "ValidationError",
    "Windows",
    "Word",
    "answers_of",
    "read",
]


def __getattr__(name: str) -> Any:
    # These import much of the package, which takes time that `quoth --help` should not spend.
    if name == "Quoth":
        from .api import Quoth

        return Quoth
    if name == "EndpointHandler":
        from .endpoint import EndpointHandler

        return EndpointHandler
    if name == "answers_of":
        from .instances import answers_of

        return answers_of
    if name == "read":
        from .parsers.reading import read

        return read
    raise AttributeError(f"module 'quoth' has no attribute {name!r}")
