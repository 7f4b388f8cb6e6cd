"""Plain torch modules that turn a hashed tokenizer's ids into vectors."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.mixing import RESERVED_IDS
from hf_tokplug.core.text_batch import CODE_POINTS
from hf_tokplug.core.validation import one_of, whole_number
from hf_tokplug.engines.hashed.hashes.character_hash import CharacterHash
from hf_tokplug.engines.hashed.hashes.trigram_settings import TrigramHash
from hf_tokplug.engines.hashed.ids import byte_ids, packed_ids
from hf_tokplug.engines.hashed.ids.layouts import check_spelling, starts_word
from hf_tokplug.engines.hashed.lexicon import Lexicon
from hf_tokplug.hf.hash_char import HashCharTokenizer
from hf_tokplug.hf.hashed import HashedTokenizer, hashed_engine_of
from hf_tokplug.hf.trigram import TrigramTokenizer
from hf_tokplug.models.embeddings.bags import SCALINGS, BagReader, Bags, deduplicate_words
from hf_tokplug.models.embeddings.code_points import decode_utf8
from hf_tokplug.models.embeddings.prompt_tuning import PromptEmbedding
from hf_tokplug.models.embeddings.row_sums import look_up
from hf_tokplug.models.marker_vectors import write_markers
from hf_tokplug.models.scattering import find_run_starts
from hf_tokplug.models.word_layout import check_id_type, ends_word

_INITIAL_STD = 0.02


class Projection(nn.Linear):
    """Projects a narrow embedding matrix's vectors to the full width. At the start it keeps their scale."""

    def __init__(self, table_width: int, embedding_dim: int) -> None:
        super().__init__(table_width, embedding_dim, bias=False)

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self.in_features**-0.5)


class HashedEmbedding(nn.Module):
    """What the two embeddings share."""

    # A hashed model sets which ids get a marker in place of their word's vector. `marker_vectors.py` says why.
    _marked_ids: Literal["inner bytes", "all but the last id"] | None = None

    def __init__(self, embedding_dim: int, spelling: str, table_width: int | None) -> None:
        super().__init__()
        self.embedding_dim = whole_number("embedding_dim", embedding_dim, 1)
        self.spelling = check_spelling(spelling)
        self._table_width = embedding_dim if table_width is None else whole_number("table_width", table_width, 1)
        self.projection = nn.Identity() if table_width is None else Projection(table_width, embedding_dim)

    @property
    def word_embeddings(self) -> nn.Module:
        """This module as PEFT's prompt tuning needs it, under the name by which PEFT looks for it."""
        return PromptEmbedding(self)

    def forward(self, input_ids: Tensor, *, _starts: Tensor | None = None) -> Tensor:
        """Embed each word or character.

        Args:
            input_ids: [..., length] ids. The ids of one word or character follow each other along the last axis.

        Returns:
            [..., length, embedding_dim]. Each id of a word or character gets the vector of all of it.

        Raises:
            TypeError: If the ids are not a tensor of integers, or packed ones are not int64.
            ValueError: If an integer is no id of such a tokenizer, or of its lexicon.
        """
        ids = torch.atleast_1d(check_id_type(input_ids, self.spelling))
        if not torch.compiler.is_compiling():
            self._check_ids(ids)
        starts = starts_word(ids, self.spelling) if _starts is None else _starts
        vectors = self._embed(ids.flatten(), starts.flatten()).view(*ids.shape, self.embedding_dim)
        if _starts is None and self._marked_ids is not None:
            ends = ends_word(starts)
            is_marked = byte_ids.is_inner_byte(ids) if self._marked_ids == "inner bytes" else ~ends
            vectors = write_markers(vectors, ids, is_marked, ends)
        return vectors.view(*input_ids.shape, self.embedding_dim)

    def _check_ids(self, ids: Tensor) -> None:
        raise NotImplementedError

    def _embed(self, ids: Tensor, starts: Tensor) -> Tensor:
        """Turn flat ids, with a flag on each word's first, into [ids, embedding_dim]."""
        raise NotImplementedError


