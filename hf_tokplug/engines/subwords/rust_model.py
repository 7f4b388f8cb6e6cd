"""A subword model that the `tokenizers` library runs."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from typing import Literal, Self, TypeAlias

import numpy as np
from tokenizers import AddedToken, Encoding, Tokenizer, decoders

from hf_tokplug.batching.added_tokens import NO_MATCHES, AddedTokens, Matches, Recognize, TokenFinder
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.batching.template import Template
from hf_tokplug.engines.boundaries import Boundaries, find_boundaries
from hf_tokplug.engines.subwords import rust_pipeline
from hf_tokplug.engines.subwords.chunk_cache import ChunkCache
from hf_tokplug.engines.subwords.rust_parts import has_step, steps_of
from hf_tokplug.engines.subwords.rust_pipeline import BOUNDARY
from hf_tokplug.ragged import Ints, flatten, rows_of
from hf_tokplug.splitting.base import PreTokenizer
from hf_tokplug.text.batch import TextBatch, from_codes, to_codes

# What a variant of the tokenizer is for: texts as they are, texts with boundary marks, or finding added tokens.
Purpose: TypeAlias = Literal["plain", "marked", "locator"]


class RustModel:
    """Rust gets plain texts only. Its settings never change between calls, so threads cannot disturb each other."""

    file_key = "tokenizers_model"
    package = "tokenizers"

    def __init__(self, tokenizer: Tokenizer, sampling: float = 0.0) -> None:
        self.tokenizer = tokenizer  # it never samples: only its variants do
        self.sampling = sampling
        self.size = tokenizer.get_vocab_size(with_added_tokens=False)
        self._templates = [rust_pipeline.read_template(tokenizer, pair) for pair in (False, True)]
        self._variants: dict[tuple[Recognize, Purpose], Tokenizer] = {}
        self._caches: dict[tuple[Recognize, PreTokenizer], ChunkCache] = {}
        self._state_when_lent: list[object] | None = None

    def lend(self) -> Tokenizer:
        """The Rust tokenizer, for a caller. It cannot be made read-only, so from now on it is checked for edits."""
        self._state_when_lent = self._state_when_lent or rust_pipeline.state_of(self.tokenizer)
        return self.tokenizer

    def _check_unedited(self) -> None:
        if self._state_when_lent and self._state_when_lent != rust_pipeline.state_of(self.tokenizer):
            raise ValueError("backend_tokenizer was edited. For that to count, call SubwordTokenizer.wrap on it.")

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            tokenizer = rust_pipeline.load(content)
        except ValueError as error:
            raise ValueError(f"This is not a tokenizer of the `tokenizers` library: {error}") from None
        dropout = rust_pipeline.sampling_of(tokenizer.model)  # a file cannot hold Unigram's alpha
        if dropout:
            tokenizer.model.dropout = None
        return cls(tokenizer, dropout)

    def to_bytes(self) -> bytes:
        self._check_unedited()
        return self.tokenizer.to_str().encode()

    def __reduce__(self) -> tuple[object, ...]:
        # `datasets` would pickle a bound `from_bytes` by value, with globals that differ in each process.
        return _unpickle, (type(self), self.to_bytes(), self.sampling)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.with_added_tokens(self.added_tokens)

    @property
    def algorithm(self) -> str:
        return type(self.tokenizer.model).__name__

    @property
    def added_tokens(self) -> dict[int, AddedToken]:
        return dict(sorted(self.tokenizer.get_added_tokens_decoder().items()))

    def with_added_tokens(self, tokens: AddedTokens) -> Self:
        self._check_unedited()
        tokenizer = rust_pipeline.variant(self.tokenizer, tokens)
        for index, token in tokens.items():
            given = tokenizer.token_to_id(token.content)
            if given != index:
                raise ValueError(f"The added token {token.content!r} should have the id {index}, but gets {given}.")
        return type(self)(tokenizer, self.sampling)

    def with_sampling(self, sampling: float) -> Self:
        self._check_unedited()
        return type(self)(rust_pipeline.variant(self.tokenizer, self.added_tokens), sampling)

    def vocabulary(self) -> dict[str, int]:
        return self.tokenizer.get_vocab(with_added_tokens=False)

    def id_of(self, token: str) -> int | None:
        return self.tokenizer.model.token_to_id(token)

    def token_of(self, index: int) -> str | None:
        return self.tokenizer.id_to_token(index) if 0 <= index < 2**32 else None

    @property
    def has_unknown(self) -> bool:
        return self.id_of("<0x00>") is None and not isinstance(self.tokenizer.decoder, decoders.ByteLevel)

    def template(self, pair: bool) -> Template:
        return self._templates[pair]

    def normalize(self, text: str) -> str:
        normalizer = self.tokenizer.normalizer
        return text if normalizer is None else normalizer.normalize_str(text)

    # Decoding.

    @property
    def word_end(self) -> str:
        suffixes = (step["suffix"] for step in steps_of(self.tokenizer, "decoder") if step["type"] == "BPEDecoder")
        return next(suffixes, "")

    def decode(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        if self._in_byte_symbols:
            return [self._decode_by_tokens(row, skip_special_tokens) for row in rows]
        if len(rows) == 1:  # without waking the thread pool
            return [self.tokenizer.decode(rows[0], skip_special_tokens=skip_special_tokens)]
        return self.tokenizer.decode_batch(rows, skip_special_tokens=skip_special_tokens)

    def _decode_by_tokens(self, ids: list[int], skip_special_tokens: bool) -> str:
        if skip_special_tokens:
            ids = [index for index in ids if index not in self._special_ids]
        return self.join_tokens(list(filter(None, map(self.tokenizer.id_to_token, ids))))

    def join_tokens(self, tokens: list[str]) -> str:
        decoder = self.tokenizer.decoder
        if decoder is None:
            return " ".join(tokens)
        return decoder.decode([self._in_byte_symbols.get(token, token) for token in tokens])

    @cached_property
    def _special_ids(self) -> frozenset[int]:
        return frozenset(index for index, token in self.added_tokens.items() if token.special)

    @cached_property
    def _in_byte_symbols(self) -> dict[str, str]:
        """Added tokens such as "café", whose letters a byte-level decoder takes for bytes, as it has to get them."""
        if not has_step(self.tokenizer, "decoder", "ByteLevel"):
            return {}
        symbols = rust_pipeline.byte_symbols()
        decoder = decoders.ByteLevel()
        spellings = {}
        for index, token in self.added_tokens.items():
            is_plain_text = index >= self.size or token.special
            if is_plain_text and decoder.decode([token.content]) != token.content:
                spellings[token.content] = "".join(symbols[byte] for byte in token.content.encode())
        return spellings

    # Encoding.

    def encode(
        self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer | None, aligned: bool
    ) -> Encoded:
        self._check_unedited()
        if pre_tokenizer is None:
            return self._run(self._variant(recognize, "plain"), batch.texts, aligned)

        encode = partial(self._encode_within_boundaries, recognize=recognize, pre_tokenizer=pre_tokenizer)
        can_cache = pre_tokenizer.caches_well and self._reads_chunks_alone and not self.sampling
        if aligned or not can_cache:
            return encode(batch, aligned=aligned)
        cache = self._caches.setdefault((recognize, pre_tokenizer), ChunkCache())
        ids, bounds = cache.encode(batch, encode)
        return Encoded(ids, bounds, lambda: encode(batch, aligned=True).alignment)

    @cached_property
    def _reads_chunks_alone(self) -> bool:
        return rust_pipeline.reads_chunks_alone(self.tokenizer)

    def _encode_within_boundaries(
        self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer, aligned: bool = False
    ) -> Encoded:
        boundaries = self.boundaries(batch, recognize, pre_tokenizer)
        marked, origins = mark(batch, boundaries.cuts)
        encoded = self._run(self._variant(recognize, "marked"), marked.texts, aligned)

        def align() -> Alignment:
            text_of_id = rows_of(encoded.bounds)
            marked_text_starts = marked.bounds[text_of_id]
            text_starts = batch.bounds[text_of_id]
            starts = origins[marked_text_starts + encoded.alignment.starts] - text_starts
            ends = origins[marked_text_starts + encoded.alignment.ends] - text_starts
            return boundaries.align(batch, encoded.bounds, starts, ends)

        return Encoded(encoded.ids, encoded.bounds, align)

    def boundaries(self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer) -> Boundaries:
        """Where the pre-tokenizer cuts the text between this model's added tokens."""
        tokens = self.find_added_tokens(batch, recognize)
        return find_boundaries(batch, pre_tokenizer, tokens.outer_starts, tokens.outer_ends)

    def _run(self, tokenizer: Tokenizer, texts: list[str], aligned: bool) -> Encoded:
        if not self.sampling:
            return _run_in_rust(tokenizer, texts, aligned)
        # The offsets have to come from the same pass as the ids. And Rust has a random generator for each thread,
        # which a fork copies: without a new thread, a data loader's workers would repeat their samples every epoch.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(_run_in_rust, tokenizer, texts, aligned=True).result()

    @cached_property
    def _exact_finder(self) -> TokenFinder | None:
        """A quick way to see that a text has no added token, unless one is matched only after normalizing."""
        tokens = self.added_tokens
        is_exact = self.tokenizer.normalizer is None or not any(token.normalized for token in tokens.values())
        return TokenFinder(tokens) if is_exact else None

    def find_added_tokens(self, batch: TextBatch, recognize: Recognize) -> Matches:
        if self._exact_finder is not None and not self._exact_finder.occurs_in(batch.joined):
            return NO_MATCHES
        found = _run_in_rust(self._variant(recognize, "locator"), batch.texts, aligned=False)
        is_token = found.ids != 0
        if not is_token.any():
            return NO_MATCHES
        ids = self._ids_by_locator_id[recognize][found.ids[is_token]]
        texts = rows_of(found.bounds)[is_token]
        # Rust counts the white space that `lstrip` and `rstrip` take as part of the token.
        starts = batch.bounds[texts] + found.alignment.starts[is_token]
        ends = batch.bounds[texts] + found.alignment.ends[is_token]
        return Matches(ids, texts, starts, ends, outer_starts=starts, outer_ends=ends)

    @cached_property
    def _ids_by_locator_id(self) -> dict[Recognize, Ints]:
        return {recognize: np.array([0, *recognize.among(self.added_tokens)]) for recognize in Recognize}

    def _variant(self, recognize: Recognize, purpose: Purpose) -> Tokenizer:
        if (recognize, purpose) not in self._variants:
            self._variants[recognize, purpose] = self._build_variant(recognize, purpose)
        return self._variants[recognize, purpose]

    def _build_variant(self, recognize: Recognize, purpose: Purpose) -> Tokenizer:
        source = self.tokenizer
        if purpose == "locator":
            return rust_pipeline.token_locator(source, recognize.among(self.added_tokens))
        parts = {"normalizer": rust_pipeline.aligning_normalizer(source)}
        if purpose == "marked":
            parts["pre_tokenizer"] = rust_pipeline.with_boundaries(source)
        tokenizer = rust_pipeline.restricted(source, self.added_tokens, recognize, **parts)
        if self.sampling:
            tokenizer.model = rust_pipeline.sampling_copy(tokenizer.model, self.sampling)
        return tokenizer


