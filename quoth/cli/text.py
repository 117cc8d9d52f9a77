"""`quoth text`: what Quoth sees in a file."""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from ..files.contents import FileText
from ..files.parser import Parser
from . import common
from .terminal import note, printable


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "text", run, "print the text that Quoth sees in a file", model=False)
    parser.add_argument("file", help="any that `ask` reads; - for standard input")
    parser.add_argument("--json", action="store_true", help="print the text, where its pages start, and the warning")


def read_named(parser: Parser, name: str) -> FileText:
    source = parser.parse(sys.stdin.buffer.read(), "Standard input") if name == "-" else parser.read(Path(name))
    if source.warning:
        note(source.warning)
    return source


def run(arguments: argparse.Namespace) -> None:
    with Parser() as parser:
        source = read_named(parser, arguments.file)
    if arguments.json:
        print(json.dumps(dataclasses.asdict(source)))
    elif sys.stdout.isatty():
        print(*map(printable, source.text.splitlines()), sep="\n")
    else:  # exactly, whatever the system's encoding and line ends, so that offsets fit it
        sys.stdout.buffer.write((source.text.removesuffix("\n") + "\n").encode())
