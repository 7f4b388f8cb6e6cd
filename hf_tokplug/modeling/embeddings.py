"""Plain torch modules that turn a hashed tokenizer's ids into vectors."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Self

import torch
from torch import Tensor, nn

from hf_tokplug.files import JsonObject
from hf_tokplug.hashing.characters import CharacterHash
from hf_tokplug.hashing.mixing import RESERVED_IDS
from hf_tokplug.hashing.packing import starts_word
from hf_tokplug.hashing.trigrams import TrigramHash
from hf_tokplug.hf.hash_char import HashCharTokenizer
from hf_tokplug.hf.hashed import HashedTokenizer, hashed_engine_of
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.modeling.bags import SCALINGS, BagReader, distinct_words
from hf_tokplug.modeling.row_sums import look_up
from hf_tokplug.text.batch import CODE_POINTS
from hf_tokplug.validation import one_of, whole_number

_INITIAL_STD = 0.02


class HashCharEmbedding(nn.Module):
    """A character's vector is its row from each of `num_hashes` narrow tables, joined end to end.

    `weight` is [num_hashes, num_buckets, embedding_dim // num_hashes].

    Args:
        embedding_dim: The width of a vector, a multiple of `num_hashes`.
        num_buckets: The height of each table.
        num_hashes: The number of tables.
        scheme: "independent" or "canine", as in the tokenizer.

    Raises:
        ValueError: If a setting is out of range, or the width does not divide by `num_hashes`.
    """

    def __init__(
        self, embedding_dim: int, *, num_buckets: int = 16384, num_hashes: int = 8, scheme: str = "independent"
    ) -> None:
        super().__init__()
        self._hash = CharacterHash(num_buckets, num_hashes, scheme)
        self.embedding_dim = whole_number("embedding_dim", embedding_dim, 1)
        if embedding_dim % num_hashes:
            raise ValueError(f"A width of {embedding_dim} does not divide into num_hashes={num_hashes} slices.")
        self.weight = nn.Parameter(torch.empty(num_hashes, num_buckets, embedding_dim // num_hashes))
        nn.init.normal_(self.weight, std=_INITIAL_STD)

    @classmethod
    def for_tokenizer(cls, tokenizer: HashCharTokenizer, embedding_dim: int) -> Self:
        """Make an embedding with a tokenizer's hash settings.

        Args:
            tokenizer: The tokenizer whose ids it will read.
            embedding_dim: The width of a vector, a multiple of the tokenizer's `num_hashes`.

        Returns:
            An embedding with random weights.

        Raises:
            TypeError: If the tokenizer is of another kind.
            ValueError: If the width does not divide by `num_hashes`.
        """
        return cls(embedding_dim, **_hash_settings(tokenizer, HashCharTokenizer, cls))

    def forward(self, input_ids: Tensor) -> Tensor:
        """Embed each character.

        Args:
            input_ids: Ids of int64, in any shape.

        Returns:
            [..., embedding_dim]: a vector for each id.

        Raises:
            TypeError: If the ids are not a tensor of int64.
            ValueError: If an integer is no id of a character tokenizer.
        """
        check_int64(input_ids)
        unreadable = (input_ids < 0) | (input_ids >= CODE_POINTS + RESERVED_IDS)
        if unreadable.any():
            raise ValueError(
                f"This character embedding cannot read the id {input_ids[unreadable][0]}. Is it from another tokenizer?"
            )
        slice_starts = torch.arange(self._hash.num_hashes, device=input_ids.device) * self._hash.num_buckets
        rows = self._hash.of_ids(input_ids) + slice_starts
        return nn.functional.embedding(rows, self.weight.flatten(0, 1)).flatten(-2)

    def extra_repr(self) -> str:
        return f"{self.embedding_dim}, {self._hash}"


class TrigramEmbedding(nn.Module):
    """A word's vector is the sum of its set of rows, plus the vector `space` if the word follows a space.

    Args:
        embedding_dim: The width of a vector.
        num_buckets: The height of the table. This and the next five settings must be the tokenizer's.
        scheme: "independent" or "polynomial". A count below that is None takes the scheme's own.
        num_hashes: How many times each trigram is hashed.
        lowercase_hashes: How many of those hashes read the trigram in lower case.
        word_hashes: How many further hashes read the whole word.
        lexicon: The words that have small ids.
        scaling: Divide the sum by 1 ("sum"), by the root of the number of rows ("sqrt"), or by that number ("mean").

    Raises:
        ValueError: If a setting is out of range.

    >>> from hf_tokplug import TrigramTokenizer
    >>> tokenizer = TrigramTokenizer()
    >>> ids = tokenizer(["An unforgettable day"], return_tensors="pt")["input_ids"]
    >>> TrigramEmbedding.for_tokenizer(tokenizer, 64)(ids).shape
    torch.Size([1, 6, 64])
    """

    def __init__(
        self,
        embedding_dim: int,
        *,
        num_buckets: int = 8192,
        scheme: str = "independent",
        num_hashes: int | None = None,
        lowercase_hashes: int | None = None,
        word_hashes: int | None = None,
        lexicon: Iterable[str] = (),
        scaling: str = "sum",
    ) -> None:
        super().__init__()
        hashes = TrigramHash.with_defaults(num_buckets, scheme, num_hashes, lowercase_hashes, word_hashes)
        self._reader = BagReader(hashes, lexicon)
        self.embedding_dim = whole_number("embedding_dim", embedding_dim, 1)
        self.scaling = one_of("scaling", scaling, SCALINGS)
        self.weight = nn.Parameter(torch.empty(num_buckets, embedding_dim))
        self.space = nn.Parameter(torch.zeros(embedding_dim))
        nn.init.normal_(self.weight, std=_INITIAL_STD)

    @classmethod
    def for_tokenizer(cls, tokenizer: TrigramTokenizer, embedding_dim: int, **options: str) -> Self:
        """Make an embedding with a tokenizer's hash settings and lexicon.

        Args:
            tokenizer: The tokenizer whose ids it will read.
            embedding_dim: The width of a vector.
            **options: `scaling`, the one setting that the tokenizer does not decide.

        Returns:
            An embedding with random weights.

        Raises:
            TypeError: If the tokenizer is of another kind.
            ValueError: If the width or the scaling is out of range.
        """
        settings = _hash_settings(tokenizer, TrigramTokenizer, cls)
        return cls(embedding_dim, **settings, lexicon=tokenizer.lexicon, **options)  # type: ignore[arg-type]

    def forward(self, input_ids: Tensor) -> Tensor:
        """Embed each word.

        Args:
            input_ids: [..., length] ids of int64. A word's ids follow each other along the last axis.

        Returns:
            [..., length, embedding_dim]. Each id of a long word gets the whole word's vector.

        Raises:
            TypeError: If the ids are not a tensor of int64.
            ValueError: If an integer is no id of a trigram tokenizer with this lexicon.
        """
        check_int64(input_ids)
        starts = starts_word(torch.atleast_1d(input_ids)).flatten()
        ids, starts, bag_of_id = distinct_words(input_ids.flatten(), starts)
        bags = self._reader.read(ids, starts)
        vectors = bags.sum(self.weight, self.scaling)
        vectors.addr_(bags.after_space.to(vectors.dtype), self.space)
        return look_up(vectors, bag_of_id).view(*input_ids.shape, self.embedding_dim)

    def extra_repr(self) -> str:
        return f"{self.embedding_dim}, {self._reader.hashes}, scaling={self.scaling!r}"


def check_int64(ids: object) -> None:
    """Raise a TypeError unless these are a tensor of int64."""
    if not isinstance(ids, Tensor) or ids.dtype != torch.int64:
        kind = ids.dtype if isinstance(ids, Tensor) else type(ids).__name__
        raise TypeError(
            f"Ids must be a tensor of torch.int64, not {kind}: another type loses the bits that spell text."
        )


def _hash_settings(tokenizer: HashedTokenizer, kind: type, embedding: type) -> JsonObject:
    if not isinstance(tokenizer, kind):
        raise TypeError(f"A {embedding.__name__} cannot read the ids of a {type(tokenizer).__name__}.")
    return asdict(hashed_engine_of(tokenizer).hashes)
