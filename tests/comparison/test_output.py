import csv
import io
import json
import os
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from hf_tokplug import compare
from hf_tokplug.corpus.reader import SAMPLE
from tests import suite

HOSTILE = "=1+1 <img src=x onerror=alert(1)> | *a* [b](c) $x$ \x1b[2J"
SHOWN = HOSTILE.replace("\x1b", "\\x1b")


@pytest.fixture(scope="module")
def result():
    tokenizers = {
        "trigram": "trigram",
        "tiny": "hash-char:num_buckets=32,scheme=canine",
        "words": suite.shared("trained-word"),
    }
    return compare(tokenizers | {"bytes": "bytes"}, SAMPLE, parallel=True, reference="eng")


@pytest.fixture(scope="module")
def hostile():
    return compare({HOSTILE: "hash-char:num_buckets=1", "b": "trigram"}, {HOSTILE: [HOSTILE]}, parallel=True)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def open_page(browser, html, width=1100):
    page = browser.new_context(viewport={"width": width, "height": 800}, offline=True).new_page()
    page.requests = []
    page.on("request", lambda request: page.requests.append(request.url))
    page.set_content(html)
    return page


def test_json_and_csv_hold_every_figure(result):
    assert json.loads(result.to_json())["rows"] == result.rows
    expected = [{key: "" if value is None else str(value) for key, value in row.items()} for row in result.rows]
    assert list(csv.DictReader(io.StringIO(result.to_csv()))) == expected


def test_text_stays_text_in_csv_and_markdown(hostile):
    assert list(csv.reader(io.StringIO(hostile.to_csv())))[1][:2] == ["'" + SHOWN] * 2
    cells = [
        token.children for token in MarkdownIt().enable("table").parse(hostile.to_markdown()) if "1+1" in token.content
    ]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [[("text", SHOWN)]] * 3


def test_the_advice_follows_the_figures():
    def advice(tokenizers):
        return compare(tokenizers, {"eng": ["the zebra"]}).advice

    lossy = {"words": suite.shared("trained-word"), "bytes": "bytes"}
    assert advice(lossy)[0].startswith("For a model that you train yourself, start with bytes")
    assert "bytes has the smallest table: 200,448 against 6,291,456." in advice(["bytes", "trigram"])
    assert "words loses 62.5% of the characters in eng (English). A model never sees them." in advice(lossy)
    assert "start with trigram:" in advice(["bytes", "trigram"])[0]
    assert "start with bytes:" in advice(["hash-char", "bytes"])[0]  # as short, with a smaller table
    assert (
        "But it changes texts"
        in compare({"a": suite.shared("trained-word"), "b": "bytes"}, {"a": ["the  library"]}).advice[0]
    )
    phrases = compare(["trigram:pre_tokenizer=whitespace", "trigram"], SAMPLE / "cmn.txt").advice
    assert ("start with trigram:" in phrases[0], "holds a phrase" in phrases[-1]) == (True, True)


def test_an_interrupted_write_leaves_the_old_report(result, tmp_path, monkeypatch):
    def write_half(path, content):
        with open(path, "wb") as file:
            file.write(content[:100])
        raise KeyboardInterrupt

    (tmp_path / "report.html").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(KeyboardInterrupt):
        result.to_html(tmp_path / "report.html")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "old")]


@pytest.mark.parametrize("width", [1100, 360])
def test_the_report_works_offline_and_fits_the_screen(browser, result, width):
    page = open_page(browser, result.to_html(), width)
    assert [url for url in page.requests if not url.startswith("data:")] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert page.locator("#advice strong").inner_text() == result.advice[0]
    premiums = [f"{row['premium']:.2f}" for row in result.rows if row["group"] == "hin"]
    assert [
        text.split()[-1] for text in page.locator("#premium tr:has(bdi:text-is('hin')) td").all_inner_texts()
    ] == premiums
    assert page.locator("#collisions li").count() == 10


def test_right_to_left_text_runs_from_the_right_and_is_whole(browser, result):
    page = open_page(browser, result.to_html())
    lines = page.locator("details:has(bdi:text-is('arb')) .example").first.locator(".tokens")
    assert lines.all_text_contents() == [(SAMPLE / "arb.txt").read_text().splitlines()[0]] * 4
    first, second = (lines.first.locator("span").nth(index).bounding_box()["x"] for index in (0, 1))
    assert first > second


def test_text_stays_text_in_the_report_and_in_a_notebook(browser, hostile):
    for page in (open_page(browser, hostile.to_html()), open_page(browser, hostile._repr_html_()).frames[1]):
        assert page.locator("#positions tbody th").inner_text() == SHOWN
        assert page.locator(".tokens").all_text_contents() == [SHOWN] * 2
        assert page.locator("img").count() == 2
