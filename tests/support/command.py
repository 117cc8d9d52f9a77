import contextlib
import io
from dataclasses import dataclass
from unittest import mock

from quoth.cli import main


@dataclass
class Done:
    code: int
    out: str
    err: str


def quoth(*arguments, stdin=b""):
    """Runs the command in this process."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    piped = mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), piped:
        code = main([str(argument) for argument in arguments])
    return Done(code, out.buffer.getvalue().decode(), err.getvalue())
