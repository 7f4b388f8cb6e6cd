"""The files of the folder or Hub repository that a model and its tokenizer were loaded from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

import torch
from torch import Tensor
from transformers.modeling_utils import PreTrainedModel, load_state_dict
from transformers.tokenization_utils_base import PreTrainedTokenizerBase

from hf_tokplug.adapting.origin import Origin
from hf_tokplug.adapting.result import DOCUMENTS
from hf_tokplug.adapting.sentence_modules import SentenceModules
from hf_tokplug.core.files import OTHER_VOCABULARY_FILES

Files: TypeAlias = dict[str, bytes]  # by their paths within a folder

TOKENIZER_PATTERNS = (
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "additional_chat_templates/*.jinja",
    *OTHER_VOCABULARY_FILES,
)
# A folder may also hold exports with the old vocabulary, a trainer's state, or private data. So we name what is taken.
_MODEL_PATTERNS = (
    "config.json",
    "generation_config.json",
    "*processor_config.json",
    "chat_template.json",
    "sentence_*_config.json",
    *DOCUMENTS,
)
_WEIGHT_PATTERNS = ("model.safetensors", "model-*-of-*.safetensors", "pytorch_model.bin", "pytorch_model-*-of-*.bin")


@dataclass(frozen=True)
class SourceFolder:
    """What the source has on disk. For a model that was built in memory, all of it is empty.

    Attributes:
        model_files: The configurations of the model and of any processor, its card and its licence.
        tokenizer_files: The files of the tokenizer, which may come from another folder.
        modules: Its sentence-transformers modules.
        weights: The checkpoint, mapped into memory and so not yet read.
        protected: The folders that a save must not write over.
    """

    model_files: Files
    tokenizer_files: Files
    modules: SentenceModules
    weights: dict[str, Tensor]
    protected: list[Path]

    @classmethod
    def find(cls, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, revision: str | None) -> Self:
        origin = Origin(model.name_or_path or "", revision)
        modules = SentenceModules.read_unchanged(model, origin)
        folders = origin.list_folders(model.config.model_type)
        model_files, weights, tokenizer_files = {}, {}, {}
        if folders:
            # A model does not record its revision or subfolder, but its embeddings give them away.
            checkpoints = {folder: _map_checkpoint(folder) for folder in folders}
            folder = max(folders, key=lambda one: (_has_embeddings_of(model, checkpoints[one]), bool(checkpoints[one])))
            origin.fetch(folder, (*_MODEL_PATTERNS, *TOKENIZER_PATTERNS))
            model_files = read_files(folder, _MODEL_PATTERNS)
            weights = checkpoints[folder]
            tokenizer_files = read_files(folder, TOKENIZER_PATTERNS)
        if tokenizer.name_or_path != model.name_or_path or not tokenizer_files:
            own_folder = find_tokenizer_folder(tokenizer)
            tokenizer_files = {} if own_folder is None else read_files(own_folder, TOKENIZER_PATTERNS)
            folders += filter(None, [own_folder])
        return cls(model_files, tokenizer_files, modules, weights, folders)


def find_tokenizer_folder(tokenizer: PreTrainedTokenizerBase) -> Path | None:
    """Find the folder, or the cached commit, that a tokenizer was loaded from."""
    revisions = Origin(str(tokenizer.name_or_path or "")).list_revisions()
    return next((folder for _, folder in revisions if read_files(folder, TOKENIZER_PATTERNS)), None)


def read_files(folder: Path, patterns: tuple[str, ...]) -> Files:
    paths = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_files(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _map_checkpoint(folder: Path) -> dict[str, Tensor]:
    """Of several formats, take the one that transformers prefers."""
    for pattern in _WEIGHT_PATTERNS:
        if paths := sorted(folder.glob(pattern)):
            return {name: tensor for path in paths for name, tensor in load_state_dict(str(path)).items()}
    return {}


def _has_embeddings_of(model: PreTrainedModel, checkpoint: dict[str, Tensor]) -> bool:
    matrix = model.get_input_embeddings().weight
    alike = (tensor for tensor in checkpoint.values() if tensor.shape == matrix.shape)
    return any(torch.equal(tensor.to(matrix), matrix) for tensor in alike)
