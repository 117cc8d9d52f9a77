"""It trains as the person goes, and states only what random documents show."""

import json
import shutil
from pathlib import Path

import pytest
from support.command import quoth
from support.forms import FIELDS, form, write_forms, write_lines
from support.reviews import reviewing, store_of
from support.samples import DISTILBERT
from support.servers import wait_for

from quoth import Quoth
from quoth.annotations.store import Store
from quoth.review import fitting


@pytest.fixture
def forms(folder):
    labels = {line["file"]: line["labels"] for line in write_forms(folder, range(30))}
    (folder / "fields.json").rename("fields.json")
    return labels


def check_next(client, labels, count):
    names = [client.next()["name"] for _ in range(count)]
    for name in names:
        client.save(client.open(name), **labels[name])
    return names


def test_it_learns_in_the_background_and_changes_nothing_that_was_confirmed(folder, forms, monkeypatch):
    monkeypatch.setattr("quoth.review.retraining._QUIET_SECONDS", 0.3)
    with reviewing(folder, FIELDS, DISTILBERT) as client:
        monkeypatch.setattr("quoth.review.retraining.FEWEST_DOCUMENTS", 10**9)
        shutil.copy(store_of(folder), "early.sqlite")
        names = check_next(client, forms, 14)
        client.save(client.open(names[0]), shop="Quay Street")  # a slip, which the model will not repeat
        monkeypatch.setattr("quoth.review.retraining.FEWEST_DOCUMENTS", 3)
        figures = client.wait_for_training()["figures"]
        assert figures["documents"] == figures["random"] == 14 and 0.9 < figures["right"] < 1
        rows = client.exported()
        assert rows[names[0]]["shop"] == "Quay Street"
        assert all(row["mark"] == forms[name]["mark"] for name, row in rows.items()) and len(rows) == 30
    with reviewing(folder, FIELDS, DISTILBERT) as client:
        status = client.status()
        assert status["training"]["figures"] == figures and not status["training"]["behind"]
    shutil.copy(store_of(folder), "late.sqlite")
    shutil.copy("early.sqlite", store_of(folder))
    with reviewing(folder, FIELDS, DISTILBERT) as client:  # an older copy gets none of a later model's answers
        file = client.open(next(name for name in forms if name not in names))
        assert client.suggestions(file)["mark"]["model"] == f"{DISTILBERT}, training 0"
    shutil.copy("late.sqlite", store_of(folder))
    content, labels = form(99)
    assert Quoth(status["model"]).extract(content)["mark"].answer == labels["mark"]
    assert quoth("bundle", "bundle", "--model", status["model"]).code == 0
    assert not [*Path("bundle").rglob("*.sqlite")]
    scored = json.loads(quoth("eval", store_of(folder), "--model", status["model"], "--json").out)
    assert scored["questions"] == 14 * len(FIELDS)


def test_the_precision_rests_on_random_documents_that_were_checked_to_the_end(start, folder, forms):
    client = start(FIELDS)
    drawn = check_next(client, forms, 3)
    client.save(client.open(begun := client.next()["name"]), mark=forms[begun]["mark"])
    for name in [name for name in forms if name not in (*drawn, begun)][:14]:  # from the list
        client.save(client.open(name), **forms[name])
    store = Store(store_of(folder))
    assert {each.name for each in store.documents() if each.digest in store.sample()} == {*drawn}
    done = quoth("train", store_of(folder), "--model", DISTILBERT, "--out", "reader")
    assert "in 18 documents" in done.out and "drawn at random count for the precision: 3." in done.out
    assert "No cell is accepted" in done.out and Quoth("reader").extract(form(99)[0])["mark"].accepted is False


def test_a_model_that_was_trained_elsewhere_stays_until_a_new_one_does_as_well(start, folder, forms):
    write_lines("labels.jsonl", [{"file": f"docs/{name}", "labels": each} for name, each in [*forms.items()][:4]])
    assert quoth("train", "labels.jsonl", "--fields", "fields.json", "--model", DISTILBERT, "--out", "given").code == 0
    client = start(FIELDS, model="given")

    def check(names):
        for file in map(client.open, names):
            own = forms[file["name"]]
            cells = {name: {"after": 0, "labels": [{"typed": own[name]}], "shown": []} for name in FIELDS}
            client.json("PUT", f"{file['path']}/labels", {"fields": file["fields"], "cells": cells})
        return fitting.fit(str(store_of(folder)), "own", "given", None, 0.95, has_own=False)

    assert check([*forms][10:13]) == {"kept_given": True} and not Path("own").exists()
    assert check([*forms][13:20])["figures"]["documents"] == 10 and Path("own/quoth.json").exists()


def test_a_failed_training_is_named_and_the_review_goes_on(folder, forms, tiny):
    with reviewing(folder, FIELDS, tiny("roberta")) as client:
        (model := Path(client.status()["model"])).mkdir()
        (model / "mine.txt").write_text("Keep this.")
        check_next(client, forms, 3)
        assert "did not write" in wait_for(lambda: client.status()["training"].get("error"))
        assert client.suggestions(client.open(client.next()["name"])) and (model / "mine.txt").exists()
