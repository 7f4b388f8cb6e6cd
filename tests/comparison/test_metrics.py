"""Each metric on a worked example, and against an outside implementation where there is one."""

import math
import re

import numpy as np
import pygini
import pytest
import tokenization_scorer
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import ByT5Tokenizer, PreTrainedTokenizerFast

from hf_tokplug import HashCharTokenizer, SubwordTokenizer, TrigramTokenizer, compare, read_corpus
from hf_tokplug.comparison.counting.robustness import measure_overlap
from hf_tokplug.comparison.metrics.definitions import METRICS
from hf_tokplug.corpus.reader import SAMPLE
from hf_tokplug.showing.view import TokenizerView
from tests import suite
from tests.corpora import data


def toy_backend():
    tokens = ["[UNK]", "the", "cat", "##s", "sat", ".", "C", "##at"]
    backend = Tokenizer(models.WordPiece({token: index for index, token in enumerate(tokens)}, unk_token="[UNK]"))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Whitespace(), decoders.WordPiece()
    backend.add_special_tokens(["[UNK]"])
    return backend


TOY = SubwordTokenizer.wrap(toy_backend())


def row_of(tokenizer, texts, **options):
    return compare({"it": tokenizer}, {"group": texts}, **options).rows[0]


def test_a_worked_example():
    # the cat ##s sat .  |  the [UNK]  |  cat
    row = row_of(TOY, ["the cats sat.", "the café", "cat"], context_limit=2, width=10)
    shares = np.array([2, 2, 1, 1, 1, 1]) / 8
    expected = {
        **{"texts": 3, "characters": 24, "bytes": 25, "words": 6, "ids": 8, "positions": 8},
        **{"bytes_per_position": 25 / 8, "characters_per_position": 3, "fertility": 8 / 6, "words_split": 2 / 6},
        **{"length_p50": 2, "length_p90": 5, "length_p99": 5, "length_max": 5, "over_limit": 1 / 3},
        **{"unknown_rate": 1 / 8, "round_trip": 2 / 3, "vocabulary_used": 6 / 8},
        **{
            "renyi_efficiency": math.log2((shares**2.5).sum()) / -1.5 / 3,
            "table_values": 80,
            "lookups_per_position": 1,
        },
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected)
    assert list(row) == ["tokenizer", "group", *METRICS]
    assert row["bytes_per_second"] > 0


def test_what_does_not_apply_is_empty():
    def empty(tokenizer):
        return {key for key, value in row_of(tokenizer, ["世界"]).items() if value is None}

    never = {"premium", "premium_gini", "boundary_f1", "span_f1", "typo_overlap", "case_overlap"}
    assert empty(TOY) == never | {"phrase_groups", "collision_rate"}
    assert empty("bytes") == never | {"phrase_groups", "collision_rate", "unknown_rate"}
    assert empty("trigram") == never | {"unknown_rate", "vocabulary_used", "renyi_efficiency"}
    assert empty(ByT5Tokenizer()) == never | {"phrase_groups", "collision_rate", "words_split"}


def test_hashed_tokenizers():
    row = row_of(TrigramTokenizer(scheme="polynomial"), ["unforgettable aaa aaaa aaaa"], width=2)
    assert (row["ids"], row["positions"], row["words_split"], row["length_max"]) == (5, 4, 0, 6)
    assert (row["lookups_per_position"], row["collision_rate"], row["table_values"]) == ((13 + 9) / 4, 3 / 4, 16384)

    rows = compare({"canine": HashCharTokenizer(scheme="canine")}, {"eng": ["Ab"], "cmn": ["䁁"]}).rows
    assert [(row["collision_rate"], row["lookups_per_position"]) for row in rows] == [(0.5, 8), (1, 8)]


def test_gold_words():
    texts = [{"text": "the cats sat.", "tokens": ["the", "cats", "sat", "."]}, {"text": "cat", "tokens": ["de", "le"]}]
    row = row_of(TOY, texts)
    # The second text does not match its words, so it counts only towards fertility.
    assert (row["words"], row["fertility"], row["words_split"]) == (6, 1, 1 / 4)
    assert (row["boundary_f1"], row["span_f1"]) == (2 * 3 / (3 + 4), 2 * 3 / (4 + 5))


def test_span_f1_of_the_pre_tokenizers_on_real_text():
    specs = [f"trigram:max_word_length=1024,pre_tokenizer={name}" for name in ("spacy:en", "punctuation", "whitespace")]
    rows = compare(specs, data("ud_ewt/test.jsonl")).rows
    assert [(row["words"], round(100 * row["span_f1"], 2)) for row in rows] == [
        (25094, f1) for f1 in (97.48, 91.97, 79.04)
    ]


