"""Run as a script: the `quoth` commands on standard input, in one process, with a mock as the platform."""

import functools
import json
import os
import sys
import threading

import openpyxl
import requests

import quoth
from quoth.cli import main
from quoth.deploying import steps
from quoth.server import listening
from support.hub import deploy_to
from support.reviews import Client


def check_in_the_browser(server, listener):
    """In place of serving until Ctrl-C: a person checks each file, and waits for the model."""
    (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
    client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}")
    client.call = functools.partial(client.call, headers={"X-API-Key": os.environ["QUOTH_API_KEY"]})
    assert "class Viewer" in requests.get(client.url).text
    for file in map(client.open, client.files()):
        client.save(file, **{name: [] for name in file["cells"]} | {"supplier": file["text"].splitlines()[0][2:]})
    assert "error" not in client.wait_for_training()
    server.should_exit = True
    thread.join()


def run(command):
    """Before it trains on a workbook, a person checks its rows."""
    if command[0] == "train" and command[1].endswith(".xlsx"):
        book = openpyxl.load_workbook(command[1])
        for cell in book.active["B"][1:]:
            cell.value = "x"
        book.save(command[1])
    return main([*command, "--port", "0", "--no-browser"] if command[0] == "review" else command)


if __name__ == "__main__":
    assert "site" in quoth.__file__.split("/")
    deploy_to(sys.argv[1], setattr)
    listening.run_until_stopped = check_in_the_browser
    # It takes a process each time, and `quoth check` is among the commands.
    steps.check_folder = lambda *_, **__: ([], dict.fromkeys(("model", "base_model", "tokenizer")))
    failed = [command for command in json.load(sys.stdin) if run(command)]
    sys.exit(f"Failed: {failed}" if failed else 0)
