from tests.showing.browser import browser, open_page  # noqa: F401
