"""Pipelines, collators and Trainer, unchanged."""

import pickle

import datasets
import pytest
import torch
import transformers
from transformers import Trainer, TrainingArguments, pipeline

from hf_tokplug import SubwordTokenizer, build_lexicon
from tests.models import tiny

both_kinds = pytest.mark.parametrize("kind", ["trigram", "hash-char"])
PLACES = ["Copenhagen", "Oslo", "Kristiansand"]


@both_kinds
def test_feature_extraction_and_classification(kind):
    tokenizer = tiny.tokenizer(kind)
    base, batch = tiny.model("base", "bert", tokenizer), tiny.encode(tokenizer, tiny.TEXTS[0])
    features = pipeline("feature-extraction", base, tokenizer=tokenizer)(tiny.TEXTS[0], return_tensors=True)
    torch.testing.assert_close(features, base(**batch)[0])

    model = tiny.model("sequence", "gpt2", tokenizer, id2label={0: "contradiction", 1: "entailment"})
    results = pipeline("text-classification", model, tokenizer=tokenizer)(tiny.TEXTS, batch_size=3)
    expected = model(**tiny.encode(tokenizer)).logits.softmax(1).amax(1)
    assert [result["score"] for result in results] == pytest.approx(expected.tolist(), abs=1e-5)

    zero_shot = pipeline("zero-shot-classification", model, tokenizer=tokenizer)("a cat", ["pets", "sport"])
    pairs = [("a cat", f"This example is {label}.") for label in zero_shot["labels"]]
    assert zero_shot["scores"] == pytest.approx(model(**tiny.encode(tokenizer, pairs)).logits[:, 1].softmax(0).tolist())


@pytest.fixture(scope="module", params=["trigram", "hash-char", "trigram:bytes", "hash-char:bytes"])
def tagger(request):
    kind, _, spelling = request.param.partition(":")
    tokenizer = tiny.tokenizer(kind, spelling=spelling or "packed")
    model = tiny.model("token", "modernbert", tokenizer, id2label={0: "O", 1: "B-LOC", 2: "I-LOC"})
    frames = ["we saw {} today", "({})", "we saw ({}) today", "today we saw {} and {} today"]
    texts = [frame.format(place, other) for frame in frames for place in PLACES for other in PLACES]
    batch = tiny.encode(tokenizer, texts, return_offsets_mapping=True)
    labels = torch.zeros_like(batch["input_ids"])
    for row, (text, offsets) in enumerate(zip(texts, batch.pop("offset_mapping"), strict=True)):
        for column, (start, end) in enumerate(offsets.tolist()):
            if kind == "hash-char" and start == end:  # a space, which is no part of the word after it
                continue
            for place in PLACES:
                for first in {text.find(place), text.rfind(place)} - {-1}:
                    if first <= start <= end <= first + len(place) and end > 0 and start < first + len(place):
                        labels[row, column] = 1 if start == first else 2
    tiny.train(model, {**batch, "labels": labels}, steps=150 if kind == "hash-char" else 40)
    return model, tokenizer


def entities(results):
    return [(result["word"], result["start"], result["end"]) for result in results]


@pytest.mark.many_cases
def test_entities_come_back_whole_with_exact_offsets(tagger):
    tag = pipeline("token-classification", tagger[0], tokenizer=tagger[1], aggregation_strategy="simple")
    assert entities(tag("we saw Copenhagen today")) == [("Copenhagen", 7, 17)]
    assert entities(tag("we saw (Oslo) today")) == [("Oslo", 8, 12)]
    assert entities(tag(["we", "saw", "Copenhagen", "today"], is_split_into_words=True)[0])[0][1:] == (7, 17)


@pytest.mark.many_cases
@both_kinds
@pytest.mark.parametrize("strategy", ["simple", "first", "max", "average"])
@pytest.mark.parametrize("spelling", ["packed", "bytes"])
def test_every_strategy_gives_an_entity_as_the_text_spells_it(kind, strategy, spelling):
    tokenizer = tiny.tokenizer(kind, spelling=spelling)
    model = tiny.model("token", "bert", tokenizer, id2label={0: "O", 1: "I-ORG"})
    model.classifier.bias.data[1] = 100  # all of the text is one entity
    tag = pipeline("token-classification", model, tokenizer=tokenizer, aggregation_strategy=strategy)
    texts = ["Internationalization", "New York Internationalization (Oslo) cat", "##1 ▁a  ␛b [unused9] 東京"]
    for text in [*texts, "Émile Łódź 😀 \ufffd Москва"]:
        assert entities(tag(text)) == [(text, 0, len(text))]


def test_a_joined_word_is_a_string_like_any_other():
    tokenizer = tiny.tokenizer()
    word = tokenizer.convert_tokens_to_string(["▁Copenhag", "##en"])
    assert tokenizer.encode(word) == tokenizer.encode("Copenhagen")
    assert tokenizer.fingerprint(word) == tokenizer.fingerprint("Copenhagen")
    assert type(pickle.loads(pickle.dumps(word))) is str


