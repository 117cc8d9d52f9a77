"""Which files are text, and what is said of those that are not."""

import bz2
import gzip
import lzma
from pathlib import Path

import pytest
from support.documents import lines, paragraph, pdf, picture, text_of, unzipped, word, zipped

from quoth import InputError
from quoth.files.questions import read_questions
from quoth.parsers.plain import decode_text

OLE = b"\xd0\xcf\x11\xe0" + bytes(600)
WESTERN = ["The shop is called “CAFÉ”.", "Total: £1,200.00", "It’s 20°C today", "50 µg ± 2", "Meet at the café"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", WESTERN)
def test_short_text_in_the_usual_encodings(text, encoding):
    assert text_of(text.encode(encoding), "a.txt") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Это русский текст в другой кодировке", "cp1251"),
        ("これは日本語の契約書です。", "cp932"),
        ("本合同自双方签字之日起生效，有效期为三年。", "gb18030"),
        ("word " * 99_999 + "café au lait", "cp1252"),
        ("\x1b[1mBold\x1b[0m é\x1a", "utf-8"),
        ("GIF89a, ID3 and ARROW1 are formats. Café.", "utf-8"),
        ("MZ is a make.", "utf-16-le"),
        ("BMW and MZ are makes.", "utf-8"),
        ("# coding: koi8-r\nCafé", "utf-8"),
    ],
    ids=lambda value: value[:12],
)
def test_other_text(text, encoding):
    assert text_of(text.encode(encoding), "a.txt") == text


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
@pytest.mark.parametrize("text", ["<html> is the root tag", "It starts with %PDF-1.4.", "To: Mara\nFrom: Ilse\n\nHi"])
def test_text_about_a_format_is_text(name, text):
    assert text_of(text, name) == text


@pytest.mark.parametrize("name", ["a.txt", "a.doc", "Standard input"])
def test_a_file_is_read_as_what_it_is(name):
    for data in (pdf(lines("Oslo")), word(paragraph("Oslo")), "<!doctype html><p>Oslo"):
        assert text_of(data, name) == "Oslo"


@pytest.mark.parametrize(
    ("data", "name", "why"),
    [
        (b"", "a.pdf", "empty"),
        (b" \n", "a.txt", "no text"),
        (picture().read(), "a.png", "no text"),
        (picture().read()[:70], "a.pdf", "a damaged picture"),
        (picture("ICO").read(), "a.ico", "save it as JPEG, PNG or TIFF"),
        (gzip.compress(b"Oslo" * 99, mtime=0), "a.txt", "an archive"),
        (zipped({"a.txt": "Oslo"}), "a.zip", "an archive"),
        (bytes(range(256)), "a.txt", "not a text file"),
        (b"PK\x03\x04 cut", "a.docx", "damaged"),
        (zipped(unzipped(word()) | {"word/document.xml": "<w:doc"}), "a.docx", "damaged"),
        (
            zipped({"mimetype": "application/vnd.oasis.opendocument.text"}),
            "a.odt",
            "OpenDocument text. Save it as DOCX",
        ),
        (b"{\\rtf1 Oslo}", "a.doc", "RTF"),
        (OLE, "a.doc", "DOCX"),
        (OLE + "EncryptedPackage".encode("utf-16-le"), "a.docx", "password"),
        (OLE + "__substg1.0_".encode("utf-16-le"), "a.msg", "Outlook"),
        (b"%PDF-1.4 cut", "a.pdf", "download it again"),
        (b"<html>Sign in", "a.pdf", "web page"),
        (pdf(lines("a"), encrypt="secret"), "a.pdf", "Remove its password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_rest_is_refused_by_its_real_kind(data, name, why):
    with pytest.raises(InputError, match=f"^{name} .*{why}"):
        text_of(data, name)


def test_an_archive_is_known_whatever_its_bytes_would_spell():
    """gzip stores the time, and at some times a small one reads as UTF-16."""
    text = b"Oslo" * 99
    stamped = (gzip.compress(text, mtime=1_798_563_000 + seconds) for seconds in range(600))
    for data in (*stamped, bz2.compress(text), lzma.compress(text)):
        with pytest.raises(InputError, match="an archive"):
            decode_text(data, "a.txt")


def questions(folder, name, content):
    Path(folder, name).write_text(content)
    return read_questions(Path(folder, name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", "Questions\nNo,Question\n1,Who?\n2,Why?\n"),
        ("q.csv", "Questions;\n;\nNo;Question\n1;Who?\n2;Why?\n"),
        ("q.csv", "Questions\n\nQuestion\nWho?\nWhy?\n"),
        ("q.csv", f'question,note\nWho?,{"a" * 140_000}\nWhy?,"two\nlines"\n'),
        ("q.jsonl", '{"question": "Who?", "id": 1}\n\n"Why?"\n'),
        ("q.json", '[{"question": "Who?"}, "Why?"]'),
    ],
    ids=lambda value: value[:20],
)
def test_questions_as_people_save_them(tmp_path, name, content):
    assert questions(tmp_path, name, content) == ["Who?", "Why?"]


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("q.csv", 'question\nWho?\n"Why?\nWhen?\nHow?\n', "line 3: a quote"),
        ("q.csv", 'question\n"Who?\nWhy?\n"When?"\n', "line 2: a quote"),
        ("q.rtf", "{\\rtf1 Who?}", "RTF. Save the questions as plain text"),
        ("q.jsonl", '"Who?"\n{"text": "Why?"}', "line 2"),
        ("q.json", "[" * 5000 + "]" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_questions_that_cannot_be_told_say_why(tmp_path, name, content, why):
    with pytest.raises(InputError, match=why):
        questions(tmp_path, name, content)
