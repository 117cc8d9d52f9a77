"""A running `quoth review`, and calls to it as its page makes them."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import requests

from quoth.annotations.store import Store
from quoth.fields import parse_fields
from quoth.review.defining import follow_flag
from quoth.review.retraining import Plan
from quoth.review.routes import create_app
from quoth.review.session import Review
from quoth.server.access import Access

from .servers import free_port, running, wait_for


class Client:
    def __init__(self, url):
        self.url = url

    def call(self, method, path, body=None, **options):
        return requests.request(method, f"{self.url}/api/{path}", json=body, **options)

    def json(self, method, path, body=None):
        reply = self.call(method, path, body)
        assert reply.ok, reply.text
        return reply.json()

    def status(self):
        return self.json("GET", "status")

    def files(self):
        wait_for(lambda: not self.status()["listing"])
        return {each["name"]: each for each in self.json("GET", "files")["files"]}

    def states(self):
        return {name: each["state"] for name, each in self.files().items()}

    def open(self, name):
        file = self.json("GET", f"files/{self.files()[name]['id']}")
        return file | {"path": f"files/{file['id']}/{file.get('version')}"}

    def next(self, besides=None):
        wait_for(lambda: not self.status()["listing"])
        return self.json("POST", "next", {"besides": besides})

    def suggestions(self, file):
        def complete():
            found = self.json("GET", f"{file['path']}/suggestions")
            return found.keys() == file["cells"].keys() and found

        return wait_for(complete)

    def try_to_save(self, file, /, **cells):
        """A text is typed, and a list is sent as it is."""
        changes = {
            name: {"after": file["cells"][name]["id"], "labels": [{"typed": each}] if isinstance(each, str) else each}
            for name, each in cells.items()
        }
        reply = self.call("PUT", f"{file['path']}/labels", {"fields": file["fields"], "cells": changes})
        file["cells"] |= reply.json().get("cells", {})
        return reply

    def save(self, file, /, **cells):
        reply = self.try_to_save(file, **cells)
        assert reply.ok, reply.text
        return {name: each["labels"] for name, each in reply.json()["cells"].items()}

    def set_fields(self, fields, renamed=()):
        body = {"version": self.status()["fields"], "fields": [*fields.items()], "renamed": [*renamed]}
        return self.call("PUT", "fields", body)

    def export(self, kind, **options):
        def done():
            reply = self.call("POST", "export", {"format": kind, **options})
            assert reply.ok, reply.text
            return reply.status_code == 200 and reply.content

        return wait_for(done)

    def exported(self, **options):
        rows = map(json.loads, self.export("jsonl", **options).splitlines())
        return {row["file"]: row for row in rows}

    def wait_for_training(self):
        def settled():
            training = self.status()["training"]
            return not (training["running"] or training["behind"]) and training

        return wait_for(settled, 600)


def words(file, quote, nth=0):
    """A pick in a file that is shown as text."""
    at = -1
    for _ in range(nth + 1):
        at = file["text"].index(quote, at + 1)
    return {"picked": {"start": at, "end": at + len(quote)}}


def store_of(folder):
    return Path(folder, "quoth-review/labels.sqlite")


@contextlib.contextmanager
def reviewing(folder, fields, model, key=None):
    """In this process."""
    store_of(folder).parent.mkdir(exist_ok=True)
    store = Store(store_of(folder), create=True)
    if fields:
        follow_flag(store, parse_fields("fields", fields))
    review = Review(Path(folder), store, Plan(str(model), None, 0.95, str(model)))
    review.start()
    try:
        with running(create_app(review, Access(key))) as url:
            client = Client(url)
            client.review = review
            yield client
    finally:
        review.stop()


@contextlib.contextmanager
def review_process(*arguments, port=None, **options):
    """The command itself. Its messages are in `client.process.stderr`."""
    client = Client(f"http://127.0.0.1:{(port := port or free_port())}")
    command = [sys.executable, "-m", "quoth", "review", *map(str, arguments), "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as client.process:
        try:
            wait_for(lambda: client.process.poll() is not None or requests.get(client.url).ok)
            assert client.process.poll() is None, client.process.stderr.read()
            yield client
        finally:
            client.process.terminate()
