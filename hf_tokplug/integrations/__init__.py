"""Every hook that this package puts into another library. Importing a module of this folder sets its hook.

Importing an Auto class takes seconds and loads torch, so each hook waits until the program imports its library.
"""

from functools import cache
from importlib import import_module

from wrapt import register_post_import_hook


def install_hooks(with_models: bool) -> None:
    """Teach the Auto classes to open our folders. The other hooks wait until the program has a hashed model."""
    _import_after("transformers.models.auto.tokenization_auto", "integrations.auto_tokenizer")
    # These two are separate steps, because HashedConfig imports AutoConfig, and a program may start with either.
    _import_after("transformers.models.auto.configuration_auto", "models.config")
    _import_after("hf_tokplug.models.config", "integrations.auto_config")
    if with_models:
        _import_after("transformers.models.auto.modeling_auto", "integrations.auto_model")
        register_post_import_hook(lambda ours: ours.BEFORE_USE.append(_install_model_hooks), "hf_tokplug.models.config")


@cache
def _install_model_hooks() -> None:
    """Fit other libraries to hashed models. These hooks are global, but do nothing for any other model."""
    _import_after("transformers.pipelines", "integrations.pipelines")
    _import_after("transformers.trainer", "integrations.trainer")
    _import_after("sentence_transformers", "integrations.sentence_pooling")
    _import_after("peft.utils.constants", "integrations.peft_targets")


def _import_after(theirs: str, ours: str) -> None:
    """Import our module once theirs has been imported, which may already have happened."""
    register_post_import_hook(lambda _: import_module(f"hf_tokplug.{ours}"), theirs)
