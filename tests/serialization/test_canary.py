"""A folder whose ids have moved is refused, although its files are whole."""

import json
import shutil

import pytest
from transformers import AutoTokenizer

from hf_tokplug import HashCharTokenizer, SubwordTokenizer, TrigramTokenizer
from hf_tokplug.serialization import canary, migrations
from tests import suite
from tests.corpora import ROOT


class LowersInCall(TrigramTokenizer):
    def __call__(self, text, **options):
        return super().__call__(text.lower(), **options)


class LowersInEncode(HashCharTokenizer):
    def encode(self, text, **options):
        return super().encode(text.lower(), **options)


class OnlyAddsAMethod(TrigramTokenizer):
    def shout(self, text):
        return self(text.upper())


@pytest.mark.parametrize("kind", [LowersInCall, LowersInEncode])
def test_a_subclass_with_other_ids_does_not_open_as_its_parent(kind, tmp_path):
    kind().save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=rf"open it with {kind.__name__}\.from_pretrained.*check_ids=False"):
        AutoTokenizer.from_pretrained(tmp_path)
    assert kind.from_pretrained(tmp_path).encode("A Cat") == kind().encode("A Cat")
    assert type(AutoTokenizer.from_pretrained(tmp_path, check_ids=False)) is kind.__base__


def test_a_subclass_with_the_same_ids_opens_as_its_parent(tmp_path):
    OnlyAddsAMethod().save_pretrained(tmp_path)
    assert type(AutoTokenizer.from_pretrained(tmp_path)) is TrigramTokenizer


def test_a_new_nltk_that_moves_ids_is_named_with_the_version_to_install(tmp_path, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(canary, "version", lambda package: "3.0.0")
        older.setattr("nltk.tokenize.NLTKWordTokenizer.span_tokenize", lambda self, text: [(0, len(text))])
        TrigramTokenizer(pre_tokenizer="nltk").save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"saved with nltk 3\.0\.0 and this is .*: install nltk==3\.0\.0"):
        AutoTokenizer.from_pretrained(tmp_path)

    AutoTokenizer.from_pretrained(tmp_path, check_ids=False).save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).words("a cat") == ["a", "cat"]


def test_a_new_version_that_moves_no_id_is_no_reason_to_refuse(tmp_path, monkeypatch):
    suite.shared("trigram-spacy").save_pretrained(tmp_path)
    monkeypatch.setattr(canary, "version", lambda package: "99.0")
    assert AutoTokenizer.from_pretrained(tmp_path).words("didn't") == ["did", "n't"]


@pytest.mark.parametrize(
    ("name", "packages"),
    [("trigram", set()), ("trigram-spacy", {"spacy"}), ("trained-wordpiece", {"nltk", "ftfy", "tokenizers"})],
)
def test_the_packages_that_have_a_part_are_recorded(name, packages, tmp_path):
    suite.shared(name).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    assert config["tokplug"]["probe"]["versions"].keys() == packages


def test_a_tokenizer_that_samples_is_checked_without_sampling(tmp_path):
    SubwordTokenizer.wrap(suite.byte_bpe(), dropout=0.5).save_pretrained(tmp_path)
    path = tmp_path / "tokenizer_config.json"
    config = json.loads(path.read_bytes())
    recorded = config["tokplug"]["probe"]["ids"]
    plain = suite.plain_ids(suite.shared("byte-bpe"), canary.TEXTS[0])
    assert recorded[canary.TEXTS[0]] == " ".join(map(str, plain))
    assert AutoTokenizer.from_pretrained(tmp_path).dropout == 0.5


def test_options_that_move_ids_on_purpose_are_no_fault(tmp_path):
    TrigramTokenizer().save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path, pad_token="!").pad_token == "!"
    assert AutoTokenizer.from_pretrained(tmp_path, pre_tokenizer="whitespace").words("a, b") == ["a,", "b"]


def test_an_old_folder_is_upgraded_in_memory_and_saved_in_the_newest_format(tmp_path):
    old = shutil.copytree(ROOT / "tests/release/format_1/byte-bpe-nltk", tmp_path / "old")
    before = {path.name: path.read_bytes() for path in old.iterdir()}
    tokenizer = AutoTokenizer.from_pretrained(old)
    assert {path.name: path.read_bytes() for path in old.iterdir()} == before

    tokenizer.save_pretrained(tmp_path / "new")
    ours = json.loads((tmp_path / "new/tokenizer_config.json").read_bytes())["tokplug"]
    assert (ours["format"], list(ours["probe"]["ids"])) == (migrations.FORMAT, sorted(canary.TEXTS))
    assert AutoTokenizer.from_pretrained(tmp_path / "new")(canary.TEXTS).data == tokenizer(canary.TEXTS).data


def test_the_steps_of_an_upgrade_run_in_order(monkeypatch):
    def model_2_to_3(config):
        config["seen"] = config["speller_layers"]  # which the step before has added

    monkeypatch.setattr(migrations, "FORMAT", 3)
    monkeypatch.setitem(migrations._MODEL_STEPS, 2, model_2_to_3)
    monkeypatch.setitem(migrations._TOKENIZER_STEPS, 2, lambda config: config.update(seen=config["trim_offsets"]))
    model = migrations.upgrade_model({"tokplug_format": 1})
    assert (model["tokplug_format"], model["seen"]) == (3, 2)
    assert migrations.upgrade_tokenizer({"tokplug": {"format": 1}}, "a folder")["seen"] is False
