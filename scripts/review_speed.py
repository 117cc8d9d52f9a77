"""Times `quoth review` on a large folder: python scripts/review_speed.py SET FILES...

SET is a folder as for business.py. Its files are repeated, each copy with other bytes, until there are so many. A
simulated reviewer then checks 30, making the calls that the page makes, and looks at each for five seconds.
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import requests
from business import ROOT

RESULTS = ROOT / "docs/results/review-speed.json"
_CHECKED, _LOOKING_SECONDS = 30, 5


class Page:
    def __init__(self, port: int) -> None:
        self._url, self._session = f"http://127.0.0.1:{port}/api", requests.Session()

    def call(self, method: str, path: str, body: Any = None) -> Any:
        reply = self._session.request(method, f"{self._url}/{path}", json=body)
        reply.raise_for_status()
        return reply.json() if "json" in reply.headers["Content-Type"] else reply.content

    def load_next(self) -> dict[str, Any]:
        file: dict[str, Any] = self.call("GET", f"files/{self.call('POST', 'next', {})['id']}")
        file["path"] = f"files/{file['id']}/{file['version']}"
        for part in ("pages", "words") if "pages" in file else ():
            self.call("GET", f"{file['path']}/{part}/1")
        return file

    def show(self, file: dict[str, Any]) -> None:
        """With all its answers."""
        self.call("GET", f"files/{file['id']}")
        query = "?wait=no"
        while len(self.call("GET", f"{file['path']}/suggestions{query}")) < len(file["cells"]):
            query = ""


def _checked(page: Page, file: dict[str, Any], labels: dict[str, Any]) -> Iterator[float]:
    """The seconds from confirming each document to having the next."""
    page.show(file)
    for _ in range(_CHECKED):
        until, ahead = time.monotonic() + _LOOKING_SECONDS, page.load_next()
        time.sleep(max(0, until - time.monotonic()))
        own = {
            name: each if isinstance(each, list) else [each] for name, each in labels[Path(file["name"]).name].items()
        }
        cells = {name: {"after": 0, "labels": [{"typed": e} for e in each if e]} for name, each in own.items()}
        page.call("PUT", f"{file['path']}/labels", {"fields": file["fields"], "cells": cells})
        page.show(file := ahead)
        yield time.monotonic() - until


def measure(data: Path, folder: Path, count: int) -> dict[str, float]:
    lines = [json.loads(line) for line in (data / "labels.jsonl").read_text().splitlines()]
    for at in range(count):
        source = data / lines[at % len(lines)]["file"]
        (copy := folder / str(at // len(lines)) / source.name).parent.mkdir(exist_ok=True)
        copy.write_bytes(source.read_bytes() + b"\n" * (at // len(lines)))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        page = Page(port := probe.getsockname()[1])
    command = ["review", folder, "--fields", data / "fields.json", "--port", port, "--no-browser"]
    began = time.monotonic()
    with psutil.Popen([sys.executable, "-m", "quoth", *map(str, command)], stderr=subprocess.PIPE) as process:
        try:
            process.stderr.readline()
            file, first = page.load_next(), time.monotonic() - began
            waits = [*_checked(page, file, {Path(each["file"]).name: each["labels"] for each in lines})]
            megabytes = process.memory_info().rss / 10**6
        finally:
            process.terminate()
    return {
        "first": first,
        "next": median(waits),
        "slow": sum(each > 1 for each in waits),
        "longest": max(waits),
        "megabytes": megabytes,
    }


def main(data: Path, counts: list[int]) -> None:
    results = {}
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            results[count] = {name: round(each, 2) for name, each in measure(data, Path(folder), count).items()}
        print(count, results[count], flush=True)
    RESULTS.write_text(json.dumps(results) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), [int(each) for each in sys.argv[2:]])
