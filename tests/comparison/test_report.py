"""The report, in a real browser."""

import base64
import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from hf_tokplug import compare, read_corpus
from hf_tokplug.comparison.metrics.definitions import METRICS, keys_that_apply
from hf_tokplug.comparison.report.charts import size_chart
from hf_tokplug.corpus.reader import SAMPLE
from tests import suite
from tests.comparison.conftest import SHOWN

MEASURING = Path(__file__).with_name("measuring.js").read_text("utf-8")
GROUPS = [path.stem for path in sorted(SAMPLE.glob("*.txt"))]
PAPER_WIDTH = 718  # A4 less margins of 1 cm, in CSS pixels


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    def open_page(html, width=1100, **options):
        context = contexts.enter_context(
            browser.new_context(viewport={"width": width, "height": 800}, offline=True, **options)
        )
        page = context.new_page()
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        page.set_content(html)
        return page

    with ExitStack() as contexts:
        yield open_page


@pytest.fixture(scope="module")
def corpus_with_loss():
    """The word tokenizer knows all of the first group, and takes all of the second for one unknown token."""
    tokenizers = {"words": suite.shared("trained-word"), "bytes": "bytes"}
    return compare(tokenizers, {"eng": ["the library"], "tha": ["ห้องสมุด"]}, parallel=True)


@pytest.fixture(scope="module")
def report(result):
    return result.to_html()


@pytest.fixture(scope="module")
def crowded_report():
    """Long names, long numbers, the deepest colours, and a column for each of the charts' colours and one more."""
    tokenizers = {f"a-tokenizer-with-a-long-name-{power}": f"trigram:num_buckets={8**power}" for power in range(5, 10)}
    tokenizers |= {"words": suite.shared("trained-word"), "bytes": "bytes", "one-row": "hash-char:num_buckets=1"}
    corpus = {"tha": ["ห้องสมุด" * 40], "eng": ["a"], "long" * 30: ["the library " * 2000]}
    return compare(tokenizers, corpus, parallel=True, corpus_name="name" * 30).to_html()


def measure(page, function):
    return page.evaluate(f"() => {{ {MEASURING}; return {function}(); }}")


def groups_in(page, table):
    return page.locator(f"#{table} tbody tr:visible th bdi").all_inner_texts()


def cells_of(page, table, group):
    return page.locator(f"#{table} tr:has(bdi:text-is('{group}')) td")


@pytest.mark.browser
@pytest.mark.parametrize("width", [1100, 360])
def test_the_report_works_offline_and_fits_the_screen(open_page, result, width):
    page = open_page(result.to_html(), width)
    assert [url for url in page.requests if not url.startswith("data:")] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert page.locator("#advice strong").inner_text() == result.advice[0]
    premiums = [f"{row['premium']:.2f}" for row in result.rows if row["group"] == "hin"]
    assert [
        text.split()[-1] for text in page.locator("#premium tr:has(bdi:text-is('hin')) td").all_inner_texts()
    ] == premiums
    assert page.locator("#collisions li").count() == 10


@pytest.mark.browser
def test_right_to_left_text_runs_from_the_right_and_is_whole(open_page, result):
    page = open_page(result.to_html())
    lines = page.locator("details:has(bdi:text-is('arb')) .example").first.locator(".tokens")
    assert lines.all_text_contents() == [(SAMPLE / "arb.txt").read_text().splitlines()[0]] * 4
    first, second = (lines.first.locator("span").nth(index).bounding_box()["x"] for index in (0, 1))
    assert first > second


@pytest.mark.browser
def test_text_stays_text_in_the_report_and_in_a_notebook(open_page, hostile):
    for page in (open_page(hostile.to_html()), open_page(hostile._repr_html_()).frames[1]):
        assert page.locator("#positions tbody th").inner_text() == SHOWN
        assert page.locator(".tokens").all_text_contents() == [SHOWN] * 2
        assert page.locator("img").count() == 2


