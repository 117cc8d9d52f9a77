"""A results file that was cut off, edited or saved again: no finished row is ever lost or doubled."""

import csv
import io
import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quoth import InputError
from quoth.files.resuming import Results, key_of

NAMES = ["r.csv", "r.jsonl"]
texts = st.lists(st.text("'=-@\"é,;\r\n a\\", min_size=1, max_size=8), min_size=1, max_size=5)


def make_rows(answers):
    return [
        {"file": f"/papers/{at}.txt", "question": "Who?", "answer": answer, "score": 0.5, "start": 0, "end": 9}
        for at, answer in enumerate(answers)
    ]


def finish(name, rows):
    """What `quoth extract` makes of the file, without a model."""
    results, data = Results(Path(name), print), Path(name).read_bytes() if Path(name).exists() else b""
    done, data = results.done(data), results.merged(data, [])
    Path(name).write_bytes(
        results.merged(data, [row for row in rows if key_of(row["file"], row["question"]) not in done])
    )
    return Path(name).read_bytes()


def records(name, rows):
    """The header, then each row, as they are written."""
    Path(name).unlink(missing_ok=True)
    files = [finish(name, rows[:count]) for count in range(len(rows) + 1)]
    return [after[len(before) :] for before, after in zip([b"", *files], files, strict=False)]


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=25)
@given(answers=texts)
def test_a_file_cut_at_any_byte_is_finished_as_if_it_never_was(name, answers):
    rows = make_rows(answers)[:2]
    whole = b"".join(records(name, rows))
    for length in range(len(whole)):
        Path(name).write_bytes(whole[:length])
        assert finish(name, rows) == whole
    cells = [cell for row in csv.reader(io.StringIO(whole.decode(), newline="")) for cell in row]
    assert name.endswith("l") or not any(cell.lstrip()[:1] in tuple("=+-@") for cell in cells)


def unquoted(record, _):
    if record.startswith(b"{"):
        return record.replace(b", ", b",")
    return re.sub(rb'(?:^|(?<=,))"([\w/.?]*)"(?=,|\r\n$)', rb"\1", record)


def editable(record, share):
    """A place outside the names of the file and the question, since a row with other names is another row."""
    first = record.index(b",", record.index(b"Who?")) + 1
    return first + int(share * (len(record.rstrip(b"\r\n")) - first))


def inserting(mark):
    return lambda record, share: record[: editable(record, share)] + mark + record[editable(record, share) :]


EDITS = {
    "a stray quote": inserting(b'"'),
    "a stray comma": inserting(b","),
    "a stray line break": inserting(b"\r\n"),
    "a byte of Windows-1252": inserting(b"\xe9"),
    "a typed letter": inserting(b"x"),
    "a deleted byte": lambda record, share: record[: (at := editable(record, share))] + record[at + 1 :],
    "a quote at the start": lambda record, _: b'"' + record,
    "LF for CRLF": lambda record, _: record.replace(b"\r\n", b"\n"),
    "an empty line": lambda record, _: record + b"\r\n",
    "quotes only where needed": unquoted,
}


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=400)
@given(
    answers=texts,
    edits=st.lists(
        st.tuples(st.integers(0, 4), st.sampled_from(list(EDITS)), st.floats(0, 1)),
        max_size=3,
        unique_by=lambda edit: edit[1],
    ),
    torn=st.floats(0, 1),
)
def test_after_edits_and_a_cut_every_row_is_there_once_or_the_file_is_untouched(name, answers, edits, torn):
    rows = make_rows([*answers, "last"])
    header, *finished, last = records(name, rows)
    for index, edit, share in edits:
        finished[index % len(finished)] = EDITS[edit](finished[index % len(finished)], share)
    edited = header + b"".join(finished)
    Path(name).write_bytes(before := edited + last[: int(torn * len(last))])
    try:
        after = finish(name, rows)
    except InputError as error:
        assert edits and re.search(r"line \d+ ", str(error)) and Path(name).read_bytes() == before
    else:
        assert after.startswith(edited) and after.endswith(last)
        assert [after.count(row["file"].encode()) for row in rows] == [1] * len(rows)


