"""Opens pages in Chromium. A console message, an uncaught error or a request fails the test."""

import itertools
import shutil

import pytest


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        yield browser.new_page(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def visit(tab, tmp_path):
    """Saves a page's text as a file, and opens that."""
    numbers, opened, events = itertools.count(), [], []

    def opening(html, width=1280):
        path = tmp_path / f"{next(numbers)}.html"
        path.write_text(html, encoding="utf-8")
        opened.append(path.as_uri())
        tab.emulate_media(media="screen")
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto(opened[-1])
        return tab

    listeners = {
        "console": lambda message: events.append(message.text),
        "pageerror": lambda error: events.append(error.stack),
        "request": lambda request: events.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield opening
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert events == opened