@pytest.mark.browser
def test_it_names_the_corpus_and_the_languages(open_page, report):
    page = open_page(report)
    assert page.title() == page.locator("h1").inner_text() == "Tokenizer comparison: sample"
    assert page.locator("#positions tbody th").all_inner_texts()[:3] == ["arb Arabic", "cmn Chinese", "deu German"]


def test_the_name_of_a_corpus_holds_no_path():
    assert compare("bytes", [SAMPLE / "eng.txt", SAMPLE / "deu.txt"]).corpus_name == "eng.txt, deu.txt"
    assert compare("bytes", read_corpus(SAMPLE / "eng.txt", sample=1)).corpus_name == "a sample of eng.txt"
    assert compare("bytes", ["a text"]).corpus_name is None


@pytest.mark.browser
def test_each_metric_is_defined_where_it_appears(open_page, result, report):
    page = open_page(report)
    for key in ("positions", "premium", "lost_characters", "round_trip", "collision_rate"):
        note = page.locator(f"#{key}").locator("xpath=preceding-sibling::p[@class='note'][1]")
        assert METRICS[key].definition in note.inner_text()
    for key in ("positions", "table_values", "lost_characters", "round_trip"):
        assert METRICS[key].definition in page.locator("#overview + .note").inner_text()
    definitions = [METRICS[key].definition for key in keys_that_apply(result.totals)]
    assert page.locator("#totals th small").all_inner_texts() == definitions


@pytest.mark.browser
def test_loss_is_shown_for_each_group_and_never_coloured_as_the_best(open_page, corpus_with_loss):
    page = open_page(corpus_with_loss.to_html())
    assert page.locator("#lost_characters td").all_inner_texts() == ["0.0%", "0.0%", "100.0%", "0.0%"]
    assert page.locator("#round_trip td").all_inner_texts() == ["100.0%", "100.0%", "0.0%", "100.0%"]
    assert cells_of(page, "positions", "tha").all_inner_texts() == ["! 100.0% lost 1", "24"]
    assert cells_of(page, "premium", "tha").first.get_attribute("class") == "lossy"
    cheap, faithful = cells_of(page, "positions", "tha").all()
    assert (cheap.get_attribute("class"), faithful.get_attribute("style")) == ("lossy", "--strength:0.0")
    assert page.locator("#overview tbody td:nth-child(2)").all_inner_texts() == ["! 3", "35"]
    for image in page.locator("img").all():  # Matplotlib writes each label in a comment
        chart = base64.b64decode(image.get_attribute("src").partition(",")[2]).decode()
        assert chart.count("<!-- ! -->") + chart.count("<!-- 1 ! 44.4% lost -->") == 1


@pytest.mark.browser
def test_tables_sort_by_value_and_filter_by_language(open_page, result, report):
    page = open_page(report)
    positions = {row["group"]: row["positions"] for row in result.rows if row["tokenizer"] == "trigram"}
    header = page.locator("#positions thead button").nth(1)
    header.click()
    assert groups_in(page, "positions") == sorted(GROUPS, key=positions.get)
    header.press("Enter")
    assert groups_in(page, "positions") == sorted(GROUPS, key=positions.get, reverse=True)
    page.locator("input:has(+ #positions)").fill("NESE")
    assert (groups_in(page, "positions"), groups_in(page, "premium")) == (["cmn", "jpn"], GROUPS)


@pytest.mark.browser
@pytest.mark.parametrize("width", [1100, 360])
def test_a_header_stays_in_view(open_page, report, width):
    page = open_page(report, width)
    page.locator("#totals tbody tr").nth(5).evaluate("row => row.scrollIntoView()")
    assert page.locator("#totals").bounding_box()["y"] < -100
    assert page.locator("#totals thead").bounding_box()["y"] == pytest.approx(0, abs=1)


@pytest.mark.browser
def test_it_reads_fully_without_its_script(open_page, report):
    with_script = open_page(report)
    without = open_page(report, java_script_enabled=False)
    assert without.locator("button, input").count() == 0
    assert without.locator("main").inner_text().split() == with_script.locator("main").inner_text().split()


