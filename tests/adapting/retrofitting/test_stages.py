import random

import torch

from hf_tokplug.adapting.origin import Origin
from hf_tokplug.adapting.retrofitting import imitation, least_squares
from hf_tokplug.adapting.retrofitting.reading import Reader
from hf_tokplug.adapting.retrofitting.student import build_model, build_tokenizer
from hf_tokplug.adapting.retrofitting.target_words import collect_words
from hf_tokplug.adapting.retrofitting.teacher import Teacher
from hf_tokplug.adapting.retrofitting.texts import count_words, cut_into_passages
from tests.adapting.retrofitting.teachers import TEXTS, UNSEEN_WORDS, run, teacher


def reader(*arguments, num_buckets=64):
    source = Teacher(*teacher(*arguments), Origin())
    tokenizer = build_tokenizer(source, num_buckets, "punctuation")
    return Reader(source, build_model(source, tokenizer), tokenizer)


def test_the_fit_is_the_exact_ridge_solution_for_what_the_embedding_computes(monkeypatch):
    monkeypatch.setattr(least_squares, "_COLUMNS_AT_ONCE", 12)
    both = reader("roberta", num_buckets=31)
    embedding = both.student.get_input_embeddings()
    words, _ = collect_words(both.teacher, both.tokenizer, TEXTS, random.Random(0))
    # With the identity for a table, the embedding itself gives the design matrix.
    embedding.weight[:], embedding.space[:] = torch.eye(32).split([31, 1])[0], torch.eye(32)[31]
    ids = both.tokenizer(words.spellings, add_special_tokens=False, padding=True, return_tensors="pt")["input_ids"]
    design = embedding(ids)[:, 0].double()
    weighted = design.T * words.weights
    gram = weighted @ design
    ridge = least_squares.RIDGE * gram.diagonal()[:-1].mean() * torch.eye(32)
    exact = torch.linalg.solve(gram + ridge, weighted @ words.targets[words.target_of].double())

    least_squares.fit_embeddings(embedding, both.tokenizer, words, range(least_squares.ITERATIONS))
    torch.testing.assert_close(torch.cat([embedding.weight, embedding.space[None]]), exact.float(), atol=1e-4, rtol=0)


def test_a_word_gets_the_mean_state_of_its_pieces_and_the_logits_of_the_first():
    both = reader("bert", "AutoModelForTokenClassification")
    text = "an international  card"  # [CLS] an inter ##national card [SEP]; two spaces are a word without a piece
    reading = both.run_teacher([text, "my sister lost the card today."])
    states = run(both.teacher.model.base_model, both.teacher.tokenizer, [text])[0][0]
    logits = run(both.teacher.model, both.teacher.tokenizer, [text]).logits[0]
    is_read = reading.is_read[0]
    assert is_read.tolist() == [True, True, True, False, True, True, False, False, False]
    torch.testing.assert_close(
        reading.words[0, is_read], torch.cat([states[:2], states[None, 2:4].mean(1), states[4:]])
    )
    torch.testing.assert_close(reading.logits[0, is_read], logits[[0, 1, 2, 4, 5]])


def test_passages_hold_every_word_once():
    assert list(cut_into_passages(["a b, c d e f", "g"], reader().tokenizer, 3)) == ["a b,", "c d e", "f", "g"]


def test_words_are_counted_in_batches_as_the_tokenizer_lists_them(monkeypatch):
    monkeypatch.setattr("hf_tokplug.adapting.retrofitting.texts._TEXTS_AT_ONCE", 4)
    tokenizer = reader().tokenizer
    texts = ["", "an  internationalization ", "a [MASK][SEP]", "東京", *TEXTS[:5]]
    assert count_words(texts, tokenizer).tolist() == [len(tokenizer.words(text)) for text in texts]


def test_random_texts_hold_the_vocabularys_words_and_no_special_token():
    both = reader()
    _, vocabulary = collect_words(both.teacher, both.tokenizer, TEXTS, random.Random(0))
    words = {word for text in next(imitation._draw_random_texts(vocabulary, random.Random(0))) for word in text.split()}
    assert set(UNSEEN_WORDS) <= words <= both.teacher.tokenizer.get_vocab().keys()
    assert words.isdisjoint(both.tokenizer.all_special_tokens)
