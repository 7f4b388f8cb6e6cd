"""Importing this module makes sentence-transformers pool a hashed model's words, and not its ids.

The model returns a word's vector once for each of the word's ids, and sentence-transformers pools wherever
`attention_mask` is set. A word would thus weigh as much as it has bytes. So once the model has run, we hand on a mask
that is set only on each word's first id.

sentence-transformers has no registry for that. But torch can report each module that is put into another, which is how
we find the `Transformer` module around a hashed model, and give it a forward hook.
"""

from typing import Any

from torch import nn
from torch.nn.modules.module import register_module_module_registration_hook

from hf_tokplug.models.config import HashedConfig
from hf_tokplug.models.word_layout import read_words


def _mask_later_ids(transformer: nn.Module, inputs: object, features: dict[str, Any]) -> dict[str, Any]:
    """Return new features, since the cached losses run the model on the caller's a second time."""
    mask = features.get("attention_mask")
    if mask is None:
        raise ValueError("To pool a hashed model's words, set unpad_inputs = False on the Transformer module.")
    words = read_words(transformer.auto_model.config, features["input_ids"], mask)
    return {**features, "attention_mask": words.starts.to(mask.dtype)}


def _hook_if_around_hashed_model(parent: nn.Module, name: str, child: nn.Module | None) -> None:
    # The class is known by name, because sentence-transformers has moved it between modules.
    classes = [(kind.__module__.partition(".")[0], kind.__name__) for kind in type(parent).__mro__]
    if ("sentence_transformers", "Transformer") not in classes:
        return
    config = getattr(child, "config", None)  # PEFT's wrapper has its model's
    if isinstance(config, HashedConfig) and config.pool_words:
        parent.register_forward_hook(_mask_later_ids)


register_module_module_registration_hook(_hook_if_around_hashed_model)
