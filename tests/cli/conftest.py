import pytest
from support.samples import ROBERTA


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def with_roberta(real, monkeypatch):
    """Commands use one loaded copy, rather than load their own."""
    monkeypatch.setattr("quoth.cli.common.load_runtime", lambda _: real(ROBERTA)._runtime)
