"""Every hook that this package puts into another library. Importing a module of this folder sets its hook."""

from functools import partial
from importlib import import_module
from types import ModuleType

from wrapt import register_post_import_hook

# After the module on the left has been imported, the one of ours on the right is.
_HOOKS = {
    "transformers.models.auto.tokenization_auto": "integrations.auto_tokenizer",
    # These two are separate steps, because HashedConfig imports AutoConfig, and a program may start with either.
    "transformers.models.auto.configuration_auto": "models.config",
    "hf_tokplug.models.config": "integrations.auto_config",
}
_MODEL_HOOKS = {
    "transformers.models.auto.modeling_auto": "integrations.auto_model",
    "transformers.pipelines": "integrations.pipelines",
    "transformers.trainer": "integrations.trainer",
    "sentence_transformers": "integrations.sentence_pooling",
    "peft.utils.constants": "integrations.peft_targets",
}


def install_hooks(with_models: bool) -> None:
    """Arrange for each hook to be set when the program imports its library.

    Importing an Auto class takes seconds and loads torch, so `import hf_tokplug` must not do that itself.
    """
    hooks = _HOOKS | _MODEL_HOOKS if with_models else _HOOKS
    for theirs, ours in hooks.items():
        register_post_import_hook(partial(_import_ours, ours), theirs)


def _import_ours(name: str, their_module: ModuleType) -> None:
    import_module(f"hf_tokplug.{name}")
