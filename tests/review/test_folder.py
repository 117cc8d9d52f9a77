"""What is served of a folder, and to whom."""

import io
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support.command import quoth
from support.documents import changed, lines, paragraph, pdf, word
from support.scans import photo, stored
from support.servers import wait_for

from quoth.cli.finding import find_files
from quoth.review.catalog import Catalog

FIELDS = {"total": {"question": "What is the total?", "type": "money"}}


def test_each_file_that_cannot_be_read_is_listed_with_its_cause(start, folder):
    Path("secret.txt").write_text("The PIN is 4410.")
    (folder / "link.txt").symlink_to("../secret.txt")
    (folder / "linked").symlink_to("..")
    (folder / "broken.txt").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.txt")
    files = {"empty.pdf": "", "locked.pdf": pdf(lines("Hi"), encrypt="x"), "a.zip": "PK", "fine.txt": "Total: $5"}
    client = start(FIELDS, files | {".hidden.txt": "x", "~$lock.docx": "x", os.fsdecode(b"caf\xe9.txt"): "Total: $6"})
    rows, listed = client.exported(), client.files()
    causes = {"link.txt": "outside the folder", "broken.txt": "No such file", "pipe.txt": "no ordinary file"}
    causes |= {"empty.pdf": "it is empty", "locked.pdf": "password", "a.zip": "not of a type"}
    assert listed.keys() == rows.keys() == {*causes, "fine.txt", "caf\\udce9.txt"}
    for name, cause in causes.items():
        assert cause in listed[name]["error"] and cause in rows[name]["notes"] and "text" not in client.open(name)
    assert {client.next()["name"] for _ in range(4)} == {"fine.txt", "caf\\udce9.txt"}
    (folder / "empty.pdf").write_bytes(pdf(lines("Total: $7")))
    assert client.open("empty.pdf")["state"] == "unchecked"


def test_a_file_that_becomes_a_link_is_not_followed(start, folder):
    client = start(FIELDS, {"a.txt": "Total: $5"})
    client.open("a.txt")
    Path("secret.txt").write_text("The PIN is 4410.")
    (folder / "a.txt").unlink()
    (folder / "a.txt").symlink_to("../secret.txt")
    assert "4410" not in str(file := client.open("a.txt")) and "outside the folder" in file["error"]
    for path in ("files/a.txt", "files/..%2Fsecret.txt", "../docs/a.txt", "../quoth-review/labels.sqlite"):
        assert client.call("GET", path).status_code == 404


def test_the_servers_rules_for_hosts_and_keys_hold(start):
    client = start(FIELDS, {"a.txt": "Total: $5"})
    for headers in ({"Host": "other.example"}, {"Origin": "http://other.example"}, {"Sec-Fetch-Site": "cross-site"}):
        assert client.call("GET", "files", headers=headers).status_code == 403
    client = start(key="secret")
    page = requests.get(client.url)
    assert "a.txt" not in page.text and "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert client.call("GET", "files").status_code == client.call("POST", "export").status_code == 401
    assert client.call("GET", "files", headers={"X-API-Key": "secret"}).headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["docs", "--host", "0.0.0.0"], "Set QUOTH_API_KEY"),
        (["nowhere"], "nowhere is not a folder"),
        (["docs", "--out", "docs"], "did not write"),
        (["docs", "--fields", "fields.json"], "two columns named `file`"),
        (["docs", "--labels", "fields.json"], "Give `--fields`"),
        (["docs", "--fields", "invoice", "--labels", "fields.json"], "must be a sheet"),
        (["docs", "--locale", "nowhere"], "`locale` must be"),
    ],
)
def test_a_bad_command_names_its_fix(folder, arguments, said):
    (folder / "a.txt").write_text("Hi")
    Path("fields.json").write_text('{"file": "Which?"}'.replace("file", "file" if "two" in said else "name"))
    done = quoth("review", *arguments, "--port", "0", "--no-browser")
    assert done.code == 1 and said in done.err


def test_the_reviews_own_folder_is_no_document(start, folder):
    client = start(FIELDS, {"a.txt": "Total: $5"})
    (folder / "quoth-review/model").mkdir()
    (folder / "quoth-review/model/README.md").write_text("A model card.")
    assert [*client.exported()] == ["a.txt"] and find_files([folder], []) == [folder / "a.txt"]


def test_of_many_files_only_the_next_few_are_opened(start, monkeypatch):
    opened, content = set(), Catalog.content
    monkeypatch.setattr(Catalog, "content", lambda self, entry: opened.add(entry.name) or content(self, entry))
    client = start(FIELDS, {f"{at:04}.txt": f"Total: ${at}" for at in range(2000)})
    wait_for(lambda: client.status()["counts"]["unchecked"] == 2000)
    first = client.next()
    second = client.next(first["id"])
    wait_for(lambda: client.review.catalog.reading(client.review.catalog.entry(second["id"])))
    assert {first["name"], second["name"]} <= opened and len(opened) <= 5
    found = client.json("GET", "files?name=19&after=1900.txt")
    assert [each["name"] for each in found["files"]] == [f"{at}.txt" for at in range(1901, 2000)] and not found["more"]