@pytest.mark.parametrize("tagger", ["trigram"], indirect=True)
def test_a_long_text_is_tagged_in_windows(tagger):
    tokenizer, text = tagger[1].with_lexicon(tagger[1].lexicon), "we saw Copenhagen today " * 12
    tokenizer.model_max_length = 16
    results = pipeline("token-classification", tagger[0], tokenizer=tokenizer, aggregation_strategy="simple", stride=4)(
        text
    )
    assert entities(results) == [("Copenhagen", 7 + 24 * n, 17 + 24 * n) for n in range(12)]


@pytest.mark.many_cases
@pytest.mark.parametrize(
    ("kind", "masked", "answer"),
    [("trigram", "a cat is [MASK]", " unforgettable"), ("hash-char", "a c[MASK]t is unforgettable", "a")],
)
def test_fill_mask(kind, masked, answer):
    tokenizer = tiny.tokenizer(kind)
    model, labels = (
        tiny.model("masked", "bert", tokenizer),
        tiny.encode(tokenizer, "a cat is unforgettable")["input_ids"],
    )
    tiny.train(model, {**tiny.encode(tokenizer, masked), "labels": labels}, steps=80, rate=1e-2)
    best = pipeline("fill-mask", model, tokenizer=tokenizer)(masked)[0]
    assert (best["token_str"], best["sequence"]) == (answer, "a cat is unforgettable")


@pytest.mark.many_cases
@both_kinds
def test_text_generation(kind):
    tokenizer, text = tiny.tokenizer(kind, special_tokens_pattern="bos"), "Hippopotamuses , a cat sat"
    model, batch = tiny.model("causal", "llama", tokenizer), tiny.encode(tokenizer, text + "[SEP]")
    tiny.train(model, {**batch, "labels": batch["input_ids"]}, steps=80, rate=1e-2)
    generate = pipeline("text-generation", model, tokenizer=tokenizer)
    assert generate("Hippopotamuses ,", max_new_tokens=20, do_sample=False) == [{"generated_text": text}]


@pytest.mark.many_cases
@pytest.mark.parametrize(
    ("head", "backbone"), [("sequence", "roberta"), ("token", "bert"), ("masked", "modernbert"), ("causal", "gpt2")]
)
def test_trainer_resumes_from_a_checkpoint_with_the_same_result(head, backbone, tmp_path):
    pattern = "bos" if head == "causal" else "cls_sep"
    tokenizer = tiny.tokenizer(lexicon=build_lexicon(tiny.TEXTS, 8, min_texts=1), special_tokens_pattern=pattern)
    rows = [dict(tokenizer(text)) for text in tiny.TEXTS * 4]
    for number, row in enumerate(rows):
        row |= {"sequence": {"label": number % 3 // 2}, "token": {"labels": [i % 2 for i in row["input_ids"]]}}.get(
            head, {}
        )
    collator = {
        "sequence": transformers.DataCollatorWithPadding(tokenizer),
        "token": transformers.DataCollatorForTokenClassification(tokenizer),
        "masked": transformers.DataCollatorForLanguageModeling(
            tokenizer, mlm_probability=1.0, mask_replace_prob=1.0, random_replace_prob=0.0
        ),
        "causal": transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False),
    }[head]

    def run(checkpoint=None):
        arguments = TrainingArguments(
            tmp_path, max_steps=4, save_steps=2, per_device_train_batch_size=3, gradient_accumulation_steps=2,
            gradient_checkpointing=True, learning_rate=1e-2, use_cpu=True, disable_tqdm=True,
        )  # fmt: skip
        dataset = datasets.Dataset.from_list(rows)
        trainer = Trainer(tiny.model(head, backbone, tokenizer), arguments, collator, dataset, dataset, tokenizer)
        before = trainer.evaluate()["eval_loss"]
        trainer.train(checkpoint)
        assert trainer.evaluate()["eval_loss"] < before
        return trainer.model.eval()(**tiny.encode(tokenizer)).logits

    whole = run()
    loaded = tiny.HEADS[head].from_pretrained(tmp_path / "checkpoint-4")
    torch.testing.assert_close(loaded(**tiny.encode(tokenizer)).logits, whole)
    torch.testing.assert_close(run(tmp_path / "checkpoint-2"), whole)


@pytest.mark.hub
@pytest.mark.parametrize(
    ("task", "name", "calls"),
    [
        (
            "token-classification",
            "dslim/bert-base-NER",
            [{}, {"aggregation_strategy": "simple"}, {"aggregation_strategy": "first", "stride": 8}],
        ),
        (
            "text-classification",
            "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            [{"top_k": None, "batch_size": 2}],
        ),
        ("text-generation", "distilbert/distilgpt2", [{"max_new_tokens": 8, "do_sample": False}]),
    ],
)
def test_a_wrapped_tokenizer_leaves_pretrained_pipelines_as_they_were(task, name, calls):
    texts = ["Dr. Alvarez didn't love Copenhagen , or the U.K. (Oslo ☃ was great).", "Wolfgang lives in Ouagadougou"]
    stock = pipeline(task, name)
    ours = pipeline(task, stock.model, tokenizer=SubwordTokenizer.wrap(name))
    for options in calls:
        assert ours(texts, **options) == stock(texts, **options)
    if task == "token-classification":
        behind_spacy = pipeline(
            task, stock.model, tokenizer=SubwordTokenizer.wrap(name, "spacy:en"), aggregation_strategy="first"
        )
        assert ("Copenhagen", 24, 34) in entities(behind_spacy(texts[0]))
