import signal
import subprocess
import sys

import psutil
import pytest
from support.documents import bare_pdf, million_lines, paragraph, readers, slow_pdf, text_of, unzipped, word, zipped
from support.samples import ROOT
from support.servers import wait_for

from quoth import InputError
from quoth.files import limits
from quoth.files.parser import Parser


@pytest.mark.parametrize(
    ("limit", "value", "why"), [("MEMORY_MB", 200, "200 MB of memory"), ("SECONDS", 1, "1 seconds")]
)
def test_past_a_limit_the_file_is_refused_and_the_next_is_read(monkeypatch, limit, value, why):
    with Parser() as parser:
        assert parser.parse(b"Oslo", "a.txt").text == "Oslo"
        (first,) = readers()
        if limit == "SECONDS":
            first.suspend()
        monkeypatch.setattr(limits, limit, value)
        with pytest.raises(InputError, match=f"big.pdf takes more than the limit of {why}"):
            parser.parse(million_lines(), "big.pdf")
        monkeypatch.undo()
        assert not first.is_running() and parser.parse(b"Cork", "b.txt").text == "Cork"
    assert not readers()


def test_one_child_reads_file_after_file_and_outlives_a_refusal():
    with Parser() as parser:
        assert parser.parse("Zoë\r\n\u2028😀".encode(), "a.txt").text == "Zoë\r\n\u2028😀"
        before = readers()
        with pytest.raises(InputError, match="^b\udce9.pdf"):
            parser.parse(b"%PDF-", "b\udce9.pdf")
        assert parser.parse(b"Cork", "c.txt").text == "Cork" and readers() == before


def test_the_work_ends_with_a_command_that_is_killed(tmp_path):
    (tmp_path / "a.pdf").write_bytes(slow_pdf())
    with subprocess.Popen([sys.executable, "-m", "quoth", "text", tmp_path / "a.pdf"], cwd=ROOT) as command:
        (child,) = wait_for(lambda: readers(command.pid), 60)
        wait_for(lambda: child.cpu_times().user > 1, 60)
        command.send_signal(signal.SIGKILL)
    wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 20)


def test_a_document_that_unpacks_to_too_much_is_refused_unopened():
    files = unzipped(word(paragraph("Oslo")))
    files["word/document.xml"] = bytes(limits.UNPACKED_MB * 10**6)
    with pytest.raises(InputError, match=f"limit of {limits.UNPACKED_MB} MB"):
        text_of(zipped(files), "a.docx")


def test_too_many_pages_and_too_much_text():
    with pytest.raises(InputError, match="limit of 10,000 pages"):
        text_of(bare_pdf(b"(a) Tj", pages=limits.PAGES + 1))
    with pytest.raises(InputError, match="limit of 50,000,000 characters"):
        text_of(b"a" * (limits.CHARACTERS + 1))
