"""The process that parses files. It takes pickled calls from its parent, and sends back what each one returns."""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import psutil

from ..errors import LoadError, QuothError
from ..machine import return_freed_memory
from . import progress

_WATCH_SECONDS = 0.2


def _end_with(parent: psutil.Process) -> None:
    """Even in the middle of a file. A thread that waited on standard input would make imports hang on Windows."""
    try:
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    finally:
        os._exit(0)


def _result(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except QuothError as error:
        return error
    except ModuleNotFoundError as error:  # the platform's default image starts even if the install failed
        return LoadError(f"Quoth needs `{error.name}` to read this file. Run `pip install -r requirements.txt`.")


def _main(parent: int) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library may print
    threading.Thread(target=_end_with, args=(psutil.Process(parent),), daemon=True).start()

    def send(message: Any) -> None:
        pickle.dump(message, replies)
        replies.flush()

    progress.listeners.append(send)
    try:
        while True:
            result = _result(pickle.load(sys.stdin.buffer))
            return_freed_memory()  # the parent ends a child that holds much
            send(result)
            del result
    finally:
        os._exit(1)


if __name__ == "__main__":
    _main(int(sys.argv[1]))
