import json
import random
from types import SimpleNamespace

import pytest
import torch

import tag
from harness.training import IGNORED
from hf_tokplug import TrigramTokenizer

ENDINGS = {"NOUN": "ness", "VERB": "izing", "ADV": "fully"}


def write_sentences(path, count, stems):
    generator, lines = random.Random(0), []
    for _ in range(count):
        tags = generator.choices(list(ENDINGS), k=4)
        words = [generator.choice(stems) + ENDINGS[name] for name in tags]
        lines.append(json.dumps({"text": " ".join(words), "tokens": words, "upos": tags}) + "\n")
    path.write_text("".join(lines))
    return path


@pytest.fixture
def files(tmp_path):
    train = write_sentences(tmp_path / "train.jsonl", 960, ["red", "calm", "bold", "warm", "kind", "soft"])
    return "--train", train, "--dev", write_sentences(tmp_path / "dev.jsonl", 40, ["red", "quick"])


def test_trigrams_tag_unseen_words_by_their_endings_and_whole_words_cannot(rows_of, files):
    trigram, word = rows_of(tag, *files, "--seeds", 1, "--learning-rates", 0.01, "-t", "trigram", "word:23")
    assert trigram["unseen_accuracy"] > 0.95
    assert word["unseen_accuracy"] < 0.6 < word["accuracy"]


def test_a_tag_is_on_the_first_id_of_its_word():
    sentence = tag.Sentence(["An", "unforgettable", "day"], ["DET", "ADJ", "NOUN"])
    (example,) = tag.encode(TrigramTokenizer(), [sentence], ["ADJ", "DET", "NOUN"])
    assert example.labels == [IGNORED, 1, 0, IGNORED, 2, IGNORED]


def test_accuracy_counts_each_word_once():
    def always_noun(input_ids, **_):
        return SimpleNamespace(logits=torch.tensor([1.0, 0.0]).expand(*input_ids.shape, 2))

    sentences = [tag.Sentence(["misunderstandings", "go"], ["NOUN", "VERB"]), tag.Sentence(["cats"], ["NOUN"])]
    scores = tag.accuracy(always_noun, TrigramTokenizer(), sentences, ["NOUN", "VERB"], known={"cats"})
    assert scores == {"accuracy": 2 / 3, "unseen_accuracy": 1 / 2}


def test_without_unseen_words_there_is_no_figure_for_them(rows_of, tmp_path):
    file = write_sentences(tmp_path / "all.jsonl", 8, ["red"])
    (row,) = rows_of(tag, "--train", file, "--dev", file, "--seeds", 1, "-t", "trigram")
    assert row["unseen_accuracy"] is None


@pytest.mark.parametrize(
    ("record", "message"),
    [({"text": "oh"}, "a tag for each word"), ({"text": "oh", "tokens": ["oh"], "upos": ["INTJ"]}, "the tag 'INTJ'")],
)
def test_bad_test_file(error_of, files, tmp_path, record, message):
    (tmp_path / "bad.jsonl").write_text(json.dumps(record))
    assert message in error_of(tag, *files, "--test", tmp_path / "bad.jsonl")


def test_a_file_that_was_never_tagged_is_refused(error_of, tmp_path):
    (file := tmp_path / "raw.conllu").write_text("1\tHello" + "\t_" * 8 + "\n")
    assert "two tags or more" in error_of(tag, "--train", file, "--dev", file)
