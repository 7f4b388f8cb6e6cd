"""The token ids that a model's configurations name, such as `eos_token_id` and `bad_words_ids`."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

from transformers.configuration_utils import PreTrainedConfig
from transformers.generation.configuration_utils import GenerationConfig

Config: TypeAlias = PreTrainedConfig | GenerationConfig

_ENDINGS = ("_token_id", "_token_ids", "_token_index", "_words_ids", "suppress_tokens")
_XLM_NAMES = ("bos_index", "eos_index", "pad_index", "unk_index", "mask_index")


def named_ids(config: Config) -> set[int]:
    """Every id that the configuration, or one inside it, names."""
    found: set[int] = set()

    def note(index: int) -> int:
        found.add(index)
        return index

    for part in parts_of(config):
        for name, value in vars(part).items():
            _mapped(name, value, note)
    return found


def renumber(config: Config, new_ids: Mapping[int, int]) -> None:
    """Change the ids in place. One that has no new id stays: it stood for no token, as -1 does."""
    for part in parts_of(config):
        for name, value in list(vars(part).items()):
            renumbered = _mapped(name, value, lambda index: new_ids.get(index, index))
            if renumbered is not value:
                setattr(part, name, renumbered)


def parts_of(config: Config) -> Iterator[Config]:
    """The configuration, and those inside it, such as an encoder's and a decoder's."""
    yield config
    for value in vars(config).values():
        if isinstance(value, PreTrainedConfig):
            yield from parts_of(value)


def _mapped(name: object, value: object, change: Callable[[int], int]) -> object:
    """A setting with each of its ids changed, or the very same object if it is of a kind that holds none."""
    if name == "task_specific_params" and isinstance(value, dict):
        return {task: {key: _mapped(key, one, change) for key, one in given.items()} for task, given in value.items()}
    if name == "sequence_bias" and isinstance(value, dict):
        return {_each(ids, change): bias for ids, bias in value.items()}
    if name == "sequence_bias" and isinstance(value, list):
        return [[_each(ids, change), bias] for ids, bias in value]
    holds_ids = str(name).endswith(_ENDINGS) or name in _XLM_NAMES
    return _each(value, change) if holds_ids else value


def _each(ids: object, change: Callable[[int], int]) -> object:
    if isinstance(ids, list | tuple):
        return type(ids)(_each(inner, change) for inner in ids)
    return change(ids) if type(ids) is int else ids
