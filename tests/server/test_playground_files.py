"""The playground with pages, pictures and fields, and what it says around an answer."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest
import requests
from playwright.sync_api import expect
from support.documents import lines, paragraph, pdf, word
from support.samples import DISTILBERT, LIGHT
from support.scans import photo, stored
from support.servers import serving
from support.tables import as_pdf, cells, items

from quoth.fields import Field

PHONE = {"viewport": {"width": 375, "height": 600}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def url(real):
    with serving(real(DISTILBERT)) as address:
        yield address


@pytest.fixture
def page(open_page, url):
    opened = open_page(url)
    expect(opened.locator("#model")).to_contain_text("distilbert")
    return opened


def upload(page, name, content, *, wait=True):
    page.locator("#file").set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})
    if wait:
        expect(page.locator("#source")).to_have_text(name)


def ask(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")


def test_a_picture_is_shown_with_the_answer_on_its_words(page, url):
    upload(page, "receipt.jpg", content := stored(photo(), "JPEG"))
    expect(page.locator(".page img[src]")).to_be_visible()
    page.get_by_label("Answer with").select_option("money")
    ask(page, "What is the total due?")
    expect(page.locator("#answer")).to_have_text("44.15")
    mark, sheet = (page.locator(each).bounding_box() for each in ("mark[aria-current=true]", ".page"))
    assert (mark["x"] - sheet["x"]) / sheet["width"] == pytest.approx(220 / 300, abs=0.03)
    assert (mark["y"] - sheet["y"]) / sheet["height"] == pytest.approx(130 / 230, abs=0.04)
    page.locator("#context").fill("The total due is $9.")
    expect(page.locator("#view")).to_be_hidden()
    assert requests.post(f"{url}/pages", content).json() == {"pages": [{"width": 600, "height": 460}]}
    assert requests.post(f"{url}/pages", b"Hi").json() == {"pages": []}
    assert "no page 2" in requests.post(f"{url}/pages/2", content).json()["error"]


def test_fields_are_filled_with_their_rows(page):
    bought = items(3)
    upload(page, "invoice.pdf", as_pdf(cells(bought)))
    page.get_by_label("Fill in fields").check()
    page.click("#submit")
    expect(page.get_by_role("alert")).to_contain_text("Add a field first")
    page.get_by_role("button", name="invoice", exact=True).click()
    page.click("#submit")
    expect(page.locator("#items dt")).to_have_count(10)
    page.locator("#items tr").nth(2).get_by_role("button").first.click()
    expect(page.locator("#items [aria-pressed=true]")).to_contain_text(bought[1].description)
    expect(page.locator("mark[aria-current=true]")).to_be_in_viewport()


def test_a_trained_models_fields_are_offered(open_page, real, monkeypatch):
    runtime = real(DISTILBERT)._runtime
    monkeypatch.setattr(
        runtime, "settings", replace(runtime.settings, fields={"who": Field("Who designed the tower?")})
    )
    with serving(real(DISTILBERT)) as url:
        page = open_page(url)
        page.get_by_label("Fill in fields").check()
        expect(page.get_by_label("Name of the field")).to_have_value("who")
        page.click("#submit")
        expect(page.locator("#items dd")).to_contain_text("Mara Ellison")


@pytest.mark.parametrize(("button", "runner"), [("curl", ["bash"]), ("Python", [sys.executable, "-"])])
def test_the_copied_request_reads_the_file_by_its_name(page, tmp_path, button, runner):
    name, content = "it's $(touch made).pdf", pdf(lines("It was designed by Ana Lind."))
    (tmp_path / name).write_bytes(content)
    upload(page, name, content)
    page.get_by_role("button", name=f"Copy as {button}").click()
    code = page.locator("#code").text_content()
    output = subprocess.run(runner, input=code, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Ana Lind" in output and "boxes" in output and len([*tmp_path.iterdir()]) == 1 and len(code) < 600


@pytest.mark.parametrize(
    ("kind", "value", "score", "words"),
    [
        ("duration", "P12M", 0.99, "12 months"),
        ("money", {"amount": 1250.5, "currency": "EUR"}, 0.43, "€1,250.50"),
        ("date", "2024-04", 0.99, "April 2024"),
    ],
)
def test_a_value_is_written_as_a_person_would_and_a_low_score_looks_doubtful(page, kind, value, score, words):
    page.route(
        page.url,
        lambda route: route.fulfill(json=[{"answer": "The", "start": 0, "end": 3, "score": score, "value": value}]),
    )
    page.get_by_label("Answer with").select_option(kind)
    page.click("#submit")
    expect(page.locator("#answer")).to_have_text(words)
    assert page.locator("#answer.doubtful, mark.doubtful").count() == (2 if score < 0.7 else 0)
    assert ("Doubtful" in page.locator("#outcome").inner_text()) == (score < 0.7)


def test_evidence_is_shown_and_marked_and_a_docx_says_why_it_has_no_page(page):
    upload(page, "light.docx", word(paragraph(LIGHT)))
    ask(page, "Who designed it?")
    sentence = "It was designed by Mara Ellison, and is 31 metres tall."
    expect(page.locator("#evidence")).to_have_text(sentence)
    assert "".join(page.locator("mark").all_text_contents()) == sentence
    assert "does not record where its pages break" in page.locator("#facts").inner_text()


@pytest.mark.parametrize("change", ["a file", "the kind"])
def test_another_file_or_kind_of_answer_clears_the_answer_and_the_code(page, change):
    page.click("#submit")
    expect(page.locator("#answer")).to_have_text("Mara Ellison")
    page.get_by_role("button", name="Copy as curl").click()
    if change == "a file":
        upload(page, "shop.txt", b"The shop opens at 9.")
    else:
        page.get_by_label("Answer with").select_option("a date")
    assert page.locator("#code").is_hidden() and "Ellison" not in page.locator("#result").inner_text()


def test_an_upload_waits_for_the_right_key(open_page, real):
    with serving(real(DISTILBERT), key="secret") as url:
        page = open_page(url)
        page.get_by_label("API key").fill("wrong")
        upload(page, "shop.txt", b"The shop opens at 9.", wait=False)
        expect(page.locator("#key-note")).to_contain_text("not this server's key")
        expect(page.locator("#file-note")).to_have_text("Opening shop.txt…")
        page.get_by_label("API key").fill("secret")
        page.keyboard.press("Enter")
        expect(page.locator("#context")).to_have_value("The shop opens at 9.")


def test_an_encoder_has_no_chat_to_copy(page):
    page.get_by_role("tab", name="Chat").click()
    expect(page.get_by_role("button", name="Copy as curl")).to_be_hidden()


def test_cancelling_keeps_the_focus_in_the_form(page, url):
    page.route(re.compile(rf"{url}/($|read)"), lambda _: None)
    page.click("#submit")
    page.click("#cancel")
    expect(page.locator("#submit")).to_be_focused()
    upload(page, "a.txt", b"Hi", wait=False)
    page.click("#cancel-file")
    expect(page.locator("#file")).to_be_focused()


def test_on_a_phone_an_error_covers_nothing_and_closes(open_page, url):
    page = open_page(url, **PHONE)
    upload(page, "empty.pdf", b"", wait=False)
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    picker, error = (page.locator(each).bounding_box() for each in ("#picker", "#error"))
    assert picker["y"] + picker["height"] <= error["y"]
    page.get_by_role("button", name="Dismiss").tap()
    expect(page.locator("#error")).to_be_hidden()
