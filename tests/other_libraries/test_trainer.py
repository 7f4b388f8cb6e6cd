"""`Trainer`, on text that is cut into blocks and on batches that are accumulated."""

from itertools import chain, product

import datasets
import numpy as np
import pytest
import torch
from transformers import DataCollatorWithPadding, Trainer, TrainingArguments

from hf_tokplug.engines.hashed.ids.layouts import starts_word
from tests.models import tiny
from tests.other_libraries import parts

pytestmark = pytest.mark.slow
BLOCK = 12
HEADS = ["causal", "masked", "token", "sequence", "seq2seq"]


def test_blocks_of_uint16_train_with_label_smoothing(kind, tmp_path):
    model, tokenizer = parts.language_model(kind)

    def into_blocks(batch):
        ids = np.array(list(chain.from_iterable(tokenizer(batch["text"])["input_ids"])), np.uint16)
        blocks = ids[: len(ids) // BLOCK * BLOCK].reshape(-1, BLOCK)
        return {"input_ids": blocks, "labels": blocks}

    column = datasets.List(datasets.Value("uint16"))
    features = datasets.Features({"input_ids": column, "labels": column})
    texts = datasets.Dataset.from_dict({"text": parts.SENTENCES})
    blocks = texts.map(into_blocks, batched=True, remove_columns="text", features=features)
    ids = torch.tensor(list(blocks["input_ids"]))
    if kind != "stock":
        assert any(token.endswith("@@") for token in tokenizer.convert_ids_to_tokens(ids[:, -1]))

    before = model(ids, labels=ids).loss
    arguments = TrainingArguments(**parts.training(tmp_path, max_steps=50, label_smoothing_factor=0.1))
    Trainer(model, arguments, train_dataset=blocks).train()
    # The model's own loss, which would rise if smoothing did not shift the labels.
    assert model.eval()(ids, labels=ids).loss < before / 3


def rows_for(head, tokenizer):
    texts = [" ".join(sentence.split()[: 2 + number % 5]) for number, sentence in enumerate(parts.SENTENCES[8:16])]
    batch = parts.with_labels(tokenizer, texts)
    if head == "sequence":
        batch["labels"] = torch.arange(len(texts)) % 2
    if head == "token":
        starts = starts_word(batch["input_ids"], tokenizer.spelling)
        batch["labels"] = batch["labels"].clamp(max=1).masked_fill(~starts, -100)
    if head == "masked":
        word_of_id = starts_word(batch["input_ids"], tokenizer.spelling).cumsum(1)
        batch["labels"][word_of_id % 2 == 1] = -100
    return datasets.Dataset.from_dict(batch)


@pytest.mark.parametrize(("kind", "head"), [*product(["trigram", "hash-char", "packed"], HEADS), ("stock", "causal")])
def test_accumulation_gives_the_loss_and_step_of_one_large_batch(kind, head, tmp_path):
    tokenizer = parts.make_tokenizer(kind, causal=head == "causal")
    backbone = "t5" if head == "seq2seq" else "llama"
    results = []
    for size in (8, 2):
        options = {} if kind == "stock" else {"classifier_dropout": 0.0}
        model = parts.make_model(head, backbone, tokenizer, **options)
        options = {"per_device_train_batch_size": size, "gradient_accumulation_steps": 8 // size, "optim": "sgd"}
        arguments = TrainingArguments(**parts.training(tmp_path, max_steps=1, learning_rate=1.0, **options))
        trainer = Trainer(model, arguments, DataCollatorWithPadding(tokenizer), rows_for(head, tokenizer))
        results.append((trainer.train().training_loss, model.state_dict()))
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("spelling", ["packed", "bytes"])
@pytest.mark.parametrize("head", ["causal", "masked", "token", "seq2seq"])
def test_trainer_reports_the_models_own_loss_when_words_take_several_ids(spelling, head, tmp_path):
    tokenizer = tiny.tokenizer(spelling=spelling)
    model = tiny.model(head, "t5" if head == "seq2seq" else "llama", tokenizer, classifier_dropout=0.0)
    batch = parts.with_labels(tokenizer, tiny.TEXTS)
    if head == "token":
        batch["labels"] = batch["labels"].clamp(max=1)
    own_loss = pytest.approx(model(**batch).loss.item(), rel=1e-5)
    rows = datasets.Dataset.from_dict(batch)
    trainer = Trainer(model, TrainingArguments(**parts.training(tmp_path, max_steps=1)), train_dataset=rows)
    assert trainer.evaluate(rows)["eval_loss"] == own_loss
    assert trainer.train().training_loss == own_loss


def test_accumulated_batches_of_long_words_weigh_by_their_labelled_ids():
    tokenizer = tiny.tokenizer()
    model = tiny.model("causal", "llama", tokenizer)
    batches = [parts.with_labels(tokenizer, [text]) for text in tiny.TEXTS]
    counts = [batch["labels"].numel() - 1 for batch in batches]
    accumulated = sum(model(**batch, num_items_in_batch=sum(counts)).loss.item() for batch in batches)
    assert accumulated == pytest.approx(np.average([model(**batch).loss.item() for batch in batches], weights=counts))
