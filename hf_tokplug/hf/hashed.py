"""What the two hashed tokenizers share: ids that spell the text, and a block of ids reserved for added tokens."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from hf_tokplug.batching.added_tokens import Recognize, TokenFinder, as_added_token, encode_around
from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.formats.model_match import check_saved_model
from hf_tokplug.hashing.mixing import RESERVED_IDS
from hf_tokplug.hf.base import BaseTokenizer
from hf_tokplug.ragged import Ints, bounds_of, lengths_of, ranges, unflatten
from hf_tokplug.text.batch import TextBatch, from_codes

# In the order of their ids.
DEFAULT_TOKENS = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
    "bos_token": "[CLS]",
    "eos_token": "[SEP]",
}
_UNUSED_NAME = re.compile(r"\[unused(0|[1-9][0-9]{0,6})\]")


class HashedTokenizer(BaseTokenizer):
    """A reserved id that no token has taken yet is still valid: the masking collator draws such ids."""

    vocab_files_names: ClassVar[dict[str, str]] = {"model_config": "config.json"}  # only read, never written
    _hash: Any
    _reserved = range(RESERVED_IDS)

    def __init__(self, default_tokens: Mapping[str, Any], **kwargs: Any) -> None:
        kwargs = {**default_tokens, "special_tokens_pattern": "cls_sep"} | kwargs
        if "added_tokens_decoder" not in kwargs:
            # transformers would number them in its own order, in which padding is not 0.
            tokens: dict[int, Any] = {}
            for token in (as_added_token(kwargs[name], special=True) for name in default_tokens if kwargs[name]):
                if all(token.content != other.content for other in tokens.values()):
                    tokens[self._id_for_new_token(token.content, tokens)] = token
            kwargs["added_tokens_decoder"] = tokens
        super().__init__(**kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        """A token that is given a role is added too. Otherwise `pad_token = "<pad>"` would pad with plain text."""
        if name in self.SPECIAL_TOKENS_ATTRIBUTES and value is not None:
            known = self._added_tokens_decoder.get(self._added_tokens_encoder.get(str(value), -1))
            super().__setattr__(name, value)
            if known is None or not known.special:
                self.add_tokens([value], special_tokens=True)
        else:
            super().__setattr__(name, value)

    def add_special_tokens(self, *args: Any, **kwargs: Any) -> int:
        """The stock method would not count a token that is added as it gets its role."""
        before = len(self._added_tokens_decoder)
        super().add_special_tokens(*args, **kwargs)
        return len(self._added_tokens_decoder) - before

    @abstractmethod
    def _encode_plain(self, batch: TextBatch) -> Encoded:
        """The ids of texts that hold no added token."""

    @abstractmethod
    def _spell(self, ids: Ints) -> tuple[Ints, Ints]:
        """The code points of ids that are not reserved, and how many each id has."""

    @abstractmethod
    def _token_string(self, index: int) -> str:
        """The token of an id that is not reserved."""

    @abstractmethod
    def _buckets_by_position(self, ids: Ints) -> tuple[Ints, Ints]:
        """What a model reads for these ids: all buckets, and the bounds of each position's."""

    def _for_model(self) -> dict[str, Any]:
        """What a model's configuration records of its tokenizer."""
        hashes = {name: getattr(self, name) for name in asdict(self._hash)}
        return {"tokenizer_settings": {"class": self._saved_class().__name__, "hash": hashes}, "lexicon": []}

    @classmethod
    def _from_pretrained(cls, resolved_files: dict[str, Any], source: str, *args: Any, **kwargs: Any) -> Any:
        """Also checks the tokenizer against a hashed model in the same folder."""
        tokenizer = super()._from_pretrained(resolved_files, source, *args, **kwargs)
        is_as_saved = kwargs.keys().isdisjoint([*cls._setting_names, *cls.vocab_files_names])
        if is_as_saved and (path := resolved_files.get("model_config")):
            check_saved_model(tokenizer._for_model(), Path(path))
        return tokenizer

    @abstractmethod
    def _encode_short_plain(self, text: str) -> list[int] | None:
        """`_encode_short` for a text that holds no added token."""

    def _encode_short(self, text: str) -> list[int] | None:
        return None if self._finders[Recognize.ALL].occurs_in(text) else self._encode_short_plain(text)

    def _encode_batch(self, batch: TextBatch, recognize: Recognize, aligned: bool = False) -> Encoded:
        matches = self._finders[recognize].find(batch)
        return self._encode_plain(batch) if matches is None else encode_around(batch, matches, self._encode_plain)

    def _decode_batch(self, ids: Ints, bounds: Ints, skip_special_tokens: bool) -> list[str]:
        if skip_special_tokens:
            kept = ~np.isin(ids, self._silent_ids(ids))
            ids, bounds = ids[kept], bounds_of(kept)[bounds]
        is_reserved = (ids >= self._reserved.start) & (ids < self._reserved.stop)
        if not is_reserved.any():
            codes, lengths = self._spell(ids)
            return unflatten(from_codes(codes), bounds_of(lengths)[bounds])

        # Put the names of the reserved ids after the spelled text, and gather each id's range from there.
        codes, spelled_lengths = self._spell(ids[~is_reserved])
        distinct, which = np.unique(ids[is_reserved], return_inverse=True)
        names = TextBatch.of(self.convert_ids_to_tokens(distinct))
        starts, lengths = np.empty_like(ids), np.empty_like(ids)
        starts[~is_reserved], lengths[~is_reserved] = bounds_of(spelled_lengths)[:-1], spelled_lengths
        starts[is_reserved], lengths[is_reserved] = len(codes) + names.bounds[which], lengths_of(names.bounds)[which]
        codes = np.concatenate([codes, names.codes]).take(ranges(starts, lengths))
        return unflatten(from_codes(codes), bounds_of(lengths)[bounds])

    def _silent_ids(self, ids: Ints) -> list[int]:
        """The special ids, and those of `ids` that are reserved but unused."""
        tokens = self._added_tokens_decoder
        reserved = np.unique(ids[(ids >= self._reserved.start) & (ids < self._reserved.stop)]).tolist()
        return [index for index in reserved if index not in tokens] + [i for i, t in tokens.items() if t.special]

    def _use_added_tokens(self, tokens: Mapping[int, Any]) -> None:
        for index, token in tokens.items():
            if index not in self._reserved and index != self._vocabulary_id(token.content):
                raise ValueError(f"The added token {token.content!r} cannot have the id {index}, which spells text.")
        self._finders = {recognize: TokenFinder(recognize.among(tokens)) for recognize in Recognize}

    def _id_for_new_token(self, content: str, taken: Mapping[int, Any]) -> int:
        index = self._vocabulary_id(content)
        if index is not None and index < self.vocab_size:
            return index
        if (index := next((index for index in self._reserved if index not in taken), None)) is None:
            raise ValueError(f"Cannot add {content!r}: all {RESERVED_IDS:,} ids for added tokens are taken.")
        return index

    def _unused_id(self, token: str) -> int | None:
        index = self._reserved.start + int(match[1]) if (match := _UNUSED_NAME.fullmatch(token)) else -1
        return index if index in self._reserved else None

    def _convert_id_to_token(self, index: int) -> str:
        return f"[unused{index - self._reserved.start}]" if index in self._reserved else self._token_string(index)

    def get_vocab(self) -> dict[str, int]:
        """Built anew on each call, and nothing in this package needs it."""
        return dict(zip(self.convert_ids_to_tokens(list(range(len(self)))), range(len(self)), strict=True))
