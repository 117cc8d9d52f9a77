import contextlib
from pathlib import Path

import pytest
from support.reviews import reviewing


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    return Path("docs")


@pytest.fixture
def untaught(monkeypatch):
    """No training starts."""
    monkeypatch.setattr("quoth.review.retraining.FEWEST_DOCUMENTS", 10**9)


@pytest.fixture
def start(folder, tiny, untaught):
    """Ends the review that runs, if any, and starts one. Its model's answers are random."""
    with contextlib.ExitStack() as stack:

        def start_(fields=None, files=None, *, at=folder, model=None, **options):
            stack.close()
            for name, content in (files or {}).items():
                (at / name).parent.mkdir(exist_ok=True)
                (at / name).write_bytes(content.encode() if isinstance(content, str) else content)
            return stack.enter_context(reviewing(at, fields, model or tiny("roberta"), **options))

        start_.stop = stack.close
        yield start_
