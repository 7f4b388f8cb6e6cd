"""A subword model that the `tokenizers` library runs."""

import re
from collections.abc import Mapping
from functools import cached_property, partial
from itertools import chain, groupby
from typing import Any

import numpy as np
from tokenizers import Tokenizer, decoders

from hf_tokplug.batching.added_tokens import NO_MATCHES, Recognize, TokenFinder
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.batching.template import Template
from hf_tokplug.engines.boundaries import find_boundaries
from hf_tokplug.engines.subwords import rust_pipeline
from hf_tokplug.engines.subwords.chunk_cache import ChunkCache
from hf_tokplug.engines.subwords.rust_pipeline import BOUNDARY
from hf_tokplug.ragged import Ints, flatten, lengths_of, rows_of
from hf_tokplug.splitting.base import PreTokenizer
from hf_tokplug.text.batch import TextBatch, from_codes, to_codes


class RustModel:
    """Rust gets plain texts only. Its settings never change between calls, so threads cannot disturb each other."""

    file_key = "tokenizers_model"
    package = "tokenizers"

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.size = tokenizer.get_vocab_size(with_added_tokens=False)
        self._templates = [rust_pipeline.read_template(tokenizer, pair) for pair in (False, True)]
        self._variants: dict[tuple[Recognize, str], Tokenizer] = {}
        self._caches: dict[tuple[Recognize, PreTokenizer], ChunkCache] = {}
        self._state_when_lent: list[Any] | None = None

    def lend(self) -> Tokenizer:
        """The Rust tokenizer, for a caller. It cannot be made read-only, so from now on it is checked for edits."""
        self._state_when_lent = self._state_when_lent or rust_pipeline.state_of(self.tokenizer)
        return self.tokenizer

    def _check_unedited(self) -> None:
        if self._state_when_lent and self._state_when_lent != rust_pipeline.state_of(self.tokenizer):
            raise ValueError("backend_tokenizer was edited. For that to count, call SubwordTokenizer.wrap on it.")

    @classmethod
    def from_bytes(cls, content: bytes) -> "RustModel":
        try:
            return cls(rust_pipeline.load(content))
        except ValueError as error:
            raise ValueError(f"This is not a tokenizer of the `tokenizers` library: {error}") from None

    def to_bytes(self) -> bytes:
        self._check_unedited()
        return self.tokenizer.to_str().encode()

    def __reduce__(self) -> tuple[Any, ...]:
        # `datasets` would pickle a bound `from_bytes` by value, with globals that differ in each process.
        return _unpickle, (type(self), self.to_bytes())

    def __deepcopy__(self, memo: dict[int, Any]) -> "RustModel":
        return self.with_added_tokens(self.added_tokens)

    @property
    def added_tokens(self) -> dict[int, Any]:
        return dict(sorted(self.tokenizer.get_added_tokens_decoder().items()))

    def with_added_tokens(self, tokens: Mapping[int, Any]) -> "RustModel":
        self._check_unedited()
        tokenizer = rust_pipeline.variant(self.tokenizer, tokens)
        for index, token in tokens.items():
            if (given := tokenizer.token_to_id(token.content)) != index:
                raise ValueError(f"The added token {token.content!r} should have the id {index}, but gets {given}.")
        return type(self)(tokenizer)

    def vocabulary(self) -> dict[str, int]:
        return self.tokenizer.get_vocab(with_added_tokens=False)

    def id_of(self, token: str) -> int | None:
        return self.tokenizer.model.token_to_id(token)

    def token_of(self, index: int) -> str | None:
        return self.tokenizer.id_to_token(index) if 0 <= index < 2**32 else None

    @property
    def has_unknown(self) -> bool:
        return self.id_of("<0x00>") is None and not isinstance(self.tokenizer.decoder, decoders.ByteLevel)

    @property
    def is_random(self) -> bool:
        return bool(getattr(self.tokenizer.model, "dropout", None))

    def template(self, pair: bool) -> Template:
        return self._templates[pair]

    def decode(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        if self._misread_tokens:
            return [self._decode_around_tokens(row, skip_special_tokens) for row in rows]
        if len(rows) == 1:  # without waking the thread pool
            return [self.tokenizer.decode(rows[0], skip_special_tokens=skip_special_tokens)]
        return self.tokenizer.decode_batch(rows, skip_special_tokens=skip_special_tokens)

    @cached_property
    def _misread_tokens(self) -> dict[int, Any]:
        """Added tokens such as "café", whose letters a byte-level decoder takes for bytes."""
        if not isinstance(decoder := self.tokenizer.decoder, decoders.ByteLevel):
            return {}
        tokens = {index: token for index, token in self.added_tokens.items() if index >= self.size or token.special}
        return {index: token for index, token in tokens.items() if decoder.decode([token.content]) != token.content}

    def _decode_around_tokens(self, ids: list[int], skip_special_tokens: bool) -> str:
        parts = []
        for index, run in groupby(ids, lambda index: index if index in self._misread_tokens else -1):
            if (token := self._misread_tokens.get(index)) is None:
                parts.append(self.tokenizer.decode(list(run), skip_special_tokens=skip_special_tokens))
            elif not (token.special and skip_special_tokens):
                parts.append(token.content * len(list(run)))
        return "".join(parts)

    def encode(
        self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer | None, aligned: bool
    ) -> Encoded:
        self._check_unedited()
        if pre_tokenizer is None:
            return self._run(self._variant(recognize, "plain"), batch.texts, aligned)

        encode = partial(self._encode_within_boundaries, recognize=recognize, pre_tokenizer=pre_tokenizer)
        if aligned or not (pre_tokenizer.caches_well and self._reads_chunks_alone):
            return encode(batch, aligned=aligned)
        cache = self._caches.setdefault((recognize, pre_tokenizer), ChunkCache())
        return Encoded(*cache.encode(batch, encode), lambda: encode(batch, aligned=True).alignment)

    @cached_property
    def _reads_chunks_alone(self) -> bool:
        return rust_pipeline.reads_chunks_alone(self.tokenizer)

    def _encode_within_boundaries(
        self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer, aligned: bool = False
    ) -> Encoded:
        boundaries = find_boundaries(batch, pre_tokenizer, *self._locate_added_tokens(batch, recognize))
        marked, origins = _mark(batch, boundaries.cuts)
        encoded = self._run(self._variant(recognize, "marked"), marked.texts, aligned)

        def align() -> Alignment:
            text = rows_of(encoded.bounds)
            starts, ends = (origins[marked.bounds[text] + edge] - batch.bounds[text] for edge in encoded.alignment[:2])
            return boundaries.align(batch, encoded.bounds, starts, ends)

        return Encoded(encoded.ids, encoded.bounds, align)

    def _run(self, tokenizer: Tokenizer, texts: list[str], aligned: bool) -> Encoded:
        return _run_in_rust(tokenizer, texts, aligned)

    @cached_property
    def _exact_finder(self) -> TokenFinder | None:
        """A quick way to see that a text has no added token, unless one is matched only after normalizing."""
        tokens = self.added_tokens
        is_exact = self.tokenizer.normalizer is None or not any(token.normalized for token in tokens.values())
        return TokenFinder(tokens) if is_exact else None

    def _locate_added_tokens(self, batch: TextBatch, recognize: Recognize) -> tuple[Ints, Ints]:
        if self._exact_finder is not None and not self._exact_finder.occurs_in(batch.joined):
            return NO_MATCHES.starts, NO_MATCHES.ends
        found = _run_in_rust(self._variant(recognize, "locator"), batch.texts, aligned=False)
        if not (is_token := found.ids != 0).any():
            return found.ids[:0], found.ids[:0]
        origins = batch.bounds[:-1].repeat(lengths_of(found.bounds))
        return (origins + found.alignment.starts)[is_token], (origins + found.alignment.ends)[is_token]

    def _variant(self, recognize: Recognize, kind: str) -> Tokenizer:
        if (recognize, kind) not in self._variants:
            source, tokens = self.tokenizer, self.added_tokens
            if kind == "locator":
                tokenizer = rust_pipeline.token_locator(source, recognize.among(tokens))
            else:
                parts = {"pre_tokenizer": rust_pipeline.with_boundaries(source)} if kind == "marked" else {}
                tokenizer = rust_pipeline.restricted(source, tokens, recognize, **parts)
            self._variants[recognize, kind] = tokenizer
        return self._variants[recognize, kind]


def _unpickle(kind: type[RustModel], content: bytes) -> RustModel:
    return kind.from_bytes(content)


def _run_in_rust(tokenizer: Tokenizer, texts: list[str], aligned: bool) -> Encoded:
    """Leaving offsets out saves a quarter of the time, so they cost a second pass if they are asked for later."""

    def with_offsets() -> list[Any]:
        return tokenizer.encode_batch(texts, add_special_tokens=False)

    # With BPE dropout a second pass would give other tokens.
    first_pass = with_offsets() if aligned or getattr(tokenizer.model, "dropout", None) else None
    encodings = first_pass or tokenizer.encode_batch_fast(texts, add_special_tokens=False)

    def align() -> Alignment:
        rows = first_pass or with_offsets()
        offsets = np.fromiter(chain.from_iterable(chain.from_iterable(row.offsets for row in rows)), dtype=np.int64)
        words = np.fromiter(chain.from_iterable(row.word_ids for row in rows), dtype=np.int64)
        return Alignment(offsets[0::2], offsets[1::2], words)

    return Encoded(*flatten([encoding.ids for encoding in encodings]), align)


def _mark(batch: TextBatch, cuts: Ints) -> tuple[TextBatch, Ints]:
    """Put BOUNDARY at each cut. Also returns, for each position in the result, its position in `batch`."""
    if BOUNDARY in batch.joined:  # a cut through the middle keeps the text from spelling a mark of its own
        middles = [match.start() + 1 for match in re.finditer(BOUNDARY, batch.joined)]
        cuts = np.union1d(cuts, np.setdiff1d(middles, batch.bounds))
    places = cuts.repeat(len(BOUNDARY))
    codes = np.insert(batch.codes, places, np.tile(to_codes(BOUNDARY), len(cuts)))
    marked = TextBatch(from_codes(codes), batch.bounds + places.searchsorted(batch.bounds))
    return marked, np.insert(np.arange(len(batch.joined) + 1), places, places)
