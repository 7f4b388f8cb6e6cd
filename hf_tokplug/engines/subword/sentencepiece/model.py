"""A SentencePiece model, run by sentencepiece itself: a conversion to `tokenizers` gives other ids on some text."""

import random
from collections.abc import Callable
from functools import cached_property
from itertools import chain, groupby
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias

import numpy as np
from sentencepiece import SentencePieceProcessor, set_random_generator_seed
from tokenizers import AddedToken

from hf_tokplug.batching.added_tokens import NO_MATCHES, AddedTokens, Matches, Recognize, TokenFinder, as_added_token
from hf_tokplug.batching.encoded import Alignment, Encoded
from hf_tokplug.core.files import JsonObject
from hf_tokplug.core.ragged import Ints, flatten, rows_of
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.boundaries import find_boundaries
from hf_tokplug.engines.subword.sentencepiece.dropped_characters import Blanks
from hf_tokplug.pretokenizers.base import PreTokenizer
from hf_tokplug.pretokenizers.character_classes import WhitespaceSplitter

if TYPE_CHECKING:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

# Protocol buffers merge when joined. Appended to a model, these bytes set in its normalizer_spec (field 3):
# precompiled_charsmap (2) to nothing, add_dummy_prefix (3) and remove_extra_whitespaces (4) to false.
_NO_NORMALIZATION = b"\x1a\x06\x12\x00\x18\x00\x20\x00"
_ALGORITHMS = {1: "Unigram", 2: "BPE", 3: "word", 4: "char"}  # by the file's model_type
# A normalized text, and the index in the original of each of its characters and of its end.
_Normalized: TypeAlias = tuple[str, list[int]]


class _Pieces(NamedTuple):
    """The ids that sentencepiece gives some texts, end to end."""

    ids: Ints
    bounds: Ints
    offsets: Callable[[], tuple[Ints, Ints]]  # the starts and the ends, within each text


