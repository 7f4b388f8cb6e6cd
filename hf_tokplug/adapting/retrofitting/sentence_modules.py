"""What a sentence-transformers folder holds beside its encoder: pooling, dense layers, normalisation, prompts."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from transformers.utils import cached_file

_MODULES = "modules.json"
_ENCODER_SETTINGS = "sentence_bert_config.json"
_SETTINGS = "config_sentence_transformers.json"
_MODULE_FILES = ("config.json", "model.safetensors", "pytorch_model.bin")
_KINDS_AFTER_THE_ENCODER = ("Pooling", "Dense", "Normalize", "LayerNorm", "Dropout")
# Under the names of old and of new releases. Dividing by the root of the length changes no cosine.
_POOLINGS = {
    **dict.fromkeys(["mean", "mean_tokens", "mean_sqrt_len_tokens"], "mean"),
    **dict.fromkeys(["cls", "cls_token"], "cls"),
    **dict.fromkeys(["max", "max_tokens"], "max"),
}


@dataclass(frozen=True)
class SentenceModules:
    """The defaults are what sentence-transformers does with a plain transformers folder."""

    files: dict[str, bytes] = field(default_factory=dict)
    pooling: str = "mean"
    max_length: int | None = None
    lowers_text: bool = False

    @classmethod
    def beside(cls, model: Any, has_head: bool) -> Self:
        """Those of the folder or Hub repository that the model was loaded from."""
        source = model.name_or_path  # empty if it was built in memory
        try:
            files = _read(source, [_MODULES]) if source else {}
        except OSError:  # its folder is gone
            files = {}
        if not files:
            return cls()
        files |= _read(source, [_SETTINGS])
        if (_parsed(files, _SETTINGS).get("model_type") == "CrossEncoder") != has_head:
            return cls()  # they were made for the model with its head, or without it
        encoder, *others = modules = _listed_modules(files)
        files |= _read(source, [f"{module['path']}/{name}" for module in others for name in _MODULE_FILES])

        name = Path(encoder["path"], _ENCODER_SETTINGS).as_posix()
        settings = _parsed(_read(source, [name]), name)
        encoder["path"] = ""  # old releases kept the encoder in a subfolder
        files[_MODULES] = json.dumps(modules, indent=2).encode()
        # The hashes take over the lower-casing, for which sentence-transformers would want a Rust tokenizer.
        files[_ENCODER_SETTINGS] = json.dumps(settings | {"do_lower_case": False}, indent=2).encode()
        poolings = [f"{module['path']}/config.json" for module in others if _kind_of(module) == "Pooling"]
        if poolings and poolings[0] not in files:
            raise ValueError(f"The model's {_MODULES} lists a pooling, but {poolings[0]} is missing.")
        pooling = _pooling_of(_parsed(files, poolings[0])) if poolings else "mean"
        return cls(files, pooling, settings.get("max_seq_length"), bool(settings.get("do_lower_case")))

    def save(self, folder: Path) -> None:
        subfolders = {Path(name).parent for name in self.files} - {Path()}
        in_subfolders = [f"{subfolder}/{name}" for subfolder in subfolders for name in _MODULE_FILES]
        # Those of an earlier model in the folder would apply to this one.
        for name in (_MODULES, _ENCODER_SETTINGS, _SETTINGS, *in_subfolders):
            (folder / name).unlink(missing_ok=True)
        for name, content in self.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)


def _listed_modules(files: dict[str, bytes]) -> list[dict[str, Any]]:
    """The encoder, then the modules that follow it."""
    modules = _parsed(files, _MODULES, list)
    if not modules or not all(isinstance(module, dict) and {"path", "type"} <= module.keys() for module in modules):
        raise ValueError(f"The model's {_MODULES} is damaged: it must list modules, each with a path and a type.")
    for number, module in enumerate(modules):
        if _kind_of(module) not in (_KINDS_AFTER_THE_ENCODER if number else ["Transformer"]):
            raise ValueError(
                f"The model has a {_kind_of(module)} module, which retrofit cannot keep. To retrofit the encoder "
                "alone, save it to a folder of its own."
            )
        path = module["path"]
        if Path(path).name != path or path == ".." or (number and not path):
            raise ValueError(f"The model's {_MODULES} names {path!r}, which is not a folder beside it.")
    return modules


def _kind_of(module: dict[str, Any]) -> str:
    return module["type"].rpartition(".")[2]


def _parsed(files: dict[str, bytes], name: str, kind: type = dict) -> Any:
    try:
        content = json.loads(files.get(name, b"{}"))
    except ValueError as error:
        raise ValueError(f"The model's {name} is damaged: {error}.") from error
    if not isinstance(content, kind):
        raise ValueError(f"The model's {name} is damaged: it holds a {type(content).__name__}, not a {kind.__name__}.")
    return content


def _read(source: str, names: list[str]) -> dict[str, bytes]:
    """Those of the files that exist."""
    quietly = {"_raise_exceptions_for_missing_entries": False, "_raise_exceptions_for_connection_errors": False}
    paths = {name: cached_file(source, name, **quietly) for name in names}
    return {name: Path(path).read_bytes() for name, path in paths.items() if path is not None}


def _pooling_of(settings: dict[str, Any]) -> str:
    flagged = [name.removeprefix("pooling_mode_") for name in settings if "pooling_mode_" in name and settings[name]]
    modes = settings.get("pooling_mode") or flagged or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode not in _POOLINGS:
        raise ValueError(f"The model pools by {mode}, and retrofit can train through mean, cls or max pooling only.")
    return _POOLINGS[mode]