def test_what_survives_a_change():
    trigrams = TrigramTokenizer(scheme="polynomial")
    assert (
        measure_overlap(TokenizerView(trigrams), [("analysis", "reanalysis"), ("cost", "costs")])
        == (7 / 11 + 3 / 6) / 2
    )
    assert measure_overlap(TokenizerView(TOY), [("cat", "cats"), ("dog", "dgo")]) == (1 / 2 + 0) / 2
    assert (
        measure_overlap(TokenizerView("bytes"), [("ab", "ac")])
        == measure_overlap(TokenizerView("hash-char"), [("ab", "ac")])
        == 1 / 3
    )
    row = row_of(trigrams, ["cats cats"])
    assert row["case_overlap"] == trigrams.similarity("cats", "Cats") == 2 / 6
    assert 0 <= row["typo_overlap"] < 1
    assert row_of("trigram:lowercase_hashes=2", ["cats"])["case_overlap"] == 1


def test_premium_and_its_spread():
    result = compare(["hash-char"], {"b": ["aaa", "aaa"], "a": ["a", "aa"], "c": ["aaaa", "aaaaa"]}, True, "a")
    assert [row["premium"] for row in result.rows] == [2, 1, 3]
    assert result.totals[0]["premium_gini"] == pytest.approx(8 / (2 * 9 * 2))


@pytest.mark.parametrize("name", ["byte-bpe", "wordpiece-spacy", "sentencepiece"])
def test_against_outside_implementations(tokenizer):
    result = compare({"it": tokenizer}, SAMPLE, parallel=True)
    total, texts = result.totals[0], list(read_corpus(SAMPLE).texts())
    tokens = [list(map(str, ids)) for ids in suite.plain_ids(tokenizer, texts)]
    expected = tokenization_scorer.score(tokens, metric="renyi", power=2.5, vocab=len(tokenizer))
    assert total["renyi_efficiency"] == pytest.approx(expected)
    assert total["premium_gini"] == pytest.approx(
        pygini.gini(np.array([row["premium"] for row in result.rows])), abs=1e-6
    )
    lengths = list(map(len, tokenizer(texts)["input_ids"]))
    expected = np.percentile(lengths, [50, 90, 99], method="inverted_cdf").tolist()
    assert [total[f"length_p{percent}"] for percent in (50, 90, 99)] == expected


def test_words_split_agrees_with_the_librarys_word_ids():
    backend = suite.wordpiece()
    backend.normalizer, backend.pre_tokenizer = None, pre_tokenizers.WhitespaceSplit()
    texts = list(read_corpus(SAMPLE).texts())
    sizes = np.concatenate([np.bincount(row.word_ids) for row in backend.encode_batch(texts, add_special_tokens=False)])
    row = row_of(backend, texts)
    assert (row["fertility"], row["words_split"]) == pytest.approx((sizes.mean(), (sizes > 1).mean()))


def test_a_tokenizer_that_cannot_be_wrapped_gives_the_same_figures():
    class Words:
        def pre_tokenize(self, text):
            text.split(lambda _, piece: [piece[match.span()] for match in re.finditer(r"\w+|\S", str(piece))])

    stock = PreTrainedTokenizerFast(tokenizer_object=toy_backend(), unk_token="[UNK]")
    stock.backend_tokenizer.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(Words())
    rows = [row_of(one, ["the cats sat.", "the café"]) | {"bytes_per_second": None} for one in (stock, TOY)]
    assert rows[0] == rows[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"corpus": {"a": ["x"], "b": ["x", "y"], "c": []}, "parallel": True}, "a has 1, b has 2, c has 0"),
        ({"corpus": {"a": iter("x"), "b": iter("xy")}, "parallel": True}, "a has 1, b has 2"),
        ({"parallel": True, "reference": "eng"}, "'eng' is not a group. The groups are a"),
        ({"reference": "a"}, "needs parallel text"),
        ({"corpus": {"a": [" "]}}, "The corpus is empty"),
        ({"corpus": {str(number): ["x"] for number in range(1001)}}, "more than 1,000 groups"),
        ({"tokenizers": []}, "no tokenizers"),
        ({"tokenizers": ["bytes", "bytes"]}, "given twice"),
        ({"tokenizers": [TOY]}, "with names"),
        ({"workers": 2, "scheduler": "x"}, "not both"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare(**{"tokenizers": ["bytes"], "corpus": {"a": ["x"]}} | arguments)


def test_blank_lines_in_different_places_get_a_warning():
    with pytest.warns(UserWarning, match="blank lines in different places"):
        compare(["bytes"], {"a": ["one", "", "three", "four"], "b": ["eins", "zwei", "", "vier"]}, parallel=True)


def test_a_tokenizer_that_fails_to_load_is_named_before_the_corpus_is_read():
    texts = iter(["x"])
    with pytest.raises(FileNotFoundError, match="missing/vocab.txt"):  # noqa: RUF043
        compare(["bytes", "missing/vocab.txt"], {"a": texts})
    assert list(texts) == ["x"]


def test_a_tokenizer_that_samples_is_measured_without():
    plain = suite.shared("byte-bpe")
    rows = compare({"plain": plain, "sampling": plain.wrap(plain, dropout=0.5)}, suite.CORPUS).rows
    assert rows[0]["ids"] == rows[1]["ids"]
