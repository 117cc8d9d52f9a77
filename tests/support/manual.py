"""Run as a script: the `quoth` commands on standard input, in one process, with a mock as the platform."""

import json
import sys

import openpyxl

import quoth
from quoth.cli import main
from quoth.deploying import steps
from support.hub import deploy_to


def run(command):
    """Before it trains on a workbook, a person checks its rows."""
    if command[0] == "train" and command[1].endswith(".xlsx"):
        book = openpyxl.load_workbook(command[1])
        for cell in book.active["B"][1:]:
            cell.value = "x"
        book.save(command[1])
    return main(command)


if __name__ == "__main__":
    assert "site" in quoth.__file__.split("/")
    deploy_to(sys.argv[1], setattr)
    # It takes a process each time, and `quoth check` is among the commands.
    steps.check_folder = lambda *_, **__: ([], dict.fromkeys(("model", "base_model", "tokenizer")))
    failed = [command for command in json.load(sys.stdin) if run(command)]
    sys.exit(f"Failed: {failed}" if failed else 0)
