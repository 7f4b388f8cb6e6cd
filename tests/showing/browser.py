"""Chromium, for the tests of the report, the notebook's drawing and the live page."""

import os
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

MEASURING = Path(__file__).with_name("measuring.js").read_text("utf-8")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def spare_pages():
    """By their options. A new page starts a process, which takes longer than most tests."""
    return defaultdict(list)


@pytest.fixture
def open_page(browser, spare_pages):
    """Opens a page's HTML, or its address on this machine. `page.requests` lists all that it asked for."""
    in_use = []

    def open_page(html_or_url, width=1100, color_scheme="light", **options):
        spares = spare_pages[str(options)]
        if spares:
            page = spares.pop()
        else:
            page = browser.new_page(**options)
            page.on("request", lambda request: page.requests.append(request.url))
        in_use.append((spares, page))
        page.requests = []
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media="null", color_scheme=color_scheme)
        is_url = html_or_url.startswith(("http://127.0.0.1:", "file:"))
        page.context.set_offline(not is_url)
        if is_url:
            page.goto(html_or_url)
        else:
            page.set_content(html_or_url)
        return page

    yield open_page
    for spares, page in in_use:
        page.unroute_all()
        page.goto("about:blank")
        spares.append(page)


def measure(page, function):
    """Call a function of measuring.js in the page."""
    return page.evaluate(f"() => {{ {MEASURING}; return {function}(); }}")
