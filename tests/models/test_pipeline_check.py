"""`pipeline()` checks the tokenizer, and transformers' own classes stay as they are."""

import inspect
import json
import pickle

import pytest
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
    assert kind is getattr(transformers, kind.__name__)
    assert kind.__new__ is object.__new__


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
