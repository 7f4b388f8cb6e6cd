"""The trigram engine with packed ids. A model sees one position for each word, however many ids hold its characters."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from hf_tokplug.batching.added_tokens import Recognize
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.core.ragged import Flags, Ints, bounds_of, running_totals
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.texts import without_surrogates
from hf_tokplug.engines.hashed import token_strings
from hf_tokplug.engines.hashed.base import HashedEngine
from hf_tokplug.engines.hashed.hashes.bucket_bags import hash_words
from hf_tokplug.engines.hashed.hashes.trigram_settings import TrigramHash
from hf_tokplug.engines.hashed.ids import packed_ids, packed_loops
from hf_tokplug.engines.hashed.ids.packed_ids import AFTER_SPACE, CONTINUES
from hf_tokplug.engines.hashed.lexicon import Lexicon, split_space
from hf_tokplug.pretokenizers.base import PreTokenizer
from hf_tokplug.pretokenizers.pieces import piece_starts


@dataclass(frozen=True, eq=False, kw_only=True)
class TrigramEngine(HashedEngine):
    hashes: TrigramHash
    pre_tokenizer: PreTokenizer
    max_word_length: int
    lexicon: Lexicon

    def __post_init__(self) -> None:
        longest = max(self.lexicon.bare_words, key=len, default="")
        if len(longest) > self.max_word_length:
            raise ValueError(f"The lexicon's {longest!r:.80} is longer than max_word_length={self.max_word_length}.")

    @property
    def vocab_size(self) -> int:
        return self.lexicon.vocab_size

    @property
    def lexicon_words(self) -> tuple[str, ...]:
        return self.lexicon.words

    @property
    def packages(self) -> tuple[str, ...]:
        return self.pre_tokenizer.packages

    # Encoding.

    def encode_plain(self, batch: TextBatch) -> Encoded:
        pieces = piece_starts(batch, self.pre_tokenizer, self.max_word_length)
        packed, packed_bounds = packed_loops.pack(batch, pieces)
        ids, bounds = self.lexicon.shorten(packed, packed_bounds)
        return Encoded(ids, bounds, partial(self._align, ids, bounds))

    def _align(self, ids: Ints, bounds: Ints) -> Alignment:
        """Compute offsets from the ids, which hold the whole text. An implied space lies outside every token."""
        lengths = packed_ids.count_slots(ids)
        is_small = ids < self.vocab_size
        lengths[is_small] = self._small_lengths[ids[is_small]]
        ends = running_totals(lengths + self.lexicon.follows_space(ids), bounds)
        words = running_totals(packed_ids.starts_word(ids), bounds) - 1
        return Alignment(ends - lengths, ends, words)

    @cached_property
    def _small_lengths(self) -> Ints:
        return np.diff(self.lexicon.symbols.bounds)

    def starts_position(self, ids: Ints) -> Flags:
        return packed_ids.starts_word(ids)

    def words(self, batch: TextBatch, recognize: Recognize, with_space: bool) -> list[str]:
        """Return one string for each position of each text, with or without its implied space."""
        ids = self.encode(batch, recognize).ids
        bounds = packed_ids.word_bounds(self.starts_position(ids))
        return self.decode(ids, bounds, skip_special_tokens=False) if with_space else self.bare_words(ids, bounds)

    def bare_words(self, ids: Ints, bounds: Ints) -> list[str]:
        """Decode each row of ids to its word, without its implied space."""
        words = self.decode(ids, bounds, skip_special_tokens=False)
        has_space = self.have_space(ids, bounds).tolist()
        return [word[1:] if spaced else word for word, spaced in zip(words, has_space, strict=True)]

    def have_space(self, ids: Ints, bounds: Ints) -> Flags:
        """Which rows of ids, each a word, have the implied space."""
        return self.lexicon.follows_space(ids[bounds[:-1]])

    def buckets(self, ids: Ints) -> tuple[Ints, Ints]:
        bounds = packed_ids.word_bounds(packed_ids.starts_word(ids))
        words = packed_loops.unpack(ids, bounds, self.lexicon.symbols, with_spaces=False)
        return hash_words(words, self.hashes)

    def bucket_bags(self, batch: TextBatch, recognize: Recognize) -> tuple[Ints, Ints, Ints]:
        """All words' buckets, the bounds of each word's buckets, and the bounds of each text's words."""
        encoded = self.encode(batch, recognize)
        words_before = bounds_of(self.starts_position(encoded.ids))
        return *self.buckets(encoded.ids), words_before[encoded.bounds]

    def _as_trigram_ids(self, ids: Ints) -> Ints:
        is_valid = (ids < self.vocab_size) | packed_ids.is_packed(ids)
        if not is_valid.all():
            raise self._not_an_id(ids[~is_valid][0])
        return ids

    def _not_an_id(self, index: int) -> ValueError:
        return ValueError(
            f"{index} is not an id of this tokenizer: it is neither below {self.vocab_size} nor a packed word. "
            "Was it made with another lexicon, or stored as a float or in 32 bits?"
        )

    # Token strings.

    def vocabulary_id(self, token: str) -> int | None:
        unused = self._unused_id(token)
        if unused is not None:
            return unused
        return self._lexicon_id(token) or self._id_outside_lexicon(token)

    def _text_token(self, index: int) -> str:
        if not self.lexicon.first_id <= index < self.vocab_size:
            return self._token_outside_lexicon(index)
        after_space, word = split_space(self.lexicon.words[index - self.lexicon.first_id])
        is_taken = self._unused_id(word) is not None or self._is_taken_name(word)
        return token_strings.write(after_space * AFTER_SPACE, word, escape=is_taken)

    def _is_taken_name(self, token: str) -> bool:
        """Whether a lexicon word must be escaped because a byte has this token string. No packed id claims one."""
        return False

    def _id_outside_lexicon(self, token: str) -> int | None:
        """Return the packed id of a token string, if its text fits in one."""
        flags, text, _ = token_strings.read(token)
        if not 0 < len(text) <= packed_ids.SLOTS_PER_ID:
            return None
        one_piece = bytearray(len(text))
        ids, _ = packed_loops.pack(TextBatch.of([text]), one_piece)
        return int(ids[0]) | flags if len(ids) == 1 else None

    def _token_outside_lexicon(self, index: int) -> str:
        if not packed_ids.is_packed(index):
            raise self._not_an_id(index)
        flags = index & (AFTER_SPACE | CONTINUES)
        text = without_surrogates(packed_loops.unpack_one(index))
        token = token_strings.write(flags, text)
        is_taken = token in self._added_contents or self._lexicon_id(token) is not None
        return token_strings.write(flags, text, escape=True) if is_taken else token

    def _lexicon_id(self, token: str) -> int | None:
        flags, text, _ = token_strings.read(token)
        word = f" {text}" if flags == AFTER_SPACE else text
        index = self.lexicon.ids.get(word)
        return index if index is not None and self._text_token(index) == token else None

    def can_be_in_lexicon(self, word: str) -> bool:
        """Whether a word with its leading space is short enough, and cannot be taken for an added token."""
        after_space, bare_word = split_space(word)
        token = token_strings.write(after_space * AFTER_SPACE, bare_word)
        return self._added_contents.isdisjoint([word, token]) and len(bare_word) <= self.max_word_length

    def check_added_tokens(self) -> None:
        for index, token in self.added_tokens.items():
            content = token.content
            is_lexicon_token = self._lexicon_id(content) is not None
            is_that_word = not token.special and self.lexicon.ids.get(content) == index
            _, _, is_escaped = token_strings.read(content)
            if is_escaped or (is_lexicon_token and not is_that_word):
                raise ValueError(f"{content!r} cannot be an added token: it is the token string of another id.")
        super().check_added_tokens()
