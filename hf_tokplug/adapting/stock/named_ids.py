"""The token ids that a model's configurations name, such as `eos_token_id` and `bad_words_ids`."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

from transformers.configuration_utils import PreTrainedConfig
from transformers.generation.configuration_utils import GenerationConfig

from hf_tokplug.core.files import JsonObject

Config: TypeAlias = PreTrainedConfig | GenerationConfig | JsonObject  # an object, or the content of its file

_ENDINGS = ("_token_id", "_token_ids", "_token_index", "_words_ids", "suppress_tokens")
_XLM_NAMES = ("bos_index", "eos_index", "pad_index", "unk_index", "mask_index")


def find_named_ids(config: Config) -> set[int]:
    """Find every id that the configuration, or one inside it, names."""
    found: set[int] = set()

    def note(index: int) -> int:
        found.add(index)
        return index

    for settings in walk_settings(config):
        for name, value in settings.items():
            _map_setting(name, value, note)
    return found


def renumber(config: Config, new_ids: Mapping[int, int]) -> None:
    """Change the ids in place. One that has no new id stays: it stood for no token, as -1 does."""
    for settings in walk_settings(config):
        for name, value in settings.items():
            settings[name] = _map_setting(name, value, lambda index: new_ids.get(index, index))


def walk_settings(config: Config) -> Iterator[JsonObject]:
    """Yield the settings of a configuration, and of those inside it, such as a decoder's or a task's."""
    settings = config if isinstance(config, dict) else vars(config)
    yield settings
    for value in settings.values():
        if isinstance(value, PreTrainedConfig | dict):
            yield from walk_settings(value)


def _map_setting(name: object, value: object, change: Callable[[int], int]) -> object:
    if name == "sequence_bias" and isinstance(value, dict):
        return {_map_ids(ids, change): bias for ids, bias in value.items()}
    if name == "sequence_bias" and isinstance(value, list):
        return [[_map_ids(ids, change), bias] for ids, bias in value]
    holds_ids = str(name).endswith(_ENDINGS) or name in _XLM_NAMES
    return _map_ids(value, change) if holds_ids else value


def _map_ids(ids: object, change: Callable[[int], int]) -> object:
    if isinstance(ids, list | tuple):
        return type(ids)(_map_ids(inner, change) for inner in ids)
    return change(ids) if type(ids) is int else ids
