"""No save of a person's is written over, whenever it lands, and no work is lost while the file cannot be written."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.command import quoth
from support.sheets import FORMATS, edit, extract, rows_of, write_document, write_fields

from quoth.files import output, swapping
from quoth.files.swapping import Busy, SharedFile
from quoth.writing import draft_of, replace_file

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="renames files that are open")


@pytest.fixture(autouse=True)
def documents(copier):
    write_fields(code="text")
    Path("q.txt").write_text("code")
    for name in "abcd":
        write_document(f"{name}.txt", code=name.upper())


def ask(out="r.csv", *flags):
    return quoth("extract", "docs", "--questions", "q.txt", "--out", out, *flags)


def hidden_files():
    return [each.name for each in Path().glob(".*")]


def save_by_rename(file, content):
    Path("new").write_bytes(content)
    Path("new").replace(file)


@pytest.fixture(params=["exchange", "two renames"])
def at_the_swap(request, monkeypatch):
    """Runs each step just before a swap, when every look at the file has been taken."""
    steps, exchange = [], swapping.exchange

    def after_a_step(*paths):
        if steps:
            steps.pop(0)()
        return request.param == "exchange" and exchange(*paths)

    monkeypatch.setattr(swapping, "exchange", after_a_step)
    Path("s").write_bytes(b"read")
    return steps


@pytest.mark.parametrize("save", [Path.write_bytes, save_by_rename])
def test_a_save_at_the_last_moment_stays(at_the_swap, save):
    at_the_swap.append(lambda: save(Path("s"), b"theirs"))
    with pytest.raises(Busy):
        (shared := SharedFile(Path("s"), print)).replace(b"read", b"ours")
    assert shared.read() == b"theirs" and not hidden_files()


@pytest.mark.parametrize("leases", [True, False])
def test_a_descriptor_that_was_opened_at_the_last_moment_still_leads_to_the_file(at_the_swap, monkeypatch, leases):
    if not leases:
        monkeypatch.setattr(swapping, "_lease", lambda _: None)
    opened = []
    at_the_swap.append(lambda: opened.append(os.open("s", os.O_WRONLY)))
    with pytest.raises(Busy):
        SharedFile(Path("s"), print).replace(b"read", b"ours")
    with open(opened[0], "wb") as stream:
        stream.write(b"theirs")
    assert Path("s").read_bytes() == b"theirs"


def test_of_two_saves_at_once_the_later_stays(at_the_swap):
    at_the_swap += [lambda: save_by_rename("s", b"first"), lambda: save_by_rename("s", b"second")]
    with pytest.raises(Busy):
        SharedFile(Path("s"), print).replace(b"read", b"ours")
    assert Path("s").read_bytes() == b"second" and not hidden_files()


def test_a_writer_that_nobody_saw_and_a_later_save_are_both_kept(monkeypatch):
    Path("s").write_bytes(b"read")
    monkeypatch.setattr(swapping, "_has_writer", lambda _: False)
    with open("s", "r+b") as stream:
        (shared := SharedFile(Path("s"), (told := []).append)).replace(b"read", b"ours")
        stream.write(b"first")
    save_by_rename("s", b"second")
    assert (shared.read(), Path("s (copy 1)").read_bytes()) == (b"second", b"first") and "(copy 1)" in told[0]


def test_a_save_that_a_killed_run_swapped_out_is_put_back(at_the_swap, monkeypatch):
    at_the_swap.append(lambda: save_by_rename("s", b"theirs"))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(swapping, "_settled_digest", sys.exit)
        SharedFile(Path("s"), print).replace(b"read", b"ours")
    assert SharedFile(Path("s"), print).read() == b"theirs" and not hidden_files()


@pytest.mark.parametrize(("run", "out"), [*((extract, each) for each in FORMATS), (ask, "r.csv"), (ask, "r.jsonl")])
def test_rows_that_an_older_copy_lacks_are_put_back(copier, run, out):
    held = [Path(f"docs/{name}.txt").rename(name) for name in "bcd"]
    run(out)
    column = "checked" if run is extract else "note"
    edit(out, 0, **{column: "x"})
    older = Path(out).read_bytes()
    held.pop(0).rename("docs/b.txt")
    run(out)
    for each in held:
        each.rename(f"docs/{each}.txt")
    copier.meanwhile = lambda count: count == 4 and Path(out).write_bytes(older)
    assert run(out).code == 0 and rows_of(out)[0][column] == "x"
    assert sorted(row.get("code") or row["answer"] for row in rows_of(out)) == list("ABCD") and not hidden_files()


@pytest.mark.parametrize("share", [0, 0.3, 0.6])
@pytest.mark.parametrize(("run", "out"), [(extract, "s.csv"), (extract, "s.xlsx"), (ask, "r.csv")])
def test_a_slow_save_in_place_is_waited_for(copier, run, out, share):
    column, save = "checked" if run is extract else "note", SimpleNamespace()

    def meanwhile(count):
        if count == 2:
            edit(out, 0, **{column: "x"})
            content, save.stream = Path(out).read_bytes(), open(out, "wb", buffering=0)  # noqa: SIM115
            save.rest = content[save.stream.write(content[: int(share * len(content))]) :]
        if count == 4:
            with save.stream:
                save.stream.write(save.rest)

    copier.meanwhile = meanwhile
    assert run(out).code == 0 and [row[column] for row in rows_of(out)] == ["x", "", "", ""]


def test_a_file_that_is_empty_at_the_start_is_waited_for(copier, monkeypatch):
    extract()
    edit("s.csv", 0, checked="x")
    content = Path("s.csv").read_bytes()
    Path("s.csv").write_bytes(b"")
    for name in ("_SETTLE_SECONDS", "_PATIENCE_SECONDS"):
        monkeypatch.setattr(output, name, float("inf"))
    monkeypatch.setattr(output.time, "sleep", lambda _: Path("s.csv").write_bytes(content))
    assert "0 of them read now" in extract().err and Path("s.csv").read_bytes() == content


def test_new_json_lines_are_not_taken_for_a_save_under_way(copier, monkeypatch):
    monkeypatch.setattr(output, "_SETTLE_SECONDS", float("inf"))
    saved = []
    copier.meanwhile = lambda _: saved.append(len(Path("r.jsonl").read_bytes().splitlines()))
    assert ask("r.jsonl").code == 0 and saved == [0, 1, 2, 3]


def test_a_file_that_stays_empty_gets_its_rows_and_marks_back(copier):
    copier.meanwhile = lambda count: {2: lambda: edit("s.csv", 0, checked="x"), 3: lambda: os.truncate("s.csv", 0)}.get(
        count, int
    )()
    assert extract().code == 0 and [row["checked"] for row in rows_of("s.csv")] == ["x", "", "", ""]


@pytest.mark.parametrize(("run", "out"), [(extract, "s.csv"), (extract, "s.xlsx"), (ask, "r.csv")])
def test_work_for_a_file_that_is_open_in_excel_is_kept_for_the_next_run(copier, monkeypatch, run, out):
    def refuse(*_):
        raise PermissionError(13, "The process cannot access the file because it is being used by another process")

    with monkeypatch.context() as patch:
        copier.meanwhile = lambda count: count == 2 and patch.setattr(swapping, "exchange", refuse)
        done = run(out)
    assert done.code == 1 and "open in another program, such as Excel" in done.err and len(rows_of(out)) == 1
    assert run(out).code == 0 and (len(rows_of(out)), len(copier.texts), hidden_files()) == (4, 4, [])


def test_documents_on_another_drive(monkeypatch):
    def no_way(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr(os.path, "relpath", no_way)
    assert extract().code == 0 and rows_of("s.csv")[0]["file"] == str(Path("docs/a.txt").resolve())
    assert "0 of them read now" in extract().err


@pytest.mark.parametrize("path", ["docs/later.pdf", "docs/e.txt", "{}/docs/e.txt"])
@pytest.mark.parametrize(
    ("run", "out", "typed"),
    [(extract, "s.csv", '"{}",,,"Typed"'), (ask, "r.csv", '"{}","code","Typed"'), (ask, "r.csv", "{},code,Typed")],
)
def test_a_typed_last_row_without_a_line_end_is_kept(run, out, typed, path):
    run(out)
    with open(out, "a") as stream:
        stream.write(typed.format(path := path.format(Path.cwd())))
    write_document("e.txt", code="E")
    assert run(out).code == 0
    assert [row.get("code") or row["answer"] for row in rows_of(out) if row["file"] == path] == ["Typed"]


def test_a_typed_last_row_that_lacks_a_quote_is_refused():
    extract()
    Path("s.csv").write_bytes(before := Path("s.csv").read_bytes() + b'"docs/later.pdf",,,"Typed')
    assert "row 6: a quote" in extract().err and Path("s.csv").read_bytes() == before


def test_drafts_of_killed_runs_are_removed_and_no_others():
    extract()
    for remove in (extract, lambda: replace_file(Path("other"), b"")):
        for name in (".quoth-0123456789abcdef.part", ".quoth-mine.part"):
            Path(name).write_text("left")
        with draft_of(Path("live"), b"") as live:
            remove()
            assert set(hidden_files()) == {live.name, ".quoth-mine.part"}


def test_questions_take_a_locale():
    assert ask("r.csv", "--locale", "de-DE").code == 0 and "`locale`" in ask("r2.csv", "--locale", "nowhere").err