class HashCharEmbedding(HashedEmbedding):
    """A character's vector is its row from each of `num_hashes` narrow matrices, joined end to end.

    `weight` is [num_hashes, num_buckets, width // num_hashes].

    Args:
        embedding_dim: The width of a vector.
        num_buckets: The rows of each matrix. This and the next three settings must be the tokenizer's.
        num_hashes: The number of matrices, which must divide their width.
        scheme: "independent" or "canine".
        spelling: "packed" or "bytes".
        table_width: Make the matrices this wide together, and project their vectors to `embedding_dim`.

    Raises:
        ValueError: If a setting is out of range, or the width does not divide by `num_hashes`.
    """

    def __init__(
        self,
        embedding_dim: int,
        *,
        num_buckets: int = 16384,
        num_hashes: int = 8,
        scheme: str = "independent",
        spelling: str = "packed",
        table_width: int | None = None,
    ) -> None:
        super().__init__(embedding_dim, spelling, table_width)
        self._hash = CharacterHash(num_buckets, num_hashes, scheme)
        self._hash.check_spelling(spelling)
        if self._table_width % num_hashes:
            raise ValueError(f"A width of {self._table_width} does not divide into num_hashes={num_hashes} slices.")
        self.weight = nn.Parameter(torch.empty(num_hashes, num_buckets, self._table_width // num_hashes))
        nn.init.normal_(self.weight, std=_INITIAL_STD)

    @classmethod
    def for_tokenizer(cls, tokenizer: HashCharTokenizer, embedding_dim: int, table_width: int | None = None) -> Self:
        """Make an embedding with a tokenizer's hash settings and spelling.

        Args:
            tokenizer: The tokenizer whose ids it will read.
            embedding_dim: The width of a vector.
            table_width: The width of the matrices together, if they are to be narrower.

        Returns:
            An embedding with random weights.

        Raises:
            TypeError: If the tokenizer is of another kind.
            ValueError: If the width does not divide by the tokenizer's `num_hashes`.
        """
        return cls(embedding_dim, **_get_hash_settings(tokenizer, HashCharTokenizer, cls), table_width=table_width)

    def _check_ids(self, ids: Tensor) -> None:
        limit = byte_ids.FIRST_LEXICON_ID if self.spelling == "bytes" else CODE_POINTS + RESERVED_IDS
        unreadable = (ids < 0) | (ids >= limit)
        if unreadable.any():
            raise ValueError(
                f"This character embedding cannot read the id {ids[unreadable][0]}. Is it from another tokenizer?"
            )

    def _embed(self, ids: Tensor, starts: Tensor) -> Tensor:
        if self.spelling == "bytes":  # a run of bytes that holds several characters reads as the first
            codes, _ = decode_utf8(ids, starts)
            ids = torch.where(byte_ids.is_byte(ids), codes + RESERVED_IDS, ids)[find_run_starts(starts)]
        slice_starts = torch.arange(self._hash.num_hashes, device=ids.device) * self._hash.num_buckets
        rows = self._hash.of_ids(ids) + slice_starts
        return self.projection(nn.functional.embedding(rows, self.weight.flatten(0, 1)).flatten(-2))

    def extra_repr(self) -> str:
        return f"{self.embedding_dim}, {self._hash}, spelling={self.spelling!r}"


class TrigramEmbedding(HashedEmbedding):
    """A word's vector is the sum of its set of rows, plus the vector `space` if the word follows a space.

    Args:
        embedding_dim: The width of a vector.
        num_buckets: The rows of the matrix. This, the next five settings and `spelling` must be the tokenizer's.
        scheme: "independent", "uncased" or "polynomial". A count below that is None takes the scheme's own.
        num_hashes: How many times each trigram is hashed.
        lowercase_hashes: How many of those hashes read the trigram in lower case.
        word_hashes: How many further hashes read the whole word.
        lexicon: The words that have one id each.
        scaling: Divide the sum by 1 ("sum"), by the root of the number of rows ("sqrt"), or by that number ("mean").
        spelling: "packed" or "bytes".
        table_width: Make the matrix this wide, and project its vectors to `embedding_dim`.

    Raises:
        ValueError: If a setting is out of range.

    Examples:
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
        spelling: str = "packed",
        table_width: int | None = None,
    ) -> None:
        super().__init__(embedding_dim, spelling, table_width)
        hashes = TrigramHash.with_defaults(num_buckets, scheme, num_hashes, lowercase_hashes, word_hashes)
        self._reader = BagReader(hashes, Lexicon(lexicon, spelling))
        self.scaling = one_of("scaling", scaling, SCALINGS)
        self.weight = nn.Parameter(torch.empty(num_buckets, self._table_width))
        self.space = nn.Parameter(torch.zeros(self._table_width))
        nn.init.normal_(self.weight, std=_INITIAL_STD)

    @classmethod
    def for_tokenizer(cls, tokenizer: TrigramTokenizer, embedding_dim: int, **options: Any) -> Self:
        """Make an embedding with a tokenizer's hash settings, spelling and lexicon.

        Args:
            tokenizer: The tokenizer whose ids it will read.
            embedding_dim: The width of a vector.
            **options: `scaling` and `table_width`, the settings that the tokenizer does not decide.

        Returns:
            An embedding with random weights.

        Raises:
            TypeError: If the tokenizer is of another kind.
            ValueError: If a width or the scaling is out of range.
        """
        settings = _get_hash_settings(tokenizer, TrigramTokenizer, cls)
        return cls(embedding_dim, **settings, lexicon=tokenizer.lexicon, **options)

    def _check_ids(self, ids: Tensor) -> None:
        vocab_size = self._reader.lexicon.vocab_size
        is_readable = (ids >= 0) & (ids < vocab_size)
        if self.spelling == "packed":
            is_readable |= packed_ids.is_packed(ids)
        if not is_readable.all():
            expected = f"neither below {vocab_size} nor a packed word"
            if self.spelling == "bytes":
                expected = f"not below {vocab_size}"
            raise ValueError(
                f"This trigram embedding cannot read the id {ids[~is_readable][0]}: it is {expected}. "
                "Is it from another tokenizer, or from another lexicon?"
            )

    def _embed(self, ids: Tensor, starts: Tensor) -> Tensor:
        if torch.compiler.is_compiling() or not ids.is_cpu:
            return self._embed_in_torch(ids, starts)
        distinct_ids, distinct_starts, bag_of_id = deduplicate_words(ids, starts)
        vectors = self._add_up(self._reader.read(distinct_ids, distinct_starts))
        return look_up(self.projection(vectors), bag_of_id)

    def _embed_in_torch(self, ids: Tensor, starts: Tensor) -> Tensor:
        """Embed without the compiled loops, which a GPU or a traced graph cannot call.

        A word's vector comes from hashing its characters or, for a reserved id or a word of the lexicon, from bags that
        were hashed in advance. Each id is run both ways, and the way that does not apply adds zero.
        """
        word_vectors = self._add_up(self._reader.read_in_torch(ids, starts))
        from_characters = nn.functional.embedding(starts.cumsum(0) - 1, word_vectors)
        vocabulary_bags = self._reader.get_vocabulary_bags(ids.device)
        is_in_vocabulary = ids < self._reader.lexicon.vocab_size
        vocabulary_ids = ids * is_in_vocabulary
        if torch.compiler.is_compiling():  # selecting would make a shape that depends on the ids
            from_vocabulary = nn.functional.embedding(vocabulary_ids, self._add_up(vocabulary_bags))
        else:
            from_vocabulary = self._add_up(vocabulary_bags.select(vocabulary_ids))
        return self.projection(from_characters + from_vocabulary * is_in_vocabulary[:, None])

    def _add_up(self, bags: Bags) -> Tensor:
        vectors = bags.sum(self.weight, self.scaling)
        return vectors.addcmul_(bags.after_space.to(vectors.dtype)[:, None], self.space)

    def extra_repr(self) -> str:
        return f"{self.embedding_dim}, {self._reader.hashes}, scaling={self.scaling!r}, spelling={self.spelling!r}"


def _get_hash_settings(tokenizer: HashedTokenizer, kind: type, embedding: type) -> JsonObject:
    if not isinstance(tokenizer, kind):
        raise TypeError(f"A {embedding.__name__} cannot read the ids of a {type(tokenizer).__name__}.")
    engine = hashed_engine_of(tokenizer)
    return asdict(engine.hashes) | {"spelling": engine.spelling}