def _unpickle(kind: type[RustModel], content: bytes, sampling: float) -> RustModel:
    return kind(rust_pipeline.load(content), sampling)


def _run_in_rust(tokenizer: Tokenizer, texts: list[str], aligned: bool) -> Encoded:
    """Leaving offsets out saves a quarter of the time, so they cost a second pass if they are asked for later."""
    with_offsets = partial(tokenizer.encode_batch, texts, add_special_tokens=False)
    if aligned:
        rows = with_offsets()
        return Encoded(*_ids_of(rows), lambda: _alignment_of(rows))
    ids, bounds = _ids_of(tokenizer.encode_batch_fast(texts, add_special_tokens=False))
    return Encoded(ids, bounds, lambda: _alignment_of(with_offsets()))


def _ids_of(rows: list[Encoding]) -> tuple[Ints, Ints]:
    return flatten([row.ids for row in rows])


def _alignment_of(rows: list[Encoding]) -> Alignment:
    spans = chain.from_iterable(row.offsets for row in rows)
    offsets = np.fromiter(chain.from_iterable(spans), dtype=np.int64)
    words = np.fromiter(chain.from_iterable(row.word_ids for row in rows), dtype=np.int64)
    return Alignment(offsets[0::2], offsets[1::2], words)


def mark(batch: TextBatch, cuts: Ints) -> tuple[TextBatch, Ints]:
    """Put BOUNDARY at each cut. Also returns, for each position in the result, its position in `batch`."""
    if BOUNDARY in batch.joined:  # a cut through the middle keeps the text from spelling a mark of its own
        middles = [match.start() + 1 for match in re.finditer(BOUNDARY, batch.joined)]
        cuts = np.union1d(cuts, np.setdiff1d(middles, batch.bounds))
    places = cuts.repeat(len(BOUNDARY))
    marks = np.tile(to_codes(BOUNDARY), len(cuts))
    joined = from_codes(np.insert(batch.codes, places, marks))
    bounds = batch.bounds + places.searchsorted(batch.bounds)
    origins = np.insert(np.arange(len(batch.joined) + 1), places, places)
    return TextBatch(joined, bounds), origins
