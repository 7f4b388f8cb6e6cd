"""What a sentence-transformers folder holds beside its encoder: pooling, dense layers, normalisation, prompts."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from huggingface_hub.errors import HFValidationError
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.origin import Origin, UnreachableError
from hf_tokplug.core.files import JsonObject

_MODULES = "modules.json"
_ENCODER_SETTINGS = "sentence_bert_config.json"
_SETTINGS = "config_sentence_transformers.json"
_CONFIG = "config.json"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_KINDS_WITH_WEIGHTS = ("Dense", "LayerNorm")
_KINDS_WITH_CONFIG = ("Pooling", "Dropout", *_KINDS_WITH_WEIGHTS)
_KINDS_AFTER_THE_ENCODER = ("Normalize", *_KINDS_WITH_CONFIG)
# Under the names of old and of new releases. Dividing by the root of the length changes no cosine.
_POOLINGS = {
    **dict.fromkeys(["mean", "mean_tokens", "mean_sqrt_len_tokens"], "mean"),
    **dict.fromkeys(["cls", "cls_token"], "cls"),
    **dict.fromkeys(["max", "max_tokens"], "max"),
}
_Json = TypeVar("_Json", dict, list)


@dataclass(frozen=True)
class SentenceModules:
    """The defaults are what sentence-transformers does with a plain transformers folder."""

    files: dict[str, bytes] = field(default_factory=dict)
    pooling: str = "mean"
    max_length: int | None = None
    lowers_text: bool = False

    @classmethod
    def beside(cls, origin: Origin, model_type: str, has_head: bool) -> Self:
        """Those of the place that a model was loaded from, as a retrofitted copy of it needs them."""
        return cls._find(origin, model_type, has_head, partial(cls._read_for_retrofit, has_head=has_head))

    @classmethod
    def as_they_are(cls, model: PreTrainedModel, origin: Origin) -> Self:
        """The same unchanged, for a stock copy. The model gives the origin its source."""
        origin = replace(origin, source=model.name_or_path or "")
        return cls._find(origin, model.config.model_type, model is not model.base_model, cls._read)

    @property
    def prompts(self) -> list[str]:
        """What may be put before a text, such as "query: "."""
        prompts = _parsed(self.files, _SETTINGS, dict).get("prompts") or {}
        return [prompt for prompt in prompts.values() if prompt]

    @classmethod
    def _find(cls, origin: Origin, model_type: str, has_head: bool, read: Callable[[Origin], Self]) -> Self:
        """If several places fit the origin, they must agree."""
        if not origin.source:  # it was built in memory
            return cls()
        try:
            return cls._common_to(origin.candidates(model_type), read)
        except HFValidationError:  # it is no Hub name
            warnings.warn(f"The folder {origin.source} is gone, so the model counts as mean-pooled.", stacklevel=1)
            return cls()
        except UnreachableError as error:
            if has_head:  # the fit does not depend on a classifier's modules
                warnings.warn(f"{error}. If the model is a cross-encoder, it may lose its activation.", stacklevel=1)
                return cls()
            raise OSError(
                f"{error}. The model's sentence-transformers modules say how it pools. Go online once, or "
                "pass the token, revision or cache_dir that you loaded it with. If it has no modules, save it to "
                "a folder and load it from there."
            ) from error

    @classmethod
    def _common_to(cls, places: list[Origin], read: Callable[[Origin], Self]) -> Self:
        if len(places) == 1:
            return read(places[0])
        ambiguity = ValueError(
            f"The sentence-transformers modules of {places[0].source} depend on where the model was loaded from, "
            f"which it does not record. Pass one of these: {'; '.join(map(str, places))}."
        )
        try:
            first, *others = map(read, places)
        except ValueError as error:  # the fault may be another place's
            raise ambiguity from error
        if any(other != first for other in others):
            raise ambiguity
        return first

    @classmethod
    def _read(cls, place: Origin) -> Self:
        root, files = _top_files(place)
        return cls._with_modules(root, files) if files else cls()

    @classmethod
    def _with_modules(cls, place: Origin, files: dict[str, bytes]) -> Self:
        """Add the files of the modules that `_top_files` lists."""
        modules = _listed_modules(files)
        for module in modules[1:]:
            files |= _module_files(place, module)

        name = Path(modules[0]["path"], _ENCODER_SETTINGS).as_posix()
        settings = _parsed(_files_of(place, name), name, dict)
        modules[0]["path"] = ""  # the new model is saved at the top
        files[_MODULES] = json.dumps(modules, indent=2).encode()
        files[_ENCODER_SETTINGS] = json.dumps(settings, indent=2).encode()
        return cls(files, lowers_text=bool(settings.get("do_lower_case")))

    @classmethod
    def _read_for_retrofit(cls, place: Origin, has_head: bool) -> Self:
        root, files = _top_files(place)
        if not files:
            return cls()
        is_cross_encoder = _parsed(files, _SETTINGS, dict).get("model_type") == "CrossEncoder"
        if is_cross_encoder != has_head:
            return cls()  # they were made for the model with its head, or without it
        files = cls._with_modules(root, files).files
        settings = _parsed(files, _ENCODER_SETTINGS, dict)
        # The hashes take over the lower-casing, for which sentence-transformers would want a Rust tokenizer.
        files[_ENCODER_SETTINGS] = json.dumps(settings | {"do_lower_case": False}, indent=2).encode()
        modules = _parsed(files, _MODULES, list)
        poolings = [f"{module['path']}/{_CONFIG}" for module in modules if _kind_of(module) == "Pooling"]
        pooling = _pooling_of(_parsed(files, poolings[0], dict)) if poolings else "mean"
        return cls(files, pooling, settings.get("max_seq_length"), bool(settings.get("do_lower_case")))

    def save(self, folder: Path) -> None:
        """Write them beside a saved model."""
        subfolders = {Path(name).parent for name in self.files} - {Path()}
        in_subfolders = [f"{subfolder}/{name}" for subfolder in subfolders for name in (_CONFIG, *_WEIGHTS)]
        # Those of an earlier model in the folder would apply to this one.
        for name in (_MODULES, _ENCODER_SETTINGS, _SETTINGS, *in_subfolders):
            (folder / name).unlink(missing_ok=True)
        for name, content in self.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)


def _top_files(place: Origin) -> tuple[Origin, dict[str, bytes]]:
    """Where the list of modules is, and that list with the model's settings. Without the list there are no files."""
    root = _root_of(place)
    files = _files_of(root, _MODULES)
    if files:
        files |= _files_of(root, _SETTINGS)
    return root, files


