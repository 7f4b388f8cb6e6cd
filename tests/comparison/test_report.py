"""The report, in a real browser."""

import pytest

from hf_tokplug import compare, read_corpus
from hf_tokplug.comparison.metrics.definitions import METRICS, list_keys_that_apply
from hf_tokplug.corpus.reader import SAMPLE
from tests import suite
from tests.showing.browser import measure
from tests.showing.toys import SHOWN, like_xlm_r

GROUPS = [path.stem for path in sorted(SAMPLE.glob("*.txt"))]
PAPER_WIDTH = 718  # A4 less margins of 1 cm, in CSS pixels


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
    """Long names, long numbers, the deepest colours, and eight columns."""
    tokenizers = {f"a-tokenizer-with-a-long-name-{power}": f"trigram:num_buckets={8**power}" for power in range(5, 10)}
    tokenizers |= {"words": suite.shared("trained-word"), "bytes": "bytes", "one-row": "hash-char:num_buckets=1"}
    corpus = {"tha": ["ห้องสมุด" * 40], "eng": ["a"], "long" * 30: ["the library " * 2000]}
    return compare(tokenizers, corpus, parallel=True, corpus_name="name" * 30).to_html()


def groups_in(page, table):
    return page.locator(f"#{table} tbody tr:visible th bdi").all_inner_texts()


def cells_of(page, table, group):
    return page.locator(f"#{table} tr:has(bdi:text-is('{group}')) td")


@pytest.mark.browser
@pytest.mark.parametrize("width", [1100, 360])
def test_the_report_works_offline_and_fits_the_screen(open_page, result, report, width):
    page = open_page(report, width)
    assert page.requests == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#advice .headline").first.inner_text() == result.advice[0]
    premiums = [f"{row['premium']:.2f}" for row in result.rows if row["group"] == "hin"]
    assert [
        text.split()[-1] for text in page.locator("#premium tr:has(bdi:text-is('hin')) td").all_inner_texts()
    ] == premiums
    assert page.locator("#collisions li").count() == 10


@pytest.mark.browser
def test_right_to_left_text_runs_from_the_right_and_is_whole(open_page, report):
    page = open_page(report)
    lines = page.locator("details:has(bdi:text-is('arb')) .example").first.locator(".tokplug-pieces")
    drawn = [line.replace("\u200d", "") for line in lines.all_text_contents()]
    assert drawn == [(SAMPLE / "arb.txt").read_text("utf-8").splitlines()[0]] * 4
    first, second = (lines.first.locator("span").nth(index).bounding_box()["x"] for index in (0, 1))
    assert first > second


@pytest.mark.browser
def test_text_stays_text_in_the_report_and_in_a_notebook(open_page, hostile):
    for page in (open_page(hostile.to_html()), open_page(hostile._repr_html_()).frames[1]):
        assert page.locator("#positions tbody th").inner_text() == SHOWN
        assert page.locator(".tokplug-pieces").all_text_contents() == [SHOWN] * 2
        assert page.locator("img, [onerror]").count() == 0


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
    for key in ("positions", "premium", "round_trip", "collision_rate"):
        note = page.locator(f"#{key}").locator("xpath=../preceding-sibling::p[@class='note'][1]")
        assert METRICS[key].definition in note.inner_text()
    assert METRICS["lost_characters"].definition in page.locator("#loss + .note").inner_text()
    for key in ("positions", "table_values", "lost_characters", "round_trip"):
        assert METRICS[key].definition in page.locator(".frame:has(#overview) + .note").inner_text()
    definitions = [METRICS[key].definition for key in list_keys_that_apply(result.totals)]
    assert page.locator("#totals th small").all_inner_texts() == definitions


@pytest.mark.browser
def test_loss_is_shown_for_each_group_and_never_coloured_as_the_best(open_page, corpus_with_loss):
    page = open_page(corpus_with_loss.to_html())
    assert page.locator("#lost_characters td").all_inner_texts() == ["0.0%", "0.0%", "100.0%", "0.0%"]
    assert page.locator("#round_trip td").all_inner_texts() == ["100.0%", "100.0%", "0.0%", "100.0%"]
    assert cells_of(page, "positions", "tha").all_inner_texts() == ["! 100.0% lost 1", "24"]
    assert cells_of(page, "premium", "tha").first.get_attribute("class") == "marked"
    cheap, faithful = cells_of(page, "positions", "tha").all()
    assert (cheap.get_attribute("class"), faithful.get_attribute("style")) == ("marked", "--strength:0.0")
    assert page.locator("#overview tbody td:nth-child(2)").all_inner_texts() == ["! 3", "35"]
    assert page.locator("#lengths > div:has(.mark) bdi").all_inner_texts() == ["words"]


