import pytest
from tokenizers import Tokenizer

from hf_tokplug import TrigramTokenizer, load_tokenizer
from tests import suite
from tests.commands import output_of, tokplug


def test_show_splits_under_each_tokenizer():
    lines = output_of(
        "show", "An unforgettable cat", "-t", "trigram:scheme=polynomial", "-t", "hash-char", "--ids", "--buckets"
    ).splitlines()
    assert lines[:2] == ["trigram:scheme=polynomial  3 positions, 4 ids", "An| unforgettable| cat"]
    assert ["▁cat", str(TrigramTokenizer().encode(" cat")[1]), "2002", "5665", "6052"] in map(str.split, lines)
    assert "hash-char  20 positions, 20 ids" in lines


def test_show_colours_but_lets_no_text_steer_the_terminal():
    shown = tokplug(
        "show",
        "[red]a\x1b[2J:smile:",
        "-t",
        "trigram:pre_tokenizer=whitespace",
        env={"FORCE_COLOR": "1", "TERM": "xterm"},
    )
    assert "m[red]a\\x1b[2J:smile:\x1b[0m" in shown.stdout


def test_show_does_not_hide_an_unknown_token(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\na")
    assert output_of("show", "a ☃", "-t", tmp_path / "vocab.txt").splitlines()[1] == "a| [UNK]"


def test_wrap_saves_and_overwrites_only_when_forced(tmp_path):
    suite.byte_bpe().save(str(tmp_path / "tokenizer.json"))
    command = ["wrap", tmp_path / "tokenizer.json", "-o", tmp_path / "out"]
    output_of(*command, "-p", "punctuation")
    refused = tokplug(*command)
    assert (refused.returncode, refused.stderr) == (
        1,
        f"tokplug: {tmp_path / 'out'} already holds a tokenizer. Pass --force to replace it.\n",
    )
    assert load_tokenizer(tmp_path / "out").pre_tokenizer.name == "punctuation"
    output_of(*command, "--force")
    assert load_tokenizer(tmp_path / "out").pre_tokenizer is None


def test_export_writes_only_after_reading_the_corpus_to_check_on(tmp_path):
    command = ["export", "bytes", tmp_path / "plain.json", "--check-on", tmp_path / "corpus.txt"]
    (tmp_path / "corpus.txt").write_bytes(b"fine\n\xff")
    with pytest.raises(ValueError, match=r"corpus\.txt"):
        output_of(*command)
    assert not (tmp_path / "plain.json").exists()
    (tmp_path / "corpus.txt").write_text("fine\n")
    output_of(*command)
    assert Tokenizer.from_file(str(tmp_path / "plain.json")).encode("a").ids == [2, 102, 3]
