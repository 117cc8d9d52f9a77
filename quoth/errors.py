"""The errors that Quoth raises on purpose."""


class QuothError(Exception):
    """Base class of every error that Quoth raises on purpose."""


class InputError(QuothError, ValueError):
    """The request is wrong. The message names the field and the fix."""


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
