"""Importing this module makes `pipeline()` check a hashed model's tokenizer, and fit the pipeline to the model.

Ids from another lexicon are valid ids of other words, so the model cannot tell that its tokenizer is wrong. The task
registry is the one hook of transformers that sees both. What we register there builds the stock pipeline for any other
model, and changes no class of transformers.
"""

import copy
from typing import Any

from transformers.pipelines import PIPELINE_REGISTRY, Pipeline

from hf_tokplug.hf.compatibility import pipeline_class
from hf_tokplug.hf.hashed import HashedTokenizer
from hf_tokplug.integrations.pipeline_classes import HashedFillMaskPipeline, HashedTokenClassificationPipeline
from hf_tokplug.models.config import HashedConfig, appends_eos

# The tasks that can run a hashed model, with our class where the stock one assumes subwords.
_TASKS: dict[str, type[Pipeline] | None] = {
    "decision": None,
    "feature-extraction": None,
    "fill-mask": HashedFillMaskPipeline,
    "text-classification": None,
    "text-generation": None,
    "token-classification": HashedTokenClassificationPipeline,
    "zero-shot-classification": None,
}


def _register(task: str) -> None:
    entry = PIPELINE_REGISTRY.supported_tasks.pop(task)  # registering over it would log a warning
    stock = pipeline_class(entry["impl"])

    def build(cls: type[Pipeline], *args: Any, **kwargs: Any) -> Pipeline:
        if cls is not factory:  # a user's subclass of what the registry holds
            return object.__new__(cls)
        config, tokenizer = getattr(kwargs.get("model"), "config", None), kwargs.get("tokenizer")
        if tokenizer is None or not isinstance(config, HashedConfig):
            return stock(*args, **kwargs)
        config.add_tokens_of(tokenizer)
        if task == "text-generation" and appends_eos(tokenizer):
            kwargs["tokenizer"] = _copy_without_eos(tokenizer)
        return (_TASKS[task] or stock)(*args, **kwargs)

    # A function would not do, since `pipeline()` reads class attributes. This class never has instances of its own.
    factory = type(stock.__name__, (stock,), {"__new__": build, "__module__": __name__})
    PIPELINE_REGISTRY.register_pipeline(
        task, factory, entry["pt"], default=entry.get("default"), type=entry.get("type")
    )


def _copy_without_eos(tokenizer: HashedTokenizer) -> HashedTokenizer:
    """Copy the tokenizer so that it puts no end token after a prompt.

    A new causal model refuses a tokenizer that appends one, but a model saved before format 3 may come with it.
    """
    tokenizer = copy.deepcopy(tokenizer)
    if tokenizer.special_tokens_pattern == "cls_sep":
        tokenizer.bos_token = tokenizer.cls_token
    tokenizer.special_tokens_pattern = "none" if tokenizer.special_tokens_pattern == "eos" else "bos"
    return tokenizer


for _task in PIPELINE_REGISTRY.get_supported_tasks():
    if _task in _TASKS:
        _register(_task)