class SentencePieceModel:
    """A SentencePiece model with our added tokens.

    Where added tokens or a pre-tokenizer cut a text, it is normalized whole and cut afterwards. Normalizing each part
    alone would put a "▁" before it that the text did not have.
    """

    file_key = "sentencepiece_model"
    package = "sentencepiece"

    def __init__(
        self,
        processor: SentencePieceProcessor,
        added_tokens: AddedTokens | None = None,
        sampling: float = 0.0,
        drops_final_space: bool = False,
    ) -> None:
        self.processor = processor
        self.sampling = sampling
        self.drops_final_space = drops_final_space  # only a folder of format 1 or 2 turns it on
        self.size = processor.get_piece_size()
        self.added_tokens = self._list_control_pieces() if added_tokens is None else dict(added_tokens)
        self._finders = {recognize: TokenFinder(recognize.among(self.added_tokens)) for recognize in Recognize}

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        processor = SentencePieceProcessor()
        try:
            processor.load_from_serialized_proto(content)
        except (RuntimeError, ValueError):
            raise ValueError("This is not a SentencePiece model: sentencepiece cannot read it.") from None
        return cls(processor)

    def to_bytes(self) -> bytes:
        return self.processor.serialized_model_proto()

    def to_proto(self) -> "ModelProto":
        """Parse the model's file, with the settings that the processor does not show."""
        from sentencepiece.sentencepiece_model_pb2 import ModelProto  # loads protobuf, which encoding does not need

        return ModelProto.FromString(self.to_bytes())

    def __reduce__(self) -> tuple[object, ...]:
        return SentencePieceModel, (self.processor, self.added_tokens, self.sampling, self.drops_final_space)

    @cached_property
    def algorithm(self) -> str:
        return _ALGORITHMS[self.to_proto().trainer_spec.model_type]

    @cached_property
    def has_space_suffix(self) -> bool:
        """Whether "▁" ends a word and does not start it."""
        return self.to_proto().trainer_spec.treat_whitespace_as_suffix

    def check_takes_pre_tokenizer(self) -> None:
        if self.has_space_suffix and not self.drops_final_space:  # an earlier release allowed it
            raise ValueError(
                "This model's pieces end in a space (treat_whitespace_as_suffix), which a pre-tokenizer would cut off "
                "from every word. Wrap it without one."
            )

    def with_added_tokens(self, tokens: AddedTokens) -> Self:
        new_ids = sorted(index for index in tokens if index >= self.size)
        for expected, index in enumerate(new_ids, start=self.size):
            if index != expected:
                content = tokens[index].content
                raise ValueError(f"The added token {content!r} should have the id {index}, but gets {expected}.")
        return type(self)(self.processor, tokens, self.sampling, self.drops_final_space)

    def with_sampling(self, sampling: float) -> Self:
        return type(self)(self.processor, self.added_tokens, sampling, self.drops_final_space)

    def find_special_token_roles(self) -> dict[str, str]:
        """List the pieces that the model gives a role, by transformers' names for the roles."""
        ids = {role: getattr(self.processor, f"{role}_id")() for role in ("unk", "bos", "eos", "pad")}
        return {f"{role}_token": self.processor.id_to_piece(index) for role, index in ids.items() if index >= 0}

    def _list_control_pieces(self) -> dict[int, AddedToken]:
        all_ids = list(range(self.size))
        is_special = np.logical_or(self.processor.is_control(all_ids), self.processor.is_unknown(all_ids))
        ids = np.flatnonzero(is_special).tolist()
        return {index: as_added_token(self.processor.id_to_piece(index), special=True) for index in ids}

    def vocabulary(self) -> dict[str, int]:
        pieces = self.processor.id_to_piece(list(range(self.size)))
        return {piece: index for index, piece in enumerate(pieces)}

    def id_of(self, token: str) -> int | None:
        index = self.processor.piece_to_id(token)
        return index if self.processor.id_to_piece(index) == token else None

    def token_of(self, index: int) -> str | None:
        return self.processor.id_to_piece(index) if 0 <= index < self.size else None

    @property
    def has_unknown(self) -> bool:
        return self.id_of("<0x00>") is None

    @property
    def templates(self) -> None:
        return None

    def normalize(self, text: str) -> str:
        return self.processor.normalize(text)

    @cached_property
    def _without_normalizer(self) -> SentencePieceProcessor:
        """The processor for the parts of a text, which have been normalized already."""
        return SentencePieceProcessor(model_proto=self.to_bytes() + _NO_NORMALIZATION)

    # Decoding.

    def decode(self, rows: list[list[int]], skip_special_tokens: bool) -> list[str]:
        silent = {index for index, token in self.added_tokens.items() if token.special and skip_special_tokens}
        return [self._decode_row([index for index in row if index not in silent]) for row in rows]

    def _decode_row(self, ids: list[int]) -> str:
        parts: list[str] = []
        for is_added, run in groupby(ids, self.added_tokens.__contains__):
            if is_added:
                parts += [self.added_tokens[index].content for index in run]
            else:
                known = [index for index in run if index < self.size]
                parts.append(self._choose_decoder(parts).decode(known))
        return "".join(parts)

    def join_tokens(self, tokens: list[str]) -> str:
        added = {token.content for token in self.added_tokens.values()}
        parts: list[str] = []
        for is_added, run in groupby(tokens, added.__contains__):
            pieces = list(run)
            parts.append("".join(pieces) if is_added else self._choose_decoder(parts).decode(pieces))
        return "".join(parts)

    def as_whole_words(self) -> dict[str, str]:
        return {}  # a space beside an added token has its own "▁"

    def _choose_decoder(self, parts: list[str]) -> SentencePieceProcessor:
        """Choose a processor that drops a leading space only at the start of a text, where the normalizer added it."""
        return self._without_normalizer if parts else self.processor

    # Encoding.

    def find_added_tokens(self, batch: TextBatch, recognize: Recognize) -> Matches:
        return self._finders[recognize].find(batch)

    def encode(
        self, batch: TextBatch, recognize: Recognize, pre_tokenizer: PreTokenizer | None, aligned: bool
    ) -> Encoded:
        tokens = self.find_added_tokens(batch, recognize)
        if pre_tokenizer is None and tokens is NO_MATCHES:
            return self._encode_whole(batch)
        return self._encode_in_parts(batch, tokens, pre_tokenizer)

    def _encode_whole(self, batch: TextBatch) -> Encoded:
        found = self._run(self.processor, batch.texts)

        def align() -> Alignment:
            text_starts = batch.bounds[rows_of(found.bounds)]
            starts, ends = found.offsets()
            starts, ends = self._blanks.trim(batch.codes, starts + text_starts, ends + text_starts)
            words = find_boundaries(batch, WhitespaceSplitter())
            return words.align(batch, found.bounds, starts - text_starts, ends - text_starts)

        return Encoded(found.ids, found.bounds, align)

    def _encode_in_parts(self, batch: TextBatch, tokens: Matches, pre_tokenizer: PreTokenizer | None) -> Encoded:
        """Cut the normalized texts around the added tokens and at the pre-tokenizer's boundaries."""
        words = find_boundaries(batch, pre_tokenizer or WhitespaceSplitter(), tokens)
        cuts = [batch.bounds, tokens.outer_starts, tokens.outer_ends]
        if pre_tokenizer is not None:
            cuts.append(words.cuts)
        edges = np.unique(np.concatenate(cuts))
        normalized = self.processor.normalize(batch.texts, with_offsets=True)
        if self.drops_final_space:
            for index in range(len(batch)) if pre_tokenizer is not None else set(tokens.texts.tolist()):
                normalized[index] = _drop_final_space(batch.texts[index], *normalized[index])
        parts, origins = _cut_normalized(batch, normalized, edges)

        # An added token's part gives no pieces, and the token's id goes in their place.
        part_of_token = edges.searchsorted(tokens.outer_starts)
        texts = list(parts.texts)
        for part in part_of_token.tolist():
            texts[part] = ""
        found = self._run(self._without_normalizer, texts)
        token_indices = found.bounds[part_of_token]
        pieces_before_text = found.bounds[edges.searchsorted(batch.bounds)]
        tokens_before_text = tokens.starts.searchsorted(batch.bounds)
        bounds = pieces_before_text + tokens_before_text

        def align() -> Alignment:
            part_of_piece = rows_of(found.bounds)
            text_of_piece = batch.bounds.searchsorted(edges[part_of_piece], side="right") - 1
            first_origins = parts.bounds[part_of_piece] + text_of_piece  # each text before has an origin for its end
            part_ends = edges[part_of_piece + 1]
            starts_in_part, ends_in_part = found.offsets()
            starts = np.minimum(origins[first_origins + starts_in_part], part_ends)
            ends = np.minimum(origins[first_origins + ends_in_part], part_ends)
            starts, ends = self._blanks.trim(batch.codes, starts, ends)

            text_starts = batch.bounds[rows_of(bounds)]
            starts = np.insert(starts, token_indices, tokens.starts) - text_starts
            ends = np.insert(ends, token_indices, tokens.ends) - text_starts
            return words.align(batch, bounds, starts, ends)

        return Encoded(np.insert(found.ids, token_indices, tokens.ids), bounds, align)

    @cached_property
    def _blanks(self) -> Blanks:
        return Blanks(self.processor)

    def _run(self, processor: SentencePieceProcessor, texts: list[str]) -> _Pieces:
        if self.sampling:
            samples = _sample(processor, texts, self.sampling)
            ids, bounds = flatten([sample["ids"] for sample in samples])
            return _Pieces(ids, bounds, lambda: _collect_offsets(samples))
        # A list wakes the thread pool, which one text would notice.
        rows = processor.encode(texts) if len(texts) > 1 else [processor.encode(text) for text in texts]
        ids, bounds = flatten(rows)
        return _Pieces(ids, bounds, lambda: _collect_offsets(_encode_with_offsets(processor, texts)))


