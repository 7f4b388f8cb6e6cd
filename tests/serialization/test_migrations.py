"""Older folders that a later fix has to take care of. tests/release has a folder of every other kind."""

import pickle
import shutil
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from hf_tokplug import HashCharTokenizer, SubwordTokenizer
from tests import suite
from tests.corpora import records

# Models with treat_whitespace_as_suffix in format 2, and what the release that saved them gave for one text at a time.
SPACE_SUFFIX = Path(__file__).with_name("format_2_space_suffix")


@pytest.mark.parametrize("saved", records(SPACE_SUFFIX / "single_texts.jsonl"), ids=lambda saved: saved["folder"])
def test_a_model_with_spaces_as_suffixes_gives_what_a_single_text_got(saved, tmp_path):
    opened = SubwordTokenizer.from_pretrained(SPACE_SUFFIX / saved["folder"])
    opened.save_pretrained(tmp_path)
    for tokenizer in (opened, AutoTokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(opened))):
        assert [tokenizer.encode(text) for text in saved["texts"]] == saved["ids"]
        batch = tokenizer(saved["texts"], return_offsets_mapping=True)
        assert batch["input_ids"] == saved["ids"]
        assert [list(map(list, row)) for row in batch["offset_mapping"]] == saved["offsets"]


def test_a_new_model_with_spaces_as_suffixes_keeps_its_last_space_and_takes_no_pre_tokenizer(tmp_path):
    SubwordTokenizer.wrap(suite.sentencepiece_processor(treat_whitespace_as_suffix=True)).save_pretrained(tmp_path)
    assert SubwordTokenizer.from_pretrained(tmp_path).tokenize("a</s> b")[-1].endswith("▁")
    with pytest.raises(ValueError, match="treat_whitespace_as_suffix"):
        SubwordTokenizer.from_pretrained(tmp_path, pre_tokenizer="whitespace")


@pytest.mark.parametrize("leftover", ["word_counts.json", "lexicon.json"])
def test_a_save_removes_what_an_older_release_left_behind(leftover, tmp_path):
    shutil.copytree(SPACE_SUFFIX / "bpe", tmp_path, dirs_exist_ok=True)
    (tmp_path / leftover).write_text('["private"]')
    HashCharTokenizer().save_pretrained(tmp_path)
    assert not (tmp_path / leftover).exists()
