"""The live page: its server, and the page in a real browser."""

import json
from http.client import HTTPConnection
from threading import Thread

import pytest
from playwright.sync_api import expect
from tokenizers import Tokenizer, models, pre_tokenizers

from hf_tokplug.showing.server import MAX_CHARACTERS, PageServer, parse_chat
from hf_tokplug.showing.view import open_views
from tests.showing.browser import measure
from tests.showing.toys import HOSTILE, SHOWN, like_bert, with_chat_template

FIRST_TEXT = "\n</textarea><img src=x>"


@pytest.fixture(scope="module")
def server():
    views = open_views({"/home/someone/chat": with_chat_template(), "trigram": "trigram", "bert": like_bert()})
    with PageServer(views, FIRST_TEXT) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def page(open_page, server):
    page = open_page(server.url)
    expect(page.locator("header").first).to_have_text("chat 23 tokens")
    return page


def ask(server, method="POST", path="/", body=None, **headers):
    connection = HTTPConnection(*server.server_address)
    connection.request(method, path, body, {"Content-Type": "application/json"} | headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def post(server, text, known_keys=(), **headers):
    return ask(server, body=json.dumps({"text": text, "is_chat": False, "known_keys": known_keys}), **headers)


def test_it_listens_on_the_loopback_address_alone(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("host", "status"),
    [("127.0.0.1:1", 200), ("localhost", 200), ("example.org", 403), ("127.0.0.1.example.org", 403), ("", 403)],
)
def test_it_answers_only_requests_for_this_host(server, host, status):
    assert ask(server, "GET", Host=host)[0] == post(server, "a", Host=host)[0] == status


def test_it_serves_no_other_file(server):
    assert [ask(server, "GET", path)[0] for path in ("/live.js", "/server.py", "/../__init__.py")] == [200, 404, 404]


def test_oversized_text_is_refused_without_being_read(server):
    refusal = (413, "The text is longer than 100,000 characters. Show a part of it.")
    assert post(server, "a" * (MAX_CHARACTERS + 1)) == refusal
    assert ask(server, **{"Content-Length": str(10**12)}) == refusal


@pytest.mark.parametrize("body", ["", "{", "[]", '{"text": 1, "is_chat": false}', b"\xff", "[" * 9999], ids=range(6))
def test_a_malformed_request_is_refused(server, body):
    assert ask(server, body=body)[0] == 400


def test_a_form_of_another_site_is_refused(server):
    assert post(server, "a", **{"Content-Type": "text/plain"})[0] == 415


def test_half_of_a_surrogate_pair_is_drawn(server):
    assert "\ufffd" in json.loads(post(server, "\ud83d")[1])[1]["paragraphs"][0][1]


def test_a_paragraph_that_the_page_has_is_not_sent_again(server):
    [(key, _), _] = json.loads(post(server, "a\nb")[1])[0]["paragraphs"]
    kept, changed = json.loads(post(server, "a\nc", [key])[1])[0]["paragraphs"]
    assert kept == [key, None]
    assert ">c</span>" in changed[1]


def test_a_tokenizer_that_fails_leaves_the_others():
    without_unknown_token = Tokenizer(models.WordLevel({"a": 0}, unk_token="[UNK]"))
    without_unknown_token.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    with PageServer(open_views({"word": without_unknown_token, "bytes": "bytes"})) as server:
        failed, drawn = server.draw("b")
    assert "It fails on this text" in failed["header"]
    assert len(drawn["paragraphs"]) == 1


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        ("", [("user", "")]),
        ("system: Be brief.\nuser: One\ntwo user: three", [("system", "Be brief."), ("user", "One\ntwo user: three")]),
        ("\nassistant:A\n\n", [("assistant", "A\n")]),
    ],
)
def test_a_chat_is_typed_with_a_role_before_each_turn(text, turns):
    assert parse_chat(text) == [{"role": role, "content": content} for role, content in turns]


