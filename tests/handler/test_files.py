"""Files in requests, and in Python. The PDF is written by hand, since the platform's images have no library for it."""

import base64
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.bare_pdfs import bare_pdf, slow_pdf
from support.samples import LIGHT, ROBERTA, ROOT, WHO
from support.tiny import write_settings

import quoth
from handler import EndpointHandler
from quoth import Document, InputError, Quoth, TimeLimitError

PDF = bare_pdf(b"(The Harbour Light was built in 1911. It was designed by Mara) Tj 0 -14 Td (Ellison, of Cork.) Tj")
UNREAD = b"<p>It was designed by Mara Ellison.</p><img src=plan.png width=600 height=400>"


def encoded(data):
    return base64.b64encode(data).decode()


def ask(handler, parameters=None, **inputs):
    return json.loads(json.dumps(handler({"inputs": inputs, "parameters": parameters})))


@pytest.fixture(scope="module")
def model():
    return Quoth(ROBERTA)


def test_an_answer_and_its_evidence_have_their_page_and_boxes(real):
    reply = ask(real(ROBERTA), {"evidence": True, "return_text": True}, question=WHO, file=encoded(PDF))
    answer, evidence = reply["result"], reply["result"]["evidence"]
    assert reply["text"][answer["start"] : answer["end"]] == answer["answer"] == "Mara\nEllison"
    assert (answer["page"], evidence["page"], reply["page_starts"], reply["warning"]) == (1, 1, [0], None)
    first, second = answer["boxes"]
    assert list(first) == ["page", "left", "top", "right", "bottom"] and len(evidence["boxes"]) == 2
    assert second["left"] == pytest.approx(60 / 595, abs=0.001) and first["top"] < 82 / 842 < first["bottom"]
    assert evidence["boxes"][0]["left"] < first["left"] and evidence["boxes"][1]["right"] > second["right"]


def test_fields_and_documents(real):
    fields = {"year": {"question": "When was it built?", "type": "date"}, "fee": {"question": "Fee?", "type": "money"}}
    documents = ["Cats sleep.", {"id": "plan", "file": encoded(PDF), "metadata": {"a": 1}}]
    reply = ask(real(ROBERTA), {"return_text": True}, fields=fields, documents=documents)
    year, fee = reply["result"].values()
    assert [year[key] for key in ("value", "document", "metadata", "page")] == ["1911", "plan", {"a": 1}, 1]
    assert fee["answer"] == "" and not fee.keys() & {"page", "boxes"}
    assert [each["id"] for each in reply["documents"]] == [0, "plan"]
    assert reply["documents"][1]["text"][year["start"] : year["end"]] == "1911"


def test_a_text_file_is_answered_as_its_text_is(handler):
    parameters = {"evidence": True, "top_k": 3}
    reply = ask(handler, parameters, question=WHO, context=LIGHT)
    assert ask(handler, parameters, question=WHO, file=encoded(LIGHT.encode())) == reply
    assert list(reply[0]["evidence"]) == ["text", "start", "end", "heading"] and "page" not in reply[0]


def test_base64_as_programs_write_it(handler):
    reply = ask(handler, question=WHO, file=encoded(PDF))
    wrapped, url = base64.encodebytes(PDF).decode(), f"data:application/pdf;base64,{encoded(PDF)}"
    for form in (wrapped, url, base64.urlsafe_b64encode(PDF).decode()):
        assert ask(handler, question=WHO, file=form) == reply


def test_a_name_or_a_media_type_tells_what_the_bytes_do_not(handler):
    def text(**inputs):
        return ask(handler, {"return_text": True}, question=WHO, **inputs)["text"]

    page = encoded(b"It is <b>9</b>.")
    assert text(file=page, filename="A.HTML") == text(file=f"data:text/html;base64,{page}") == "It is 9."
    assert text(file=page) == "It is <b>9</b>."


def test_a_files_warning_is_in_every_answer(handler):
    assert ask(handler, question=WHO, file=encoded(UNREAD), filename="a.html")["warning"] == (
        "`file` (a.html) was not read in full. It has a picture that could not be read."
    )
    replies = ask(handler, questions=[WHO, "When?"], documents=[LIGHT, *[{"file": encoded(UNREAD)}] * 7])
    assert all("`documents[1].file` was not" in r["warning"] and "2 more" in r["warning"] for r in replies)


def test_an_image_gets_a_list_whatever_the_settings_say(tiny, tmp_path):
    handler = EndpointHandler(write_settings(tmp_path, model=tiny(), parameters={"reply": "text"}))
    (reply,) = ask(handler, {"lang": "eng"}, question=WHO, image=encoded(PDF))
    assert reply["boxes"] and len(ask(handler, {"top_k": 2}, question=WHO, image=encoded(PDF))) == 2
    with pytest.raises(InputError, match="`word_boxes` is not supported"):
        ask(handler, {"word_boxes": [["a", [0, 0, 1, 1]]]}, question=WHO, image=encoded(PDF))


