"""Reading one file in a process of its own, which can be killed, and whose work stops no other thread."""

import dataclasses
import json
import os
import subprocess
import sys

from ..errors import InputError
from .parsing import parse_file

_REFUSED = 3


class Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a library's complaint may quote the file
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # so that Ctrl-C lets it finish
        )

    def read(self, data: bytes, name: str) -> bytes:
        """The `FileText`, as JSON."""
        output = self._process.communicate(json.dumps(name).encode() + b"\n" + data)[0]
        if self._process.returncode == _REFUSED:
            raise InputError(json.loads(output))
        if self._process.returncode:
            raise InputError(f"{name} could not be read: it is damaged, or too large. Save it again, or split it.")
        return output

    def kill(self) -> None:
        self._process.kill()


def _main() -> int:
    name = json.loads(sys.stdin.buffer.readline())
    try:
        sys.stdout.write(json.dumps(dataclasses.asdict(parse_file(sys.stdin.buffer.read(), name))))
    except InputError as error:
        sys.stdout.write(json.dumps(str(error)))
        return _REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(_main())
