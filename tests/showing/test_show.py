"""`show`, as text and in a browser."""

import pytest

from hf_tokplug import ByteTokenizer, TrigramTokenizer, show
from tests.showing.browser import measure
from tests.showing.toys import HOSTILE, SHOWN, like_bert, with_chat_template

CHAT = [{"role": "user", "content": "Hi"}]


def test_it_takes_specs_loaded_tokenizers_and_names():
    drawing = show("the unforgettable", "trigram", like_bert(), {"mine": "trigram:spelling=packed"})
    assert str(drawing).splitlines() == [
        "trigram  3 tokens in 2 positions",
        "the| unforgettable",
        "Tokenizer  2 tokens, 13 characters lost",
        "the| [-unforgettable-][UNK]",
        "mine  3 tokens in 2 positions",
        "the| unforgettable",
    ]


def test_without_tokenizers_it_takes_the_built_in_ones():
    assert str(show("")).split("\n")[::2] == ["hash-char  0 tokens", "trigram  0 tokens", "bytes  0 tokens"]


@pytest.mark.parametrize(
    ("chat", "last_line"),
    [
        (CHAT, "<user>|H|i|<assistant>"),
        ([*CHAT, {"role": "assistant", "content": "A"}], "<user>|H|i|<assistant>|A"),
        ([{"role": "system", "content": "A"}], "Its chat template refuses this chat: <b>No system role</b>"),
    ],
)
def test_a_chat_goes_through_each_template(chat, last_line):
    lines = str(show(chat, "bytes", with_chat_template())).splitlines()
    assert (lines[1], lines[-1]) == ("It has no chat template.", last_line)


def test_corrections_are_named():
    drawing = show("It was recieved. " * 500, ByteTokenizer(mend_typos=True))
    assert str(drawing).endswith("Corrected: " + ", ".join(["recieved. → received."] * 500))


@pytest.mark.parametrize("text", [["two", "texts"], [], None, b"bytes"])
def test_what_is_neither_a_text_nor_a_chat_is_refused(text):
    with pytest.raises(TypeError, match="one text as a string, or a chat"):
        show(text, "bytes")


@pytest.mark.browser
def test_a_notebook_shows_tokens_side_by_side_with_ids_buckets_and_lost_text(open_page):
    tokenizer = TrigramTokenizer(scheme="polynomial")
    page = open_page(show("the cat ☃", tokenizer, like_bert())._repr_html_())
    left, right = (section.bounding_box() for section in page.locator("section").all())
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]
    assert page.locator("s").all_inner_texts() == ["☃"]

    def below_cat():
        return page.locator("span").nth(1).evaluate("span => getComputedStyle(span, '::after').content")

    buckets = " ".join(map(str, sorted(tokenizer.fingerprint("cat"))))
    assert below_cat() == f'"▁cat\\a {tokenizer.encode(" cat")[1]}\\a buckets {buckets}"'
    page.get_by_label("Show ids").uncheck()
    assert below_cat() == "none"


@pytest.mark.browser
@pytest.mark.parametrize("theme", ["color:#000;background:#fff", "color:#eee;background:#111"], ids=["light", "dark"])
def test_text_stays_text_and_is_legible_in_either_theme_of_a_notebook(open_page, theme):
    drawing = show(HOSTILE, {HOSTILE: "trigram:pre_tokenizer=whitespace"})
    page = open_page(f'<main style="{theme}">{drawing._repr_html_()}</main>')
    assert page.locator("header b").inner_text() == page.locator(".tokplug-pieces").text_content() == SHOWN
    assert page.locator("img, [onerror]").count() == 0
    assert measure(page, "leastContrast") >= 4.5
