"""The page, in real Chromium."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect
from support.samples import MEDIUM, filler
from support.servers import serving

QUOTE = "mark[aria-current=true]"


@pytest.fixture
def page(open_page, url):
    return open_page(url)


def ask(page, question, context=None):
    if context:
        page.get_by_label("Document", exact=True).fill(context)
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def test_the_example_works_by_keyboard_alone(page):
    for _ in range(5):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(QUOTE)).to_have_text("Mara Ellison")
    expect(page.locator("#facts")).to_contain_text("score 0.")
    runner_up = page.locator("#runners button").last
    runner_up.press("Enter")
    assert runner_up.inner_text().startswith(page.locator("#answer").inner_text())
    page.get_by_role("tab", name="Ask a document").press("ArrowRight")
    expect(page.get_by_label("Message")).to_be_visible()


@pytest.mark.parametrize("width", [1200, 360])
def test_the_quote_is_marked_in_view_after_emoji_and_markup_stays_text(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    context = f"🦊👩‍👩‍👧 <img src=x onerror=alert(1)><b>bold</b>\n{filler(120)} 🦊 The PIN is 4410. {filler(30)}"
    ask(page, "What is the PIN?", context)
    expect(page.locator(QUOTE)).to_have_text("4410")
    expect(page.locator(QUOTE)).to_be_in_viewport()
    assert page.locator("#view").text_content() == context and page.locator("#view :not(div, mark)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_no_answer_and_errors_are_shown(page):
    ask(page, "Who owns it?", "The shop opens at 9.")
    expect(page.locator("#answer")).to_have_text("Not in the text")
    ask(page, " ")
    expect(page.get_by_role("alert")).to_contain_text("Type a question first.")


def test_a_blank_marks_and_cites_nothing(page):
    ask(page, "Who owns the shop?", "# Hours\n\nIt rains a lot. The shop opens at 9.")
    expect(page.locator("#answer")).to_have_text("Not in the text")
    assert not page.locator("mark").count() and "Hours" not in page.locator("#outcome").inner_text()


def test_every_answer_is_a_list(page):
    page.get_by_label("Every answer").check()
    ask(page, "which login methods are free", "🦊 These login methods are free:\n- Authenticator app\n- Email")
    expect(page.locator("#answer")).to_have_text("2 answers")
    expect(page.locator("mark:not(.evidence)")).to_have_text(["Authenticator app", "Email"])
    page.locator("#items li button").last.click()
    expect(page.locator(QUOTE)).to_have_text("Email")
    assert not page.locator("#runners button").count()


def test_a_date_shows_its_value_once_the_locale_settles_it(page):
    expect(page.get_by_label("Locale")).to_be_hidden()
    page.get_by_label("Answer with").select_option("a date")
    ask(page, "When is it due?", "Due date: 03/04/2024")
    expect(page.locator("#doubt")).to_contain_text("under Locale")
    page.get_by_label("Locale").fill("en-GB")
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_have_text("April 3, 2024")


def test_a_dropped_file_is_read(page):
    files = page.evaluate_handle(
        "() => { const d = new DataTransfer(); "
        "d.items.add(new File(['<p>It is in <b>Oslo</b>.'], 'a.html')); return d }"
    )
    page.dispatch_event("#context", "drop", {"dataTransfer": files})
    expect(page.locator("#context")).to_have_value("It is in Oslo.")


@pytest.mark.parametrize(("button", "runner"), [("curl", ["bash"]), ("Python", [sys.executable, "-"])])
def test_the_copied_request_runs_and_its_text_stays_text(page, tmp_path, button, runner):
    context = 'It\'s "$(touch made)" `touch made` \\ 🦊\nJSON\nThe tower was designed by Mara Ellison.'
    page.locator("#context").fill(context)
    page.get_by_role("button", name=f"Copy as {button}").click()
    expect(page.locator("#copied")).to_have_text("Copied.")
    code = page.evaluate("navigator.clipboard.readText()")
    output = subprocess.run(runner, input=code, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert f'"start": {context.index("Mara")}' in output.replace("'", '"') and not list(tmp_path.iterdir())


def test_chat_streams_and_remembers(page):
    page.get_by_role("tab", name="Chat").click()
    for message, word in (("Name the capital of France.", "Paris"), ("And of Italy?", "Rome")):
        page.get_by_label("Message").fill(message)
        with page.expect_request("**/chat/completions") as sent:
            page.keyboard.press("Enter")
        expect(page.locator(".assistant").last).to_contain_text(word)
        expect(page.get_by_role("button", name="Stop")).to_be_disabled()
    assert len(json.loads(sent.value.post_data)["messages"]) == 3


def test_dark_mode_follows_the_system(page):
    def brightness():
        return page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")

    light = brightness()
    page.emulate_media(color_scheme="dark")
    assert brightness() < 60 < 200 < light


def test_the_page_asks_for_a_key(page, real):
    with serving(real(MEDIUM), key="secret") as url:
        page.goto(url)
        page.get_by_label("API key").fill("secret")
        page.keyboard.press("Enter")
        expect(page.locator("#model")).to_contain_text("SmolLM2")
        page.get_by_role("button", name="Copy as curl").click()
        assert (
            "$QUOTH_API_KEY" in page.locator("#code").inner_text()
            and "secret" not in page.locator("#code").inner_text()
        )
