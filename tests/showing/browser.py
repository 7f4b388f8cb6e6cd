"""Chromium, for the tests of the report, the notebook's drawing and the live page."""

import os
import shutil
from contextlib import ExitStack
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


@pytest.fixture
def open_page(browser):
    """Opens a page's HTML without a network, or its address. `page.requests` lists all that it asked for."""

    def open_page(html_or_url, width=1100, **options):
        is_url = html_or_url.startswith(("http://127.0.0.1:", "file:"))
        context = contexts.enter_context(
            browser.new_context(viewport={"width": width, "height": 800}, offline=not is_url, **options)
        )
        page = context.new_page()
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        if is_url:
            page.goto(html_or_url)
        else:
            page.set_content(html_or_url)
        return page

    with ExitStack() as contexts:
        yield open_page


def measure(page, function):
    """Call a function of measuring.js in the page."""
    return page.evaluate(f"() => {{ {MEASURING}; return {function}(); }}")
