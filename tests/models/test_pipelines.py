"""`pipeline()` checks the tokenizer and knows its words, and transformers' own classes stay as they are."""

import inspect
import json
import pickle

import pytest
import torch
import transformers
from transformers import Pipeline, TextClassificationPipeline, pipeline
from transformers.pipelines import PIPELINE_REGISTRY

from tests.models import tiny

HEADS = {
    "feature-extraction": "base",
    "fill-mask": "masked",
    "ner": "token",
    "sentiment-analysis": "sequence",
    "text-classification": "sequence",
    "text-generation": "causal",
    "token-classification": "token",
    "zero-shot-classification": "sequence",
}
TOKENIZER = tiny.tokenizer()
OTHER = TOKENIZER.with_lexicon([" dog"])


@pytest.fixture(scope="module")
def classifier():
    return tiny.model("sequence", "bert", TOKENIZER)


def test_the_constructor_of_pipeline_is_transformers_own():
    constructor = vars(Pipeline)["__init__"]
    assert type(constructor).__name__ == "function"  # a wrapt proxy would pass isinstance
    assert constructor.__code__.co_filename == inspect.getsourcefile(Pipeline)


@pytest.mark.parametrize("task", HEADS)
def test_each_task_refuses_another_tokenizer_and_builds_a_stock_pipeline(task):
    model = tiny.model(HEADS[task], "bert", TOKENIZER)
    with pytest.raises(ValueError, match="does not match the model: its lexicon"):
        pipeline(task, model, tokenizer=OTHER)
    kind = type(pipeline(task, model, tokenizer=TOKENIZER))
    stock = kind.__base__ if HEADS[task] in ("masked", "token") else kind
    assert stock is getattr(transformers, stock.__name__)
    assert kind.__new__ is object.__new__


@pytest.mark.parametrize("task", ["fill-mask", "ner"])
def test_any_other_model_gets_the_stock_class(task):
    model = tiny.HEADS[HEADS[task]].from_config(tiny.backbone("bert", vocab_size=384))
    kind = type(pipeline(task, model, tokenizer=transformers.BertTokenizer()))
    assert kind is getattr(transformers, kind.__name__)


@pytest.mark.parametrize("added", [["<b>", "<a>"], ["<c>"]])
def test_added_tokens_with_other_ids_are_refused(added):
    model = tiny.model("sequence", "bert", tiny.tokenizer(extra_special_tokens=["<a>", "<b>"]))
    with pytest.raises(ValueError, match="'<a>' has the id 5"):
        pipeline("text-classification", model, tokenizer=tiny.tokenizer(extra_special_tokens=added))


@pytest.mark.usefixtures("classifier")  # the hook is set once there is a hashed model
def test_every_text_task_that_can_load_a_hashed_model_is_checked():
    for task, entry in PIPELINE_REGISTRY.to_dict().items():
        auto_classes = {getattr(auto, "__name__", auto) for auto in entry["pt"]}
        can_load = auto_classes & {auto.__name__ for auto in tiny.HEADS.values()}
        if can_load and "image" not in task and "audio" not in task:
            assert entry["impl"].__module__ == "hf_tokplug.integrations.pipelines", task
            assert "model" in entry["default"]


def test_a_tokenizer_from_a_folder_or_with_a_vocabulary_is_checked_too(classifier, tmp_path):
    OTHER.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="its lexicon"):
        pipeline("text-classification", classifier, tokenizer=str(tmp_path))
    with pytest.raises(ValueError, match="not a ByT5Tokenizer"):
        pipeline("text-classification", classifier, tokenizer=transformers.ByT5Tokenizer())


def test_a_pipeline_pickles_and_saves_as_a_stock_one(classifier, tmp_path):
    built = pipeline("text-classification", classifier, tokenizer=TOKENIZER)
    assert pickle.loads(pickle.dumps(built))("a cat") == built("a cat")
    built.save_pretrained(tmp_path)
    assert not json.loads((tmp_path / "config.json").read_text()).get("custom_pipelines")


