from pathlib import Path

import pytest
from support.samples import ROBERTA
from support.sheets import Copier


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """`extract` starts workers only for a test that asks for them."""
    monkeypatch.setattr("quoth.cli.extract._FEW_FILES", 10**9)


@pytest.fixture
def with_roberta(real, monkeypatch):
    """Commands use one loaded copy, rather than load their own."""
    monkeypatch.setattr("quoth.cli.common.load_runtime", lambda _: real(ROBERTA)._runtime)


@pytest.fixture(autouse=True)
def without_waiting(monkeypatch):
    """`extract` saves after each step, and waits for no other program."""
    for name in ("_SETTLE_SECONDS", "_PATIENCE_SECONDS", "_WORK_PER_SAVE"):
        monkeypatch.setattr(f"quoth.files.output.{name}", 0)


@pytest.fixture
def copier(monkeypatch):
    monkeypatch.setattr("quoth.cli.common.load_runtime", (reader := Copier()).load)
    Path("docs").mkdir()
    return reader
