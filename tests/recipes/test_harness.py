import io
import math
import random
from argparse import Namespace

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification

import classify
import tag
from harness.models import build_model, count_embedding_values
from harness.plots import bar_chart
from harness.protocol import tune_and_measure
from harness.results import Column, markdown_table, summarize
from harness.specs import tokenizer_for
from harness.training import Example, collate, shuffled_batches, train

HEADS = [(AutoModelForSequenceClassification, classify.BACKBONE), (AutoModelForTokenClassification, tag.BACKBONE)]


@pytest.mark.parametrize(("auto_class", "backbone"), HEADS)
def test_hashed_and_subword_models_differ_only_in_their_table(auto_class, backbone):
    """Given the hashed model's vectors and weights, the plain model gives its logits and its loss."""
    hashed, plain = (
        build_model(auto_class, tokenizer_for(spec, []), backbone, None, num_labels=3).eval()
        for spec in ("hash-char:num_buckets=64", "bytes")
    )
    plain.backbone.load_state_dict(hashed.model.backbone.state_dict(), strict=False)
    plain.classifier.load_state_dict(hashed.classifier.state_dict())
    plain.get_input_embeddings().weight.data[:20] = hashed.get_input_embeddings()(torch.arange(20))
    labels = (1, 2) if auto_class is AutoModelForSequenceClassification else ([0, 1, 2, -100], [2, 1])
    batch = collate([Example([5, 6, 7, 8], labels[0]), Example([9, 5], labels[1])])
    ours, theirs = hashed(**batch), plain(**batch)
    torch.testing.assert_close(ours.logits[0], theirs.logits[0])
    torch.testing.assert_close(ours.loss, theirs.loss)
    assert count_embedding_values(hashed) == 64 * backbone.hidden_size


def test_the_learning_rate_is_chosen_on_the_development_score_alone():
    tokenizer, dev_scores, models = tokenizer_for("bytes", []), iter([0.1, 0.9, 0.5, 1.0]), []

    def new_model():
        models.append(build_model(AutoModelForSequenceClassification, tokenizer, classify.BACKBONE, None))
        return models[-1]

    row, model = tune_and_measure(
        "bytes",
        Namespace(quick=False, epochs=1, learning_rates=[0.001, 0.002, 0.003], seeds=2),
        new_model=new_model,
        examples=[Example([5, 6], 1)],
        batch_size=1,
        dev_score=lambda _: next(dev_scores),
        measure=lambda model: {"number": models.index(model)},
    )
    assert row["learning_rate"] == 0.002
    assert [run["number"] for run in row["runs"]] == [1, 3]
    assert model is models[1]


def test_label_smoothing_sets_the_probability_that_training_reaches():
    model = build_model(AutoModelForSequenceClassification, tokenizer_for("bytes", []), classify.BACKBONE, None)
    examples = [Example([5, 6], 1)] * 4
    train(model, examples, epochs=25, batch_size=4, learning_rate=1e-3, seed=0, label_smoothing=0.6)
    assert model(**collate(examples)).logits.softmax(-1)[0, 1].item() == pytest.approx(0.7, abs=0.1)


def test_an_epoch_has_each_example_once():
    examples = [Example([1] * (1 + number % 7), number) for number in range(205)]
    batches = shuffled_batches(examples, 4, random.Random(0))
    assert len(batches) == 52
    assert sorted(example.labels for batch in batches for example in batch) == list(range(205))


def test_a_table_shows_the_mean_and_the_sample_deviation():
    rows = [summarize([{"score": 0.1}, {"score": 0.2}, {"score": 0.3}]), summarize([{"score": None}])]
    assert markdown_table(rows, [Column("score", "Score", ".1f")]).splitlines() == [
        "| Score     |",
        "| --------- |",
        "| 0.2 ± 0.1 |",
        "| -         |",
    ]


def test_a_spec_is_not_read_as_markup_or_a_formula():
    rows = [{"tokenizer": "./a$_$|b", "score": 0.5}]
    assert markdown_table(rows, [Column("tokenizer", "Tokenizer")]).endswith(r"| ./a$_$\|b |")
    bar_chart(rows, [Column("score", "Score")], "Title").savefig(io.BytesIO())


def test_a_run_that_diverges_is_not_chosen():
    tokenizer = tokenizer_for("bytes", [])
    with pytest.raises(SystemExit, match="diverged at the rate 9"):
        tune_and_measure(
            "bytes",
            Namespace(quick=False, epochs=1, learning_rates=[9, 0.001], seeds=1),
            new_model=lambda: build_model(AutoModelForSequenceClassification, tokenizer, classify.BACKBONE, None),
            examples=[Example([5, 6], 1)],
            batch_size=1,
            dev_score=lambda _: math.nan,
            measure=lambda _: {},
        )
