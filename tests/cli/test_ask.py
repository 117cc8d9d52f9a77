"""`quoth ask`, `generate` and `chat`, and the files that they read."""

import json
import os
import subprocess
import sys
from pathlib import Path

import docx
import pytest
from docx.oxml import OxmlElement
from reportlab.pdfgen.canvas import Canvas
from support.command import quoth
from support.samples import LIGHT, ROOT, SMALL, WHO, filler
from support.tiny import write_settings

from quoth import InputError
from quoth.files.parsing import parse_file

TEXT = "Café “Nord” costs 9 €.\nIt was designed by Zoë Müller."


def write_pdf(name, pages, **options):
    canvas = Canvas(name, **options)
    for page in pages:
        canvas.drawString(40, 700, page) if page else canvas.rect(10, 10, 99, 99)
        canvas.showPage()
    canvas.save()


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


def test_html_gives_what_a_reader_sees():
    page = (
        "<meta charset=koi8-r><style>p{}</style><script>var a</script><!-- no --><h1>Да</h1><p>By <b>Ma</b>ra\n   "
        "&amp; co<p hidden>no</p><table><tr><td>Fee<td>9</table><pre>a\n  b</pre>"
    )
    assert parse_file(page.encode("koi8-r"), "a.htm").text == "Да\nBy Mara & co\nFee\t9\na\n  b"


def test_docx_gives_tables_tracked_insertions_and_footers():
    document = docx.Document()
    paragraph = document.add_paragraph("Signed by ")
    for tag, name in (("w:del", "Nobody"), ("w:ins", "Mara")):
        change = OxmlElement(tag)
        change.append(paragraph.add_run(name)._r)
        paragraph._p.append(change)
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Fee", "9 euros"
    document.sections[0].footer.paragraphs[0].text = "Ref 77"
    document.save("a.docx")
    assert parse_file(Path("a.docx").read_bytes(), "a.docx").text == "Signed by Mara\nFee\t9 euros\n\nRef 77\n"


def test_a_pdf_answer_has_its_page_and_unread_pages_are_named(with_roberta):
    write_pdf("a.pdf", ["The pier is long.", "", "It was designed by Mara Ellison."])
    done = quoth("ask", WHO, "a.pdf", "--json")
    assert (json.loads(done.out)["answer"], json.loads(done.out)["page"]) == ("Mara Ellison", 3)
    assert "no text on page 2" in done.err and "page 3" in quoth("ask", WHO, "a.pdf").out


def test_unreadable_files_say_why():
    write_pdf("scan.pdf", [""])
    write_pdf("locked.pdf", ["a"], encrypt="secret")
    for name, why in (("scan.pdf", "scan"), ("locked.pdf", "Remove its password"), ("gone.txt", "Check the path")):
        done = quoth("ask", WHO, name)
        assert done.code == 1 and name in done.err and why in done.err


@pytest.mark.parametrize(
    ("data", "name", "why"),
    [
        (b" \n", "a.txt", "no text"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(99), "a.txt", "not a text file"),
        ("Это русский текст в другой кодировке".encode("cp1251"), "a.txt", "UTF-8"),
        ("Zoë Müller é".encode()[:-1], "a.txt", "damaged"),
        (b"PK\x03\x04 cut", "a.docx", "DOCX"),
        (b"\xd0\xcf\x11\xe0", "a.doc", "DOCX"),
        (b"%PDF-1.4 cut", "a.pdf", "download it again"),
    ],
)
def test_a_file_is_refused_rather_than_misread(data, name, why):
    with pytest.raises(InputError, match=why):
        parse_file(data, name)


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
