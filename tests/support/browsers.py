"""Chromium and Firefox as people have them, driven by a real mouse and keyboard. Playwright needs its own Firefox."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver import ActionChains, Keys

from .servers import wait_for

_WATCH = """
    window.trouble = [];
    for (const type of ["error", "unhandledrejection", "securitypolicyviolation"]) {
        addEventListener(type, (event) => trouble.push(`${event.message ?? event.reason ?? event.blockedURI}`));
    }
"""


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]} on PATH")


def launch(name, downloads):
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = _program("firefox", "firefox-esr")
        options.add_argument("-headless")
        for key, value in {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}.items():
            options.set_preference(key, value)
        return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium", "chromium-browser", "google-chrome")
    quiet = ("disable-background-networking", "disable-component-update", "disable-sync", "disable-quic")
    for flag in ("headless", "disable-gpu", *quiet, *["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


class Screen:
    """The review's page."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.js = driver, downloads, driver.execute_script
        driver.set_window_size(1360, 900)

    def visit(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)
        self.js(_WATCH)

    def until(self, condition):
        def attempt():
            try:
                return condition()
            except (WebDriverException, IndexError, KeyError):  # it is being drawn
                return None

        return wait_for(attempt)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, selector):
        return self.js(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText).join('|')", selector
        )

    def expect(self, selector, words):
        self.until(lambda: words in self.text(selector))

    def settle(self, name=None):
        """Until that document, or any, has all its answers, and nothing is being saved."""
        ready = "return !!document.querySelector('.cell') && !document.querySelector('.waiting, [inert]')"
        self.until(
            lambda: self.text("#saved") in ("", "All saved") and self.js(ready) and name in (None, self.text("#name"))
        )
        return self.text("#name")

    def slot(self, label):
        return self.until(lambda: self.all(f'.slot[aria-label="{label}"]')[0])

    def value(self, label):
        self.settle()
        return self.until(lambda: [self.slot(label).get_property("value")])[0]

    def button(self, words, within="body"):
        found = "return [...document.querySelectorAll(arguments[0])].find((e) => e.checkVisibility() && e.innerText.startsWith(arguments[1]))"  # noqa: E501
        return self.until(lambda: self.js(found, f"{within} button", words))

    def _click(self, find):
        """The panel is drawn anew when answers come, which can be between finding and clicking."""
        self.until(lambda: find().click() is None)

    def click_button(self, words, within="body"):
        self._click(lambda: self.button(words, within))

    def click_slot(self, label):
        self._click(lambda: self.slot(label))

    @property
    def focused(self):
        return self.until(lambda: self.driver.switch_to.active_element.accessible_name)

    def press(self, *keys, holding=()):
        chain = ActionChains(self.driver)
        for each in holding:
            chain.key_down(each)
        chain.send_keys(*keys)
        for each in holding:
            chain.key_up(each)
        chain.perform()

    def command(self, key, *more):
        self.press(key, holding=(Keys.CONTROL, *more))

    def point_on_page(self, word):
        """The middle of a word's box, scrolled into view. `word` is as the server gives it."""
        page = self.until(lambda: self.all(f".page:nth-child({word['page']}):has(img[src])")[0])
        script = """
            const [page, across, down] = arguments, viewer = page.parentElement;
            const y = () => page.getBoundingClientRect().y + down * page.offsetHeight;
            if (y() < 100 || y() > viewer.clientHeight) viewer.scrollTop += y() - 300;
            return [page.getBoundingClientRect().x + across * page.offsetWidth, y()];
        """
        return self.js(script, page, (word["left"] + word["right"]) / 2, (word["top"] + word["bottom"]) / 2)

    def point_in_text(self, quote):
        script = """
            const walker = document.createTreeWalker(document.querySelector(".sheet"), NodeFilter.SHOW_TEXT);
            while (walker.nextNode() && !walker.currentNode.data.includes(arguments[0]));
            const [range, node] = [new Range(), walker.currentNode];
            range.setStart(node, node.data.indexOf(arguments[0]));
            range.setEnd(node, range.startOffset + arguments[0].length);
            const { x, y, width, height } = range.getBoundingClientRect();
            return [x + width / 2, y + height / 2];
        """
        return self.js(script, quote)

    def drag(self, first, last=None):
        """With one point, a click."""
        chain = ActionChains(self.driver, duration=20)
        pointer = chain.w3c_actions.pointer_action
        pointer.move_to_location(*map(round, first)).pointer_down()
        if last:
            pointer.move_to_location(*map(round, last))
        pointer.pointer_up()
        chain.perform()
        self.settle()
