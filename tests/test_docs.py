"""The docs' examples run, their links lead somewhere, and they name every setting and parameter."""

import json
import re
import shlex
import shutil

import pytest
from support.samples import MEDIUM, ROBERTA, ROOT
from support.servers import serving

from quoth import Quoth
from quoth.checks import rules_of
from quoth.cli import build_parser
from quoth.options import AnswerOptions, GenerateOptions
from quoth.settings import Settings

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(kind):
    found = [
        pytest.param(code, id=page.stem)
        for page in PAGES
        for code in re.findall(rf"^```{kind}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    ]
    assert found
    return found


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples(code, real, monkeypatch):
    monkeypatch.chdir(ROOT)
    # The examples' default model is too large for a test.
    runtime = real(ROBERTA if ROBERTA in code else MEDIUM)._runtime
    for module in ("quoth.api", "quoth.endpoint"):
        monkeypatch.setattr(f"{module}.Runtime", lambda *_: runtime)
    names = {}
    exec(code, names)
    assert names.keys() & {"best", "reply"}


@pytest.mark.parametrize("code", blocks("python server"))
def test_server_examples(code, real, capsys):
    with serving(real(MEDIUM)) as url:
        exec(code.replace("http://127.0.0.1:8080", url), {})
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("code", blocks("json request"))
def test_request_examples(code, real):
    assert '"error"' not in json.dumps(real(MEDIUM)(json.loads(code)))


@pytest.mark.parametrize("code", blocks("json settings"))
def test_settings_examples(code, tmp_path):
    (tmp_path / "quoth.json").write_text(code)
    assert Quoth(tmp_path).info["model"] == json.loads(code)["model"]


def test_command_examples_parse():
    lines = [line for block in blocks("sh") for line in block.values[0].splitlines() if line.startswith("quoth ")]
    assert len(lines) > 10 and all(
        build_parser().parse_args(shlex.split(line, comments=True)[1:]).run for line in lines
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_figures_in_the_text_are_those_of_the_stored_results(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from figures import write_text

    pages = ["README.md", "model_card.md", "docs/figures.md", "docs/many.md"]
    (tmp_path / "docs").mkdir()
    for page in pages:
        shutil.copy(ROOT / page, tmp_path / page)
    write_text(tmp_path)
    assert [page for page in pages if (tmp_path / page).read_bytes() != (ROOT / page).read_bytes()] == []


@pytest.mark.parametrize(("kind", "page"), [(Settings, "settings"), (AnswerOptions, "api"), (GenerateOptions, "api")])
def test_every_option_is_documented(kind, page):
    names = rules_of(kind).keys()
    assert names <= set(re.findall(r"`(\w+)`", (ROOT / f"docs/{page}.md").read_text()))
