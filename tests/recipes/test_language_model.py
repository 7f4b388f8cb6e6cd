import math
import random

import pytest
import torch

import language_model
from harness.counting_models import ByteNgramModel, baseline_bits
from harness.language_models import last_predicted_code_point, model_maker
from harness.specs import tokenizer_for
from hf_tokplug import TrigramTokenizer
from tests.corpora import data

LINES = ["the harbour is colourful\n", "my sister bought three apples\n", "Nobody  knows, they say.\n"]


@pytest.mark.slow
def test_comparable_models_beat_a_baseline_and_a_lossy_tokenizer_gets_no_figure(rows_of, tmp_path):
    (tmp_path / "text.txt").write_text("".join(random.Random(0).choices(LINES, k=2000)))
    options = ("--seeds", 1, "--lexicon-size", 12, "--learning-rates", 0.01)
    specs = ("trigram:num_buckets=512", "byte-bpe:300", "hash-char:num_buckets=64", "word:8")
    rows = rows_of(language_model, "--text", tmp_path / "text.txt", *options, "-t", *specs)
    trigram, subword, characters, word, uniform, frequencies, previous = rows

    assert previous["bits_per_byte"] < frequencies["bits_per_byte"] < uniform["bits_per_byte"]
    assert max(trigram["bits_per_byte"], subword["bits_per_byte"]) < previous["bits_per_byte"]
    assert characters["bits_per_byte"] < uniform["bits_per_byte"]
    assert trigram["spelling_bits_per_byte"] > 0 == subword["spelling_bits_per_byte"]
    assert all(row["sample"] for row in (trigram, subword, characters))
    assert (word["comparable"], word["bits_per_byte"]) == (False, None)
    assert "do not give the text back" in word["reason"]


@pytest.mark.slow
def test_a_model_in_bytes_spells_for_itself_and_the_development_split_can_be_reported(rows_of, tmp_path):
    lines = random.Random(0).choices(LINES, k=2000)
    (tmp_path / "text.txt").write_text("".join(lines) + "Qz xj! " * 650)  # only the test split is gibberish
    options = ("--seeds", 1, "--lexicon-size", 4, "--learning-rates", 0.01, "--table-width", 8, "--on-dev")
    spec = "trigram:spelling=bytes,num_buckets=512"
    row, _, frequencies, _ = rows_of(language_model, "--text", tmp_path / "text.txt", *options, "-t", spec)
    assert row["spelling_bits_per_byte"] == 0
    assert row["bits_per_byte"] == pytest.approx(-row["dev_score_by_learning_rate"]["0.01"])
    assert row["bits_per_byte"] < frequencies["bits_per_byte"]
    assert row["embedding_values"] == (512 + 1 + 64) * 8


def test_a_model_that_cannot_pay_for_the_end_of_a_passage_gets_no_figure(rows_of, tmp_path):
    (tmp_path / "text.txt").write_text("".join(LINES * 5))
    row, *_ = rows_of(language_model, "--text", tmp_path / "text.txt", "-t", "hash-char:scheme=canine")
    assert (row["comparable"], row["bits_per_byte"]) == (False, None)


def test_a_rare_character_does_not_widen_the_head():
    assert last_predicted_code_point(["abc" * 1000, "z😀"]) == ord("z")
    assert last_predicted_code_point(["да" * 1000, "😀"]) == ord("д")


def test_quick_mode_trains_on_a_part_of_the_text(rows_of, tmp_path, monkeypatch):
    sizes = []
    monkeypatch.setattr(language_model, "QUICK_STEPS", 1)
    monkeypatch.setattr("harness.protocol.train", lambda _, examples, **__: sizes.append(len(examples)))
    (tmp_path / "text.txt").write_text("".join(LINES * 50))
    rows_of(language_model, "--text", tmp_path / "text.txt", "--seeds", 1, "-t", "bytes")
    assert sizes == [language_model.BATCH_SIZE]


@pytest.mark.many_cases
@pytest.mark.parametrize("spec", ["trigram", "trigram:spelling=bytes", "hash-char", "bytes"])
def test_the_bits_are_those_of_predicting_one_position_at_a_time(spec):
    tokenizer = tokenizer_for(spec, LINES)
    if spec.startswith("trigram"):
        tokenizer = tokenizer.with_lexicon(["the", " is", "\n"])
    model = model_maker(tokenizer, LINES, language_model.BACKBONE)().eval()
    torch.nn.init.normal_(model.lm_head.weight)
    passages, nats = ["the harbour is colourful\n", "a [SEP] €"], 0.0
    for ids, _ in language_model.encode(tokenizer, passages):
        for index in range(1, len(ids)):
            if spec != "trigram" or not tokenizer.convert_ids_to_tokens(ids[index]).startswith("##"):
                scores = model(torch.tensor([ids[:index]])).logits[0, -1].detach().log_softmax(0)
                nats -= float(scores[ids[index] if ids[index] < len(scores) else tokenizer.unk_token_id])
    assert language_model.model_bits(model, tokenizer, passages) == pytest.approx(nats / math.log(2), rel=1e-4)


def test_unknown_words_are_spelled_whole_and_with_their_space():
    tokenizer = TrigramTokenizer(lexicon=["the", " is"])
    passages = ["the lighthousekeeper is ##up\n"]
    words = language_model.unknown_words(tokenizer, passages, tokenizer.vocab_size)
    assert words == [" lighthousekeeper", " #", "#", "up", "\n"]


def test_the_byte_model_is_a_distribution_that_learns():
    byte_model = ByteNgramModel(["a", "ab", "b"] * 500)
    short_words = ["", *"abc", *(first + second for first in "abc" for second in "abc")]
    assert 0.999 < sum(2 ** -byte_model.bits(word) for word in short_words) < 1
    assert ByteNgramModel([]).bits("é") == pytest.approx(3 * math.log2(257))


def test_passages_lose_nothing():
    text = "short\n\n" + "word " * 100 + "x" * 400 + "\nend"
    passages = language_model.PASSAGE.findall(text)
    assert "".join(passages) == text
    assert max(map(len, passages)) == 160


def test_baselines_by_hand():
    expected = {"uniform": 2, "character frequencies": -math.log2(2 / 5 * 3 / 5), "previous character": 2}
    assert baseline_bits("aab", "ba") == pytest.approx(expected)


def test_baselines_on_shakespeare():
    text = data("text/tinyshakespeare.txt").read_text()
    train, test = text[: len(text) * 9 // 10], text[len(text) * 9 // 10 :]
    nats = [bits * math.log(2) / len(test) for bits in baseline_bits(train, test).values()]
    assert nats == pytest.approx([4.174, 3.347, 2.482], abs=5e-4)


@pytest.mark.parametrize(("content", "message"), [(b"", "too short"), (b"caf\xe9", "not UTF-8")])
def test_bad_text(error_of, tmp_path, content, message):
    (tmp_path / "text.txt").write_bytes(content)
    assert message in error_of(language_model, "--text", tmp_path / "text.txt")