@pytest.mark.browser
def test_phrases_are_marked_and_are_never_the_baseline(open_page):
    corpus = {"tha": ["มนุษย์ทั้งหลายเกิดมามีอิสระ"], "khm": ["មនុស្សទាំងអស់កើតមកមានសេរីភាព"]}
    page = open_page(compare(["trigram", "trigram:pre_tokenizer=icu"], corpus).to_html())
    for group in corpus:
        phrases, words = cells_of(page, "positions", group).all()
        assert (phrases.inner_text(), phrases.get_attribute("class")) == ("! phrases 1", "marked")
        assert words.get_attribute("style") == "--strength:0.0"
    assert page.locator("#overview td").first.inner_text() == "! 2"


@pytest.mark.browser
def test_the_chart_of_lengths_puts_each_figure_at_its_place_on_the_axis(open_page):
    page = open_page(compare("bytes", {"a": ["a" * 8] * 5 + ["a" * 98] * 4 + ["a" * 998]}, context_limit=100).to_html())
    assert page.locator(".axis span").all_inner_texts() == ["10", "100", "1,000", "10,000"]
    ticks = [tick.bounding_box()["x"] for tick in page.locator(".axis span").all()]
    bar, line, limit = (page.locator(f".track .{name}").bounding_box() for name in ("range", "line", "limit"))
    assert [bar["x"], bar["x"] + bar["width"], line["x"] + line["width"]] == pytest.approx(ticks[:3], abs=1)
    assert limit["x"] == pytest.approx(ticks[1], abs=1)


@pytest.mark.browser
def test_tables_sort_by_value(open_page, result, report):
    page = open_page(report)
    positions = {row["group"]: row["positions"] for row in result.rows if row["tokenizer"] == "trigram"}
    header = page.locator("#positions thead button").nth(1)
    header.click()
    assert groups_in(page, "positions") == sorted(GROUPS, key=positions.get)
    header.press("Enter")
    assert groups_in(page, "positions") == sorted(GROUPS, key=positions.get, reverse=True)


@pytest.mark.browser
def test_one_filter_of_several_terms_serves_the_page_and_shows_on_paper(open_page, report):
    page = open_page(report)
    for terms, groups in (("German, Hindi", ["deu", "hin"]), ("NESE,,arb ", ["arb", "cmn", "jpn"])):
        page.fill("input", terms)
        assert groups_in(page, "positions") == groups_in(page, "round_trip") == groups
        assert page.locator("summary:visible bdi").all_inner_texts() == groups
    page.emulate_media(media="print")
    assert page.locator(".filtered:visible").all_inner_texts() == ["Filtered by “NESE,,arb ”: 3 of 10 groups."] * 5
    page.emulate_media(media="screen")
    page.fill("input", "")
    assert (groups_in(page, "positions"), page.locator(".filtered:visible").count()) == (GROUPS, 0)


@pytest.mark.browser
def test_after_going_back_the_box_agrees_with_the_tables(open_page, report, tmp_path):
    (tmp_path / "report.html").write_text(report, "utf-8")
    page = open_page((tmp_path / "report.html").as_uri())
    page.locator("input").press_sequentially("hin")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("input"), groups_in(page, "positions")) == ("", GROUPS)


@pytest.mark.browser
def test_the_recommendation_and_the_contents_come_first_also_in_a_notebook(open_page, result):
    frame = open_page(result._repr_html_()).frames[1]
    assert frame.locator("#advice .headline").count() <= 2
    assert frame.locator(".headline, dd").count() == len(result.advice)
    assert frame.locator("dl div:has(bdi:text-is('tiny')) dd").first.inner_text().startswith("It confuses")
    assert frame.locator("#lengths bdi").all_inner_texts() == ["trigram", "tiny", "words", "bytes"]
    for link in frame.locator("nav a").all():
        link.evaluate("link => link.click()")
        assert frame.locator(":target").count() == 1


