import pytest
from tokenizers import Tokenizer

from hf_tokplug import load_tokenizer
from tests import suite
from tests.commands import output_of, tokplug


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
