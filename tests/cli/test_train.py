"""`tokplug train`, with the corpus flags that it shares with other commands."""

import inspect
import re
from dataclasses import fields

import pytest
import typer

import hf_tokplug
from hf_tokplug import load_tokenizer, read_corpus
from hf_tokplug.cli import app
from hf_tokplug.cli.options import CorpusFlags
from hf_tokplug.corpus.formats import FORMATS
from tests.commands import output_of

COMMANDS = typer.main.get_command(app).commands


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text("if ready:\n    go on\n\n" * 20)
    return tmp_path / "corpus.txt"


@pytest.mark.parametrize("command", ["train", "retrofit", "compare", "collisions"])
def test_each_keyword_of_read_corpus_is_a_flag_with_its_default(command):
    keywords = inspect.signature(read_corpus).parameters
    assert {flag.name for flag in fields(CorpusFlags)} == keywords.keys() - {"source", "parallel"}
    options = {option.name: option for option in COMMANDS[command].params}
    for flag in fields(CorpusFlags):
        assert options[flag.name].default == keywords[flag.name].default
    assert set(FORMATS) <= set(re.findall(r"[\w-]+", options["format"].help))


@pytest.mark.parametrize(("unit", "is_learned"), [("line", False), ("paragraph", True), ("file", True)])
def test_tokens_with_line_breaks_are_learned_from_longer_texts(unit, is_learned, corpus, tmp_path):
    with pytest.warns(UserWarning, match="This corpus supports"):
        output_of(
            "train", "byte-bpe", corpus, "-n", 400, "--no-exact-size", "--text-unit", unit, "-o", tmp_path / "out"
        )
    assert ("ĊĠĠĠ" in load_tokenizer(tmp_path / "out").get_vocab()) == is_learned


def test_byte_fallback(corpus, tmp_path):
    with pytest.warns(UserWarning, match="This corpus supports"):
        output_of("train", "unigram", corpus, "-n", 400, "--no-exact-size", "--byte-fallback", "-o", tmp_path / "out")
    assert load_tokenizer(tmp_path / "out").tokenize("é")[-2:] == ["<0xC3>", "<0xA9>"]


def test_workers_and_scheduler_reach_the_training(corpus, tmp_path):
    with pytest.raises(ValueError, match="either workers or a scheduler"):
        output_of("train", "bpe", corpus, "--workers", 2, "--scheduler", "unused", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_revision_reaches_the_teacher_and_the_retrofit(corpus, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from hf_tokplug.adapting import loading

    def retrofit(teacher, tokenizer, texts, revision, **_):
        raise ValueError(f"opened at {teacher}, and retrofitted at {revision}")

    monkeypatch.setattr(loading, "open_model", lambda source, device, revision: (revision, None))
    monkeypatch.setattr(hf_tokplug, "retrofit", retrofit)
    with pytest.raises(ValueError, match="opened at v1, and retrofitted at v1"):
        output_of("retrofit", "teacher", corpus, "--revision", "v1", "-o", tmp_path / "out")
