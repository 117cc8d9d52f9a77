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
    out, err = io.StringIO(), io.StringIO()
    piped = mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), piped:
        return Done(main([str(argument) for argument in arguments]), out.getvalue(), err.getvalue())
