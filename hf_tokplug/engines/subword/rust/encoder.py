"""From texts to the ids of a `tokenizers.Tokenizer`, within the boundaries of a pre-tokenizer if there is one."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from typing import Literal, TypeAlias

import numpy as np
from tokenizers import Encoding, Tokenizer

from hf_tokplug.batching.added_tokens import NO_MATCHES, AddedTokens, Matches, Recognize, TokenFinder
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.ragged import Ints, bounds_of, rows_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.boundaries import find_boundaries
from hf_tokplug.engines.subword.compiled.encoder import CompiledEncoder, compile_encoder
from hf_tokplug.engines.subword.compiled.models import ModelCompiler
from hf_tokplug.engines.subword.compiled.post_processing import trim_offsets
from hf_tokplug.engines.subword.marks import BOUNDARY, mark
from hf_tokplug.engines.subword.rust.chunk_cache import ChunkCache
from hf_tokplug.engines.subword.tokenizer_json import variants
from hf_tokplug.engines.subword.tokenizer_json.parts import list_steps
from hf_tokplug.pretokenizers.base import PreTokenizer

# What a variant of the tokenizer is for: texts as they are, texts with boundary marks, or finding added tokens.
Purpose: TypeAlias = Literal["plain", "marked", "locator"]


class RustEncoder:
    """Each way to encode has its own kernel, or else its own variant of the tokenizer. Threads can share both."""

    def __init__(
        self, tokenizer: Tokenizer, added_tokens: AddedTokens, sampling: float, compiler: ModelCompiler
    ) -> None:
        self.tokenizer = tokenizer
        self.added_tokens = added_tokens
        self.sampling = sampling
        self._compiler = compiler
        self._compiled: dict[tuple[Recognize, Purpose], CompiledEncoder | None] = {}
        self._variants: dict[tuple[Recognize, Purpose], Tokenizer] = {}
        self._caches: dict[tuple[Recognize, PreTokenizer], ChunkCache] = {}

    def encode(
        self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer | None, aligned: bool
    ) -> Encoded:
        if pre_tokenizer is None:
            return self._run(recognize, "plain", batch.texts, aligned)

        encode = partial(self._encode_within_boundaries, recognize=recognize, pre_tokenizer=pre_tokenizer)
        can_cache = pre_tokenizer.caches_well and self._reads_chunks_alone and not self.sampling
        if aligned or not can_cache:
            return encode(batch, aligned=aligned)
        cache = self._caches.setdefault((recognize, pre_tokenizer), ChunkCache())
        ids, bounds = cache.encode(batch, encode)
        return Encoded(ids, bounds, lambda: encode(batch, aligned=True).alignment)

    @cached_property
    def _reads_chunks_alone(self) -> bool:
        return variants.reads_chunks_alone(self.tokenizer)

    def _encode_within_boundaries(
        self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer, aligned: bool = False
    ) -> Encoded:
        boundaries = find_boundaries(batch, pre_tokenizer, self.find_added_tokens(batch, recognize))
        marked, origins = mark(batch, boundaries.cuts)
        encoded = self._run(recognize, "marked", marked.texts, aligned)

        def align() -> Alignment:
            text_of_id = rows_of(encoded.bounds)
            marked_text_starts = marked.bounds[text_of_id]
            text_starts = batch.bounds[text_of_id]
            starts = origins[marked_text_starts + encoded.alignment.starts] - text_starts
            ends = origins[marked_text_starts + encoded.alignment.ends] - text_starts
            return boundaries.align(batch, encoded.bounds, starts, ends)

        return Encoded(encoded.ids, encoded.bounds, align)

    def get_compiled(self, recognize: Recognize, purpose: Purpose) -> CompiledEncoder | None:
        """Return None if Rust has to run this variant."""
        if (recognize, purpose) not in self._compiled:
            self._compiled[recognize, purpose] = self._compile(recognize, purpose)
        return self._compiled[recognize, purpose]

    def _compile(self, recognize: Recognize, purpose: Purpose) -> CompiledEncoder | None:
        if self.sampling:
            return None
        if purpose == "marked":
            variants.check_keeps_boundaries(self.tokenizer)
        boundary = BOUNDARY if purpose == "marked" else ""
        if recognize is Recognize.ALL:
            return compile_encoder(self.tokenizer, self._compiler, boundary=boundary, corrects_offsets=True)
        restricted = variants.restrict(self.tokenizer, self.added_tokens, recognize)
        return compile_encoder(restricted, ModelCompiler(restricted.model), boundary=boundary, corrects_offsets=True)

    def _run(self, recognize: Recognize, purpose: Purpose, texts: list[str], aligned: bool) -> Encoded:
        compiled = self.get_compiled(recognize, purpose)
        if compiled is None:
            return self._run_variant(self._get_variant(recognize, purpose), texts, aligned)
        encoded = compiled.encode(texts, split_special_tokens=recognize is not Recognize.ALL, aligned=aligned)
        for step in self._trimming_steps:
            encoded = trim_offsets(encoded, self.tokenizer.id_to_token, step["add_prefix_space"], by_window=False)
        return encoded

    @cached_property
    def _trimming_steps(self) -> list[JsonObject]:
        """Rust's post-processor trims offsets even where it adds no special tokens."""
        return [step for step in list_steps(self.tokenizer, "post_processor") if step.get("trim_offsets")]

    def _run_variant(self, tokenizer: Tokenizer, texts: list[str], aligned: bool) -> Encoded:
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
        found = _run_in_rust(self._get_variant(recognize, "locator"), batch.texts, aligned=False)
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
        """The locator numbers the tokens from 1."""
        return {recognize: np.array([0, *recognize.among(self.added_tokens)]) for recognize in Recognize}

    def _get_variant(self, recognize: Recognize, purpose: Purpose) -> Tokenizer:
        if (recognize, purpose) not in self._variants:
            self._variants[recognize, purpose] = self._build_variant(recognize, purpose)
        return self._variants[recognize, purpose]

    def _build_variant(self, recognize: Recognize, purpose: Purpose) -> Tokenizer:
        source = self.tokenizer
        if purpose == "locator":
            return variants.build_token_locator(source, recognize.among(self.added_tokens))
        parts = {"normalizer": variants.correct_offsets(source.normalizer)}
        if purpose == "marked":
            parts["pre_tokenizer"] = variants.split_at_boundaries(source)
        tokenizer = variants.restrict(source, self.added_tokens, recognize, **parts)
        if self.sampling:
            tokenizer.model = variants.copy_for_sampling(tokenizer.model, self.sampling)
        return tokenizer


