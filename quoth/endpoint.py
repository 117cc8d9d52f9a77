"""The handler that Inference Endpoints calls."""

import copy
import logging
import os
from typing import Any

from .errors import InputError
from .loaded import log  # and with it torch, so that handler.py can name a package that is missing
from .runtime import Runtime
from .wire.platform import platform_call


def show_log() -> None:
    """The platform's log is the only place where an owner sees what was loaded."""
    if log.level == logging.NOTSET:
        log.setLevel(logging.INFO)
    if not log.hasHandlers():
        log.addHandler(logging.StreamHandler())


class EndpointHandler:
    """Loads the model at `path` once. Each call takes a request's JSON, and returns the reply's."""

    def __init__(self, path: str | os.PathLike[str] = "") -> None:
        show_log()
        self._runtime = Runtime(path, {})
        self._runtime.load()  # so that no request waits for it, and a broken model fails the start

    @property
    def info(self) -> dict[str, Any]:
        """What was really loaded."""
        return copy.deepcopy(self._runtime.info)

    def __call__(self, data: Any) -> Any:
        call = platform_call(self._runtime, data, self._runtime.deadline(served=True))
        if call.events is not None:
            raise InputError("`stream` is true, but a handler cannot stream. Leave it out, or run `quoth serve`.")
        return self._runtime.run(call.job)
