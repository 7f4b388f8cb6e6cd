"""The folder or file that a command saves to: what it refuses to replace, and what it says when the disk is full."""

import resource

import pytest

from hf_tokplug import load_tokenizer
from hf_tokplug.cli.output_folder import check_free
from tests import suite
from tests.commands import output_of, tokplug

WRITERS = [["train", "bpe", "unread.txt"], ["wrap", "unread.json"], ["retrofit", "unread", "unread.txt"]]
every_writer = pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])


def read(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@every_writer
@pytest.mark.parametrize("name", ["chat_template.jinja", "additional_chat_templates/tools.jinja", "lexicon.json"])
def test_a_file_that_saving_would_lose_is_kept(command, name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=f"could overwrite or delete its {name}. Pass --force"):
        output_of(*command, "-o", tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@every_writer
@pytest.mark.parametrize("output", ["file", "file/out", "link", "x" * 300], ids=lambda output: output[:8])
def test_a_bad_output_path_is_refused_before_any_input_is_read(command, output, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    with pytest.raises(OSError, match=r"Cannot save to|is a file|too long"):
        output_of(*command, "-o", tmp_path / output, "--force")


def test_a_models_files_need_no_force_for_a_tokenizer_and_force_replaces(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    check_free(tmp_path, force=False)
    with pytest.raises(FileExistsError, match="already holds a model"):
        check_free(tmp_path, force=False, with_model=True)

    suite.shared("bytes").save_pretrained(tmp_path / "source")
    (tmp_path / "chat_template.jinja").write_text("old")
    output_of("wrap", tmp_path / "source", "-o", tmp_path, "--force")
    assert (load_tokenizer(tmp_path).chat_template, (tmp_path / "config.json").read_text()) == (None, "{}")


@pytest.mark.parametrize("name", ["README.md", "LICENSE.txt", "spiece.model"])
def test_a_file_that_an_adapted_model_takes_over_from_its_source_needs_force(name, tmp_path):
    (tmp_path / name).write_text("mine")
    check_free(tmp_path, force=False)
    with pytest.raises(FileExistsError, match=f"its {name}. Pass --force"):
        check_free(tmp_path, force=False, with_model=True)


@pytest.mark.parametrize("name", [*suite.ONE_PER_ENGINE, "bytes"])
def test_every_file_that_a_tokenizer_saves_is_guarded(name, tmp_path):
    suite.shared(name).save_pretrained(tmp_path / "saved")
    for file in (tmp_path / "saved").iterdir():
        (tmp_path / file.name).mkdir()
        (tmp_path / file.name / file.name).touch()
        with pytest.raises(FileExistsError):
            check_free(tmp_path / file.name, force=False)


@pytest.mark.parametrize("source", ["", "tokenizer.json"])
def test_not_even_force_writes_over_the_source(source, tmp_path):
    suite.shared("bytes").save_pretrained(tmp_path)
    before = read(tmp_path)
    for command in (
        ["wrap", tmp_path / source, "-o", tmp_path],
        ["export", tmp_path / source, tmp_path / "tokenizer.json"],
    ):
        with pytest.raises(FileExistsError, match="is the source's own"):
            output_of(*command, "--force")
    assert read(tmp_path) == before


def test_a_disk_that_takes_no_more_is_one_line_of_error(tmp_path):
    suite.shared("byte-bpe").save_pretrained(tmp_path / "source")
    suite.shared("bytes").save_pretrained(tmp_path / "out")
    before = read(tmp_path / "out")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
    try:
        done = tokplug("wrap", tmp_path / "source", "-o", tmp_path / "out", "--force")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.endswith(f"Cannot save to {tmp_path / 'out'}: File too large.\n")
    assert read(tmp_path / "out") == before
