"""The advice names the command that fixes what it found in a pretrained model's tokenizer."""

import re

import pytest

from hf_tokplug import SubwordTokenizer, compare, load_tokenizer, read_corpus
from hf_tokplug.corpus.reader import SAMPLE

ENGLISH = list(read_corpus(SAMPLE / "eng.txt").texts())
RUSSIAN = list(read_corpus(SAMPLE / "rus.txt").texts())


def commands(tokenizer, corpus):
    return re.findall(r"tokplug (\w+)", " ".join(compare({"it": tokenizer}, corpus).advice))


@pytest.mark.hub
def test_each_finding_gets_its_command():
    gpt2 = load_tokenizer("openai-community/gpt2")
    assert commands(gpt2, RUSSIAN) == ["extend"]
    assert commands(gpt2, ENGLISH) == ["wrap"]
    assert commands(gpt2, ENGLISH * 800) == ["trim", "wrap"]
    assert commands(SubwordTokenizer.wrap(gpt2, mend_typos=True), ENGLISH) == []
    assert "it lacks tokens for rus (Russian)." in " ".join(
        compare({"it": gpt2}, {"en": ENGLISH, "rus": RUSSIAN}).advice
    )


@pytest.mark.hub
def test_the_advice_on_typos_names_its_group_and_its_figure():
    """Over all groups most tokens survive a typo, because in other scripts they are single bytes."""
    result = compare({"it": "openai-community/gpt2"}, SAMPLE)
    kept = {row["group"]: row["typo_overlap"] for row in result.rows}
    assert kept["eng"] < 0.5 < kept["rus"]
    assert f"it keeps {kept['eng']:.1%} of a word's tokens after a typo in eng (English)." in result.advice[-1]
    assert commands("openai-community/gpt2", {"swh": ["Watu wote wamezaliwa huru"]}).count("wrap") == 0


@pytest.mark.parametrize("spec", ["bytes", "hash-char", "pairs"])
def test_a_tokenizer_without_a_learned_vocabulary_gets_none(spec):
    assert commands(load_tokenizer(spec), RUSSIAN + ENGLISH) == []
