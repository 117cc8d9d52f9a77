"""The page says what it answers from, and what went wrong, on a desktop and on a phone."""

import json
import re

import pytest
from playwright.sync_api import expect
from support.documents import in_white, lines, pdf
from support.samples import DISTILBERT, LIGHT, WHO, filler
from support.servers import metric, serving, wait_for
from support.stub import Paced

from handler import EndpointHandler

SCREENS = {
    "desktop": {"viewport": {"width": 1200, "height": 800}},
    "phone": {"viewport": {"width": 375, "height": 600}, "is_mobile": True, "has_touch": True},
}
OWNER = "Which company owns the bakery?"


@pytest.fixture(scope="module")
def url(real):
    with serving(real(DISTILBERT), max_body_mb=1) as address:
        yield address


@pytest.fixture(params=SCREENS)
def visit(request, open_page):
    return lambda url: open_page(url, **SCREENS[request.param])


@pytest.fixture
def page(visit, url):
    opened = visit(url)
    expect(opened.locator("#model")).to_contain_text("distilbert")
    return opened


def upload(page, name, content):
    page.locator("#file").set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})


def load(page, name, content):
    upload(page, name, content)
    expect(page.locator("#context")).not_to_have_value(re.compile("🌊"))


def ask(page, question=WHO):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def hold(page, pattern):
    """Requests that match wait in the list until the test lets them go on."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def test_a_file_that_fails_to_open_is_never_named_as_the_document(page):
    load(page, "light.txt", LIGHT.encode())
    upload(page, "locked.pdf", pdf(lines("It was designed by Ana Lind."), encrypt="secret"))
    expect(page.get_by_role("alert")).to_contain_text(
        re.compile("locked.pdf was not opened.*still light.txt.*password")
    )
    ask(page)
    expect(page.locator("#answer")).to_have_text("Mara Ellison")
    expect(page.locator("#result")).to_contain_text(f"“{WHO}” in light.txt")
    assert page.locator("#file").input_value() == "" and "locked" not in page.locator("body").inner_text()


@pytest.mark.parametrize("change", ["a file", "pasted text", "a key press"])
def test_another_text_clears_the_answer(page, change):
    ask(page)
    expect(page.locator("#answer")).to_have_text("Mara Ellison")
    if change == "a file":
        load(page, "shop.txt", b"The shop opens at 9.")
    elif change == "pasted text":
        page.locator("#context").fill("The shop opens at 9.")
    else:
        page.locator("#context").press("x")
    assert "Ellison" not in page.locator("#result").text_content()
    names = {"a file": "shop.txt", "pasted text": "your own text", "a key press": "the example, edited"}
    assert page.locator("#source").inner_text() == names[change]


def test_an_answer_that_is_on_its_way_is_dropped_with_its_text(page, url):
    hold(page, f"{url}/")
    ask(page)
    with page.expect_event("requestfailed"):
        page.locator("#context").fill("The shop opens at 9.")
    assert "Reading" not in page.locator("#result").inner_text()


def test_a_slow_upload_shows_as_busy_and_the_old_text_is_not_asked(page, url):
    uploads, questions = hold(page, "**/read?*"), []
    page.on("request", lambda request: request.url == f"{url}/" and questions.append(request.post_data))
    upload(page, "first.txt", b"It was designed by Ivo Sand.")
    wait_for(lambda: page.wait_for_timeout(10) or uploads)
    upload(page, "slow.txt", b"It was designed by Ana Lind.")
    expect(page.get_by_text("Opening slow.txt…")).to_be_in_viewport()
    ask(page)
    wait_for(lambda: page.wait_for_timeout(10) or uploads[1:])
    uploads[1].continue_()
    expect(page.locator("#source")).to_have_text("slow.txt")
    ask(page)
    expect(page.locator("#answer")).to_have_text("Ana Lind")
    assert len(questions) == 1
    upload(page, "third.txt", b"Oslo")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Ask", exact=True)).to_be_enabled()
    assert page.locator("#source").inner_text() == "slow.txt"


def test_what_was_and_was_not_read_stands_by_the_answer(page):
    load(page, "scan.pdf", pdf(lines("The shop opens at 9."), in_white))
    ask(page, OWNER)
    expect(page.locator("#answer")).to_have_text("Not in the parts read")
    expect(page.locator("#result").get_by_text("text on page 2")).to_be_in_viewport()
    page.locator("#context").fill("Our gate is locked at noon.")
    ask(page, OWNER)
    expect(page.locator("#answer")).to_have_text("Not in the text")
    assert "read the whole text" in page.locator("#facts").inner_text() and "page 2" not in page.inner_text("body")
    page.locator("#context").fill(filler(200))
    ask(page, OWNER)
    expect(page.locator("#facts")).to_contain_text(re.compile(r"read 5 of \d+ parts"))


def test_the_page_number_survives_crlf_emoji_and_edits(page):
    pages = ["🦊 a\r\n" * 20 + "\n\n", "Ana Lind designed it.\n\n", "It is tall."]
    reply = {"text": "".join(pages), "page_starts": [0, len(pages[0]), len(pages[0] + pages[1])], "warning": None}
    page.route("**/read?*", lambda route: route.fulfill(json=reply))
    load(page, "light.pdf", b"%PDF-")
    page.get_by_label("Allow").uncheck()
    for keys in ([], ["Control+End", " "], ["Control+Home", *["Delete"] * 9], ["Control+Home", *"Draft 2. "]):
        for key in keys:
            page.locator("#context").press(key)
        ask(page)
        expect(page.locator("#answer")).to_have_text("Ana Lind")
        assert "page 2" in page.locator("#facts").inner_text()


def test_a_wrong_key_gets_a_message_at_its_field(visit, real):
    with serving(real(DISTILBERT), key="sécret") as url:
        page = visit(url)
        for key, said in (
            ("wrong", "not this server's key"),
            ("“sécret”", "quotation marks"),
            (" sécret ", "accepted"),
        ):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.locator("#key-form").get_by_text(said)).to_be_in_viewport()
        expect(page.locator("#model")).to_contain_text("distilbert")
        assert page.locator("#error").inner_text() == ""


def test_errors_and_the_wait_are_in_view_and_a_wait_can_be_cancelled(page, url):
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    ask(page, " ")
    expect(page.get_by_text("Type a question first.")).to_be_in_viewport(ratio=1)
    hold(page, f"{url}/")
    ask(page)
    expect(page.get_by_text("Reading…")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("button", name="Cancel")).to_be_in_viewport(ratio=1)
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#facts")).to_have_text("Cancelled.")


def test_an_encoder_says_at_once_that_it_cannot_chat(page):
    page.get_by_role("tab", name="Chat").click()
    assert page.get_by_text("cannot chat").is_visible() and not page.get_by_role("button", name="Send").is_visible()


def test_refusals_are_in_the_pages_own_words(page, visit, tiny, monkeypatch):
    def assert_says(words):
        expect(page.get_by_role("alert")).to_contain_text(words)
        assert not re.search("`|fetch", page.get_by_role("alert").inner_text())

    upload(page, "large.txt", b"a" * 2_000_000)
    assert_says("limit of 1 MB")
    ask(page, "why " * 400)
    assert_says("question is too long")
    page.locator("#context").fill(" ")
    ask(page)
    assert_says("document is empty")
    monkeypatch.setenv("QUOTH_MAX_SECONDS", "1e-9")
    with serving(EndpointHandler(tiny())) as url:
        page = visit(url)
        ask(page)
        assert_says("time limit ran out")
    ask(page)
    assert_says("cannot be reached")


@pytest.fixture
def chat(visit, tiny, monkeypatch):
    """The chat tab, with a model that writes 60 tokens, each when the test permits it."""
    monkeypatch.setenv("QUOTH_MAX_SECONDS", "0")
    monkeypatch.setenv("QUOTH_PARAMETERS", '{"max_new_tokens": 60, "stop_on_loop": false}')
    handler = EndpointHandler(tiny())
    handler._runtime.causal.generator.end_ids, handler._runtime.causal.generator.speculates = (), False
    with serving(handler) as url, Paced(handler) as paced:
        page = visit(url)
        page.get_by_role("tab", name="Chat").click()
        page.permit, page.sent = paced.permits.release, []
        page.on("request", lambda request: "chat" in request.url and page.sent.append(json.loads(request.post_data)))
        yield page
        wait_for(lambda: page.permit(100) or metric(url, "quoth_requests_accepted") == 0)


def begin_reply(page):
    page.permit(8)
    expect(page.locator(".assistant").last).not_to_be_empty()


def test_enter_during_a_reply_cuts_nothing_and_sends_afterwards(chat):
    chat.get_by_role("button", name="Send").dblclick()
    begin_reply(chat)
    chat.get_by_label("Message").fill("And then?")
    chat.keyboard.press("Enter")
    chat.permit(1000)
    expect(chat.get_by_text("Cut off at the length limit.")).to_have_count(2)
    first, second = (request["messages"] for request in chat.sent)
    reply = {"role": "assistant", "content": chat.locator(".assistant").first.text_content()}
    assert second == [*first, reply, {"role": "user", "content": "And then?"}]


def test_a_stopped_reply_is_marked_and_pasted_lines_stay_lines(chat):
    chat.get_by_label("Message").fill("")
    chat.keyboard.insert_text("One\nTwo")
    for key in ("Shift+Enter", "3", "Enter"):
        chat.keyboard.press(key)
    begin_reply(chat)
    assert chat.sent[0]["messages"] == [{"role": "user", "content": "One\nTwo\n3"}]
    chat.get_by_role("button", name="Stop").click()
    expect(chat.locator("#log > div").last).to_have_text("Stopped.")


def test_the_log_follows_a_reply_unless_its_reader_has_scrolled_up(chat):
    chat.get_by_label("Message").fill("Hi\n" * 40)
    chat.keyboard.press("Enter")
    begin_reply(chat)
    assert chat.evaluate("log.scrollHeight - log.scrollTop - log.clientHeight") < 8 < chat.evaluate("log.scrollTop")
    chat.evaluate("log.scrollTop = 0")
    chat.permit(1000)
    expect(chat.get_by_text("Cut off at the length limit.")).to_be_attached()
    assert chat.evaluate("log.scrollTop") == 0


def test_a_message_that_is_refused_goes_back_into_the_box(chat):
    chat.get_by_label("Message").fill(long := "why " * 600)
    chat.keyboard.press("Enter")
    expect(chat.get_by_role("alert")).to_contain_text("too long for this model")
    expect(chat.get_by_label("Message")).to_have_value(long)
    chat.get_by_role("button", name="New chat").click()
    expect(chat.locator("#error")).to_be_empty()


def test_an_answers_warning_stands_beside_it_and_goes_with_it(page):
    def warn(route):
        best, *others = route.fetch().json()
        route.fulfill(json=[best | {"warning": "This reader is for English."}, *others])

    page.route(page.url, warn)
    page.click("#submit")
    expect(page.locator("#answer-warning")).to_have_text("This reader is for English.")
    page.locator("#runners button").last.click()
    expect(page.locator("#answer-warning")).to_be_empty()
