"""The files of an earlier tokenizer or model in a folder, which a new save deletes.

Some program would load each of them in place of the new files, or together with them. Any other file is the user's.
"""

import json
from collections.abc import Iterable
from pathlib import Path

from hf_tokplug.core.files import OTHER_VOCABULARY_FILES
from hf_tokplug.serialization import chat_templates
from hf_tokplug.serialization.folder import CONFIG_FILE, OWN_FILES, PLAIN_FILE, README_FILE, SHIM_FILE, is_ours

_STOCK_TOKENIZER_FILES = (PLAIN_FILE, *OTHER_VOCABULARY_FILES)
_WEIGHTS = (
    "model.safetensors",
    "model-*-of-*.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model-*-of-*.bin",
    "pytorch_model.bin.index.json",
    "tf_model*.h5*",
    "flax_model*.msgpack*",
    "rust_model.ot",
    "model.onnx*",
    "onnx/*.onnx*",
    "openvino/openvino_model*",
)
_OTHER_MODEL_FILES = (
    "config.json",
    "generation_config.json",
    "modeling_tokplug.py",
    "model.*.safetensors",  # a variant, such as fp16
    "pytorch_model.*.bin",
    "consolidated*.safetensors",
    "adapter_config.json",  # with PEFT installed, transformers loads the adapter's base model instead
    "adapter_model.*",
    "*processor_config.json",
    "chat_template.json",
    "retrofit_report.json",
    "vocabulary_report.json",
    # sentence-transformers' own files, and its modules, such as 1_Pooling
    "modules.json",
    "sentence_*_config.json",
    "config_sentence_transformers.json",
)
_EXPORT_FILES = (CONFIG_FILE, "config.json", *_STOCK_TOKENIZER_FILES)
_MODULE_FILES = ("config.json", "model.safetensors", "pytorch_model.bin")


def find_tokenizer_files(folder: Path, prefix: str = "") -> list[Path]:
    """List the files of the tokenizer that the folder holds, whether this package saved it or transformers did."""
    config = _read_json(folder / (prefix + CONFIG_FILE))
    if not isinstance(config, dict):
        names: list[str] = []  # no configuration says that a file such as vocab.txt is a tokenizer's
    elif is_ours(config):
        names = [*(config["tokplug"].get("sha256") or ()), README_FILE, SHIM_FILE]
        if config["tokplug"].get("format") in (1, 2):
            # Those releases left an earlier tokenizer's files behind, such as word counts. None wrote a plain file.
            names += [name for name in OWN_FILES if name != PLAIN_FILE]
    else:
        # A stock class may have saved one of our tokenizers again, and left our files beside its own.
        names = [*_STOCK_TOKENIZER_FILES, *(OWN_FILES if "tokplug" in config else ())]
    # The names come from a file, so they are looked up among the folder's own, and cannot lead out of it.
    wanted = {prefix + name for name in (CONFIG_FILE, *names)}
    files = [path for path in sorted(folder.glob("*")) if path.name in wanted and not path.is_dir()]
    return files + chat_templates.find(folder, prefix)


def find_weight_files(folder: Path) -> list[Path]:
    """List a model's weights in every format. A variant, such as model.fp16.safetensors, is not among them."""
    return _find(folder, _WEIGHTS)


def find_checkpoint_files(folder: Path) -> list[Path]:
    """List all files of the model that the folder holds, with those of its tokenizer."""
    exports = [f"{export}/{name}" for export in ("onnx", "openvino") for name in _EXPORT_FILES]
    modules = [f"{module}/{name}" for module in _list_module_folders(folder) for name in _MODULE_FILES]
    patterns = [*_WEIGHTS, *_OTHER_MODEL_FILES, *exports, *modules]
    if (folder / "config.json").exists():  # its tokenizer may have no configuration of its own
        patterns += _STOCK_TOKENIZER_FILES
    return sorted({*find_tokenizer_files(folder), *_find(folder, patterns)})


def _list_module_folders(folder: Path) -> list[str]:
    modules = _read_json(folder / "modules.json")
    if not isinstance(modules, list):
        return []
    listed = [module.get("path") for module in modules if isinstance(module, dict)]
    return [path.name for path in folder.iterdir() if path.name in listed]


def _find(folder: Path, patterns: Iterable[str]) -> list[Path]:
    """Files in a linked folder are left out, since they lie elsewhere and other models may share them."""
    found = (path for pattern in patterns for path in folder.glob(pattern) if not path.is_dir())
    return sorted(path for path in found if path.parent == folder or not path.parent.is_symlink())


def _read_json(path: Path) -> object:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
