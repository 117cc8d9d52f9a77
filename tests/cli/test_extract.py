import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import quoth
from support.samples import LIGHT, ROOT, WHO

from quoth.files.questions import read_questions

QUESTIONS = [WHO, '=When, "roughly", was it built?']


@pytest.fixture(autouse=True)
def papers():
    Path("papers").mkdir()
    Path("papers/a.txt").write_text(LIGHT)
    Path("papers/b.pdf").write_text("not a PDF")
    Path("papers/ü.md").write_text("It was designed by Zoë Müller in 1950.", "utf-16")
    Path("q.txt").write_text("\r\n\r\n".join([*QUESTIONS, WHO]), "utf-8-sig")


def rows_of(name):
    with open(name, encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream)) if name.endswith(".csv") else list(map(json.loads, stream))


@pytest.mark.parametrize("out", ["r.csv", "r.jsonl"])
def test_every_question_of_every_file_and_a_bad_file_is_tried_again(with_roberta, out):
    assert quoth("extract", "--questions", "q.txt", "papers", "./papers/a.txt", "--out", out).code == 1
    assert [row["answer"] or "" for row in rows_of(out)] == ["Mara Ellison", "1911", "", "", "Zoë Müller", "1950"]
    assert "not a PDF" in rows_of(out)[2]["error"] and int(rows_of(out)[0]["start"]) == 74
    Path("papers/b.pdf").unlink()
    Path("papers/c.txt").write_text(LIGHT)
    done = quoth("extract", "--questions", "q.txt", Path("papers").absolute(), "--out", out)
    assert done.code == 0 and "6 rows, 2 of them new" in done.err


def test_the_csv_suits_a_spreadsheet(with_roberta):
    quoth("extract", "--questions", "q.txt", "papers/a.txt", "--out", "r.csv")
    assert Path("r.csv").read_bytes().startswith(b"\xef\xbb\xbffile,question,answer")
    assert rows_of("r.csv")[1]["question"] == "'" + QUESTIONS[1]


@pytest.mark.parametrize("out", ["all.csv", "all.jsonl"])
def test_rows_name_their_file_whatever_the_working_folder(with_roberta, tmp_path, monkeypatch, out):
    def extract(folder, path):
        monkeypatch.chdir(tmp_path / folder)
        return quoth("extract", "--questions", tmp_path / "q.txt", path, "--out", tmp_path / out).err

    for year in ("2023", "2024"):
        (tmp_path / f"y{year}/c").mkdir(parents=True)
        (tmp_path / f"y{year}/c/a.txt").write_text(LIGHT.replace("1911", year))
        assert "2 of them new" in extract(f"y{year}", "c")
    assert "0 of them new" in extract(".", "y2023/c")
    assert [row["answer"] for row in rows_of(out)] == ["Mara Ellison", "2023", "Mara Ellison", "2024"]


@pytest.mark.parametrize("name", ["r.csv.part", ".r.csv.lock"])
def test_a_file_beside_the_results_is_never_taken_for_scratch(with_roberta, name):
    Path(name).write_text("mine")
    quoth("extract", "--questions", "q.txt", "papers/a.txt", "--out", "r.csv")
    assert Path(name).read_text() == "mine"


# Stands still once its first rows are saved, so that the kill comes in mid-run on any machine.
PAUSING = """
import sys
from quoth.files.output import Output
add = Output.add
def add_and_wait(output, rows):
    output._next_save = 0
    add(output, rows)
    print("saved", flush=True)
    sys.stdin.read()
Output.add = add_and_wait
import quoth.__main__
"""


def test_killed_and_started_again(tiny):
    for number in range(40):
        Path(f"papers/{number}.txt").write_text(f"{number} {LIGHT}")
    arguments = ["extract", "--questions", "q.txt", "papers", "--out", "r.jsonl", "--model", tiny()]
    command = [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(ROOT)!r}){PAUSING}", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline().strip() == b"saved"
        assert "Another `quoth extract`" in quoth(*arguments).err
        process.kill()
    assert 0 < len(Path("r.jsonl").read_text().splitlines()) < 86
    quoth(*arguments)
    assert len({(row["file"], row["question"]) for row in rows_of("r.jsonl")}) == len(rows_of("r.jsonl")) == 86


@pytest.mark.parametrize(
    ("out", "content"), [("mine.csv", "a,b\n1,2\n"), ("mine.jsonl", '{"a": 1}'), ("mine.txt", "a")]
)
def test_someone_elses_file_is_left_alone(out, content):
    Path(out).write_text(content)
    done = quoth("extract", "--questions", "q.txt", "papers", "--out", out)
    assert done.code == 1 and "`--out`" in done.err and Path(out).read_text() == content


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", 'id,question\n1,"Who, then?"\n\n2,Why?\n'),
        ("q.csv", "My list\nid; Question \n1;Who, then?\n2;Why?\n"),
        ("q.json", '["Who, then?", "Why?"]'),
    ],
)
def test_questions_from_a_table_or_a_list(name, content):
    Path(name).write_text(content)
    assert read_questions(Path(name)) == ["Who, then?", "Why?"]
