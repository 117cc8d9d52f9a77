"""A kill while `train` or `bundle` swaps its files leaves the old folder or the new, with the owner's files."""

import itertools
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.command import quoth

from quoth import InputError, LoadError
from quoth.deploying import bundle, swapping
from quoth.deploying.manifest import bundle_files, digest_of
from quoth.extraction.learnt import store
from quoth.model.source import SNAPSHOT, resolve, settings_file
from quoth.training import output

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="kills a forked child")
OWNERS = {"notes.txt": b"mine", "data/labels.csv": b"a,b", "learnt/why.txt": b"because"}
CHANGES = ("os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir")


@pytest.fixture(params=["with exchange", "without"])
def exchanges(request, monkeypatch):
    def refuse(*_):
        raise OSError

    if request.param == "without":
        monkeypatch.setattr(swapping, "_exchange", refuse)
    return request.param != "without"


def is_killed(work, moment, events=CHANGES):
    """Runs it in a child that dies, with no clean-up, before that change to the disk. False if it got to its end."""
    if (child := os.fork()) == 0:
        count, code = itertools.count(), 1
        sys.addaudithook(lambda event, _: event in events and next(count) == moment and os._exit(9))
        try:
            work()
            code = 0
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9


def files(folder):
    found = (file for file in Path(folder).rglob("*") if file.is_file() and file.suffix != ".part")
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def as_loaded(folder):
    return files(settings_file(folder).parent)


def write(folder, contents):
    for name, content in contents.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content)


def staged(run, *weights):
    """What a run of `train` has written, before it moves in."""
    shutil.rmtree(folder := Path("staged").absolute(), ignore_errors=True)
    settings = json.dumps({"version": 1, "learnt": "./learnt", "system": run}).encode()
    write(folder, {"quoth.json": settings, **dict.fromkeys(("README.md", *weights), run.encode())})
    store.save(folder / "learnt", None, files={file.name: digest_of(file) for file in folder.iterdir()})
    return folder


def test_train_leaves_the_old_folder_or_the_new_and_the_next_run_finishes(exchanges):
    folder = Path("reader").absolute()
    new = files(staged("new", "adapter_model.safetensors")) | OWNERS | {"README.md.1.old": b"edited"}
    for moment in itertools.count():
        shutil.rmtree(folder, ignore_errors=True)
        output.move_in(staged("old", "model.safetensors", "config.json"), folder)
        write(folder, OWNERS | {"README.md": b"edited"})
        old, fresh = files(folder), staged("new", "adapter_model.safetensors")
        if not is_killed(lambda: output.move_in(fresh, folder), moment):  # noqa: B023
            break
        assert (files if exchanges else as_loaded)(folder) in (old, new), moment
        settings = resolve(folder, {})
        assert Path(settings.model, "README.md").read_bytes() == {"old": b"edited", "new": b"new"}[settings.system]
        output.move_in(staged("new", "adapter_model.safetensors"), folder)
        assert files(folder).items() >= new.items() and not (folder / SNAPSHOT).exists()
        assert not (folder / "model.safetensors").exists()
    assert moment > 10 and files(folder) == new


@pytest.mark.parametrize("exists", [False, True], ids=["new", "empty"])
def test_a_first_training_is_whole_or_does_not_pass_for_one(exchanges, exists):
    folder, new = Path("reader").absolute(), files(staged("new", "model.safetensors"))
    for moment in itertools.count():
        shutil.rmtree(folder, ignore_errors=True)
        if exists:
            folder.mkdir()
        fresh = staged("new", "model.safetensors")
        if not is_killed(lambda: output.move_in(fresh, folder), moment):  # noqa: B023
            break
        if files(folder) not in ({}, new):
            assert exists and not exchanges
            with pytest.raises(LoadError, match="was stopped"):
                resolve(folder, {})
        output.check_folder(folder, resolve("maker/model", {}))
    assert files(folder) == new


def test_bundle_leaves_the_old_folder_or_the_new(tiny, exchanges, monkeypatch):
    monkeypatch.setattr(bundle, "package_files", lambda: [Path("__init__.py"), Path("endpoint.py")])
    for name, model in (("old", tiny("mpt")), ("new", tiny("gpt2"))):
        quoth("bundle", name, "--model", model)
        write(name, OWNERS)
    for moment in itertools.count():
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("old", "out")
        if not is_killed(lambda: quoth("bundle", "out", "--model", tiny("gpt2")), moment, ["os.rename"]):
            break
        assert (files if exchanges else as_loaded)("out") in (files("old"), files("new")), moment
        if Path("out", SNAPSHOT).exists():
            with pytest.raises(InputError, match="stopped"):
                bundle_files(Path("out"))
        assert quoth("bundle", "out", "--model", tiny("gpt2")).code == 0 and files("out") == files("new")
    assert moment > 5 and files("out") == files("new")


def test_a_shell_in_the_folder_stays_in_it_and_links_stay_links(exchanges, monkeypatch):
    folder = Path("reader").absolute()
    output.move_in(staged("old"), folder)
    (folder / "elsewhere").symlink_to("../gone")
    fresh = staged("new")
    monkeypatch.chdir(folder)
    assert output.move_in(fresh, folder) == []
    assert Path("README.md").read_text() == "new" and Path("elsewhere").is_symlink()


def test_what_the_owner_saves_meanwhile_is_kept(exchanges):
    write(folder := Path("reader"), OWNERS)
    with swapping.changing(folder) as target:
        write(target, {"ours.txt": b"new"})
        write(folder, {"draft": b"saved", "more/new.txt": b"added"})
        (folder / "draft").replace(folder / "notes.txt")
    assert files(folder) == OWNERS | {"ours.txt": b"new", "notes.txt": b"saved", "more/new.txt": b"added"}
