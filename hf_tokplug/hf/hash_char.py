"""One id a character, which the model hashes into buckets, as in CANINE (Clark et al., 2022)."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hf_tokplug.batching.template import Templates
from hf_tokplug.core.ragged import Ints
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.byte_level import ByteCharacterEngine
from hf_tokplug.engines.hashed.characters import CharacterEngine
from hf_tokplug.engines.hashed.hashes.character_hash import CharacterHash
from hf_tokplug.engines.hashed.ids.layouts import check_spelling
from hf_tokplug.hf.hashed import MODEL_CONFIG, REPLACEMENT, HashedTokenizer, JoinedText
from hf_tokplug.hf.own_tokens import DEFAULT_TOKENS, add_defaults
from hf_tokplug.serialization.folder import Schema

_CANINE_TOKENS = {
    "pad_token": "\x00",
    "cls_token": "\ue000",
    "sep_token": "\ue001",
    "mask_token": "\ue003",
    "bos_token": "\ue000",
    "eos_token": "\ue001",
}
_CANINE_OPTIONS = {"model_max_length": 2048, "model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}


class HashCharTokenizer(HashedTokenizer):
    """Ids encode each character, so nothing is fitted to a corpus and decoding is exact.

    Args:
        num_buckets: The number of rows in a model's embedding matrix.
        num_hashes: How many slices that matrix has. A character reads one row of each.
        scheme: "independent", or "canine" for CANINE's ids and hash, so that a CANINE checkpoint runs on it. There
            NUL, U+E000, U+E001 and U+E003 are the special tokens, and `split_special_tokens` refuses them.
        spelling: "packed" gives a character one id, its code point plus 1,024. "bytes" gives it an id for each of its
            UTF-8 bytes, out of 1,536 ids in all, so that a language model can write any character.
        **kwargs: The options of any tokenizer, such as `model_max_length`.

    Raises:
        TypeError: If a setting is unknown.
        ValueError: If a setting is out of range, or "canine" comes with `spelling="bytes"`.

    Examples:
        >>> tokenizer = HashCharTokenizer()
        >>> tokenizer("cab")["input_ids"]
        [2, 1123, 1121, 1122, 3]
        >>> tokenizer.buckets("cab").shape
        (3, 8)
        >>> HashCharTokenizer(spelling="bytes").tokenize("né")
        ['n', '<0xC3>@@', '<0xA9>']
    """

    _schema = Schema("HashCharTokenizer", setting_names=("num_buckets", "num_hashes", "scheme", "spelling"))
    vocab_files_names = MODEL_CONFIG
    add_prefix_space = False  # programs read it from a stock tokenizer
    _engine: CharacterEngine

    def __init__(
        self,
        *,
        num_buckets: int = 16384,
        num_hashes: int = 8,
        scheme: str = "independent",
        spelling: str = "packed",
        **kwargs: Any,
    ) -> None:
        engine_class = ByteCharacterEngine if check_spelling(spelling) == "bytes" else CharacterEngine
        engine = engine_class(hashes=CharacterHash(num_buckets, num_hashes, scheme))
        if scheme == "canine":
            super().__init__(engine, **add_defaults(_CANINE_OPTIONS | kwargs, engine, _CANINE_TOKENS))
        else:
            super().__init__(engine, **add_defaults(kwargs, engine, DEFAULT_TOKENS))

    def buckets(self, text: str) -> Ints:
        """Hash the characters of a text.

        Args:
            text: Any string. Special tokens in it are hashed character by character.

        Returns:
            [characters, num_hashes]: each character's row in each slice of the embedding matrix.
        """
        return self._engine.hashes.of_codes(TextBatch.of([text]).codes.astype(np.int64))

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """Join tokens into text.

        Args:
            tokens: Token strings. Pipelines also pass whole words, which this method has joined before.

        Returns:
            The text.
        """
        tokens = list(tokens)
        text = "".join(part for part, _ in self._join_bytes(tokens))
        looks_like_a_byte = len(text) > 1 and self._is_byte_token(text)
        if looks_like_a_byte or REPLACEMENT in text:
            return JoinedText(text, after_space=False, tokens=tokens)
        return text

    def _templates(self) -> Templates:
        single, pair = super()._templates()
        if self.scheme == "canine":  # CanineTokenizer gives both texts the type 0
            return single, tuple(part._replace(type_id=0) for part in pair)
        return single, pair
