"""The hashed engines under `spelling="bytes"`, whose ids are all below `vocab_size`."""

import re
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.core.mixing import RESERVED_IDS
from hf_tokplug.core.ragged import Flags, Ints, bounds_of, running_totals, unflatten
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.base import HashedEngine
from hf_tokplug.engines.hashed.characters import CharacterEngine, align_characters
from hf_tokplug.engines.hashed.hashes.bucket_bags import hash_words
from hf_tokplug.engines.hashed.hashes.trigram_settings import FIRST_RESERVED_SYMBOL
from hf_tokplug.engines.hashed.ids import byte_ids, byte_loops
from hf_tokplug.engines.hashed.ids.byte_ids import BYTE_VALUES, FIRST_INNER_BYTE, FIRST_LEXICON_ID
from hf_tokplug.engines.hashed.ids.packed_ids import word_bounds
from hf_tokplug.engines.hashed.ids.packed_loops import CodePointRows, join_spaces, unpack
from hf_tokplug.engines.hashed.lexicon import Lexicon
from hf_tokplug.engines.hashed.trigrams import TrigramEngine
from hf_tokplug.pretokenizers.pieces import piece_starts

_PRINTABLE = re.compile("[ -~]")
_RESERVED_SYMBOLS = Lexicon((), "bytes").symbols


class _ByteEngine(HashedEngine):
    """What the two engines share. A byte's token is itself or `<0xC3>`, followed by `@@` unless it ends a word."""

    spelling: ClassVar[str] = "bytes"
    _last_byte_mark: ClassVar[str]

    def starts_position(self, ids: Ints) -> Flags:
        return byte_ids.starts_word(ids)

    def decode(self, ids: Ints, bounds: Ints, skip_special_tokens: bool) -> list[str]:
        self._check_id(int(ids.max(initial=0)))
        table = self._small_ids_without_special if skip_special_tokens else self._small_ids
        texts = unpack(ids, bounds, table, with_spaces=False)
        joined = texts.codes.astype(np.uint8).tobytes()
        return [row.decode("utf-8", "replace") for row in unflatten(joined, texts.bounds)]

    def check_added_tokens(self) -> None:
        for token in self.added_tokens.values():
            if len(token.content) > 1 and token.content in self._byte_token_ids:
                raise ValueError(f"{token.content!r} cannot be an added token: it is the token string of a byte.")
        super().check_added_tokens()

    def _check_id(self, index: int) -> None:
        if not 0 <= index < self.vocab_size:
            raise ValueError(f"{index} is not an id of this tokenizer, whose ids end at {self.vocab_size - 1}.")

    @cached_property
    def _byte_tokens(self) -> list[str]:
        names = [chr(byte) if _PRINTABLE.match(chr(byte)) else f"<0x{byte:02X}>" for byte in range(BYTE_VALUES)]
        return [name + mark for mark in ("@@", self._last_byte_mark) for name in names]

    @cached_property
    def _byte_token_ids(self) -> dict[str, int]:
        return {token: FIRST_INNER_BYTE + number for number, token in enumerate(self._byte_tokens)}

    def _tabulate_small_ids(self, skip_special_tokens: bool) -> CodePointRows:
        """List what each id decodes to, in bytes and not in code points, since an id may be part of a character."""
        rows = [name.encode() for name in self._reserved_texts(skip_special_tokens)]
        rows += [bytes([byte]) for byte in range(BYTE_VALUES)] * 2
        rows += [word.encode() for word in self.lexicon_words]
        if skip_special_tokens:
            for index in self.special_ids:
                rows[index] = b""
        values = np.frombuffer(b"".join(rows), np.uint8)
        return CodePointRows(values.astype(np.int32), bounds_of(list(map(len, rows))))


