"""The process that parses files. It takes pickled files from its parent, and answers each with a line of JSON."""

import dataclasses
import json
import os
import pickle
import queue
import sys
import threading
from typing import Any

from ..errors import InputError
from .parsing import parse_file


def _listen(files: "queue.SimpleQueue[tuple[bytes, str]]") -> None:
    """Ends the work, even in the middle of a file, once the parent has gone."""
    try:
        while True:
            files.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _reply(data: bytes, name: str) -> Any:
    try:
        return dataclasses.asdict(parse_file(data, name))
    except InputError as error:
        return str(error)


def _main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8", errors="backslashreplace")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library may print
    files: queue.SimpleQueue[tuple[bytes, str]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(files,), daemon=True).start()
    try:
        while True:
            print(json.dumps(_reply(*files.get()), ensure_ascii=False), file=replies, flush=True)
    finally:
        os._exit(1)


if __name__ == "__main__":
    _main()
