from tests.showing.browser import browser, open_page, spare_pages  # noqa: F401