@pytest.mark.browser
@pytest.mark.parametrize("width", [1100, 360])
def test_the_header_and_the_row_names_stay_in_view(open_page, report, width):
    page = open_page(report, width)
    page.locator("#totals td").last.evaluate("cell => cell.scrollIntoView({ block: 'end' })")
    table, header, name = (page.locator(f"#totals {part}").last.bounding_box() for part in ("", "thead", "th"))
    assert table["y"] < -100
    assert 0 <= round(header["y"]) < 200
    assert name["x"] >= 0


@pytest.mark.browser
def test_it_reads_fully_without_its_script(open_page, report):
    with_script = open_page(report)
    without = open_page(report, java_script_enabled=False)
    assert without.locator("button, input").count() == 0
    assert without.locator("main").inner_text().split() == with_script.locator("main").inner_text().split()


@pytest.mark.browser
def test_examples_show_cuts_inside_a_character_and_what_is_lost(open_page, corpus_with_loss):
    page = open_page(corpus_with_loss.to_html())
    words, in_bytes = page.locator("details:has(bdi:text-is('tha')) .tokplug-pieces").all()
    assert words.locator("s").all_text_contents() == ["ห้องสมุด"]
    assert in_bytes.locator(".shared").all_text_contents() == ["ห้", "อ", "ง", "ส", "มุ", "ด"]
    assert in_bytes.locator(".shared").first.get_attribute("title") == "6 tokens"
    assert page.locator("details:has(bdi:text-is('eng')) :is(.shared, s)").count() == 0


@pytest.mark.browser
def test_a_loss_late_in_a_group_gets_an_example(open_page):
    texts = ["the library"] * 5 + ["the library " * 20 + "zebra"]
    page = open_page(compare({"words": suite.shared("trained-word")}, {"eng": texts}).to_html())
    assert page.locator(".tokplug-pieces s").all_text_contents() == ["zebra"]


@pytest.mark.browser
@pytest.mark.parametrize(
    ("text", "from_the_left"),
    [
        ("iPhone אב גד הו", "וה דג בא iPhone"),
        ("אב means father", "בא means father"),
        ("אב\tגד", "דג\\tבא"),
        ("אב\u202eגד", "דג\\u202eבא"),
    ],
    ids=["latin-first", "hebrew-first", "tab", "override"],
)
def test_mixed_directions_read_correctly(open_page, text, from_the_left):
    page = open_page(compare(["hash-char", "trigram"], {"mixed": [text]}).to_html())
    assert measure(page, "paragraphsFromTheLeft") == [from_the_left] * 2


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
def test_nothing_is_clipped_or_wrapped_and_contrast_meets_wcag_aa(
    open_page, report, crowded_report, width, media, theme
):
    for html in (report, crowded_report):
        page = open_page(html, width, color_scheme=theme)
        page.emulate_media(media=media)
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert measure(page, "clippedCells") == measure(page, "brokenNumbers") == measure(page, "wrappedRows") == []
        assert measure(page, "leastContrast") >= 4.5
        assert measure(page, "isDark") == (media == "screen" and theme == "dark")


@pytest.mark.browser
def test_a_word_marker_is_not_drawn_as_a_cut_inside_a_character(open_page):
    page = open_page(compare({"it": like_xlm_r()}, ["すべての"]).to_html())
    assert page.locator(".tokplug-pieces span:not(.shared)").all_inner_texts() == ["▁", "すべての"]


@pytest.mark.browser
def test_a_print_holds_no_picture_for_each_character(open_page, report):
    """A gradient under each character that tokens share once made a print of 30 languages 73 MB."""
    printed = open_page(report).pdf()
    assert printed.count(b"/Subtype /Image") + printed.count(b"/PatternType") == 0
    assert len(printed) < 1_500_000


@pytest.mark.browser
def test_paper_has_every_example_and_headers_that_can_repeat(open_page, crowded_report):
    page = open_page(crowded_report, PAPER_WIDTH)
    page.emulate_media(media="print")
    assert page.locator(".tokplug-pieces").last.evaluate("line => line.checkVisibility()")
    assert page.locator("input, button").evaluate_all("all => all.filter(one => one.checkVisibility())") == []
    assert page.locator("#positions thead bdi").first.is_visible()
    assert page.locator("#positions thead").evaluate("head => getComputedStyle(head).display") == "table-header-group"