BAD = [
    ({"file": "invoice.pdf"}, "`file` must be a file's bytes in base64"),
    ({"file": "https://example.com/a.pdf"}, "never opens a path or a URL"),
    ({"file": encoded(PDF)[:-5]}, "`file` must be a file's bytes in base64, whole"),
    ({"file": "é"}, "`file` must be"),
    ({"file": " "}, "`file` is blank"),
    ({"file": 5}, "`file` must be"),
    ({"file": encoded(PDF[:40])}, "`file` is not a PDF that can be opened"),
    ({"file": encoded(b"PK\x03\x04 and so on"), "filename": "a.docx"}, "`file` (a.docx) is damaged"),
    ({"file": encoded(bare_pdf(b"(a) Tj", pages=10_001))}, "limit of 10,000 pages"),
    ({"file": encoded(PDF), "context": LIGHT}, "`file` and `context` are both given"),
    ({"file": encoded(PDF), "documents": [LIGHT]}, "`file` and `documents` are both given"),
    ({"file": encoded(PDF), "filename": 5}, "`filename` must be"),
    ({"context": LIGHT, "filename": "a.txt"}, "`filename` is the name of a `file`"),
    ({"documents": [LIGHT, {"file": "?"}]}, "`documents[1].file` must be"),
    ({"documents": [{"file": encoded(PDF[:40])}]}, "`documents[0].file` is not a PDF"),
    ({"documents": [{"file": encoded(PDF), "text": "a"}]}, "both `text` and `file`"),
]


def test_a_bad_file_fails_its_item_alone(handler):
    good = {"question": WHO, "file": encoded(PDF)}
    first, *failed, last = handler({"inputs": [good, *({"question": WHO, **inputs} for inputs, _ in BAD), good]})
    assert first == last == handler({"inputs": good})
    for reply, (inputs, message) in zip(failed, BAD, strict=True):
        assert message in reply["error"]
        with pytest.raises(InputError, match=re.escape(message)):
            ask(handler, question=WHO, **inputs)


def test_limits_on_a_files_size_and_on_its_text(handler, monkeypatch):
    monkeypatch.setattr("quoth.contexts.MAX_CHARACTERS", 100)
    with pytest.raises(InputError, match="`documents` has 156 characters, and the limit is 100"):
        ask(handler, question=WHO, documents=[{"file": encoded(PDF)}] * 2)
    monkeypatch.setattr("quoth.parsers.plain.MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="`file` is larger than"):
        ask(handler, question=WHO, file=encoded(PDF))


def test_parsing_ends_with_the_requests_time(tiny, tmp_path):
    hurried = EndpointHandler(write_settings(tmp_path, model=tiny(), max_seconds=0.2))
    with pytest.raises(TimeLimitError, match="`max_seconds`"):
        ask(hurried, question=WHO, file=encoded(slow_pdf()))
    assert quoth.read(PDF).text.startswith("The Harbour")


def test_no_string_of_a_request_is_opened(handler, tmp_path):
    (path := tmp_path / "secret.txt").write_text("swordfish")
    assert ask(handler, {"return_text": True}, question=WHO, context=str(path))["text"] == str(path)
    with pytest.raises(InputError, match="base64"):
        ask(handler, question=WHO, file=str(path))


def test_every_method_takes_a_document_a_path_or_bytes(model, tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(PDF)
    document = quoth.read(path)
    best = model.answer(WHO, document)
    assert document == quoth.read(PDF) and best.boxes == document.boxes(best.start, best.end) != ()
    for context in (document, path, PDF):
        assert model.answers(WHO, context) == model.answer_each([WHO], context) == [best]
        assert model.extract(context, {"who": WHO})["who"] == best
        assert "Mara Ellison" in model.prompt(WHO, context)
        for listed in (context, {"file": context}):
            assert model.answer(WHO, documents=["Cats sleep.", listed]).boxes == best.boxes
    assert model.answer(WHO, Document(LIGHT)) == model.answer(WHO, LIGHT)
    with pytest.raises(InputError, match="none.pdf cannot be read"):
        model.answer(WHO, tmp_path / "none.pdf")


@pytest.mark.parametrize("name", ["a.pdf", "scans/A.PDF", "~/My Files/a b.docx", r"C:\My Files\a.xlsx", "May bill.txt"])
def test_a_files_name_says_what_to_pass(model, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("May bill.txt").write_text(LIGHT)
    for call in (
        lambda: model.answer(WHO, name),
        lambda: model.extract(name, {"who": WHO}),
        lambda: model.prompt(WHO, name),
        lambda: model.answer(WHO, documents=[LIGHT, name]),
        lambda: quoth.read(name),
    ):
        with pytest.raises(InputError, match=re.escape(f"`Path({name!r})`")):
            call()
    assert model.answer("Which file?", Document(name)).answer in name


def test_a_sentence_may_end_in_a_files_name(model):
    assert model.answer("Which file has the plan?", "The plan is in harbour.pdf").answer == "harbour.pdf"


def test_a_text_loads_no_parser_and_a_missing_one_is_named(tiny, tmp_path):
    (tmp_path / "pypdfium2.py").write_text("raise ModuleNotFoundError(name='pypdfium2')")
    code = (
        "import sys, psutil, quoth; model = quoth.Quoth(sys.argv[1]); model.answer('Who?', 'Ann did.');"
        "print(sorted({'pypdfium2', 'anydoc', 'turbohtml', 'onnxruntime', 'cv2'} & sys.modules.keys()),"
        "psutil.Process().children());"
        "sys.path.insert(0, sys.argv[2]); model.answer('Who?', b'%PDF-')"
    )
    done = subprocess.run([sys.executable, "-c", code, tiny(), tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "[] []\n" and "LoadError: Quoth needs `pypdfium2`" in done.stderr
