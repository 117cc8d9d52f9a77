"""`quoth text`: what Quoth sees in a file."""

import argparse
import json
import sys

from ..parsers.reading import read_for_command
from . import common
from .finding import file_named, warned
from .terminal import printable


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "text", run, "print the text that Quoth sees in a file", model=False)
    parser.add_argument("file", help="any that `ask` reads; - for standard input")
    parser.add_argument("--json", action="store_true", help="print the text, where its pages start, and the warning")


def run(arguments: argparse.Namespace) -> None:
    source = warned(read_for_command(file_named(arguments.file)))
    if arguments.json:
        print(json.dumps(source.text_to_dict()))
    elif sys.stdout.isatty():
        print(*map(printable, source.text.splitlines()), sep="\n")
    else:  # exactly, whatever the system's encoding and line ends, so that offsets fit it
        sys.stdout.buffer.write((source.text.removesuffix("\n") + "\n").encode())
