"""`tokplug train`, with the corpus flags and the output folder that it shares with other commands."""

import inspect
import re
from dataclasses import fields

import pytest
import typer

import hf_tokplug
from hf_tokplug import load_tokenizer, read_corpus
from hf_tokplug.cli import app
from hf_tokplug.cli.options import CorpusFlags
from hf_tokplug.cli.output_folder import check_free
from hf_tokplug.corpus.formats import FORMATS
from tests import suite
from tests.commands import output_of

COMMANDS = typer.main.get_command(app).commands
WRITERS = [["train", "bpe", "unread.txt"], ["wrap", "unread.json"], ["retrofit", "unread", "unread.txt"]]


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


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
@pytest.mark.parametrize("name", ["chat_template.jinja", "additional_chat_templates/tools.jinja", "lexicon.json"])
def test_a_file_that_saving_would_lose_is_kept(command, name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=f"could overwrite or delete its {name}. Pass --force"):
        output_of(*command, "-o", tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
@pytest.mark.parametrize("output", ["file", "file/out", "link", "x" * 300], ids=lambda output: output[:8])
def test_a_bad_output_path_is_refused_before_any_input_is_read(command, output, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    with pytest.raises(OSError, match=r"Cannot save to|is a file|too long"):
        output_of(*command, "-o", tmp_path / output, "--force")


def test_other_files_need_no_force_and_force_replaces(corpus, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    check_free(tmp_path, force=False)
    with pytest.raises(FileExistsError, match="already holds a model"):
        check_free(tmp_path, force=False, with_model=True)

    (tmp_path / "chat_template.jinja").write_text("old")
    output_of("train", "word", corpus, "-n", 8, "-o", tmp_path, "--force")
    assert (load_tokenizer(tmp_path).chat_template, (tmp_path / "config.json").read_text()) == (None, "{}")


def test_every_file_that_a_tokenizer_saves_is_guarded(name, tmp_path):
    suite.fresh(name).save_pretrained(tmp_path / "saved")
    for file in (tmp_path / "saved").iterdir():
        (tmp_path / file.stem).mkdir()
        (tmp_path / file.stem / file.name).touch()
        with pytest.raises(FileExistsError):
            check_free(tmp_path / file.stem, force=False)
