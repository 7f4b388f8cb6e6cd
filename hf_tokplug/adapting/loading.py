"""Opening a model by name, with the head that it was saved with."""

import warnings
from pathlib import Path

import torch
import transformers
from transformers.modeling_utils import PreTrainedModel
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.core.display import first_line
from hf_tokplug.hf.pretrained import open_pretrained
from hf_tokplug.hf.subword import SubwordTokenizer
from hf_tokplug.serialization.model_match import MODEL_TYPE


def open_model(
    source: str, device: str, revision: str | None = None
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Open a model and its tokenizer, without running any code of their repository.

    Args:
        source: A Hub name or a folder.
        device: The torch device to put the model on.
        revision: The branch, tag or commit of a Hub name. Give the function that adapts the model the same.

    Returns:
        The model and the tokenizer.

    Raises:
        ValueError: If the device cannot compute, or the model or the tokenizer does not open.
        FileNotFoundError: If the source is a path to nothing.
    """
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"Cannot use the device {device!r}: {first_line(error)}") from error
    tokenizer = open_pretrained(source, revision=revision)
    return open_weights(source, revision).to(device), tokenizer


def open_weights(source: str, revision: str | None = None) -> PreTrainedModel:
    """Open a model alone, with the head that it was saved with."""
    try:
        return _find_class(source, revision).from_pretrained(source, revision=revision, trust_remote_code=False)
    except Exception as error:  # transformers, torch and safetensors each raise their own kinds
        raise ValueError(f"Cannot open the model {source}: {first_line(error)}") from error


def open_new_tokenizer(spec: str) -> PreTrainedTokenizerBase:
    """Open the tokenizer of a transplant. A stock one is not wrapped, so that it still knows its folder."""
    return SubwordTokenizer.wrap(spec) if Path(spec).is_file() else open_pretrained(spec)


def _find_class(source: str, revision: str | None) -> type[PreTrainedModel]:
    """Find the class that the model was saved from. AutoModel would drop a task head in silence."""
    config = transformers.AutoConfig.from_pretrained(source, revision=revision, trust_remote_code=False)
    if not config.architectures or config.model_type == MODEL_TYPE:
        return transformers.AutoModel
    name = config.architectures[0]
    if not hasattr(transformers, name):
        warnings.warn(f"transformers has no class {name}, so any head of the model is left behind.", stacklevel=1)
    return getattr(transformers, name, transformers.AutoModel)