@pytest.mark.browser
def test_the_page_follows_typing_and_asks_nothing_of_another_host(page, server):
    box = page.get_by_label("Text", exact=True)
    assert box.input_value() == FIRST_TEXT
    box.fill("")
    box.press_sequentially("the cats ☃")
    expect(page.locator("header")).to_have_text(
        ["chat 12 tokens", "trigram 3 tokens", "bert 4 tokens, 1 character lost"]
    )
    assert page.locator("section").last.locator("span").all_text_contents() == ["the", " cat", "s", " ☃[UNK]"]
    assert page.locator("s").all_text_contents() == ["☃"]
    assert [url for url in page.requests if not url.startswith(server.url)] == []


@pytest.mark.browser
def test_an_edit_redraws_only_its_own_paragraph(page):
    paragraphs = page.locator("section").first.locator("p")
    for lines in (["a", "b", "c"], ["a", "a", "a", "c"], ["a", "c"], ["c"], ["a", "b", "c"]):
        page.fill("textarea", "\n".join(lines))
        expect(paragraphs).to_have_text([f"{line}\\n" for line in lines[:-1]] + lines[-1:])
    paragraphs.evaluate_all("all => all.forEach(one => one.isOld = true)")
    page.fill("textarea", "a\nx\nc")
    expect(paragraphs.nth(1)).to_have_text("x\\n")
    assert paragraphs.evaluate_all("all => all.map(one => Boolean(one.isOld))") == [True, False, True]


@pytest.mark.browser
def test_the_newest_text_is_shown_when_answers_come_out_of_order(page, server):
    held = []
    page.route(server.url, lambda route: held.append(route), times=1)
    with page.expect_request(server.url):
        page.fill("textarea", "old")
    page.fill("textarea", "newest")
    drawn = page.locator(".tokplug-pieces").first
    expect(drawn).to_have_text("newest")
    held[0].continue_()
    while page.evaluate("openRequests"):
        page.wait_for_timeout(10)
    assert drawn.text_content() == "newest"


@pytest.mark.browser
def test_a_chat_is_rendered_through_each_template(page):
    page.get_by_label("Render as a chat").check()
    page.fill("textarea", "user: Hi")
    expect(page.locator("span")).to_have_text(["<user>", "H", "i", "<assistant>"])
    assert page.locator("header small").all_inner_texts() == ["", *["It has no chat template."] * 2]
    page.fill("textarea", "system: Hi")
    expect(page.locator("header small").first).to_contain_text("<b>No system role</b>")


@pytest.mark.browser
def test_an_error_takes_the_place_of_the_old_drawing(page, server):
    page.fill("textarea", "a " * MAX_CHARACTERS)
    expect(page.get_by_role("alert")).to_contain_text("longer than 100,000 characters")
    assert page.locator("span").count() == 0
    page.route(server.url, lambda route: route.abort(), times=1)
    page.fill("textarea", "a")
    expect(page.get_by_role("alert")).to_contain_text("no answer")
    page.fill("textarea", "b")
    expect(page.locator("#error")).to_be_hidden()


@pytest.mark.browser
def test_right_to_left_text_is_read_in_order(page):
    page.fill("textarea", "אב גד\nab גד ef\nمن أنت")
    expect(page.locator("section").first.locator("p")).to_have_count(3)
    assert measure(page, "paragraphsFromTheLeft")[:6] == ["\\nדג בא", "ab דג ef\\n", "تنأ نم"] * 2


@pytest.mark.browser
@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_stays_text_and_fits_a_phone_in_either_theme(open_page, server, theme):
    page = open_page(server.url, 320, color_scheme=theme, is_mobile=True)
    page.fill("textarea", HOSTILE + "x" * 99)
    expect(page.locator(".tokplug-pieces").nth(1)).to_have_text(SHOWN + "x" * 99)
    assert page.locator("img, [onerror]").count() == 0
    assert measure(page, "isDark") == (theme == "dark")
    assert measure(page, "leastContrast") >= 4.5
    for shows_ids in (False, True):
        page.get_by_label("Show ids").set_checked(shows_ids)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        assert page.locator("section p").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")