def _cut_normalized(batch: TextBatch, normalized: list[_Normalized], edges: Ints) -> tuple[TextBatch, Ints]:
    """Cut the normalized texts at `edges`, which index `batch`. Also give all their offsets as indexes of `batch`."""
    joined = "".join(text for text, _ in normalized)
    origins, bounds = flatten([offsets or [0] for _, offsets in normalized])
    origins += batch.bounds[rows_of(bounds)]
    # With treat_whitespace_as_suffix, the last "▁" comes from the text's end, which is where the next text starts.
    last_characters = batch.bounds[1:][rows_of(bounds)] - 1
    origins_of_characters = np.delete(np.minimum(origins, last_characters), bounds[1:] - 1)
    return TextBatch(joined, origins_of_characters.searchsorted(edges)), origins


def _drop_final_space(original: str, text: str, offsets: list[int]) -> _Normalized:
    """Remove the "▁" that treat_whitespace_as_suffix appends to a text.

    The releases that wrote formats 1 and 2 lost it whenever a pre-tokenizer or an added token cut the text. A model
    that was trained with such a folder has seen those ids, so the folder goes on giving them.
    """
    is_appended = text and offsets[-2] == len(original)
    return (text[:-1], offsets[:-1]) if is_appended else (text, offsets)


def _sample(processor: SentencePieceProcessor, texts: list[str], alpha: float) -> list[JsonObject]:
    """Draw one split of each text, with its offsets. For BPE, sentencepiece reads `alpha` as the dropout."""
    # Every call, and every thread within one, starts from the process's seed, and would repeat the same samples.
    set_random_generator_seed(random.getrandbits(31))
    return _encode_with_offsets(processor, texts, enable_sampling=True, alpha=alpha, nbest_size=-1, num_threads=1)


def _encode_with_offsets(processor: SentencePieceProcessor, texts: list[str], **options: float) -> list[JsonObject]:
    return processor.encode(texts, return_type="offset_mapping", **options) if texts else []


def _collect_offsets(results: list[JsonObject]) -> tuple[Ints, Ints]:
    spans = chain.from_iterable(result["offsets"] for result in results)
    offsets = np.fromiter(chain.from_iterable(spans), dtype=np.int64)
    return offsets[0::2], offsets[1::2]
