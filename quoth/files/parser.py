"""Parsing files in a child process, which is killed when one takes too much, and whose work stops no other thread."""

import contextlib
import json
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Self

import psutil

from ..errors import InputError
from . import limits
from .contents import FileText
from .plain import read_bytes

_WATCH_SECONDS = 0.02


def _exchange(child: psutil.Popen, data: bytes, name: str) -> bytes:
    """Nothing, if the child has died."""
    with contextlib.suppress(OSError, ValueError):
        pickle.dump((data, name), child.stdin)
        child.stdin.flush()
        reply: bytes = child.stdout.readline()
        return reply if reply.endswith(b"\n") else b""
    return b""


def _excess(child: psutil.Popen, began: float) -> str | None:
    if time.monotonic() - began > limits.SECONDS:
        return f"{limits.SECONDS:g} seconds"
    with contextlib.suppress(psutil.Error):
        launched = child.children() if psutil.WINDOWS else []  # there, a virtual environment's Python starts another
        if sum(each.memory_info().rss for each in (child, *launched)) > limits.MEMORY_MB * 10**6:
            return f"{limits.MEMORY_MB:,} MB of memory"
    return None


class Parser:
    """One child serves file after file, and a new one takes over if it dies. Leaving the block ends its work."""

    def __init__(self) -> None:
        self._left = False
        self._child: psutil.Popen | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._left = True
        self._end()

    def _end(self) -> None:
        child, self._child = self._child, None
        if child:
            with contextlib.suppress(psutil.Error):
                child.kill()
            with contextlib.suppress(OSError), child:
                pass  # closes its pipes, and reaps it

    def _start(self) -> psutil.Popen:
        self._child = psutil.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a library's complaint may quote the file
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # so that Ctrl-C lets it finish
        )
        return self._child

    def parse_to_json(self, data: bytes, name: str) -> bytes:
        child, began, reply = self._child or self._start(), time.monotonic(), b""
        with ThreadPoolExecutor(1) as thread:
            try:
                exchange = thread.submit(_exchange, child, data, name)
                while not self._left and wait([exchange], _WATCH_SECONDS).not_done:
                    if limit := _excess(child, began):
                        raise InputError(f"{name} takes more than the limit of {limit} to read. Split it.")
                reply = b"" if self._left else exchange.result()
            finally:
                if not reply:
                    self._end()
        if not reply:
            raise InputError(f"{name} could not be read: it is damaged, or too large. Save it again, or split it.")
        if reply.startswith(b'"'):
            raise InputError(json.loads(reply))
        return reply

    def parse(self, data: bytes, name: str) -> FileText:
        found = json.loads(self.parse_to_json(data, name))
        return FileText(found["text"], tuple(found["page_starts"]), found["warning"])

    def read(self, file: Path) -> FileText:
        return self.parse(read_bytes(file), str(file))
