"""`extract --fields` with a reader that copies the lines `NAME: value`, and sheets as people edit them."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest

from quoth.options import Defaults
from quoth.requests import RequestParser
from quoth.results import Answer, Evidence

from .command import quoth
from .invoices import read_sheet, write_sheet

FORMATS = ["s.csv", "s.xlsx", "s.jsonl"]
needs_soffice = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")


class Copier:
    """A line is `QUESTION: quote`, and may go on with ` => ` and the answer's other attributes in JSON."""

    parser = RequestParser(Defaults(), generates=False)

    def __init__(self):
        self.loads, self.texts, self.meanwhile = 0, [], lambda count: None

    def load(self, _):
        self.loads += 1
        return self

    def outcomes(self, request):
        self.texts.append(text := request.documents[0].text)
        self.meanwhile(len(self.texts))
        return [
            SimpleNamespace(answers=self._answers(question, text), is_unlikely=False) for question in request.questions
        ]

    def _answers(self, question, text):
        kind, answers = question.options.type if question.options else "text", []
        for line in re.finditer(rf"^{re.escape(question.text)}: (.*?)(?= => (.*)|$)", text, re.MULTILINE):
            given = {"score": 0.9, "type": kind, "evidence": Evidence(line[0], *line.span())}
            answers.append(Answer(line[1], start=line.start(1), end=line.end(1), **given | json.loads(line[2] or "{}")))
        return answers or [Answer("", 0.8, 0, 0, type=kind)]


def write_fields(**fields):
    """Each is its own question, with this type."""
    given = {
        name: {"question": name} | (kind if isinstance(kind, dict) else {"type": kind}) for name, kind in fields.items()
    }
    Path("f.json").write_text(json.dumps(given))


def write_document(name, **lines):
    """A line is a quote, or a quote and its value."""
    pairs = (
        (key, each if isinstance(each, str) else f"{each[0]} => {json.dumps({'value': each[1]})}")
        for key, each in lines.items()
    )
    Path("docs", name).write_text("".join(f"{key}: {each}\n" for key, each in pairs), "utf-8")


def extract(out="s.csv", *flags):
    return quoth("extract", "docs", "--fields", "f.json", "--out", out, *flags)


def rows_of(name):
    """With "" for an empty cell."""
    if name.endswith(".csv"):
        return read_sheet(name)
    if name.endswith(".jsonl"):
        rows = map(json.loads, Path(name).read_text("utf-8").splitlines())
    else:
        header, *values = openpyxl.load_workbook(name).worksheets[0].values
        rows = (dict(zip(header, each, strict=True)) for each in values)
    return [{key: "" if value is None else value for key, value in row.items()} for row in rows]


def edit(name, index, **cells):
    if name.endswith(".xlsx"):
        tab = (book := openpyxl.load_workbook(name)).worksheets[0]
        for key, value in cells.items():
            tab.cell(index + 2, [each.value for each in tab[1]].index(key) + 1).value = value
        return book.save(name)
    rows = rows_of(name)
    rows[index] |= cells
    return write_sheet(name, rows) if name.endswith(".csv") else Path(name).write_text("\n".join(map(json.dumps, rows)))


def convert(name, *suffixes):
    """Opens and saves it in LibreOffice as each of these in turn, with default options. Returns the last name."""
    for suffix in suffixes:
        profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", suffix, "--outdir", "saved", name]
        subprocess.run(command, check=True, capture_output=True)
        name = str(Path("saved", name := Path(name).with_suffix(f".{suffix}")).replace(name))
    return name
