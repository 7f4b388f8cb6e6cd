"""A SentencePiece model, run by sentencepiece itself: a conversion to `tokenizers` gives other ids on some text."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain, groupby
from typing import Any

import numpy as np
from sentencepiece import SentencePieceProcessor

from hf_tokplug.batching.added_tokens import NO_MATCHES, Recognize, TokenFinder, as_added_token
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.engines.boundaries import find_boundaries
from hf_tokplug.ragged import Ints, flatten, lengths_of, rows_of
from hf_tokplug.splitting.base import PreTokenizer
from hf_tokplug.splitting.character_classes import WhitespaceSplitter
from hf_tokplug.text.batch import TextBatch

# Protocol buffers merge when joined. Appended to a model, these bytes set in its normalizer_spec (field 3):
# precompiled_charsmap (2) to nothing, add_dummy_prefix (3) and remove_extra_whitespaces (4) to false.
_NO_NORMALIZATION = b"\x1a\x06\x12\x00\x18\x00\x20\x00"


class SentencePieceModel:
    """A text with boundaries is normalized whole and then cut, so a boundary adds no "▁" that the text lacked."""

    file_key = "sentencepiece_model"
    package = "sentencepiece"
    is_random = False

    def __init__(self, processor: SentencePieceProcessor, added_tokens: Mapping[int, Any] | None = None) -> None:
        self.processor = processor
        self.size = processor.get_piece_size()
        self.added_tokens = self._control_pieces() if added_tokens is None else dict(added_tokens)
        self._finders = {recognize: TokenFinder(recognize.among(self.added_tokens)) for recognize in Recognize}

    @classmethod
    def from_bytes(cls, content: bytes) -> "SentencePieceModel":
        processor = SentencePieceProcessor()
        try:
            processor.load_from_serialized_proto(content)
        except (RuntimeError, ValueError):
            raise ValueError("This is not a SentencePiece model: sentencepiece cannot read it.") from None
        return cls(processor)

    def to_bytes(self) -> bytes:
        return self.processor.serialized_model_proto()

    def __reduce__(self) -> tuple[Any, ...]:
        return SentencePieceModel, (self.processor, self.added_tokens)

    def with_added_tokens(self, tokens: Mapping[int, Any]) -> "SentencePieceModel":
        for expected, index in enumerate(sorted(index for index in tokens if index >= self.size), start=self.size):
            if index != expected:
                content = tokens[index].content
                raise ValueError(f"The added token {content!r} should have the id {index}, but gets {expected}.")
        return SentencePieceModel(self.processor, tokens)

    def named_tokens(self) -> dict[str, str]:
        ids = {name: getattr(self.processor, f"{name}_id")() for name in ("unk", "bos", "eos", "pad")}
        return {f"{name}_token": self.processor.id_to_piece(index) for name, index in ids.items() if index >= 0}

    def _control_pieces(self) -> dict[int, Any]:
        ids = list(range(self.size))
        is_special = np.logical_or(self.processor.is_control(ids), self.processor.is_unknown(ids))
        return {i: as_added_token(self.processor.id_to_piece(i), True) for i in np.flatnonzero(is_special).tolist()}

    def vocabulary(self) -> dict[str, int]:
        return {piece: index for index, piece in enumerate(self.processor.id_to_piece(list(range(self.size))))}

    def id_of(self, token: str) -> int | None:
        index = self.processor.piece_to_id(token)
        return index if self.processor.id_to_piece(index) == token else None

    def token_of(self, index: int) -> str | None:
        return self.processor.id_to_piece(index) if 0 <= index < self.size else None

    @property
    def has_unknown(self) -> bool:
        return self.id_of("<0x00>") is None

    def template(self, pair: bool) -> None:
        return None

    def decode(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        silent = {index for index, token in self.added_tokens.items() if token.special and skip_special_tokens}
        return [self._decode_row([index for index in row if index not in silent]) for row in rows]

    def _decode_row(self, ids: list[int]) -> str:
        parts: list[str] = []
        for is_added, run in groupby(ids, self.added_tokens.__contains__):
            if is_added:
                parts += [self.added_tokens[index].content for index in run]
            else:  # only the space at the very start is one that the normalizer added
                known = [index for index in run if index < self.size]
                parts.append((self._verbatim if parts else self.processor).decode(known))
        return "".join(parts)

    @cached_property
    def _verbatim(self) -> SentencePieceProcessor:
        return SentencePieceProcessor(model_proto=self.to_bytes() + _NO_NORMALIZATION)

    def encode(
        self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer | None, aligned: bool
    ) -> Encoded:
        matches = self._finders[recognize].find(batch) or NO_MATCHES
        tokens = matches.outer_starts, matches.outer_ends
        if pre_tokenizer is None and matches is NO_MATCHES:
            ids, bounds = _encode(self.processor, batch.texts)

            def align_whole() -> Alignment:
                words = find_boundaries(batch, WhitespaceSplitter(), *tokens)
                return words.align(batch, bounds, *_offsets(self.processor, batch.texts))

            return Encoded(ids, bounds, align_whole)

        boundaries = find_boundaries(batch, pre_tokenizer or WhitespaceSplitter(), *tokens)
        cuts = np.concatenate([batch.bounds, *tokens, boundaries.cuts if pre_tokenizer else boundaries.cuts[:0]])
        edges = np.unique(cuts)
        normalized, origins = self._normalize(batch)
        # Each text has one more origin than characters, for its end.
        is_character = np.ones(len(origins), dtype=bool)
        is_character[normalized.bounds[1:] + np.arange(len(batch))] = False
        pieces = TextBatch(normalized.joined, origins[is_character].searchsorted(edges))
        texts, token_pieces = list(pieces.texts), edges.searchsorted(matches.outer_starts)
        for piece in token_pieces.tolist():
            texts[piece] = ""
        ids, piece_bounds = _encode(self._verbatim, texts)
        places = piece_bounds[token_pieces]
        bounds = piece_bounds[edges.searchsorted(batch.bounds)] + matches.starts.searchsorted(batch.bounds)

        def align() -> Alignment:
            piece = rows_of(piece_bounds)
            text = batch.bounds.searchsorted(edges[piece], side="right") - 1
            starts, ends = (
                np.minimum(origins[pieces.bounds[piece] + offsets + text], edges[piece + 1])
                for offsets in _offsets(self._verbatim, texts)
            )
            first = batch.bounds[:-1].repeat(lengths_of(bounds))
            starts, ends = np.insert(starts, places, matches.starts), np.insert(ends, places, matches.ends)
            return boundaries.align(batch, bounds, starts - first, ends - first)

        return Encoded(np.insert(ids, places, matches.ids), bounds, align)

    def _normalize(self, batch: TextBatch) -> tuple[TextBatch, Ints]:
        """The normalized texts, and where in `batch` each of their characters, and each text's end, comes from."""
        results = self.processor.normalize(batch.texts, with_offsets=True)
        origins, bounds = flatten([offsets or [0] for _, offsets in results])
        return TextBatch.of(text for text, _ in results), origins + batch.bounds[rows_of(bounds)]


def _encode(processor: SentencePieceProcessor, texts: list[str]) -> tuple[Ints, Ints]:
    return flatten(processor.encode(texts) if len(texts) > 1 else [processor.encode(text) for text in texts])


def _offsets(processor: SentencePieceProcessor, texts: list[str]) -> tuple[Ints, Ints]:
    results = processor.encode(texts, return_type="offset_mapping") if texts else []
    offsets, _ = flatten([list(chain.from_iterable(result["offsets"])) for result in results])
    return offsets[0::2], offsets[1::2]
