"""One position a word, embedded by the model from its hashed trigrams, as in T-FREE (Deiseroth et al., 2024)."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from transformers.tokenization_utils_base import AddedToken

from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.engines import token_strings
from hf_tokplug.engines.short_text import encode_short_text
from hf_tokplug.engines.words import cut_into_words, encode_words
from hf_tokplug.hashing import packing
from hf_tokplug.hashing.lexicon import Lexicon, split_entry
from hf_tokplug.hashing.mixing import RESERVED_IDS
from hf_tokplug.hashing.packing import AFTER_SPACE, CONTINUES
from hf_tokplug.hashing.trigrams import TrigramHash
from hf_tokplug.hf.hashed import DEFAULT_TOKENS, HashedTokenizer
from hf_tokplug.hf.saving import to_json_bytes
from hf_tokplug.ragged import Ints, bounds_of
from hf_tokplug.splitting.base import PreTokenizer
from hf_tokplug.splitting.registry import get_pre_tokenizer
from hf_tokplug.text.batch import TextBatch, without_surrogates
from hf_tokplug.validation import whole_number

MAX_WORD_LENGTH = 1024


class TrigramTokenizer(HashedTokenizer):
    """Ids spell each word, in one int64 or a few, so nothing is fitted to a corpus and decoding is exact.

    A count left as None takes the scheme's own: 2, 1, 1 for "independent" and 1, 0, 0 for "polynomial". Words in the
    `lexicon` get small ids, which a model can predict.

    >>> tokenizer = TrigramTokenizer()
    >>> tokenizer.tokenize("An unforgettable day")
    ['An', '▁unforget', '##table', '▁day']
    >>> tokenizer.words("An unforgettable day")
    ['An', 'unforgettable', 'day']
    """

    vocab_files_names: ClassVar[dict[str, str]] = {
        **HashedTokenizer.vocab_files_names,
        "pre_tokenizer": "pre_tokenizer.json",
        "lexicon": "lexicon.json",
    }
    _required_files = ("pre_tokenizer", "lexicon")
    _setting_names = ("num_buckets", "scheme", "num_hashes", "lowercase_hashes", "word_hashes", "max_word_length")
    _word_space = "before"

    def __init__(
        self,
        *,
        num_buckets: int = 8192,
        scheme: str = "independent",
        pre_tokenizer: Any = "unicode",
        max_word_length: int = 32,
        num_hashes: int | None = None,
        lowercase_hashes: int | None = None,
        word_hashes: int | None = None,
        lexicon: Iterable[str] | None = None,
        **kwargs: Any,
    ) -> None:
        self._hash = TrigramHash.with_defaults(num_buckets, scheme, num_hashes, lowercase_hashes, word_hashes)
        self._max_word_length = whole_number("max_word_length", max_word_length, 1, MAX_WORD_LENGTH)
        self._pre_tokenizer = get_pre_tokenizer(pre_tokenizer)
        self._lexicon = self._checked_lexicon(lexicon)
        mask = AddedToken(DEFAULT_TOKENS["mask_token"], lstrip=True, special=True, normalized=False)
        super().__init__({**DEFAULT_TOKENS, "mask_token": mask}, **kwargs)

    @property
    def num_buckets(self) -> int:
        return int(self._hash.num_buckets)

    @property
    def scheme(self) -> str:
        return self._hash.scheme

    @property
    def num_hashes(self) -> int:
        return int(self._hash.num_hashes)

    @property
    def lowercase_hashes(self) -> int:
        return int(self._hash.lowercase_hashes)

    @property
    def word_hashes(self) -> int:
        return int(self._hash.word_hashes)

    @property
    def max_word_length(self) -> int:
        return self._max_word_length

    @property
    def pre_tokenizer(self) -> PreTokenizer:
        return self._pre_tokenizer

    @property
    def lexicon(self) -> tuple[str, ...]:
        return self._lexicon.entries

    @property
    def vocab_size(self) -> int:
        """The number of small ids: reserved ones, then the lexicon's. Spelled ids lie far beyond."""
        return RESERVED_IDS + len(self._lexicon.entries)

    def words(self, text: str) -> list[str]:
        """One string for each position that the model sees, without the implied space."""
        return self._words_of(TextBatch.of([text]), with_space=False)

    def with_lexicon(self, lexicon: Iterable[str] | None) -> Self:
        """A copy with another lexicon. Hashes, special tokens and options stay as they are."""
        twin = copy.deepcopy(self)
        twin._lexicon = self._checked_lexicon(lexicon)
        twin._use_added_tokens(twin._added_tokens_decoder)
        return twin

    def bucket_bags(self, texts: Iterable[str]) -> tuple[Ints, Ints, Ints]:
        """All words' buckets, where each word's start among them, and where each text starts among the words.

        `torch.nn.EmbeddingBag` takes the first two as they are.
        """
        encoded = self._encode_batch(TextBatch.of(texts), self._recognize())
        buckets, bounds = self._buckets_by_position(encoded.ids)
        return buckets, bounds[:-1], bounds_of(packing.starts_word(encoded.ids))[encoded.bounds[:-1]]

    def fingerprint(self, word: str) -> frozenset[int]:
        """The rows of the table that a word sums. The string is hashed as one word, whatever it holds.

        >>> sorted(TrigramTokenizer(scheme="polynomial").fingerprint("cat"))
        [2002, 5665, 6052]
        """
        return frozenset(self._hash.of_words(TextBatch.of([word]))[0].tolist())

    def similarity(self, a: str, b: str) -> float:
        """The Jaccard index of two words' fingerprints."""
        return self.nearest(self.fingerprint(a), [b])[0][1]

    def nearest(self, fingerprint: Iterable[int], candidates: Iterable[str], k: int = 1) -> list[tuple[str, float]]:
        """The `k` candidates with the highest Jaccard index to a fingerprint, best first; ties keep their order."""
        if isinstance(fingerprint, str):
            raise TypeError("nearest takes a fingerprint, not a word: pass tokenizer.fingerprint(word).")
        wanted, words = np.unique(np.fromiter(fingerprint, dtype=np.int64)), TextBatch.of(candidates)
        buckets, bounds = self._hash.of_words(words)
        shared = np.diff(bounds_of(np.isin(buckets, wanted))[bounds])
        union = np.diff(bounds) + len(wanted) - shared
        scores = np.divide(shared, union, out=np.ones(len(words)), where=union > 0)
        best = np.argsort(-scores, kind="stable")[: whole_number("k", k, 1)]
        return [(words.texts[index], float(scores[index])) for index in best]

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """Without the first word's implied space, as pipelines want it for an entity. `decode` keeps that space."""
        tokens = list(tokens)
        return super().convert_tokens_to_string(tokens)[bool(tokens) and self._starts_with_space(tokens[0]) :]

    def _starts_with_space(self, token: str) -> bool:
        return token not in self._added_tokens_encoder and token_strings.read(token)[0] == AFTER_SPACE

    def _words_of(self, batch: TextBatch, with_space: bool) -> list[str]:
        ids, _ = self._lexicon.spell_out(self._encode_batch(batch, self._recognize()).ids)
        word_bounds = np.append(np.flatnonzero(packing.starts_word(ids)), len(ids))
        return self._decode_batch(ids if with_space else ids & ~AFTER_SPACE, word_bounds, skip_special_tokens=False)

    def _checked_lexicon(self, entries: Iterable[str] | None) -> Lexicon:
        lexicon = Lexicon(() if entries is None else entries)
        if lexicon.longest_word > self._max_word_length:
            word = max((split_entry(entry)[1] for entry in lexicon.entries), key=len)
            raise ValueError(f"The lexicon's {word!r:.80} is longer than max_word_length={self._max_word_length}.")
        return lexicon

    def _can_be_in_lexicon(self, entry: str) -> bool:
        after_space, word = split_entry(entry)
        token = token_strings.write(after_space * AFTER_SPACE, word)
        return self._added_tokens_encoder.keys().isdisjoint([entry, token]) and len(word) <= self._max_word_length

    def _for_model(self) -> dict[str, Any]:
        description = super()._for_model()
        splitting = {"pre_tokenizer": self._pre_tokenizer.name, "max_word_length": self._max_word_length}
        return {"tokenizer_settings": description["tokenizer_settings"] | splitting, "lexicon": list(self.lexicon)}

    def _buckets_by_position(self, ids: Ints) -> tuple[Ints, Ints]:
        return self._hash.bags_of(self._lexicon.spell_out(ids)[0])

    def _encode_plain(self, batch: TextBatch) -> Encoded:
        return encode_words(batch, *cut_into_words(batch, self._pre_tokenizer, self._max_word_length), self._lexicon)

    def _encode_short_plain(self, text: str) -> list[int] | None:
        if self._pre_tokenizer.name != "unicode":
            return None
        return encode_short_text(text, self._max_word_length, self._lexicon.ids)

    def _spell(self, ids: Ints) -> tuple[Ints, Ints]:
        if not (is_valid := (ids < self.vocab_size) | packing.is_spelled(ids)).all():
            raise self._not_an_id(ids[~is_valid][0])
        spelled, counts = self._lexicon.spell_out(ids)
        lengths = packing.count_characters(spelled)
        return packing.to_text_codes(spelled), np.diff(bounds_of(lengths)[bounds_of(counts)])

    def _token_string(self, index: int) -> str:
        if RESERVED_IDS <= index < self.vocab_size:
            after_space, word = split_entry(self._lexicon.entries[index - RESERVED_IDS])
            return token_strings.write(after_space * AFTER_SPACE, word, escape=self._unused_id(word) is not None)
        if not packing.is_spelled(index):
            raise self._not_an_id(index)
        flags, text = index & (AFTER_SPACE | CONTINUES), without_surrogates(packing.unpack_one(index))
        token = token_strings.write(flags, text)
        is_taken = token in self._added_tokens_encoder or self._lexicon_id(token) is not None
        return token_strings.write(flags, text, escape=is_taken)

    def _vocabulary_id(self, token: str) -> int | None:
        for small_id in (self._unused_id(token), self._lexicon_id(token)):
            if small_id is not None:
                return small_id
        flags, text, _ = token_strings.read(without_surrogates(token))
        spelled = packing.pack_word(text, flags) if 0 < len(text) <= packing.MAX_CHARACTERS else ()
        return spelled[0] if len(spelled) == 1 else None

    def _lexicon_id(self, token: str) -> int | None:
        flags, text, _ = token_strings.read(token)
        index = self._lexicon.ids.get(" " * (flags == AFTER_SPACE) + text)
        return index if index is not None and self._token_string(index) == token else None

    def _use_added_tokens(self, tokens: Mapping[int, Any]) -> None:
        for index, token in tokens.items():
            content = token.content
            in_lexicon = self._lexicon_id(content)
            is_ambiguous = in_lexicon is not None and (token.special or self._lexicon.ids.get(content) != index)
            if is_ambiguous or token_strings.read(content)[2]:
                raise ValueError(f"{content!r} cannot be an added token: it is the token string of another id.")
        super()._use_added_tokens(tokens)

    def _not_an_id(self, index: int) -> ValueError:
        return ValueError(
            f"{index} is not an id of this tokenizer: it is neither below {self.vocab_size} nor a spelled word. "
            "Was it made with another lexicon, or stored as a float or in 32 bits?"
        )

    def _files(self) -> dict[str, bytes]:
        return {"pre_tokenizer": to_json_bytes(self._pre_tokenizer.to_dict()), "lexicon": to_json_bytes(self.lexicon)}
