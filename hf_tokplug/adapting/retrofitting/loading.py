"""Opening a teacher by name, with the head that it was saved with."""

import warnings
from typing import Any

import torch
import transformers

from hf_tokplug.formats.model_match import MODEL_TYPE
from hf_tokplug.hf.pretrained import open_pretrained


def open_teacher(source: str, device: str) -> tuple[Any, Any]:
    """The model and the tokenizer of a Hub name or a folder."""
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"Cannot use the device {device!r}: {_first_line(error)}") from error
    tokenizer = open_pretrained(source)
    try:
        model = _class_of(source).from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # transformers, torch and safetensors each raise their own kinds
        raise ValueError(f"Cannot open the model {source}: {_first_line(error)}") from error
    return model.to(device), tokenizer


def _class_of(source: str) -> Any:
    """The class that the model was saved from. AutoModel would drop a task head in silence."""
    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    if not config.architectures or config.model_type == MODEL_TYPE:
        return transformers.AutoModel
    if not hasattr(transformers, name := config.architectures[0]):
        warnings.warn(f"transformers has no class {name}, so any head of the model is left behind.", stacklevel=1)
    return getattr(transformers, name, transformers.AutoModel)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
