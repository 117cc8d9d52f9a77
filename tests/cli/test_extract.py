import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.command import quoth
from support.samples import LIGHT, ROOT, WHO

from quoth.files.questions import read_questions
from quoth.files.results import Results, key_of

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


@pytest.mark.parametrize("name", ["cut.csv", "cut.jsonl"])
@settings(max_examples=60)
@given(
    texts=st.lists(st.text("'=-@\"é,;\r\n a", min_size=1), min_size=1, max_size=4, unique=True), share=st.floats(0, 1)
)
def test_a_table_cut_at_any_byte_goes_on_with_no_row_lost_or_doubled(name, texts, share):
    file, rows = Path(name), [{"file": "-a.txt", "question": text, "answer": text} for text in texts]
    file.unlink(missing_ok=True)
    results = Results(file)
    results.resume(set())
    results.append(rows)
    whole = file.read_bytes()
    file.write_bytes(whole[: int(len(whole) * share)])
    done = results.resume(set())
    results.append(row for row in rows if key_of(row["file"], row["question"]) not in done)
    assert file.read_bytes() == whole
    assert name.endswith("l") or not any(
        cell.lstrip()[:1] in tuple("=+-@") for row in rows_of(name) for cell in row.values()
    )


def test_killed_and_started_again(tiny):
    for number in range(40):
        Path(f"papers/{number}.txt").write_text(f"{number} {LIGHT}")
    arguments = ["extract", "--questions", "q.txt", "papers", "--out", "r.jsonl", "--model", tiny()]
    code = f"import sys; sys.path.insert(0, {str(ROOT)!r}); import quoth.__main__"
    with subprocess.Popen([sys.executable, "-c", code, *arguments], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (Path("r.jsonl").exists() and Path("r.jsonl").stat().st_size):
            time.sleep(0.01)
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