def test_a_class_that_the_user_names_is_built_unchecked(classifier):
    class Mine(PIPELINE_REGISTRY.check_task("text-classification")[1]["impl"]):
        pass

    for kind in (TextClassificationPipeline, Mine):
        assert type(pipeline("text-classification", classifier, tokenizer=OTHER, pipeline_class=kind)) is kind


@pytest.mark.parametrize("spelling", ["packed", "bytes"])
@pytest.mark.parametrize(("kind", "word"), [("trigram", " cat"), ("hash-char", "c")])
def test_fill_mask_gives_only_words_with_the_models_own_probabilities(kind, word, spelling):
    tokenizer = tiny.tokenizer(kind, spelling=spelling)
    model = tiny.model("masked", "bert", tokenizer)
    [word_id] = tokenizer.encode(word, add_special_tokens=False)
    no_words = [tokenizer.unk_token_id, tokenizer.sep_token_id, 900]
    if spelling == "bytes":
        no_words += tokenizer.encode("é", add_special_tokens=False)
    logits = torch.zeros(model.config.vocab_size)
    logits[no_words] = 9
    logits[word_id] = 5
    model.lm_head.register_forward_hook(lambda _, inputs, output: logits.expand_as(output))

    fill = pipeline("fill-mask", model, tokenizer=tokenizer)
    best, *others = fill("a [MASK]", top_k=10)
    assert (best["token_str"], best["score"]) == (word, pytest.approx(logits.softmax(0)[word_id].item()))
    assert not {one["token"] for one in others} & {*no_words}
    for target in (word, tokenizer.convert_ids_to_tokens(word_id)):
        assert fill("a [MASK]", targets=target) == [best]
    for target in (" zebra", "東", "[UNK]"):
        with pytest.raises(ValueError, match="no logit for the target"):
            fill("a [MASK]", targets=[word, target])


def test_fill_mask_without_a_lexicon_is_refused():
    tokenizer = tiny.tokenizer(spelling="bytes", lexicon=None)
    with pytest.raises(ValueError, match="words of a lexicon"):
        pipeline("fill-mask", tiny.model("masked", "bert", tokenizer), tokenizer=tokenizer)("a [MASK]")


def tag_every_word(tokenizer, strategy):
    """A pipeline whose model begins an entity at every position, so that its entities are the pipeline's words."""
    model = tiny.model("token", "bert", tokenizer, id2label={0: "O", 1: "B-X", 2: "I-X"})
    model.classifier.bias.data[1] = 100
    return pipeline("ner", model, tokenizer=tokenizer, aggregation_strategy=strategy)


@pytest.mark.many_cases
@pytest.mark.parametrize("strategy", ["first", "max", "average"])
@pytest.mark.parametrize("spelling", ["packed", "bytes"])
@pytest.mark.parametrize("kind", ["trigram", "hash-char"])
def test_entities_are_aggregated_by_the_tokenizers_own_words(kind, spelling, strategy):
    tokenizer = tiny.tokenizer(kind, spelling=spelling, padding_side="left")
    texts = ["Paris, (Łódź) Kristiansand's!", "in Oslo."]
    found = tag_every_word(tokenizer, strategy)(texts, batch_size=2)
    for text, entities in zip(texts, found, strict=True):
        words = [text[one["start"] : one["end"]] for one in entities if one["word"].strip()]
        assert words == [one["word"] for one in entities if one["word"].strip()] == tiny.tokenizer().words(text)


@pytest.mark.parametrize("spelling", ["packed", "bytes"])
def test_entities_follow_a_pre_tokenizer_and_words_that_come_split(spelling):
    tokenizer = tiny.tokenizer(spelling=spelling, pre_tokenizer="nltk", model_max_length=24)
    tag = tag_every_word(tokenizer, "first")
    assert [one["word"] for one in tag("I don't, Paris")] == ["I", "do", "n't", ",", "Paris"]
    assert [one["word"] for one in tag(["I", "don't"], is_split_into_words=True)[0]] == ["I", "don't"]
    assert [one["word"] for one in tag(" Paris," * 20, stride=8)] == ["Paris", ","] * 20
