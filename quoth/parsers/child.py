"""The process that parses files. It takes pickled calls from its parent, and sends back what each one returns."""

import os
import pickle
import sys
from collections.abc import Callable
from typing import Any

from ..errors import LoadError, QuothError
from ..machine import end_with, return_freed_memory
from . import progress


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
    end_with(parent)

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
