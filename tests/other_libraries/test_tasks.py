"""Question answering, multiple choice and summarisation, as the task guides of transformers write them."""

import pytest
import torch
import transformers
from transformers import Seq2SeqTrainer, Seq2SeqTrainingArguments, Trainer, TrainingArguments

from tests.other_libraries import parts

# The right answers are known, so these slow tests need no stock model as a control.
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("kind", ["trigram", "hash-char", "packed"])]
FACTS = list(zip(parts.ANIMALS, parts.PLACES, strict=False))
TEXTS = [f"the {animal} went to {place} today." for animal, place in FACTS]


def fit(model, rows, collator, folder, steps):
    arguments = TrainingArguments(**parts.training(folder, max_steps=steps, learning_rate=3e-3))
    trainer = Trainer(model, arguments, collator, rows)
    trainer.train()
    return trainer.predict(rows).predictions


@pytest.mark.parametrize("side", ["right", "left"])
def test_question_answering_finds_each_answers_characters(kind, side, tmp_path):
    tokenizer = parts.make_tokenizer(kind, padding_side=side)
    answers = [answer for fact in FACTS for answer in fact]
    contexts = [text for text in TEXTS for _ in range(2)]
    batch = tokenizer(["who?", "where?"] * len(FACTS), contexts, padding=True, return_offsets_mapping=True)
    offsets = batch.pop("offset_mapping")
    rows = []
    for row, (context, answer) in enumerate(zip(contexts, answers, strict=True)):
        start = context.index(answer)
        first, last = (batch.char_to_token(row, place, 1) for place in (start, start + len(answer) - 1))
        rows.append({name: batch[name][row] for name in batch} | {"start_positions": first, "end_positions": last})

    model = parts.make_model("answer", "modernbert", tokenizer)
    starts, ends = fit(model, rows, transformers.DefaultDataCollator(), tmp_path, steps=120)
    spans = zip(contexts, offsets, starts.argmax(1), ends.argmax(1), strict=True)
    assert [context[own[first][0] : own[last][1]].strip() for context, own, first, last in spans] == answers


def test_multiple_choice_learns_each_right_choice(kind, tmp_path):
    tokenizer = parts.make_tokenizer(kind)
    choices = ["yes indeed", "no", "perhaps"]
    labels = [2, 0, 1, 0]
    rows = [
        {**tokenizer([animal] * len(choices), choices), "label": label}
        for animal, label in zip(parts.ANIMALS, labels, strict=False)
    ]
    model = parts.make_model("choice", "modernbert", tokenizer)
    logits = fit(model, rows, transformers.DataCollatorForMultipleChoice(tokenizer), tmp_path, steps=250)
    assert logits.argmax(1).tolist() == labels


@pytest.mark.parametrize("backbone", ["t5", "bart"])
def test_summarisation_writes_each_summary(kind, backbone, tmp_path):
    tokenizer = parts.make_tokenizer(kind)
    summaries = [f"the {animal} to {place}" for animal, place in FACTS]
    rows = [dict(tokenizer(text, text_target=summary)) for text, summary in zip(TEXTS, summaries, strict=True)]
    model = parts.make_model("seq2seq", backbone, tokenizer)
    # At a higher rate BART's loss spikes, and the processor's rounding decides whether it recovers.
    options = {"max_steps": 250, "learning_rate": 3e-3, "predict_with_generate": True, "generation_max_length": 40}
    collator = transformers.DataCollatorForSeq2Seq(tokenizer, model)
    arguments = Seq2SeqTrainingArguments(**parts.training(tmp_path, **options))
    trainer = Seq2SeqTrainer(model, arguments, collator, rows, processing_class=tokenizer)
    trainer.train()
    assert tokenizer.batch_decode(trainer.predict(rows).predictions.clip(min=0), skip_special_tokens=True) == summaries

    batch = tokenizer(["the żubr went to Oslo", "a cat"], padding=True, return_tensors="pt")
    for search in ({"num_beams": 3}, {"do_sample": True, "temperature": 3.0}):
        found = []
        for use_cache in (True, False):
            torch.manual_seed(0)
            found.append(model.generate(**batch, max_new_tokens=20, use_cache=use_cache, **search).tolist())
        assert found[0] == found[1]