def _root_of(place: Origin) -> Origin:
    """Old releases kept the encoder in a subfolder, and the list of modules above it."""
    if not place.subfolder or _files_of(place, _MODULES):
        return place
    above = _files_of(place.parent(), _MODULES)
    is_their_encoder = above and _listed_modules(above)[0]["path"] == Path(place.subfolder).name
    return place.parent() if is_their_encoder else place


def _listed_modules(files: dict[str, bytes]) -> list[JsonObject]:
    """The encoder, then the modules that follow it."""
    modules = _parsed(files, _MODULES, list)
    if not modules or not all(isinstance(module, dict) and {"path", "type"} <= module.keys() for module in modules):
        raise ValueError(f"The model's {_MODULES} is damaged: it must list modules, each with a path and a type.")
    for number, module in enumerate(modules):
        if _kind_of(module) not in (_KINDS_AFTER_THE_ENCODER if number else ["Transformer"]):
            raise ValueError(
                f"The model has a {_kind_of(module)} module, which cannot be kept. To adapt the encoder "
                "alone, save it to a folder of its own."
            )
        path = module["path"]
        is_plain_name = Path(path).name == path and path != ".."
        lacks_own_folder = number > 0 and not path  # only the encoder may lie at the top
        if not is_plain_name or lacks_own_folder:
            raise ValueError(f"The model's {_MODULES} names {path!r}, which is not a folder beside it.")
    return modules


def _module_files(place: Origin, module: JsonObject) -> dict[str, bytes]:
    """The files of one module after the encoder."""
    kind = _kind_of(module)
    config = [f"{module['path']}/{_CONFIG}"]
    weights = [f"{module['path']}/{name}" for name in _WEIGHTS]
    files = _first_of(place, config, is_needed=kind in _KINDS_WITH_CONFIG)
    if kind in _KINDS_WITH_WEIGHTS:
        files |= _first_of(place, weights, is_needed=True)
    return files


def _first_of(place: Origin, names: list[str], is_needed: bool) -> dict[str, bytes]:
    """Offline, the cache knows only the files that sentence-transformers has asked for."""
    fault: Exception = ValueError(f"The model's {_MODULES} lists a module, but {names[0]} is missing.")
    for name in names:
        try:
            if files := _files_of(place, name):
                return files
        except UnreachableError as error:
            fault = error
    if is_needed:
        raise fault
    return {}


def _files_of(place: Origin, name: str) -> dict[str, bytes]:
    """That one file, or none."""
    content = place.read(name)
    return {} if content is None else {name: content}


def _kind_of(module: JsonObject) -> str:
    return module["type"].rpartition(".")[2]


def _parsed(files: dict[str, bytes], name: str, kind: type[_Json]) -> _Json:
    try:
        content = json.loads(files.get(name, b"{}"))
    except ValueError as error:
        raise ValueError(f"The model's {name} is damaged: {error}.") from error
    if not isinstance(content, kind):
        raise ValueError(f"The model's {name} is damaged: it holds a {type(content).__name__}, not a {kind.__name__}.")
    return content


def _pooling_of(settings: JsonObject) -> str:
    flagged = [name.removeprefix("pooling_mode_") for name in settings if "pooling_mode_" in name and settings[name]]
    modes = settings.get("pooling_mode") or flagged or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode not in _POOLINGS:
        raise ValueError(f"The model pools by {mode}, and retrofit can train through mean, cls or max pooling only.")
    return _POOLINGS[mode]
