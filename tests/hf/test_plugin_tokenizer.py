"""Engines from other packages. The example in examples/plugin also goes through every test of the whole suite."""

import ast
import json

import pytest
import tokplug_pairs
from tokplug_pairs import Pairs
from transformers import AutoTokenizer

from hf_tokplug import PluginTokenizer, compare, load_tokenizer
from tests.corpora import ROOT
from tests.suite import plain_ids


class Letters:
    """An engine that no package offers."""

    vocab_size = 128

    def encode(self, text):
        return [(ord(character), index, index + 1) for index, character in enumerate(text)]

    def decode(self, ids):
        return "".join(map(chr, ids))


def test_the_example_imports_nothing():
    tree = ast.parse((ROOT / "examples/plugin/tokplug_pairs.py").read_text("utf-8"))
    assert [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)] == []


def test_ids_are_the_engines_and_special_tokens_follow_them():
    tokenizer = PluginTokenizer(Pairs())
    encoding = tokenizer("abé", return_offsets_mapping=True)
    assert encoding["input_ids"][1:-1] == [256 + 0x6162, 256 + 0xC3A9]
    assert encoding["offset_mapping"][1:-1] == [(0, 2), (2, 3)]
    assert sorted(tokenizer.all_special_ids) == list(range(256 + 256**2, len(tokenizer)))


def test_a_spec_carries_settings_and_a_folder_keeps_them_but_names_no_module(tmp_path):
    tokenizer = load_tokenizer("pairs:width=3")
    assert plain_ids(tokenizer, "abc") == [256 + 256**2 + 0x616263]
    for number, made in enumerate([tokenizer, PluginTokenizer(Pairs(width=3))]):
        made.save_pretrained(tmp_path / str(number))
        config = (tmp_path / str(number) / "tokenizer_config.json").read_text("utf-8")
        assert json.loads(config)["tokplug"]["settings"] == {"engine": {"name": "pairs", "settings": {"width": 3}}}
        assert "tokplug_pairs" not in config
        assert AutoTokenizer.from_pretrained(tmp_path / str(number))("abcd").data == tokenizer("abcd").data


def test_compare_takes_a_plugin_by_name():
    rows = compare(["pairs", "pairs:width=1", "bytes"], ["abcd efg"]).rows
    assert [row["ids"] for row in rows] == [4, 8, 8]


def test_saving_without_an_entry_point_gives_the_two_lines_and_makes_no_folder(tmp_path):
    with pytest.raises(ValueError, match=r'\[project.entry-points."hf_tokplug.engines"\]\nletters = ".*:Letters"'):
        PluginTokenizer(Letters()).save_pretrained(tmp_path / "saved")
    assert list(tmp_path.iterdir()) == []


def test_a_subclass_does_not_pass_for_the_class_with_the_entry_point(tmp_path):
    class Mine(Pairs):
        pass

    with pytest.raises(ValueError, match="Cannot save a Mine"):
        PluginTokenizer(Mine()).save_pretrained(tmp_path)


def test_a_folder_whose_package_is_not_installed_says_so(tmp_path):
    PluginTokenizer(Pairs()).save_pretrained(tmp_path)
    path = tmp_path / "tokenizer_config.json"
    path.write_text(path.read_text("utf-8").replace('"name": "pairs"', '"name": "os"'), "utf-8")
    with pytest.raises(ValueError, match="No installed package offers 'os' in the entry point group"):
        AutoTokenizer.from_pretrained(tmp_path)


def test_an_engine_that_has_changed_is_refused(tmp_path, monkeypatch):
    PluginTokenizer(Pairs()).save_pretrained(tmp_path)
    monkeypatch.setattr(tokplug_pairs, "id_of", lambda group: group[0])
    with pytest.raises(ValueError, match=r"gives other ids than when it was saved.*tokplug-pairs"):
        AutoTokenizer.from_pretrained(tmp_path)


def test_settings_that_leave_something_out_are_found_on_loading(tmp_path, monkeypatch):
    monkeypatch.setattr(Pairs, "settings", lambda self: {})
    PluginTokenizer(Pairs(width=1)).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"settings\(\) leaves something out"):
        AutoTokenizer.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        ([97], r"gave 97, not \(id, start, end\)"),
        ([(97.0, 0, 1)], r"not \(id, start, end\)"),
        ([(128, 0, 1)], "gave the id 128, but its vocab_size is 128"),
        ([(-1, 0, 1)], "gave the id -1"),
        ([(97, 0, 3)], r"gave the span \(0, 3\) for a text of 2 characters"),
        ([(97, 1, 0)], r"gave the span \(1, 0\)"),
    ],
)
def test_a_wrong_result_names_the_engine_and_the_fault(tokens, message, monkeypatch):
    tokenizer = PluginTokenizer(Letters())
    monkeypatch.setattr(Letters, "encode", lambda self, text: tokens)
    with pytest.raises(ValueError, match=f"Letters.encode.*{message}"):
        tokenizer("ab")


@pytest.mark.parametrize(("engine", "message"), [(Pairs, "not its class"), ("pairs", "str lacks vocab_size")])
def test_what_is_no_engine_is_refused(engine, message):
    with pytest.raises(TypeError, match=message):
        PluginTokenizer(engine)