@pytest.mark.parametrize(
    ("name", "line", "edit", "said"),
    [
        ("r.csv", 3, lambda record: record.replace(b"Oslo", b'Os"lo'), "quote"),
        ("r.csv", 10_001, lambda record: record.replace(b"Oslo", b'Oslo"'), "quote"),
        ("r.csv", 3, lambda record: record.replace(b"\r\n", b"\n"), "LF and CRLF"),
        ("r.csv", 3, lambda record: record.replace(b"Oslo", b"Troms\xf8"), "UTF-8"),
        ("r.csv", 3, lambda record: record.replace(b"0.5", b"0,5"), "10 cells"),
        ("r.csv", 1, lambda record: record.replace(b"answer", b"reply"), "header"),
        ("r.jsonl", 3, lambda record: record.replace(b"Oslo", b'Os"lo'), "not JSON"),
        ("r.jsonl", 10_000, lambda record: record.replace(b"Oslo", b'Os"lo').strip(), "not JSON"),
    ],
)
def test_damage_is_refused_with_its_line(name, line, edit, said):
    rows = make_rows(["Oslo"] * 10_000)
    lines = finish(name, rows).splitlines(keepends=True)
    lines[line - 1] = edit(lines[line - 1])
    Path(name).write_bytes(b"".join(lines))
    with pytest.raises(InputError, match=f"line {line} .*{said}"):
        finish(name, rows)
    assert Path(name).read_bytes() == b"".join(lines)


@pytest.mark.parametrize(
    ("saved", "separator"),
    [
        ("file,question,answer,score,start,end,page,note,error\n/papers/0.txt, Who?,Ana,0.5,0,9,,,", ","),
        (
            "file;question;answer;score;start;end;page;note;error\r\n/papers/0.txt;Who?;Ana;0,5;0;9;;;\r\n;;;;;;;;\r\n",
            ";",
        ),
        (
            "Leases\r\nAnswer,Seen,File,question,score,start,end,page,note,error\r\nAna,x,/papers/0.txt,Who?,1,,,,,\r\n",
            ",",
        ),
    ],
)
def test_a_table_that_a_spreadsheet_saved_goes_on_in_its_own_shape(saved, separator):
    Path("r.csv").write_bytes(saved.encode())
    after = finish("r.csv", make_rows(["Oslo", "Bergen"])).decode()
    table = csv.DictReader(after.removeprefix("Leases\r\n").lower().splitlines(), delimiter=separator)
    assert after.startswith(saved) and ("\r" in after) == ("\r" in saved)
    assert [(row["file"], row["answer"]) for row in table if row["file"]] == [
        ("/papers/0.txt", "ana"),
        ("/papers/1.txt", "bergen"),
    ]


def test_old_macintosh_line_ends_are_named():
    rows = make_rows("ab")
    Path("r.csv").write_bytes(finish("r.csv", rows).replace(b"\n", b""))
    with pytest.raises(InputError, match="CR alone"):
        finish("r.csv", rows)


def test_a_failed_row_is_tried_again_unless_someone_filled_it_in():
    failed = [{"file": row["file"], "question": "Who?", "error": "It is a scan."} for row in make_rows("ab")]
    Path("r.jsonl").write_bytes(finish("r.jsonl", failed).replace(b'"answer": null', b'"answer": "typed"', 1))
    assert [json.loads(line)["answer"] for line in finish("r.jsonl", make_rows("ab")).splitlines()] == ["typed", "b"]


def test_tidying_keeps_a_files_permissions_and_a_link_to_it():
    rows = make_rows("ab")
    Path("real.csv").write_bytes((whole := finish("real.csv", rows))[:-20])
    Path("real.csv").chmod(0o640)
    Path("link.csv").symlink_to("real.csv")
    with (output := Results(Path("link.csv"), print).output).opened():
        output.add(rows)
    assert Path("real.csv").read_bytes() == whole and Path("real.csv").stat().st_mode & 0o777 == 0o640
    assert sorted(os.listdir()) == ["link.csv", "real.csv"]