def _run_in_rust(tokenizer: Tokenizer, texts: list[str], aligned: bool) -> Encoded:
    """Encode in Rust. Leaving offsets out saves a quarter of the time, and costs a second pass if they are read."""
    with_offsets = partial(tokenizer.encode_batch, texts, add_special_tokens=False)
    if aligned:
        rows = with_offsets()
        ids, bounds = _read_ids(rows)
        return Encoded(ids, bounds, lambda: _read_alignment(rows))
    ids, bounds = _read_ids(tokenizer.encode_batch_fast(texts, add_special_tokens=False))
    return Encoded(ids, bounds, lambda: _read_alignment(with_offsets()))


def _read_ids(rows: list[Encoding]) -> tuple[Ints, Ints]:
    bounds = bounds_of(list(map(len, rows)))
    ids = chain.from_iterable(row.ids for row in rows)  # one row's list at a time
    return np.fromiter(ids, dtype=np.int64, count=int(bounds[-1])), bounds


def _read_alignment(rows: list[Encoding]) -> Alignment:
    spans = chain.from_iterable(row.offsets for row in rows)
    offsets = np.fromiter(chain.from_iterable(spans), dtype=np.int64)
    words = np.fromiter(chain.from_iterable(row.word_ids for row in rows), dtype=np.int64)
    return Alignment(offsets[0::2], offsets[1::2], words)