@pytest.mark.browser
def test_examples_show_cuts_inside_a_character_and_what_is_lost(open_page, corpus_with_loss):
    page = open_page(corpus_with_loss.to_html())
    words, in_bytes = page.locator("details:has(bdi:text-is('tha')) .tokens").all()
    assert words.locator(".lost").all_text_contents() == ["ห้องสมุด"]
    assert in_bytes.locator(".cut").all_text_contents() == ["ห้", "อ", "ง", "ส", "มุ", "ด"]
    assert in_bytes.locator(".cut").first.get_attribute("title") == "6 positions"
    assert page.locator("details:has(bdi:text-is('eng')) :is(.cut, .lost)").count() == 0


@pytest.mark.browser
def test_a_loss_late_in_a_group_gets_an_example(open_page):
    texts = ["the library"] * 5 + ["the library " * 20 + "zebra"]
    page = open_page(compare({"words": suite.shared("trained-word")}, {"eng": texts}).to_html())
    assert page.locator(".tokens .lost").all_text_contents() == ["zebra"]


@pytest.mark.browser
@pytest.mark.parametrize(
    ("text", "from_the_left"),
    [
        ("iPhone 15 אב גד הו", "וה דג בא iPhone 15"),
        ("אב means father", "בא means father"),
        ("אב\nגד", "דג\\nבא"),
        ("אב\u202eגד", "דג\\u202eבא"),
    ],
    ids=["latin-first", "hebrew-first", "line-break", "override"],
)
def test_mixed_directions_read_correctly(open_page, text, from_the_left):
    page = open_page(compare(["hash-char", "trigram"], {"mixed": [text]}).to_html())
    assert measure(page, "examplesFromTheLeft") == [from_the_left] * 2


@pytest.mark.browser
def test_it_says_when_groups_have_no_examples(open_page, report):
    page = open_page(compare("bytes", {f"group {number}": ["a"] for number in range(53)}).to_html())
    assert page.locator("#left-out").inner_text().startswith("Examples are shown for 50 of the 53 groups")
    assert (page.locator("details").count(), len(groups_in(page, "positions"))) == (50, 53)
    assert open_page(report).locator("#left-out").count() == 0


@pytest.mark.browser
@pytest.mark.parametrize(
    ("width", "media", "theme"),
    [(1100, "screen", "light"), (320, "screen", "dark"), (PAPER_WIDTH, "print", "dark")],
    ids=["desk", "dark-phone", "paper"],
)
def test_nothing_is_clipped_and_contrast_meets_wcag_aa(open_page, report, crowded_report, width, media, theme):
    for html in (report, crowded_report):
        page = open_page(html, width, color_scheme=theme)
        page.emulate_media(media=media)
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert measure(page, "clippedCells") == []
        assert measure(page, "leastContrast") >= 4.5
        assert measure(page, "isDark") == (media == "screen" and theme == "dark")


def test_tokenizers_with_equal_figures_do_not_hide_each_other_in_the_chart(corpus_with_loss):
    chart = size_chart([corpus_with_loss.totals[1]] * 2)
    svg = base64.b64decode(chart.light.partition(",")[2]).decode()
    first, second = map(float, re.findall(r'<g style="fill: #ffffff" transform="translate\(\S+ (\S+)\)', svg))
    assert abs(first - second) > 20


@pytest.mark.browser
def test_paper_has_every_example_and_headers_that_can_repeat(open_page, crowded_report):
    page = open_page(crowded_report, PAPER_WIDTH)
    page.emulate_media(media="print")
    assert page.locator(".tokens").last.evaluate("line => line.checkVisibility()")
    assert page.locator("input, button").evaluate_all("all => all.filter(one => one.checkVisibility())") == []
    assert page.locator("#positions thead bdi").first.is_visible()
    assert page.locator("#positions thead").evaluate("head => getComputedStyle(head).display") == "table-header-group"
