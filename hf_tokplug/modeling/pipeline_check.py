"""Importing this module makes a pipeline refuse a hashed model with a tokenizer that is not its own.

Ids from another lexicon are valid ids of other words, so the model cannot tell, and pipelines offer no hook.
"""

from typing import Any

from wrapt import wrap_function_wrapper

from hf_tokplug.formats.model_match import MODEL_TYPE


def _build_and_check(build: Any, pipeline: Any, args: Any, kwargs: Any) -> None:
    build(*args, **kwargs)
    if getattr(pipeline.model.config, "model_type", None) == MODEL_TYPE and pipeline.tokenizer is not None:
        pipeline.model.config.check_tokenizer(pipeline.tokenizer)


wrap_function_wrapper("transformers.pipelines.base", "Pipeline.__init__", _build_and_check)
