"""The errors that Quoth raises on purpose."""

from typing import Any


class QuothError(Exception):
    """Base class of every error that Quoth raises on purpose."""


class InputError(QuothError, ValueError):
    """The request is wrong. The message names the field and the fix."""


class ValidationError(QuothError, ValueError):
    """What a document says is not valid for the Pydantic model. `answers` has all that was read."""

    def __init__(self, message: str, answers: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.answers = answers or {}


class SettingsError(QuothError, ValueError):
    """A value in `quoth.json` or in a `QUOTH_*` variable is wrong."""


class LoadError(QuothError, RuntimeError):
    """The model or its tokenizer could not be loaded."""


class TimeLimitError(QuothError, ValueError):
    """`max_seconds` ran out. A `ValueError`, so that the platform does not report a crash."""


class NumericError(QuothError, ArithmeticError):
    """The model produced NaN or infinite logits."""


class OutOfMemoryError(QuothError, MemoryError):
    """This request needed more memory than the device had. The model is still usable."""