def _ink_in(picture, box, angle):
    """The share of dark pixels under a box, in a page that was turned upright."""
    pixels = np.array(Image.open(io.BytesIO(picture)).convert("L").rotate(-angle, expand=True)) < 128
    height, width = pixels.shape
    return pixels[
        int(box["top"] * height) : int(box["bottom"] * height), int(box["left"] * width) : int(box["right"] * width)
    ].mean()


@pytest.mark.parametrize("name", ["plain.pdf", "turned.pdf", "cropped.pdf", "photo.jpg", "sideways.png", "two.tiff"])
def test_each_word_has_its_box_on_the_picture_of_its_page(start, name):
    two = pdf(lines("First page"), lines("Total due 44.15"))
    content = {
        "plain.pdf": lambda: two,
        "turned.pdf": lambda: changed(two, 1, 90),
        "cropped.pdf": lambda: changed(two, 1, crop=(40, 500, 400, 800)),
        "photo.jpg": lambda: stored(photo(), "JPEG"),
        "sideways.png": lambda: stored(photo().rotate(90, expand=True)),
        "two.tiff": lambda: stored(
            photo([(30, 190, "Lowther Plumbing")]), "TIFF", save_all=True, append_images=[photo()]
        ),
    }[name]()
    client = start(FIELDS, {name: content})
    file = client.open(name)
    number, angle = len(file["pages"]), file["pages"][-1]["angle"]
    total = next(each for each in client.json("GET", f"{file['path']}/words/{number}") if each["text"] == "44.15")
    picture = client.call("GET", f"{file['path']}/pages/{number}").content
    assert _ink_in(picture, total, angle) > 0.1 and bool(angle) == (name in ("turned.pdf", "sideways.png"))
    (label,) = client.save(file, total=[{"picked": total}])["total"]
    assert label["value"]["amount"] == 44.15 and label["place"]["page"] == number
    for path in (f"pages/{number + 1}", "pages/0", "words/9", "pages/x"):
        assert client.call("GET", f"{file['path']}/{path}").status_code == 422


def test_a_file_with_no_boxes_is_text(start):
    client = start(FIELDS, {"a.docx": word(paragraph("Total: &lt;b>$5&lt;/b>"))})
    assert client.open("a.docx")["text"] == "Total: <b>$5</b>"


def test_a_model_that_does_not_load_is_named_and_labels_are_still_taken(start, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text("{}")
    client = start(FIELDS, {"a.txt": "Total: $5", "b.txt": "Total: $6"}, model=tmp_path / "model")
    file = client.open("a.txt")
    assert client.suggestions(file)["total"]["error"] == client.status()["failure"]
    client.save(file, total="5")
    assert client.exported(only_checked=True)["a.txt"]["total"] == 5
    assert "without a model" in client.call("POST", "export", {"format": "csv"}).text


def test_no_request_fails_the_server_or_spoils_the_labels(start):
    table = {"question": "Rows?", "columns": {"a": FIELDS["total"], "b": {"question": "B?", "choices": ["x", "y"]}}}
    client = start(FIELDS | {"rows": table, "day": {"question": "When?", "type": "date"}}, {"a.txt": "Total: $5 on x"})
    of_a_label = ["text", "value", "place", "picked", "typed", "row", "column"]
    keys = st.sampled_from([*of_a_label, "start", "end", "boxes", "page", "amount", "currency"])
    leaves = (
        st.none()
        | st.booleans()
        | st.integers(-1, 14)
        | st.sampled_from(["a", "b", "x", "5", "", "\ud800", 1e400, 10**30])
    )
    values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=4))
    base = {"text": "x", "row": 0, "column": "a"}

    @settings(max_examples=150)
    @given(st.sampled_from(["total", "rows", "day"]), st.dictionaries(keys, values, max_size=2))
    def attempt(name, label):
        file = client.open("a.txt")
        cell = {"after": file["cells"][name]["id"], "labels": [base | label]}
        body = {"fields": file["fields"], "cells": {name: cell}}
        sent = requests.put(f"{client.url}/api/{file['path']}/labels", json.dumps(body))
        assert sent.status_code in (200, 422) and (not sent.ok or client.export("csv"))

    attempt()
    for body in ([], {"fields": 3}, {"fields": [[1]]}, {"fields": [["a", "A?"], ["a", "B?"]]}, {"renamed": [[]]}):
        assert client.call("PUT", "fields", body and body | {"version": client.status()["fields"]}).status_code == 422


def test_the_page_is_served_without_waiting_for_torch(folder):
    stop = "quoth.review.session.Review.start = lambda _: sys.exit('torch' in sys.modules)"
    code = f"import sys, quoth.cli, quoth.review.session; {stop}; quoth.cli.main(['review', 'docs', '--port', '0'])"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0 and Path("docs/quoth-review").is_dir()


def test_it_stops_cleanly_while_the_folder_is_still_being_listed(start, monkeypatch):
    listed = threading.Event()
    monkeypatch.setattr(Catalog, "scan", lambda _: listed.wait())
    assert start(FIELDS).status()["listing"]
    start.stop()
    listed.set()
