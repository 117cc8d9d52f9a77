import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.samples import MEDIUM
from support.servers import serving

OWN = ("http://127.0.0.1", "blob:http://127.0.0.1")


@pytest.fixture(scope="module")
def url(real):
    with serving(real(MEDIUM)) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=180_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    """Opens a page, which must raise no error, break no policy and call no other host."""
    pages, trouble = [], []

    def open_(url, **options):
        pages.append(page := browser.new_page(permissions=["clipboard-read", "clipboard-write"], **options))
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(OWN) or trouble.append(request.url))
        page.goto(url)
        return page

    yield open_
    for page in pages:
        page.close()
    assert not trouble