@dataclass(frozen=True, eq=False, kw_only=True)
class ByteCharacterEngine(_ByteEngine, CharacterEngine):
    """Each character is a word of one to four bytes."""

    _last_byte_mark: ClassVar[str] = ""

    def __post_init__(self) -> None:
        self.hashes.check_spelling(self.spelling)

    @property
    def vocab_size(self) -> int:
        return FIRST_LEXICON_ID

    def encode_plain(self, batch: TextBatch) -> Encoded:
        every_character = bytearray(b"\x01") * len(batch.joined)
        ids, bounds = byte_loops.encode(batch, every_character)
        return Encoded(ids, bounds, partial(_align_bytes, batch.joined, batch.bounds, ids))

    def buckets(self, ids: Ints) -> tuple[Ints, Ints]:
        words, _ = byte_loops.read_words(
            ids, word_bounds(self.starts_position(ids)), _RESERVED_SYMBOLS, with_spaces=True
        )
        codes = words.codes[words.bounds[:-1]].astype(np.int64)
        packed_ids = np.where(codes < FIRST_RESERVED_SYMBOL, codes + RESERVED_IDS, codes - FIRST_RESERVED_SYMBOL)
        return super().buckets(packed_ids)

    def vocabulary_id(self, token: str) -> int | None:
        return self._byte_token_ids.get(token, self._unused_id(token))

    def _text_token(self, index: int) -> str:
        self._check_id(index)
        return self._byte_tokens[index - FIRST_INNER_BYTE]


def _align_bytes(joined: str, bounds: Ints, ids: Ints) -> Alignment:
    """Each byte has the offsets and the word of its character."""
    character_of_id = byte_ids.starts_word(ids).cumsum() - 1
    starts, ends, words = (column[character_of_id] for column in align_characters(joined, bounds)[:3])
    return Alignment(starts, ends, words)


@dataclass(frozen=True, eq=False, kw_only=True)
class ByteTrigramEngine(_ByteEngine, TrigramEngine):
    """A word is an id of the lexicon, or its bytes with the space before it."""

    _last_byte_mark: ClassVar[str] = "</w>"

    def encode_plain(self, batch: TextBatch) -> Encoded:
        marks = piece_starts(batch, self.pre_tokenizer, self.max_word_length)
        join_spaces(batch, marks)
        ids, bounds = self.lexicon.shorten(*byte_loops.encode(batch, marks))
        return Encoded(ids, bounds, partial(self._align, ids, bounds))

    def _align(self, ids: Ints, bounds: Ints) -> Alignment:
        """Each byte has its character's offsets. Those of an implied space are empty, and lie where its word starts."""
        is_byte = byte_ids.is_byte(ids)
        continues_character = is_byte & (byte_ids.byte_of(ids) >> 6 == 0b10)
        lengths = np.where(is_byte, 1, self._small_lengths[ids])
        new_characters = lengths + self.lexicon.has_space[ids] - continues_character
        ends = running_totals(new_characters, bounds)
        starts = self.starts_position(ids)
        is_space = np.zeros_like(starts)
        is_space[starts] = self.have_space(ids, word_bounds(starts))
        lengths[is_space & is_byte] = 0
        return Alignment(ends - lengths, ends, running_totals(starts, bounds) - 1)

    def have_space(self, ids: Ints, bounds: Ints) -> Flags:
        _, of_bytes = byte_loops.read_words(ids, bounds, self.lexicon.symbols, with_spaces=False)
        return of_bytes | self.lexicon.has_space[ids[bounds[:-1]]]

    def buckets(self, ids: Ints) -> tuple[Ints, Ints]:
        bounds = word_bounds(self.starts_position(ids))
        words, _ = byte_loops.read_words(ids, bounds, self.lexicon.symbols, with_spaces=False)
        return hash_words(words, self.hashes)

    def _id_outside_lexicon(self, token: str) -> int | None:
        return self._byte_token_ids.get(token)

    def _token_outside_lexicon(self, index: int) -> str:
        self._check_id(index)
        return self._byte_tokens[index - FIRST_INNER_BYTE]

    def _is_taken_name(self, token: str) -> bool:
        return token in self._byte_token_ids
