"""The real huggingface_hub client against a mock of the platform."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import quoth
from support.hub import TOKEN, deploy_to
from support.invoices import read_sheet, write_invoices, write_sheet
from support.samples import ROBERTA, ROOT

from handler import EndpointHandler
from quoth.deploying import check, publish, steps


@pytest.fixture
def deploy(hub, tiny, monkeypatch):
    deploy_to(hub.url, monkeypatch.setattr)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    # The check takes seconds, and has tests of its own. The first test here puts it back.
    monkeypatch.setattr(
        steps, "check_folder", lambda *_, **__: ([], {"model": "maker/model", "base_model": None, "tokenizer": None})
    )

    def run(*flags, stdin=b"", yes=True):
        done = quoth("deploy", "--model", tiny(), "--name", "reader", *flags, *["--yes"] * yes, stdin=stdin)
        assert os.environ["HF_TOKEN"] not in done.out + done.err
        return done

    return run


def test_from_a_model_to_a_working_curl_line(hub, deploy, monkeypatch):
    monkeypatch.setattr(steps, "check_folder", check.check_folder)
    hub.busy = [503]
    done = deploy(stdin=b"y\n", yes=False)
    assert done.code == 0 and "billed by the hour" in done.err and "initializing" in done.err, done.err
    assert hub.private and {"handler.py", "README.md", "quoth.json", "model/model.safetensors"} <= set(hub.files)
    ((_, created),) = hub.changes
    assert (created["type"], created["compute"]["scaling"]["minReplica"]) == ("authenticated", 0)
    assert (created["model"]["revision"], created["model"]["image"]) == (hub.sha, {"huggingface": {}})
    variables = {"HF_SERVE_LOGGING_LEVEL": "WARNING", "QUOTH_BEHIND_PROXY": "1", "TRUST_REMOTE_CODE": "1"}
    assert created["model"]["env"] == variables
    assert "trust_remote_code" not in json.loads(hub.files["quoth.json"]) and "secrets" not in created["model"]
    assert json.loads(subprocess.run(done.out, shell=True, capture_output=True).stdout)["answer"] == "Mara Ellison"


def test_running_it_twice_changes_nothing_and_a_change_updates(hub, deploy):
    deploy()
    hub.endpoint["model"]["env"]["OWNERS"] = "kept"
    assert deploy(yes=False).code == 0 and (hub.commits, len(hub.changes)) == (1, 1)
    flags = ("--endpoint", "gpu", "--image", "registry.example/quoth:1")
    assert deploy(*flags, yes=False).code == 1 and len(hub.changes) == 1
    assert deploy(*flags).code == deploy(*flags).code == 0
    assert [kind for kind, _ in hub.changes] == ["create", "update"]
    assert hub.endpoint["model"]["image"]["custom"] == {
        "url": "registry.example/quoth:1",
        "port": 8080,
        "healthRoute": "/health",
    }
    assert (hub.endpoint["compute"]["instanceType"], hub.endpoint["model"]["env"]["OWNERS"]) == ("nvidia-t4", "kept")
    hub.record(
        "Deploy with Quoth", {"quoth/gone.py": b"", "MANIFEST.txt": hub.files["MANIFEST.txt"] + b"quoth/gone.py"}
    )
    assert deploy().code == 0 and hub.endpoint["model"]["image"] == {"huggingface": {}}
    assert "quoth/gone.py" not in hub.files and hub.endpoint["model"]["revision"] == hub.sha


def test_a_sleeping_endpoint_is_left_asleep_and_a_paused_one_resumes(hub, deploy):
    deploy()
    hub.endpoint["status"]["state"], hub.busy = "scaledToZero", [503]
    assert deploy().code == 0 and hub.busy
    hub.endpoint["status"]["state"] = "paused"
    assert deploy().code == 0 and hub.changes[-1][0] == "resume"


def test_nothing_starts_without_a_yes_and_a_dry_run_uses_no_network(hub, deploy):
    plan = deploy("--dry-run", "--endpoint", ROOT / "quoth/presets/endpoint.cpu.json")
    assert plan.code == 0 and "intel-spr x4" in plan.out and hub.calls == 0
    assert "--yes" in deploy(yes=False).err and hub.files is None and not hub.changes


def test_a_bad_token_is_explained_and_never_printed(deploy, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_wrongTokenForTests")
    for flags in ([], ["--namespace", "ana"]):
        done = deploy(*flags)
        assert done.code == 1 and "401" in done.err and "hf auth login" in done.err


@pytest.mark.parametrize(
    ("route", "status", "message"),
    [("create", 409, "Name already taken"), ("create", 403, "Payment method required"), ("store", 400, "storage")],
)
def test_a_refusal_shows_the_platforms_message_and_a_rerun_finishes(hub, deploy, route, status, message):
    hub.refuse[route] = status, message
    done = deploy()
    assert done.code == 1 and (message in done.err or route == "store") and not hub.changes
    hub.refuse.clear()
    assert deploy().code == 0 and hub.commits == 1


def test_an_upload_that_is_cut_off_leaves_the_repository_whole(hub, deploy, monkeypatch):
    def hang_up(*_, **__):
        raise ConnectionResetError("Connection reset by peer")

    with monkeypatch.context() as patch:
        patch.setattr("huggingface_hub.lfs._upload_single_part", hang_up)
        done = deploy()
    assert done.code == 1 and "run the command again" in done.err and hub.files == {} and not hub.changes
    assert deploy().code == 0


@pytest.mark.parametrize(
    ("states", "said"), [(["failed"], "no space left on device"), (["initializing"], "hf endpoints pause reader")]
)
def test_a_failed_build_and_a_timeout(hub, deploy, states, said):
    hub.states = states
    done = deploy("--timeout", 1)
    assert done.code == 1 and said in done.err and not done.out


def test_what_others_put_in_the_repository_stays(hub, deploy, tiny):
    deploy()
    hub.record("Add notes", {"model/notes.txt": b"mine"})
    assert deploy("--model", tiny("gpt2")).code == 0 and hub.files["model/notes.txt"] == b"mine"
    hub.record("Update README.md", {"README.md": b"Our card"})
    before = dict(hub.files)
    done = deploy()
    assert done.code == 1 and "README.md" in done.err and hub.files == before


@pytest.mark.parametrize(
    ("files", "private"),
    [({"model.safetensors": b"mine"}, True), ({"MANIFEST.txt": b"model/a", "model/a": b"mine"}, True), ({}, False)],
)
def test_a_public_or_foreign_repository_is_left_alone(hub, deploy, files, private):
    hub.files, hub.private = files, private
    assert "left as it is" in deploy().err and not hub.commits


def test_a_gated_model_needs_a_read_token_which_becomes_a_secret(hub, deploy, monkeypatch):
    hub.restricted.add("maker/model")
    assert "--weights" in deploy().err and not hub.changes
    for token in ("hf_readOne", "hf_readOne", "hf_readTwo"):
        monkeypatch.setenv("QUOTH_READ_TOKEN", token)
        assert token not in deploy().err
    assert [change["model"]["secrets"] for _, change in hub.changes] == [
        {"HF_TOKEN": "hf_readOne"},
        {"HF_TOKEN": "hf_readTwo"},
    ]


def test_check_smoke_tests_a_url_and_keeps_the_hub_token_to_itself(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    done = quoth("check", f"{hub.url}/live")
    assert done.code == 1 and "HTTP 401" in done.out and "QUOTH_API_KEY" in done.out
    monkeypatch.setenv("QUOTH_API_KEY", TOKEN)
    done = quoth("check", f"{hub.url}/live")
    assert done.code == 0 and 'Reply: {"answer": "Mara Ellison"' in done.out
    hub.handler = lambda _: [{"generated_text": "Well, Mara"}]
    assert "not an exact quote" in quoth("check", f"{hub.url}/live").out


@pytest.mark.parametrize("example", sorted((ROOT / "docs/examples").glob("with_*")), ids=lambda path: path.name)
def test_the_examples_for_apps_wait_out_503_and_429(hub, example):
    hub.busy = [503, 429]
    command = [sys.executable if example.suffix == ".py" else "node", Path(example)]
    variables = {"ENDPOINT_URL": f"{hub.url}/live", "HF_TOKEN": TOKEN}
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert (done.stdout, hub.busy) == ("Mara Ellison\n", []), done.stderr


def test_the_manuals_four_commands_lead_from_documents_to_an_endpoint(hub, deploy, real, monkeypatch):
    walk = re.search(r"(?s)```sh\n(.*?)```", (ROOT / "docs/training.md").read_text())[1]
    first, train, again, ship = (shlex.split(line, comments=True)[1:] for line in walk.splitlines())
    labels, new = write_invoices("contracts", range(7)), write_invoices("more", range(20, 23))
    with monkeypatch.context() as patch:
        patch.setattr("quoth.cli.common.load_runtime", lambda _: real(ROBERTA)._runtime)
        patch.setattr("quoth.cli.extract._FEW_FILES", 10)
        assert quoth(*first).code == 0
        rows = read_sheet("sheet.csv")
        assert any(row["order"] != labels[row["file"]]["order"] for row in rows)
        write_sheet("sheet.csv", [row | labels[row["file"]] | {"checked": "x"} for row in rows[:6]] + rows[6:])
        assert "36 labels in 6 documents" in quoth(*train).out
    assert quoth(*again).code == 0
    assert [row["order"] for row in read_sheet("more.csv")] == [row["order"] for row in new.values()]
    assert quoth(*ship, "--yes").code == 0
    for name, content in hub.files.items():
        Path("uploaded", name).parent.mkdir(parents=True, exist_ok=True)
        Path("uploaded", name).write_bytes(content)
    reply = EndpointHandler("uploaded")({"inputs": {"context": Path("more/020.md").read_text()}})
    assert reply["order"]["answer"] == new["more/020.md"]["order"] and b"36 labels" in hub.files["README.md"]


def test_an_older_hub_library_is_told_to_upgrade_before_anything_is_uploaded(hub, deploy, monkeypatch):
    def as_before_2_6(self, name, *, vendor, region, env=None, **options):
        raise AssertionError

    monkeypatch.setattr(publish.HfApi, "create_inference_endpoint", as_before_2_6)
    done = deploy()
    assert done.code == 1 and "pip install -U huggingface-hub" in done.err and hub.calls == 0


@pytest.mark.parametrize("state", ["failed", "updateFailed"])
def test_an_endpoint_that_failed_is_tried_again(hub, deploy, state):
    hub.states = [state]
    assert "hf endpoints delete reader" in deploy().err
    hub.states = ["running"]
    assert deploy(yes=False).code == 1 and len(hub.changes) == 1
    done = deploy()
    assert done.code == 0 and "up to date" not in done.err and (hub.commits, len(hub.changes)) == (1, 2)


def test_a_dry_run_names_the_model_and_the_files_that_a_deploy_uploads(hub, deploy, tiny):
    flags = ("--settings", "instruction", "--endpoint", "gpu")
    plan = deploy(*flags, "--dry-run").out
    assert quoth("bundle", "out", "--model", tiny()).code == deploy(*flags).code == 0
    package = [name for name in hub.files if name.startswith("quoth/")]
    expected = {*hub.files.keys() - package, f"quoth/: the package, {len(package)} files"}
    for model, text in ((tiny(), plan), ("out/model", quoth("deploy", "out", "--name", "a", "--dry-run").out)):
        assert model in text and {line.strip() for line in text.splitlines() if line.startswith(" ")} == expected
    assert json.loads(hub.files["quoth.json"])["template"] == "instruction" and "nvidia-t4" in plan
    Path("mine.json").write_text('{"version": 1, "model": "maker/model"}')
    assert "Bundle maker/model" in quoth("deploy", "--name", "a", "--settings", "mine.json", "--dry-run").out
    assert "SmolLM2-1.7B" in quoth("deploy", "--name", "a", "--dry-run").out


def test_a_preset_goes_by_its_name_and_a_file_comes_first(deploy):
    assert "nvidia-t4" in deploy("--dry-run", "--endpoint", "gpu").out
    assert "a preset: cpu, gpu" in deploy("--dry-run", "--endpoint", "tpu").err
    assert "a preset: instruction" in deploy("--dry-run", "--settings", "gone.json").err
    Path("gpu").write_text('{"instance_size": "x8"}')
    assert "intel-spr x8" in deploy("--dry-run", "--endpoint", "gpu").out
