"""Nothing that a person has corrected is lost."""

import contextlib
import json
import os
import shutil
import sqlite3
from pathlib import Path

import psutil
import pytest
from support.command import quoth
from support.reviews import review_process, store_of, words

from quoth import InputError
from quoth.annotations.store import Store
from quoth.evaluation.labels import load_labels

FIELDS = {"total": {"question": "What is the total?", "type": "money"}, "shop": "Which shop?"}
TABLE = {"lines": {"question": "Rows?", "columns": {"item": "What?", "price": {"question": "Cost?", "type": "money"}}}}
BILL = "Alder Tools\nNet: €12.50\nTotal: €12.50\n"


def texts(file):
    return {name: each["labels"] and [e["text"] for e in each["labels"]] for name, each in file["cells"].items()}


def labels_in(folder):
    return {(each.article, each.name): each for each in load_labels([store_of(folder)], None).examples}


def test_a_correction_is_stored_with_its_place_and_what_was_shown(start, folder):
    client = start(FIELDS, {"a.txt": BILL})
    file = client.open("a.txt")
    shown = [{"text": "Net", "place": {"start": 12, "end": 15}, "score": 0.4}]
    cell = {"after": 0, "labels": [words(file, "12.50", 1)], "shown": shown, "model": "generation 0"}
    client.json("PUT", f"{file['path']}/labels", {"fields": file["fields"], "cells": {"total": cell}})
    ((_, cells),) = Store(store_of(folder)).all_cells()
    assert [(e.text, e.score) for e in cells["total"].shown] == [("Net", 0.4)] and cells[
        "total"
    ].model == "generation 0"
    (example,) = labels_in(folder).values()
    assert example.occurrences == (((BILL.rindex("€"), len(BILL) - 1),),)
    assert example.values == ({"amount": 12.5, "currency": "EUR"},) and client.states() == {"a.txt": "started"}
    assert {each.stat().st_mode & 0o077 for each in store_of(folder).parent.glob("*.sqlite")} == {0}


def test_absent_differs_from_unchecked_and_a_step_can_be_taken_back(start, folder):
    client = start(FIELDS, {"a.txt": BILL})
    file = client.open("a.txt")
    client.save(file, total=[], shop="Alder Tools")
    assert client.states() == {"a.txt": "checked"} and labels_in(folder)["a.txt", "total"].answers == ()
    client.save(file, total=None)
    assert client.states() == {"a.txt": "started"} and [*labels_in(folder)] == [("a.txt", "shop")]


def test_a_second_tab_writes_over_nothing_and_gets_other_documents(start):
    client = start(FIELDS, {f"{name}.txt": BILL + name for name in "abc"})
    first, second = client.open("a.txt"), client.open("a.txt")
    client.save(first, shop="Alder")
    refused = client.try_to_save(second, total="12.50", shop="Tools")
    assert refused.status_code == 409 and "`shop` was changed in another tab" in refused.text
    client.save(second, total="12.50")
    assert texts(client.open("a.txt")) == {"total": ["12.50"], "shop": ["Alder"]}
    assert {client.next()["name"] for _ in "12"} == {"b.txt", "c.txt"}
    assert client.set_fields(FIELDS | {"due": "When?"}).ok
    assert client.try_to_save(first, shop="Tools").status_code == 409
    assert client.call("PUT", "fields", {"version": first["fields"], "fields": []}).status_code == 409


def test_labels_follow_a_moved_folder_and_a_renamed_file(start, folder):
    client = start(FIELDS, {"a.txt": BILL, "b.txt": "Birch"})
    client.save(client.open("a.txt"), total="12.50", shop="Alder Tools")
    start.stop()
    shutil.copytree(folder, moved := Path("moved"), copy_function=shutil.copyfile)
    shutil.rmtree(folder)
    (moved / "2025").mkdir()
    (moved / "a.txt").rename(moved / "2025/alder.txt")
    client = start(at=moved)
    assert client.states() == {"2025/alder.txt": "checked", "b.txt": "unchecked"}
    shutil.copy(store_of(moved), "alone.sqlite")
    assert len(load_labels([Path("alone.sqlite")], None).examples) == 2


def test_a_folder_that_moves_away_meanwhile_refuses_a_save_until_it_is_back(start, folder):
    client = start(FIELDS, {"a.txt": BILL})
    file = client.open("a.txt")
    folder.rename("away")
    assert client.try_to_save(file, shop="Alder").status_code == 507 and not folder.exists()
    Path("away").rename(folder)
    assert client.save(file, shop="Alder")["shop"][0]["text"] == "Alder"


def test_a_changed_file_is_offered_first_with_what_it_was(start, folder):
    client = start(FIELDS, {f"{name}.txt": BILL + name for name in "abcdef"})
    file = client.open("c.txt")
    client.save(file, total="12.50")
    (folder / "c.txt").write_text(BILL.replace("12.50", "99.00"))
    assert client.try_to_save(file, shop="Alder").json()["changed"]
    client = start()
    assert client.states()["c.txt"] == "changed" and client.next()["name"] == "c.txt"
    assert client.try_to_save(file, shop="Tools").status_code == 409
    now = client.open("c.txt")
    assert texts(now) == {"total": None, "shop": None} and now["earlier"]["shop"][0]["text"] == "Alder"
    assert client.exported()["c.txt"]["checked"] is False and "12.50" in labels_in(folder)["c.txt", "total"].context


