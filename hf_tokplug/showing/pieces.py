"""Cutting a text into the pieces that are drawn. The terminal, the notebook, the live page and the report all use this.

A piece is usually one token. But a browser or a terminal cannot colour half of a character, so the tokens that share a
grapheme cluster make one piece. Text that no token covers is a piece without tokens.
"""

from collections.abc import Iterator
from functools import cache
from itertools import groupby, repeat
from typing import NamedTuple

import numpy as np

from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.core.display import visible, visible_alone
from hf_tokplug.core.graphemes import cluster_starts
from hf_tokplug.core.ragged import Flags, Ints, bounds_of, unflatten
from hf_tokplug.core.text_batch import TextBatch, from_codes
from hf_tokplug.showing.lost_characters import find_dropped, find_lost
from hf_tokplug.showing.view import Spans, TokenizerView


class Position(NamedTuple):
    """What a model reads in one step: one token, or all the ids of a hashed word or character."""

    ids: tuple[int, ...]
    tokens: tuple[str, ...]
    buckets: tuple[int, ...]  # empty unless the tokenizer hashes
    is_unknown: bool


class Run(NamedTuple):
    """A part of a piece that is drawn in one style. Its text is safe to print."""

    text: str
    is_lost: bool
    is_escape: bool  # such as \n for a line break


class Piece(NamedTuple):
    """A span of a text, with the positions that it becomes."""

    text: str
    positions: tuple[Position, ...]
    lost: tuple[int, ...]  # the offsets in `text` of the characters that the model never sees

    @property
    def label(self) -> str:
        """The token to draw after the text, where the text does not show it: a lone word marker, or `[UNK]`."""
        unseen = [position for position in self.positions if position.is_unknown or not self.text]
        return visible(unseen[0].tokens[0]) if unseen else ""

    def split_runs(self) -> Iterator[Run]:
        """Set apart what is lost and what has to be escaped.

        An invisible character is escaped only if it is lost or is the whole piece. Elsewhere it does its job, as the
        joiner in an emoji does.
        """
        lost = set(self.lost)
        for is_lost, offsets in groupby(range(len(self.text)), lost.__contains__):
            show = visible_alone if is_lost or len(self.text) == 1 else visible
            text = "".join(self.text[offset] for offset in offsets)
            escaped = {one for one in text if not one.isprintable() and show(one) != one}
            for is_escape, run in groupby(text, escaped.__contains__):
                yield Run(show("".join(run)), is_lost, is_escape)


class Tokenization(NamedTuple):
    """One text under one tokenizer."""

    pieces: list[Piece]
    positions: list[Position]
    lost: str  # the characters that the model never sees


def cut_into_pieces(view: TokenizerView, text: str) -> Tokenization:
    """Tokenize a text, without the template's special tokens, and cut it where its positions end.

    The pieces' texts add up to the text. Only a tokenizer without offsets gives its token strings instead.

    >>> pieces = cut_into_pieces(TokenizerView("bytes"), "né").pieces
    >>> [(piece.text, len(piece.positions)) for piece in pieces]
    [('n', 1), ('é', 2)]
    """
    batch = TextBatch.of([text])
    encoded = view.encode(batch)
    positions = _list_positions(view, encoded.ids)
    is_lost = find_lost(view, batch, encoded)
    lost = from_codes(batch.codes[is_lost])
    if not view.has_offsets:
        pieces = [Piece("" if one.is_unknown else one.tokens[0], (one,), ()) for one in positions]
        return Tokenization(pieces, positions, lost)

    spans = _find_spans_despite_loss(view, batch, encoded) if lost else view.find_position_spans(batch, encoded)
    text_bounds, position_bounds = _find_cuts(batch, _shrink_markers(view, spans, positions))
    columns = (
        unflatten(batch.joined, text_bounds),
        unflatten(tuple(positions), position_bounds),
        _list_lost_offsets(is_lost, text_bounds) if lost else repeat(()),
    )
    return Tokenization(list(map(Piece, *columns)), positions, lost)


