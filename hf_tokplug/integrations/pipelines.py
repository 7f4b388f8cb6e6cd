"""Importing this module makes `pipeline()` refuse a hashed model with a tokenizer that is not its own.

Ids from another lexicon are valid ids of other words, so the model cannot tell. The task registry is transformers' one
hook that sees both. What we register there builds the stock pipeline and checks the pair, so no class changes.
"""

from typing import Any

from transformers.pipelines import PIPELINE_REGISTRY, Pipeline

from hf_tokplug.hf.compatibility import pipeline_class
from hf_tokplug.models.config import HashedConfig

# The tasks that can run a hashed model.
_TASKS = (
    "decision",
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
            pipeline.model.config._allow_tokens(pipeline.tokenizer.added_tokens_decoder)
        return pipeline

    checked = type(stock.__name__, (stock,), {"__new__": build, "__module__": __name__})
    return checked


def _register_check(task: str) -> None:
    entry = PIPELINE_REGISTRY.supported_tasks[task]
    stock = pipeline_class(entry["impl"])
    del PIPELINE_REGISTRY.supported_tasks[task]  # or registering would log a warning
    PIPELINE_REGISTRY.register_pipeline(
        task, _with_check(stock), entry["pt"], default=entry.get("default"), type=entry.get("type")
    )


for _task in PIPELINE_REGISTRY.get_supported_tasks():
    if _task in _TASKS:
        _register_check(_task)
