"""The installed package, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import requests
from support.samples import ROOT, WHO
from support.servers import server_process
from support.tiny import write_settings


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments, "--quiet", "--quiet", "--no-deps"], check=True)


def from_a_wheel():
    """Built from just the files that the Dockerfile copies."""
    lines = (line.split() for line in (ROOT / "deploy/Dockerfile").read_text().splitlines() if line.startswith("COPY"))
    Path("source").mkdir()
    for name in (name for words in lines for name in words[1:-1]):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, Path("source", name))
    pip("wheel", "./source", "--wheel-dir", "dist")
    shutil.rmtree("source")
    return next(Path("dist").iterdir())


def from_git():
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [from_a_wheel, from_git])
def test_ask_serve_and_bundle_work_when_installed(tiny, tmp_path, source):
    pip("install", source(), "--target", "site")
    # -S leaves out the editable install's hook, so the checkout is out of reach.
    command = [sys.executable, "-S", "site/bin/quoth"]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])}

    def run(*arguments, **options):
        return subprocess.run(
            [*command, *arguments], env=variables, stdout=subprocess.PIPE, check=True, **options
        ).stdout

    shutil.copytree(ROOT / "tests/promises/version1/bundle", "out")
    run("bundle", "out", "--model", tiny())
    write_settings(Path("out"), model="./model")
    assert Path("out/handler.py").read_text() == (ROOT / "handler.py").read_text()
    assert json.loads(run("ask", WHO, "-", "--json", "--model", "out", input=b"Oslo"))["answer"] == "Oslo"
    with server_process([*command, "serve"], tmp_path / "log", env=variables | {"QUOTH_MODEL": "./out"}) as (url, _):
        assert "Copy as curl" in requests.get(url).text