def test_a_new_parser_finds_the_same_place(start, folder, monkeypatch):
    client = start(FIELDS, {"a.txt": BILL})
    client.save(file := client.open("a.txt"), total=[words(file, "12.50", 1)])
    start.stop()
    with contextlib.closing(sqlite3.connect(store_of(folder))) as database, database:  # as an older one had its text
        (label,) = json.loads(database.execute("SELECT labels FROM annotations").fetchone()[0])
        label["place"] |= {"start": BILL.index("€"), "end": BILL.index("€") + 6, "lead": "Net: €12.50 | Total: "}
        database.execute("UPDATE annotations SET labels = ?", (json.dumps([label]),))
    assert start().open("a.txt")["cells"]["total"]["labels"][0]["place"]["start"] == BILL.rindex("€")
    assert labels_in(folder)["a.txt", "total"].places[0][0] == BILL.rindex("€")


def test_labels_follow_renamed_fields_and_come_back_with_a_removed_one(start):
    client = start(FIELDS | TABLE, {"a.txt": BILL})
    row = [{"typed": "Net", "row": 0, "column": "item"}, {"typed": "12.50", "row": 0, "column": "price"}]
    client.save(client.open("a.txt"), total="12.50", shop="Alder", lines=row)
    columns = {"what": "What?", "price": TABLE["lines"]["columns"]["price"]}
    swapped = {"shop": FIELDS["total"], "total": "Who?", "rows": {"question": "Rows?", "columns": columns}}
    assert client.set_fields(
        swapped, [["total", "shop"], ["shop", "total"], ["lines", "rows"], ["lines", "item", "what"]]
    ).ok
    assert texts(file := client.open("a.txt")) == {"shop": ["12.50"], "total": ["Alder"], "rows": ["Net", "12.50"]}
    assert file["cells"]["rows"]["labels"][0]["column"] == "what" and file["state"] == "checked"
    assert client.set_fields({}).ok and client.states() == {"a.txt": "unchecked"}
    wider = {"question": "Rows?", "columns": columns | {"unit": "Unit?"}}
    assert client.set_fields(swapped | TABLE | {"rows": wider}).ok
    assert texts(file := client.open("a.txt")) == {"shop": ["12.50"], "total": ["Alder"], "rows": None, "lines": None}
    assert [each["text"] for each in file["earlier"]["rows"]] == ["Net", "12.50"]


def test_the_same_flag_keeps_what_was_changed_on_the_page(start):
    assert start(FIELDS).set_fields({"total": {"question": "How much?", "type": "money"}, "due": "When?"}).ok
    assert dict(start(FIELDS).json("GET", "fields")["fields"]).keys() == {"total", "due"}
    fields = dict(start(FIELDS | {"tax": "What tax?"}).json("GET", "fields")["fields"])
    assert [*fields] == ["total", "due", "tax"] and fields["total"]["question"] == "How much?"


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs a limit on the size of files")
def test_a_full_disk_and_a_kill_lose_nothing_that_was_saved(folder, tiny):
    Path("fields.json").write_text(json.dumps(FIELDS))
    (folder / "a.txt").write_text(BILL)
    (folder / "b.txt").write_text(BILL + "Thank you. " * 5000)
    with review_process(folder, "--fields", "fields.json", "--model", tiny("roberta")) as client:
        client.save(client.open("a.txt"), shop="Alder")
        file, process = client.open("b.txt"), psutil.Process(client.process.pid)
        second = quoth("review", folder, "--port", "0", "--no-browser")
        assert second.code == 1 and "Another `quoth review`" in second.err
        process.rlimit(psutil.RLIMIT_FSIZE, (store_of(folder).stat().st_size, psutil.RLIM_INFINITY))
        refused = client.try_to_save(file, shop="Tools")
        assert refused.status_code == 507 and "the disk has room" in refused.text
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        client.save(file, shop="Tools")
        children = process.children()
        process.kill()
        assert children and not psutil.wait_procs(children, 60)[1]
    with review_process(folder, "--model", tiny("roberta")) as client:
        assert [texts(client.open(name))["shop"] for name in ("a.txt", "b.txt")] == [["Alder"], ["Tools"]]
    assert sorted(os.listdir(store_of(folder).parent)) == ["cache.sqlite", "labels.sqlite"]


@pytest.mark.parametrize(
    ("change", "said"), [("user_version = 2", "newer Quoth"), ("application_id = 7", "not a file that `quoth review`")]
)
def test_another_file_is_refused_and_left_as_it_is(folder, change, said):
    Store(file := Path("labels.sqlite"), create=True)
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute(f"PRAGMA {change}")
    before = file.read_bytes()
    with pytest.raises(InputError, match=said):
        Store(file, create=True)
    assert said in quoth("train", file, "--out", "model").err and file.read_bytes() == before
