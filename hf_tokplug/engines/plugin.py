"""Tokenizers that other packages offer: an object with three members, and an entry point that finds its class."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import index as as_integer
from typing import Protocol

import numpy as np
from tokenizers import AddedToken

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.plugins import ENGINES, find_plugin, find_plugins, list_packages, read_settings
from hf_tokplug.core.ragged import Ints, bounds_of, unflatten
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.texts import without_surrogates
from hf_tokplug.core.validation import whole_number
from hf_tokplug.engines.boundaries import find_boundaries
from hf_tokplug.engines.plain import PlainEngine
from hf_tokplug.pretokenizers.character_classes import UnicodeSplitter

MAX_VOCAB_SIZE = 2**63 - 2**32  # ids are int64, and added tokens follow the vocabulary
_NUMBERED_TOKEN = re.compile(r"<id:(0|[1-9][0-9]{0,18})>")


class Plugin(Protocol):
    """What a package writes. It may also have `settings()`, which gives its constructor's keywords as JSON values."""

    vocab_size: int

    def encode(self, text: str) -> Iterable[tuple[int, int, int]]:
        """The (id, start, end) of each token. Ids are in `range(vocab_size)`."""

    def decode(self, ids: list[int]) -> str:
        """The text of these ids."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PluginEngine(PlainEngine):
    """Holds a plug-in's object, checks what it returns, and gives its ids token strings and words."""

    plugin: Plugin
    name: str | None = None  # of the entry point, if that made the object

    def __post_init__(self) -> None:
        if isinstance(self.plugin, type):
            raise TypeError(f"Give an engine, not its class: PluginTokenizer({self.plugin.__name__}()).")
        missing = [name for name in ("vocab_size", "encode", "decode") if not hasattr(self.plugin, name)]
        if missing:
            raise TypeError(f"An engine has vocab_size, encode and decode, but {self._label} lacks {missing[0]}.")
        whole_number(f"{self._label}.vocab_size", self.plugin.vocab_size, 1, MAX_VOCAB_SIZE)

    @classmethod
    def from_dict(cls, saved: JsonObject) -> "PluginEngine":
        """Call what an installed package offers under the "name", with the "settings" as keywords."""
        name = saved.get("name")
        settings = saved.get("settings")
        if not isinstance(name, str) or not isinstance(settings, dict):
            raise ValueError(f"A saved engine has a name and settings, but this is {saved!r:.80}.")
        return cls(plugin=find_plugin(ENGINES, name).load()(**settings), name=name)

    def to_dict(self) -> JsonObject:
        """Return what `from_dict` takes, or raise a ValueError that says what the package must add."""
        settings = read_settings(self.plugin)
        return {"name": self.name or self._find_entry_point(), "settings": settings}

    def _find_entry_point(self) -> str:
        kind = type(self.plugin)
        package = kind.__module__.partition(".")[0]
        for name, entry_point in sorted(find_plugins(ENGINES).items()):
            # Loading runs a package's code, so leave out those that cannot hold this class.
            is_related = entry_point.module.partition(".")[0] == package or entry_point.attr == kind.__qualname__
            if is_related and entry_point.load() is kind:
                return name
        module = "your_module" if kind.__module__ == "__main__" else kind.__module__
        raise ValueError(
            f"Cannot save a {self._label}, because loading could not find the class: a saved folder names an entry "
            "point, never a module. Add these lines to its package's pyproject.toml, and install the package:\n"
            f'[project.entry-points."{ENGINES}"]\n'
            f'{kind.__name__.lower()} = "{module}:{kind.__qualname__}"'
        )

    @property
    def packages(self) -> tuple[str, ...]:
        return list_packages(find_plugin(ENGINES, self.name or self._find_entry_point()))

    @property
    def _label(self) -> str:
        return type(self.plugin).__name__

    @cached_property
    def vocab_size(self) -> int:
        return int(self.plugin.vocab_size)

    def encode_plain(self, batch: TextBatch) -> Encoded:
        rows = [self._encode_text(text) for text in batch.texts]
        tokens = np.array([token for row in rows for token in row], dtype=np.int64).reshape(-1, 3)
        ids, starts, ends = tokens.T.copy()
        bounds = bounds_of([len(row) for row in rows])

        def align() -> Alignment:
            return find_boundaries(batch, UnicodeSplitter()).align(batch, bounds, starts, ends)

        return Encoded(ids, bounds, align)

    def _encode_text(self, text: str) -> list[tuple[int, int, int]]:
        tokens = []
        for token in self.plugin.encode(text) if text else ():
            try:
                index, start, end = map(as_integer, token)
            except (TypeError, ValueError):
                raise ValueError(f"{self._label}.encode gave {token!r:.60}, not (id, start, end).") from None
            if not 0 <= index < self.vocab_size:
                raise ValueError(f"{self._label}.encode gave the id {index}, but its vocab_size is {self.vocab_size}.")
            if not 0 <= start <= end <= len(text):
                raise ValueError(
                    f"{self._label}.encode gave the span ({start}, {end}) for a text of {len(text)} characters."
                )
            tokens.append((index, start, end))
        return tokens

    def decode(self, ids: Ints, bounds: Ints, skip_special_tokens: bool) -> list[str]:
        skipped = self.special_ids if skip_special_tokens else frozenset()
        rows = unflatten(ids.tolist(), bounds)
        return [self._decode_row([index for index in row if index not in skipped]) for row in rows]

    def _decode_row(self, ids: list[int]) -> str:
        parts = []
        for is_added, run in groupby(ids, self.added_tokens.__contains__):
            if is_added:
                parts += [self.added_tokens[index].content for index in run]
            else:
                parts.append(self._decode_own(list(run)))
        return "".join(parts)

    def _decode_own(self, ids: list[int]) -> str:
        for index in ids:
            if not 0 <= index < self.vocab_size:
                raise ValueError(f"{index} is not an id of this tokenizer, nor one of its added tokens.")
        text = self.plugin.decode(ids)
        if not isinstance(text, str):
            raise ValueError(f"{self._label}.decode gave {text!r:.60}, not a str.")
        return without_surrogates(text)

    def vocabulary_token(self, index: int) -> str:
        """Return an id's text if that text encodes to this id alone, and otherwise a name such as "<id:200>"."""
        numbered = f"<id:{index}>"
        try:
            text = self._decode_own([index])
            is_unambiguous = self._find_single_id(text) == index and not _NUMBERED_TOKEN.fullmatch(text)
        except Exception:  # a plug-in need not decode an id on its own, such as one byte of a character
            if not 0 <= index < self.vocab_size:
                raise
            return numbered
        return text if is_unambiguous and text not in self._added_contents else numbered

    def vocabulary_id(self, token: str) -> int | None:
        if match := _NUMBERED_TOKEN.fullmatch(token):
            return int(match[1]) if int(match[1]) < self.vocab_size else None
        index = self._find_single_id(without_surrogates(token))
        return index if index is not None and self.vocabulary_token(index) == token else None

    def _find_single_id(self, text: str) -> int | None:
        tokens = self._encode_text(text)
        return tokens[0][0] if len(tokens) == 1 else None

    def id_for_new_token(self, content: str, taken: dict[int, AddedToken]) -> int:
        if _NUMBERED_TOKEN.fullmatch(content):
            raise ValueError(f"{content!r} cannot be an added token: such strings name the engine's own ids.")
        return self.vocab_size + len(taken)

    def check_added_tokens(self) -> None:
        for expected, index in enumerate(self.added_tokens, start=self.vocab_size):
            if index != expected:
                raise ValueError(
                    f"The added token {self.added_tokens[index].content!r} has the id {index}, but after a vocab_size "
                    f"of {self.vocab_size} it gets {expected}. {self._label} has changed since it was saved, or its "
                    "settings() leaves something out."
                )
