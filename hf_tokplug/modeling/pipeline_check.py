"""Importing this module makes `pipeline()` refuse a hashed model with a tokenizer that is not its own.

Ids from another lexicon are valid ids of other words, so the model cannot tell. The task registry is transformers' one
hook that sees both. What we register there checks the pair and then builds the stock pipeline, so no class changes.
"""

from pkgutil import resolve_name
from typing import Any

from transformers.pipelines import PIPELINE_REGISTRY, Pipeline

from hf_tokplug.modeling.config import HashedConfig

_TASKS = (
    "feature-extraction",
    "fill-mask",
    "text-classification",
    "text-generation",
    "token-classification",
    "zero-shot-classification",
)


def _with_check(stock: type[Pipeline]) -> type[Pipeline]:
    """A subclass, since `pipeline()` reads class attributes. It never has instances of its own."""

    def build(cls: type[Pipeline], *args: Any, **kwargs: Any) -> Pipeline:
        if cls is not checked:  # a user's subclass of what the registry holds
            return object.__new__(cls)
        pipeline = stock(*args, **kwargs)
        if isinstance(pipeline.model.config, HashedConfig) and pipeline.tokenizer is not None:
            pipeline.model.config.check_tokenizer(pipeline.tokenizer)
        return pipeline

    checked = type(stock.__name__, (stock,), {"__new__": build, "__module__": __name__})
    return checked


for task in _TASKS:
    entry = PIPELINE_REGISTRY.supported_tasks.pop(task)  # or registering would log a warning
    stock_class = resolve_name(entry["impl"]) if isinstance(entry["impl"], str) else entry["impl"]
    PIPELINE_REGISTRY.register_pipeline(
        task, _with_check(stock_class), entry["pt"], default=entry.get("default"), type=entry.get("type")
    )
