"""The installed package, away from the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
import requests
from packaging.requirements import Requirement
from reportlab.pdfgen.canvas import Canvas
from support.hub import TOKEN
from support.invoices import checked_sheet, write_invoices
from support.samples import LIGHT, MEDIUM, ROBERTA, ROOT, WHO
from support.servers import server_process
from support.tiny import write_settings

from quoth.model.source import DEFAULT_MODEL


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


def install(source):
    """Returns the variables for `python -S`, which leaves out the editable install's hook, and so the checkout."""
    pip("install", source(), "--target", "site")
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(Path("site").absolute()), sysconfig.get_path("purelib")])}


def manuals_commands(stand_ins):
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        for block in re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text()):
            for line in re.findall(r"(?m)^quoth (?!serve|.*--ray)(.*)", block):
                words = [stand_ins.get(word, word) for word in shlex.split(line, comments=True)]
                # Several pages write files of these names.
                yield [f"{page.stem}-{w}" if w.split("/")[0] in ("reader", "sheet.csv") else w for w in words]


def test_the_manuals_commands_work_from_a_wheel(hub, tiny):
    variables = install(from_a_wheel) | {"HF_TOKEN": TOKEN, "QUOTH_API_KEY": TOKEN}
    for folder in ("my-fine-tune", "default"):
        shutil.copytree(tiny(length=2048), folder)
    write_settings(Path(), model="./default", parameters={"max_new_tokens": 4})
    checked_sheet("checked.csv", "contracts", range(6))
    for folder in ("more", "help", "invoices"):
        write_invoices(folder, [20])
    write_invoices("inbox", range(3))
    canvas = Canvas("contract.pdf")
    canvas.drawString(50, 700, LIGHT)
    canvas.save()
    shutil.copytree(ROOT / "docs/examples", "docs/examples")
    Path("questions.txt").write_text(WHO)
    contexts = [f"{LIGHT} It has {number} steps." for number in range(24)]
    qas = [{"question": WHO, "answers": [{"text": "Mara Ellison", "answer_start": LIGHT.index("Mara")}]}]
    rows = [{"context": each, **qas[0]} for each in contexts]
    Path("labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name in ("labelled.json", "squad.json"):
        Path(name).write_text(
            json.dumps({"data": [{"paragraphs": [{"context": each, "qas": qas} for each in contexts]}]})
        )
    stand_ins = {ROBERTA: tiny("roberta"), MEDIUM: "default", DEFAULT_MODEL: "default"}
    commands = list(manuals_commands(stand_ins | {"https://example.endpoints.huggingface.cloud": f"{hub.url}/live"}))
    for at, words in enumerate(commands):
        if words[0] == "deploy":
            words[words.index("--name") + 1] = "reader"
            words.append("--yes")
        if words[0] == "train":
            words[1] = "checked.csv" if words[1].endswith("sheet.csv") else words[1]  # as its reader corrected it
            words[words.index("--out") + 1] += str(at) * ("--tune" in words)
    assert {words[0] for words in commands} >= {"ask", "bundle", "check", "deploy", "eval", "prompt", "train"}
    variables["PYTHONPATH"] += f"{os.pathsep}{ROOT / 'tests'}"  # for `support`
    script = [sys.executable, "-S", "-P", ROOT / "tests/support/manual.py", hub.url]
    done = subprocess.run(script, env=variables, input=json.dumps(commands), capture_output=True, text=True)
    assert done.returncode == 0, [
        line for line in done.stderr.splitlines() if line.startswith(("quoth: ", "Failed"))
    ] or done.stderr


@pytest.mark.parametrize("source", [from_a_wheel, from_git])
def test_ask_serve_and_bundle_work_when_installed(tiny, tmp_path, source):
    command, variables = [sys.executable, "-S", "site/bin/quoth"], install(source)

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


@pytest.mark.parametrize(
    ("system", "machine", "expected"),
    [
        ("linux", "x86_64", {"bitsandbytes", "llvmlite"}),
        ("linux", "aarch64", {"bitsandbytes"}),
        ("linux", "ppc64le", set()),
        ("win32", "AMD64", {"bitsandbytes"}),
        ("win32", "ARM64", set()),
        ("darwin", "x86_64", set()),
        ("darwin", "arm64", set()),
    ],
)
def test_no_system_is_asked_for_a_wheel_that_it_may_lack(system, machine, expected):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    where = {"sys_platform": system, "platform_machine": machine}
    needed = {each.name for each in map(Requirement, listed) if not each.marker or each.marker.evaluate(where)}
    assert needed & {"bitsandbytes", "llvmlite"} == expected
