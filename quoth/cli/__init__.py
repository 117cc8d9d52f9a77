"""The `quoth` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from ..errors import QuothError
from ..version import __version__
from . import ask, deploy, evaluate, extract, generate, prompt, review, serve, text, train
from .terminal import printable


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="quoth", description="Exact answers from a language model.")
    parser.add_argument("--version", action="version", version=f"quoth {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in (ask, extract, review, text, generate, prompt, serve, evaluate, train, deploy):
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    atexit.register(gc.freeze)  # or Python's last collection walks all of torch, for half a second
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(arguments.run(arguments) or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again on exit
        return 141
    except (QuothError, OSError) as error:
        print(f"quoth: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
