"""`quoth ask`, `generate` and `chat`, and the files that they read."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import quoth
from support.documents import in_white, lines, pdf
from support.invoices import read_sheet
from support.samples import LIGHT, ROOT, SMALL, WHO, filler
from support.tiny import write_settings

TEXT = "Café “Nord” costs 9 €.\nIt was designed by Zoë Müller."


def write_pdf(name, pages, **options):
    Path(name).write_bytes(pdf(*(page if callable(page) else lines(page) for page in pages), **options))


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "quoth", "ask", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "--json" in done.stdout and "torch" not in done.stderr and "numpy" not in done.stderr


def test_ask_highlights_the_quote_in_its_sentence():
    done = quoth("ask", "When was it built?", "-", "--model", SMALL, stdin=f"\x1b[2J{LIGHT}".encode())
    assert done.out.splitlines()[:2] == [
        "1911",
        "  \ufffd[2JThe Harbour Light was built in [[1911]] on the north pier.",
    ]


def test_a_wrapped_sentence_is_shown_whole(with_roberta):
    text = "Notes\r\n\r\n   The light, which is tall,\r\n   was designed by Mara Ellison\r\n   in 1911. It is red."
    shown = quoth("ask", WHO, "-", stdin=text.encode()).out.splitlines()[1]
    assert shown == "  The light, which is tall, was designed by [[Mara Ellison]] in 1911."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_in_any_usual_form(with_roberta, encoding, line_end):
    text = TEXT.replace("\n", line_end)
    Path("a.md").write_bytes(text.encode(encoding))
    reply = json.loads(quoth("ask", WHO, "a.md", "--json").out)
    assert reply["answer"] == text[reply["start"] : reply["end"]] == "Zoë Müller"


def test_a_pdf_answer_has_its_page_and_its_files_warning(with_roberta):
    write_pdf("a.pdf", ["The pier is long.", in_white, "It was designed by Mara Ellison."])
    done = quoth("ask", WHO, "a.pdf", "--json")
    assert (json.loads(done.out)["answer"], json.loads(done.out)["page"]) == ("Mara Ellison", 3)
    assert "text on page 2" in done.err and "page 3" in quoth("ask", WHO, "a.pdf").out


def test_unreadable_files_say_why_before_a_model_loads(monkeypatch):
    monkeypatch.setattr("quoth.cli.common.load_runtime", lambda _: pytest.fail("A model was loaded."))
    Path("q.txt").write_text(WHO)
    Path("f.json").write_text(json.dumps({"who": WHO}))
    write_pdf("scan.pdf", [""])
    write_pdf("locked.pdf", ["a"], encrypt="secret")
    for name, why in (("scan.pdf", "scan"), ("locked.pdf", "Remove its password"), ("gone.txt", "Check the path")):
        for command in (
            ["ask", WHO],
            ["text"],
            ["extract", "--questions", "q.txt", "--out", "rows.csv"],
            ["extract", "--fields", "f.json", "--out", "sheet.csv"],
        ):
            done = quoth(*command, name)
            assert done.code == 1 and name in done.err and why in done.err


def test_a_text_that_is_too_long_to_ask_is_refused_before_a_model_loads(monkeypatch):
    monkeypatch.setattr("quoth.cli.common.load_runtime", None)
    assert "10,000,000 characters" in quoth("ask", WHO, "-", stdin=b"a " * 5_000_001).err


def test_text_prints_what_offsets_count_in():
    write_pdf("a.pdf", ["The pier is long.", in_white, "It is red."])
    done, read = quoth("text", "a.pdf"), json.loads(quoth("text", "a.pdf", "--json").out)
    assert done.out == read["text"] + "\n" and done.err == read["warning"] + "\n" and "page 2" in done.err
    assert read["text"][read["page_starts"][2] :] == "It is red."
    assert quoth("text", "-", stdin="Zoë\r\n".encode("utf-16")).out == "Zoë\r\n"


def test_extract_says_what_was_not_read(with_roberta):
    write_pdf("a.pdf", ["It was designed by Mara Ellison.", in_white])
    Path("q.txt").write_text(WHO)
    Path("f.json").write_text(json.dumps({"who": WHO}))
    for flag, file in (("--questions", "q.txt"), ("--fields", "f.json")):
        done = quoth("extract", flag, file, "a.pdf", "--out", f"{file}.csv")
        assert done.code == 0 and "text on page 2" in done.err and "text on page 2" in Path(f"{file}.csv").read_text()


def test_no_answer_says_how_much_was_read(with_roberta):
    arguments = ("ask", "Who owns the shop?", "-", "--handle-impossible-answer")
    assert quoth(*arguments, stdin=filler(3).encode()).out.startswith("Not in the text.")
    assert quoth(*arguments, stdin=filler(300).encode()).out.startswith("Not in the parts read.")


def test_generate_and_chat_print_the_reply(tiny):
    assert "Paris" in quoth("generate", "The capital of France is", "--model", SMALL, "--max-new-tokens", 4).out
    write_settings(Path(), model=SMALL, max_seconds=1e-9)
    done = quoth("chat", "--max-new-tokens", 24, stdin=b"My name is Ottoline.\nWhat is my name?\n")
    assert "Ottoline" in done.out.splitlines()[-1]


def test_the_model_flag_beats_the_variable(tiny, monkeypatch):
    monkeypatch.setitem(os.environ, "QUOTH_MODEL", "./nowhere")
    assert "./nowhere" in quoth("ask", WHO, "-", stdin=b"Oslo").err
    assert quoth("ask", WHO, "-", "--model", tiny(), stdin=b"Oslo").out.startswith("Oslo")


def test_a_guess_is_called_a_guess(with_roberta):
    Path("a.txt").write_text("Invoice 318 from Tull Timber\nCustomer: Ines Moor\nTotal: $742.00")
    Path("q.txt").write_text("How much is the freight charge?\nWhat is the total?")
    absent, present = (quoth("ask", question, "a.txt").out for question in Path("q.txt").read_text().splitlines())
    assert "There is probably no answer" in absent and "probably" not in present
    quoth("extract", "--questions", "q.txt", "a.txt", "--out", "r.csv")
    found = [(row["answer"], row["note"]) for row in read_sheet("r.csv")]
    assert found[0][1] == "there is probably no answer" and found[1] == ("$742.00", "")
