"""What a sentence-transformers folder holds beside its encoder: pooling, dense layers, normalisation, prompts."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from huggingface_hub.errors import HFValidationError
from transformers.modeling_utils import PreTrainedModel

from hf_tokplug.adapting.origin import Origin, UnreachableError
from hf_tokplug.core.files import JsonObject

_MODULES = "modules.json"
_ENCODER_SETTINGS = "sentence_bert_config.json"
_OLDER_ENCODER_SETTINGS = [
    f"sentence_{family}_config.json"
    for family in ("roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]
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
    def read_for_retrofit(cls, origin: Origin, model_type: str, has_head: bool) -> Self:
        """Read the modules beside a model, as a retrofitted copy of it needs them."""
        return cls._find(origin, model_type, has_head, partial(cls._read_and_adapt, has_head=has_head))

    @classmethod
    def read_unchanged(cls, model: PreTrainedModel, origin: Origin) -> Self:
        """Read them unchanged, for a stock copy of the model."""
        return cls._find(origin, model.config.model_type, model is not model.base_model, cls._read)

    @property
    def prompts(self) -> list[str]:
        """What may be put before a text, such as "query: "."""
        prompts = _parse(self.files, _SETTINGS, dict).get("prompts") or {}
        return [prompt for prompt in prompts.values() if prompt]

    @classmethod
    def _find(cls, origin: Origin, model_type: str, has_head: bool, read: Callable[[Origin], Self]) -> Self:
        """If several places fit the origin, they must agree."""
        if not origin.source:  # it was built in memory
            return cls()
        try:
            return cls._read_all_alike(origin.candidates(model_type), read)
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
    def _read_all_alike(cls, places: list[Origin], read: Callable[[Origin], Self]) -> Self:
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
        root, files = _read_top_files(place)
        return cls._add_modules(root, files) if files else cls()

    @classmethod
    def _add_modules(cls, place: Origin, files: dict[str, bytes]) -> Self:
        """Add the files of the modules that `_read_top_files` lists."""
        modules = _list_modules(files)
        for module in modules[1:]:
            files |= _read_module_files(place, module)

        name, *older = (
            Path(modules[0]["path"], one).as_posix() for one in (_ENCODER_SETTINGS, *_OLDER_ENCODER_SETTINGS)
        )
        found = _read_file(place, name) or _read_first(place, older, is_needed=False)
        settings = _parse(found, next(iter(found), name), dict)
        modules[0]["path"] = ""  # the new model is saved at the top
        files[_MODULES] = json.dumps(modules, indent=2).encode()
        files[_ENCODER_SETTINGS] = json.dumps(settings, indent=2).encode()
        return cls(files, lowers_text=bool(settings.get("do_lower_case")))

    @classmethod
    def _read_and_adapt(cls, place: Origin, has_head: bool) -> Self:
        root, files = _read_top_files(place)
        if not files:
            return cls()
        is_cross_encoder = _parse(files, _SETTINGS, dict).get("model_type") == "CrossEncoder"
        if is_cross_encoder != has_head:
            return cls()  # they were made for the model with its head, or without it
        files = cls._add_modules(root, files).files
        settings = _parse(files, _ENCODER_SETTINGS, dict)
        # The hashes take over the lower-casing, for which sentence-transformers would want a Rust tokenizer.
        files[_ENCODER_SETTINGS] = json.dumps(settings | {"do_lower_case": False}, indent=2).encode()
        modules = _parse(files, _MODULES, list)
        poolings = [f"{module['path']}/{_CONFIG}" for module in modules if _get_kind(module) == "Pooling"]
        pooling = _parse_pooling(_parse(files, poolings[0], dict)) if poolings else "mean"
        return cls(files, pooling, settings.get("max_seq_length"), bool(settings.get("do_lower_case")))


def _read_top_files(place: Origin) -> tuple[Origin, dict[str, bytes]]:
    """Find the list of modules, and read it and the model's settings. Without the list there are no files."""
    root = _find_root(place)
    files = _read_file(root, _MODULES)
    if files:
        files |= _read_file(root, _SETTINGS)
    return root, files


def _find_root(place: Origin) -> Origin:
    """Old releases kept the encoder in a subfolder, and the list of modules above it."""
    if not place.subfolder or _read_file(place, _MODULES):
        return place
    above = _read_file(place.parent(), _MODULES)
    is_their_encoder = above and _list_modules(above)[0]["path"] == Path(place.subfolder).name
    return place.parent() if is_their_encoder else place


def _list_modules(files: dict[str, bytes]) -> list[JsonObject]:
    """List the encoder, then the modules that follow it."""
    modules = _parse(files, _MODULES, list)
    if not modules or not all(isinstance(module, dict) and {"path", "type"} <= module.keys() for module in modules):
        raise ValueError(f"The model's {_MODULES} is damaged: it must list modules, each with a path and a type.")
    for number, module in enumerate(modules):
        if _get_kind(module) not in (_KINDS_AFTER_THE_ENCODER if number else ["Transformer"]):
            raise ValueError(
                f"The model has a {_get_kind(module)} module, which cannot be kept. To adapt the encoder "
                "alone, save it to a folder of its own."
            )
        path = module["path"]
        is_plain_name = Path(path).name == path and path != ".."
        lacks_own_folder = number > 0 and not path  # only the encoder may lie at the top
        if not is_plain_name or lacks_own_folder:
            raise ValueError(f"The model's {_MODULES} names {path!r}, which is not a folder beside it.")
    return modules


def _read_module_files(place: Origin, module: JsonObject) -> dict[str, bytes]:
    """Read the files of one module after the encoder."""
    kind = _get_kind(module)
    config = [f"{module['path']}/{_CONFIG}"]
    weights = [f"{module['path']}/{name}" for name in _WEIGHTS]
    files = _read_first(place, config, is_needed=kind in _KINDS_WITH_CONFIG)
    if kind in _KINDS_WITH_WEIGHTS:
        files |= _read_first(place, weights, is_needed=True)
    return files


def _read_first(place: Origin, names: list[str], is_needed: bool) -> dict[str, bytes]:
    """Offline, the cache knows only the files that sentence-transformers has asked for."""
    fault: Exception = ValueError(f"The model's {_MODULES} lists a module, but {names[0]} is missing.")
    for name in names:
        try:
            if files := _read_file(place, name):
                return files
        except UnreachableError as error:
            fault = error
    if is_needed:
        raise fault
    return {}


def _read_file(place: Origin, name: str) -> dict[str, bytes]:
    """Return the content of a file under its name, or an empty dict if there is no such file."""
    content = place.read(name)
    return {} if content is None else {name: content}


def _get_kind(module: JsonObject) -> str:
    return module["type"].rpartition(".")[2]


def _parse(files: dict[str, bytes], name: str, kind: type[_Json]) -> _Json:
    try:
        content = json.loads(files.get(name, b"{}"))
    except ValueError as error:
        raise ValueError(f"The model's {name} is damaged: {error}.") from error
    if not isinstance(content, kind):
        raise ValueError(f"The model's {name} is damaged: it holds a {type(content).__name__}, not a {kind.__name__}.")
    return content


def _parse_pooling(settings: JsonObject) -> str:
    flagged = [name.removeprefix("pooling_mode_") for name in settings if "pooling_mode_" in name and settings[name]]
    modes = settings.get("pooling_mode") or flagged or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode not in _POOLINGS:
        raise ValueError(f"The model pools by {mode}, and retrofit can train through mean, cls or max pooling only.")
    return _POOLINGS[mode]
