"""One position a word, embedded by the model from its hashed trigrams, as in T-FREE (Deiseroth et al., 2024)."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from tokenizers import AddedToken

from hf_tokplug.core.ragged import Ints, bounds_of, lengths_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.core.validation import whole_number
from hf_tokplug.engines.hashed import token_strings
from hf_tokplug.engines.hashed.byte_level import ByteTrigramEngine
from hf_tokplug.engines.hashed.hashes.bucket_bags import hash_strings
from hf_tokplug.engines.hashed.hashes.trigram_settings import TrigramHash
from hf_tokplug.engines.hashed.ids.packed_ids import AFTER_SPACE
from hf_tokplug.engines.hashed.lexicon import Lexicon, split_space
from hf_tokplug.engines.hashed.trigrams import TrigramEngine
from hf_tokplug.hf.base import recognized_by
from hf_tokplug.hf.hashed import MODEL_CONFIG, REPLACEMENT, HashedTokenizer, JoinedText
from hf_tokplug.hf.own_tokens import DEFAULT_TOKENS, add_defaults
from hf_tokplug.pretokenizers.base import PreTokenizer
from hf_tokplug.pretokenizers.registry import PreTokenizerSpec, get_pre_tokenizer
from hf_tokplug.serialization.folder import Schema, to_json_bytes

MAX_WORD_LENGTH = 1024
_HASH_SETTINGS = ("num_buckets", "scheme", "num_hashes", "lowercase_hashes", "word_hashes")
_FILES = {"pre_tokenizer": "pre_tokenizer.json", "lexicon": "lexicon.json"}


class TrigramTokenizer(HashedTokenizer):
    """Ids encode each word's characters, so nothing is fitted to a corpus and decoding is exact.

    Args:
        num_buckets: The number of rows in a model's embedding matrix.
        scheme: "independent"; "uncased", which ignores case and accents as an uncased BERT does; or "polynomial". The
            three counts of hashes below default to the scheme's own: 2, 1, 1; or 2, 2, 1; or 1, 0, 0.
        pre_tokenizer: What finds the words: anything that `get_pre_tokenizer` takes.
        max_word_length: A longer word is cut into several.
        num_hashes: How many times each trigram is hashed.
        lowercase_hashes: How many of those hashes read the trigram in lower case.
        word_hashes: How many further hashes read the whole word.
        lexicon: Words, each with its leading space, that get one small id each, which a model can predict.
        spelling: How any other word is encoded. "packed" gives the fewest ids: one large int64 or a few. "bytes" gives
            an id for each UTF-8 byte, all below `len(tokenizer)`, as language models and most other libraries need.
        **kwargs: The options of any tokenizer, such as `model_max_length`.

    Raises:
        TypeError: If a setting is unknown, or the lexicon is not a list of words.
        ValueError: If a setting is out of range, or the lexicon has an empty, repeated or overlong word.

    Examples:
        >>> tokenizer = TrigramTokenizer()
        >>> tokenizer.tokenize("An unforgettable day")
        ['An', '▁unforget', '##table', '▁day']
        >>> tokenizer.words("An unforgettable day")
        ['An', 'unforgettable', 'day']
        >>> TrigramTokenizer(spelling="bytes", lexicon=[" day"]).tokenize("An odd day")
        ['A@@', 'n</w>', ' @@', 'o@@', 'd@@', 'd</w>', '▁day']
    """

    _schema = Schema(
        "TrigramTokenizer",
        setting_names=(*_HASH_SETTINGS, "max_word_length", "spelling"),
        file_names=_FILES,
        required_files=tuple(_FILES),
    )
    vocab_files_names = MODEL_CONFIG | _FILES
    add_prefix_space = False  # programs read it from a stock tokenizer
    _engine: TrigramEngine

    def __init__(
        self,
        *,
        num_buckets: int = 8192,
        scheme: str = "independent",
        pre_tokenizer: PreTokenizerSpec = "unicode",
        max_word_length: int = 32,
        num_hashes: int | None = None,
        lowercase_hashes: int | None = None,
        word_hashes: int | None = None,
        lexicon: Iterable[str] | None = None,
        spelling: str = "packed",
        **kwargs: Any,
    ) -> None:
        engine_class = ByteTrigramEngine if spelling == "bytes" else TrigramEngine
        engine = engine_class(
            hashes=TrigramHash.with_defaults(num_buckets, scheme, num_hashes, lowercase_hashes, word_hashes),
            max_word_length=whole_number("max_word_length", max_word_length, 1, MAX_WORD_LENGTH),
            pre_tokenizer=get_pre_tokenizer(pre_tokenizer),
            lexicon=Lexicon(() if lexicon is None else lexicon, spelling),
        )
        mask = AddedToken(DEFAULT_TOKENS["mask_token"], lstrip=True, special=True, normalized=False)
        super().__init__(engine, **add_defaults(kwargs, engine, {**DEFAULT_TOKENS, "mask_token": mask}))

    @property
    def lowercase_hashes(self) -> int:
        """How many of the trigram hashes read lower case."""
        return int(self._engine.hashes.lowercase_hashes)

    @property
    def word_hashes(self) -> int:
        """How many hashes read the whole word."""
        return int(self._engine.hashes.word_hashes)

    @property
    def max_word_length(self) -> int:
        """The most characters that one position holds."""
        return self._engine.max_word_length

    @property
    def pre_tokenizer(self) -> PreTokenizer:
        """What finds the words."""
        return self._engine.pre_tokenizer

    @property
    def lexicon(self) -> tuple[str, ...]:
        """The words that have one small id each: the last ids below `vocab_size`."""
        return self._engine.lexicon.words

    def words(self, text: str) -> list[str]:
        """Split a text as a model sees it.

        Args:
            text: Any string.

        Returns:
            One string for each position, without the implied space.
        """
        return self._engine.words(TextBatch.of([text]), recognized_by(self), with_space=False)

    def with_lexicon(self, lexicon: Iterable[str] | None) -> Self:
        """Change the lexicon, in a copy.

        Args:
            lexicon: The new words, or None for no lexicon.

        Returns:
            A tokenizer with the same hashes, special tokens and options.

        Raises:
            ValueError: If a word is empty, repeated, too long, or an added token.
        """
        changed = copy.deepcopy(self)
        changed._engine = replace(changed._engine, lexicon=Lexicon(() if lexicon is None else lexicon, self.spelling))
        changed._engine.check_added_tokens()
        return changed

    def bucket_bags(self, texts: Iterable[str]) -> tuple[Ints, Ints, Ints]:
        """Hash the words of several texts.

        Args:
            texts: The texts. No special tokens are put around them.

        Returns:
            All words' buckets, where each word's start among them, and where each text starts among the words.
            `torch.nn.EmbeddingBag` takes the first two as they are.
        """
        buckets, word_bounds, text_bounds = self._engine.bucket_bags(TextBatch.of(texts), recognized_by(self))
        return buckets, word_bounds[:-1], text_bounds[:-1]

    def fingerprint(self, word: str) -> frozenset[int]:
        """Hash one word.

        Args:
            word: A string that is hashed as one word, whatever it holds.

        Returns:
            The rows of the embedding matrix that the word sums.

        Examples:
            >>> sorted(TrigramTokenizer(scheme="polynomial").fingerprint("cat"))
            [2002, 5665, 6052]
        """
        buckets, _ = hash_strings(TextBatch.of([word]), self._engine.hashes)
        return frozenset(buckets.tolist())

    def similarity(self, a: str, b: str) -> float:
        """Compare two words by their fingerprints.

        Args:
            a: One word.
            b: The other.

        Returns:
            The Jaccard index, from 0 to 1.
        """
        [(_, score)] = self.nearest(self.fingerprint(a), [b])
        return score

    def nearest(self, fingerprint: Iterable[int], candidates: Iterable[str], k: int = 1) -> list[tuple[str, float]]:
        """Find the words that are most like a set of buckets.

        Args:
            fingerprint: The buckets.
            candidates: The words to choose from.
            k: How many to return.

        Returns:
            Words with their Jaccard index, best first. Ties keep their order.

        Raises:
            TypeError: If the fingerprint is a word.
            ValueError: If `k` is less than 1.
        """
        if isinstance(fingerprint, str):
            raise TypeError("nearest takes a fingerprint, not a word: pass tokenizer.fingerprint(word).")
        wanted = np.unique(np.fromiter(fingerprint, dtype=np.int64))
        words = TextBatch.of(candidates)
        buckets, bounds = hash_strings(words, self._engine.hashes)
        hits_before = bounds_of(np.isin(buckets, wanted))
        shared = lengths_of(hits_before[bounds])
        union = lengths_of(bounds) + len(wanted) - shared
        scores = np.divide(shared, union, out=np.ones(len(words)), where=union > 0)
        best = np.argsort(-scores, kind="stable")[: whole_number("k", k, 1)]
        return [(words.texts[index], float(scores[index])) for index in best]

    def convert_tokens_to_string(self, tokens: Iterable[str]) -> str:
        """Join tokens into text.

        Args:
            tokens: Token strings. Pipelines also pass whole words, which this method has joined before.

        Returns:
            The text without the first word's implied space, as pipelines want an entity. `decode` keeps that space.
        """
        tokens = list(tokens)
        parts = [_without_space(text) if is_run else self._as_text(text) for text, is_run in self._join_bytes(tokens)]
        if not parts:
            return ""
        first, *others = parts
        text = first + "".join(" " * part.after_space + part for part in others)
        # The pipeline may pass the result in again. A plain string will do only if it is then read as the same text.
        reads_back = not first.after_space and self._as_text(text) == text and not self._is_byte_token(text)
        return text if reads_back and REPLACEMENT not in text else JoinedText(text, first.after_space, tokens)

    def _as_text(self, token: str) -> JoinedText:
        if isinstance(token, JoinedText):
            return token
        if token in self._added_tokens_encoder:
            return JoinedText(token, after_space=False)
        flags, text, _ = token_strings.read(token)
        return JoinedText(text, after_space=flags == AFTER_SPACE)

    def _files(self) -> dict[str, bytes]:
        return {"pre_tokenizer": to_json_bytes(self.pre_tokenizer.to_dict()), "lexicon": to_json_bytes(self.lexicon)}


def _without_space(text: str) -> JoinedText:
    """Take the implied space off the text of a run of bytes. A pipeline may pass that space alone."""
    after_space = text == " " or split_space(text)[0]
    return JoinedText(text[after_space:], after_space)


def trigram_engine_of(tokenizer: TrigramTokenizer) -> TrigramEngine:
    """Get the engine behind a trigram tokenizer."""
    return tokenizer._engine