def _list_positions(view: TokenizerView, ids: Ints) -> list[Position]:
    """Group the ids by position. Most positions of a long text are repeats, so each is described only once."""
    bounds = np.append(np.flatnonzero(view.starts_position(ids)), len(ids))
    ids_by_position = unflatten(tuple(ids.tolist()), bounds)
    distinct = list(dict.fromkeys(ids_by_position))
    buckets: list[tuple[int, ...]] = [()] * len(distinct)
    if view.hashed_engine is not None and distinct:
        all_buckets, bucket_bounds = view.hashed_engine.buckets(np.concatenate(distinct))
        buckets = unflatten(tuple(all_buckets.tolist()), bucket_bounds)
    token_of = cache(view.tokenizer.convert_ids_to_tokens)
    described = {
        own_ids: Position(own_ids, tuple(map(token_of, own_ids)), own_buckets, own_ids[0] == view.unknown_id)
        for own_ids, own_buckets in zip(distinct, buckets, strict=True)
    }
    return list(map(described.__getitem__, ids_by_position))


def _find_spans_despite_loss(view: TokenizerView, batch: TextBatch, encoded: Encoded) -> Spans:
    """Find each position's characters in a text of which the tokenizer may drop some.

    After a dropped character, the `tokenizers` library can give offsets that are too small. If the text without such
    characters has the same ids, its offsets are the right ones.
    """
    kept = np.flatnonzero(~find_dropped(view, batch.codes))
    if 0 < len(kept) < len(batch.codes):
        rest = TextBatch.of([from_codes(batch.codes[kept])])
        encoded_rest = view.encode(rest)
        if np.array_equal(encoded_rest.ids, encoded.ids):
            starts, ends = view.find_position_spans(rest, encoded_rest)
            starts = np.append(kept, len(batch.codes))[starts]
            return Spans(starts, np.maximum(starts, np.append(0, kept + 1)[ends]))
    return view.find_position_spans(batch, encoded)


def _shrink_markers(view: TokenizerView, spans: Spans, positions: list[Position]) -> Spans:
    """Give an empty span to each token that only marks the edge of a word.

    XLM-R reads すべての as `▁` and `すべての`, and gives the `▁` the offsets of す, as if both shared す.
    """
    starts, ends = spans.starts.copy(), spans.ends.copy()
    overlaps_next = np.append(ends[:-1] > starts[1:], False)
    overlapping = np.flatnonzero(overlaps_next | np.roll(overlaps_next, 1)).tolist()

    @cache
    def is_marker(ids: tuple[int, ...]) -> bool:
        return not view.decode(np.array(ids), bounds_of([len(ids)]))[0].strip()

    for index in overlapping:
        if is_marker(positions[index].ids):
            starts[index] = ends[index] = starts[index] if overlaps_next[index] else ends[index]
    return Spans(starts, ends)


def _find_cuts(batch: TextBatch, spans: Spans) -> tuple[Ints, Ints]:
    """Find the bounds of the pieces, both in the text and among the positions."""
    length = len(batch.joined)
    cluster_edges = np.append(np.flatnonzero(cluster_starts(batch)), length)

    # A cut may fall before position i if the earlier positions, with the rest of their last cluster, end before it.
    ends_before = cluster_edges[cluster_edges.searchsorted(np.maximum.accumulate(np.append(0, spans.ends)))]
    starts_after = np.minimum.accumulate(np.append(spans.starts, length)[::-1])[::-1]
    cuts = np.flatnonzero(ends_before <= starts_after)

    # Between two tokens lies a gap, which is often empty. The spaces at its end go with the token after it, because
    # many tokenizers leave a token's leading space out of its offsets. The rest of the gap is a piece of its own.
    end_without_spaces = np.append(0, np.maximum.accumulate(np.arange(1, length + 1) * (batch.codes != ord(" "))))
    gap_starts = ends_before[cuts]
    gap_ends = end_without_spaces[starts_after[cuts]]
    gap_ends = np.maximum(gap_starts, cluster_edges[cluster_edges.searchsorted(gap_ends, side="right") - 1])
    gap_ends[-1] = length

    text_bounds = np.column_stack([gap_starts, gap_ends]).ravel()
    position_bounds = cuts.repeat(2)
    is_new = np.diff(text_bounds + position_bounds, prepend=-1) > 0
    return text_bounds[is_new], position_bounds[is_new]


def _list_lost_offsets(is_lost: Flags, text_bounds: Ints) -> list[tuple[int, ...]]:
    """List the offsets of each piece's lost characters, counted from the start of the piece."""
    lost = np.flatnonzero(is_lost)
    piece_starts = text_bounds[text_bounds.searchsorted(lost, side="right") - 1]
    return unflatten(tuple((lost - piece_starts).tolist()), lost.searchsorted(text_bounds))
