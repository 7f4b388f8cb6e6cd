"""No output quotes anything private, and none replaces its source."""

import html
import json
import re

import pytest

from hf_tokplug import compare
from hf_tokplug.comparison.counting import long_texts
from tests.commands import output_of, tokplug
from tests.showing.toys import like_bert


def read_report(tokenizers, texts, **options):
    """The report's text, with the pieces of each example joined."""
    body = compare(tokenizers, {"messages": texts}, **options).to_html().partition("<main>")[2]
    return html.unescape(re.sub("<.*?>", "", body.partition("</main>")[0]))


@pytest.mark.parametrize(
    "private",
    [
        "zorbina.quaxley@example.org",
        "4111111111111111",
        "4111 1111 1111 1111",
        "٠٥٠ ١٢٣ ٤٥٦٧",
        "＠zorbina",
        "https://example.org/reset",
        "/home/zorbina/notes",
        "http://hr-wiki/zorbina",
        "иванова.рф",
        "~/zorbina-q/divorce",
        "C:\\My Files\\Zorbina",
    ],
)
def test_examples_are_texts_without_private_details(private):
    texts = [f"I am Quaxley, {private}", f"{private} is wrong", f"I am Quaxley{', really' * 30}: {private}", "the cat"]
    report = read_report({"bytes": "bytes", "bert": like_bert()}, texts)
    assert private not in report
    assert "Quaxley" not in report
    assert report.count("the cat") == 2


def test_the_example_of_a_loss_is_the_first_that_is_not_private():
    report = read_report({"bert": like_bert()}, ["the cat", "the cats", "Quaxley, 4111", "the zebra"])
    assert "Quaxley" not in report
    assert "the zebra" in report


def test_a_long_document_is_quoted_if_its_numbers_are_far_away():
    assert "the cat the cat" in read_report("bytes", ["the cat " * 100 + "4111"])


def test_the_margin_reaches_across_the_cuts_of_a_long_text(monkeypatch):
    monkeypatch.setattr(long_texts, "BATCH_CHARACTERS", 40)
    texts = ["the cat " * 4 + "4111 " + "the Quaxley " * 9, "the Quaxley " * 9 + "4111"]
    assert "Quaxley" not in read_report({"bert": like_bert()}, texts)


COLLIDING = ["a b 4111 Zorbina Zorbina Zorbina"]
ONE_BUCKET = "trigram:num_buckets=1,pre_tokenizer=whitespace"


def test_collisions_quote_no_word_however_often_one_text_repeats_it():
    report = read_report(ONE_BUCKET, COLLIDING)
    assert re.search(r"a\s×1\sb\s×1\s+and 2 more", report)
    assert not re.search("4111|Zorbina", report)


def test_the_collisions_command_quotes_no_word_unless_asked():
    def run(*options):
        return tokplug("collisions", "-", "-t", ONE_BUCKET, *options, input=COLLIDING[0]).stdout

    assert "  'a' ×1 = 'b' ×1 and 2 more" in run().splitlines()
    assert json.loads(run("--json"))["rows"][0]["groups"] == [{"a": 1, "b": 1}]
    assert "'Zorbina' ×3" in run("--quote-all")


def test_examples_can_be_left_out(tmp_path):
    (tmp_path / "corpus.txt").write_text("hello hello hello world\n")
    for flag, is_quoted in (("--examples", True), ("--no-examples", False)):
        output_of("compare", tmp_path / "corpus.txt", "-t", ONE_BUCKET, "--html", tmp_path / "report.html", flag)
        assert ("hello" in (tmp_path / "report.html").read_text("utf-8")) == is_quoted


def test_a_report_holds_no_whole_path():
    report = read_report({"/home/zorbina/old/bpe": like_bert(), "/home/zorbina/new/bpe": "bytes"}, ["the zebra"])
    assert "zorbina" not in report
    assert "start with new/bpe:" in report


@pytest.mark.parametrize("output", ["page.html", "link.html"])
def test_a_report_does_not_replace_its_corpus(tmp_path, output):
    (tmp_path / "page.html").write_text("a text\n")
    (tmp_path / "link.html").symlink_to(tmp_path / "page.html")
    done = tokplug("compare", tmp_path / "page.html", "--format", "text", "--html", tmp_path / output)
    assert (done.returncode, (tmp_path / "page.html").read_text()) == (1, "a text\n")
    assert "source" in done.stderr


def test_no_other_output_replaces_the_corpus_or_a_tokenizer(tmp_path):
    (tmp_path / "reviews.csv").write_text("text\nthe cat\n")
    like_bert().save(str(tmp_path / "tokenizer.json"))
    result = compare({"it": tmp_path / "tokenizer.json"}, tmp_path / "reviews.csv")
    with pytest.raises(FileExistsError, match="source"):
        result.to_csv(tmp_path / "reviews.csv")
    with pytest.raises(FileExistsError, match="source"):
        result.to_json(tmp_path / "tokenizer.json")
