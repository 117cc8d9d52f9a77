import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest
from support.bare_pdfs import bare_pdf, million_lines, slow_pdf
from support.documents import paragraph, readers, text_of, unzipped, word, zipped
from support.samples import ROOT
from support.servers import wait_for

from quoth import InputError, read
from quoth.parsers import limits
from quoth.parsers.sandbox import in_child


@pytest.mark.parametrize(
    ("limit", "value", "why"), [("MEMORY_MB", 200, "200 MB of memory"), ("SECONDS", 1, "1 seconds")]
)
def test_past_a_limit_the_file_is_refused_and_the_next_is_read(monkeypatch, limit, value, why):
    assert read(b"Oslo").text == "Oslo"
    (first,) = readers()
    if limit == "SECONDS":
        first.suspend()
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"The file takes more than the limit of {why}"):
        read(million_lines())
    monkeypatch.undo()
    assert not first.is_running() and read(b"Cork").text == "Cork"


def test_one_child_reads_file_after_file_and_outlives_a_refusal(tmp_path):
    assert read("Zoë\r\n\u2028😀".encode()).text == "Zoë\r\n\u2028😀"
    before = readers()
    (tmp_path / "b\udce9.pdf").write_bytes(b"%PDF-")
    with pytest.raises(InputError, match="b\udce9.pdf is not a PDF"):
        read(tmp_path / "b\udce9.pdf")
    assert read(b"Cork").text == "Cork" and readers() == before


def test_a_child_that_died_while_idle_costs_no_file():
    read(b"Oslo")
    (child,) = readers()
    child.kill()
    assert read(b"Cork").text == "Cork"


def test_work_that_kills_a_new_child_too_is_refused_and_the_next_file_is_read():
    read(b"Oslo")
    with in_child(lambda: partial(os._exit, 1), "a.pdf") as work, pytest.raises(InputError, match="a.pdf could not be"):
        work.result()
    assert read(b"Cork").text == "Cork"


def test_threads_and_forked_processes_each_get_their_own_file():
    texts = [f"File {number}".encode() for number in range(20)]
    read(b"Oslo")
    with multiprocessing.get_context("fork").Pool(2) as processes, ThreadPoolExecutor(4) as threads:
        forked = processes.map_async(read, texts, 1)
        found = [*threads.map(read, texts), *forked.get(60)]
        processes.close()
        processes.join()
    assert [each.text.encode() for each in found] == texts * 2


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
