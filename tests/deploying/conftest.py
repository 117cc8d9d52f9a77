import pytest
from support.hub import Hub
from support.samples import ROBERTA
from support.servers import running


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def hub(real):
    mock = Hub(real(ROBERTA))
    with running(mock.app) as mock.url:
        yield mock
