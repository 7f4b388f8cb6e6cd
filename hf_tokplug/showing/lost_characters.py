"""Which characters a model never sees: those in unknown tokens, and those that the tokenizer drops."""

from collections import Counter

import numpy as np

from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.core.graphemes import cluster_starts
from hf_tokplug.core.ragged import Flags, Ints, bounds_of, lengths_of, rows_of
from hf_tokplug.core.text_batch import TextBatch, from_codes
from hf_tokplug.core.unicode_tables import are_visible
from hf_tokplug.engines.plugin import PluginEngine
from hf_tokplug.showing.view import Spans, TokenizerView

# Some tokenizers drop short words but no letter as such, so a character is tried as a word of this length.
_REPEATS = 4


def find_lost(view: TokenizerView, batch: TextBatch, encoded: Encoded) -> Flags:
    """Flag the lost characters of a batch. White space never counts as lost."""
    if view.hashed_engine is not None:  # its ids encode the whole text
        return np.zeros(len(batch.joined), dtype=bool)
    is_visible = are_visible(batch.codes)
    if isinstance(view.engine, PluginEngine):  # it has no unknown token, and its spans say what it read
        return is_visible & ~_find_covered(view.find_position_spans(batch, encoded), batch)

    is_lost = _find_unread(view, batch, encoded, is_visible)
    is_dropped = find_dropped(view, batch.codes)
    if is_dropped.any():
        # A token's offsets may span a dropped character or be shifted by it, so such texts are read without them.
        text_of_character = rows_of(batch.bounds)
        is_read_again = np.isin(text_of_character, text_of_character[is_dropped]) & ~is_dropped
        bounds_of_rest = bounds_of(is_read_again)[batch.bounds]
        rest = TextBatch(from_codes(batch.codes[is_read_again]), bounds_of_rest)
        is_lost[is_read_again] = _find_unread(view, rest, view.encode(rest), is_visible[is_read_again])
    return is_lost | is_dropped


def find_dropped(view: TokenizerView, codes: Ints) -> Flags:
    """Flag the characters of which nothing is left when they stand alone, as of a zero-width joiner under BERT."""
    distinct = np.flatnonzero(np.bincount(codes))
    alone = view.encode(TextBatch.of(chr(code) * _REPEATS for code in distinct.tolist()))
    is_blank = np.array([not text.strip() for text in view.decode(alone.ids, alone.bounds)], dtype=bool)
    return np.isin(codes, distinct[is_blank & are_visible(distinct)])


def _find_unread(view: TokenizerView, batch: TextBatch, encoded: Encoded, is_visible: Flags) -> Flags:
    """Flag the characters that are in an unknown token, or in no token."""
    is_unknown = np.zeros(len(encoded.ids), dtype=bool) if view.unknown_id is None else encoded.ids == view.unknown_id
    if not view.has_offsets:
        return is_visible & _find_missing_from_decoded(view, batch, encoded, is_unknown)
    spans = view.find_position_spans(batch, encoded)
    is_covered = _find_covered(spans, batch)
    unknown_spans = Spans(spans.starts[is_unknown], spans.ends[is_unknown])
    is_unread = _find_covered(unknown_spans, batch) | ~is_covered
    if (is_visible & ~is_covered).any():
        # A normalizer that joins a letter and its accent gives only the letter's offsets. The accent shares its fate.
        stands_alone = is_covered | cluster_starts(batch)
        leader = np.maximum.accumulate(np.where(stands_alone, np.arange(len(stands_alone)), 0))
        is_unread = is_unread[leader]
    return is_visible & is_unread


def _find_covered(spans: Spans, batch: TextBatch) -> Flags:
    """Flag the characters that lie in at least one of the spans."""
    size = len(batch.joined) + 1
    opened = np.bincount(spans.starts, minlength=size) - np.bincount(spans.ends, minlength=size)
    return opened.cumsum()[:-1] > 0


def _find_missing_from_decoded(view: TokenizerView, batch: TextBatch, encoded: Encoded, is_unknown: Flags) -> Flags:
    """Flag the characters that a text's known tokens do not decode to. This serves tokenizers without offsets."""
    is_missing = np.zeros(len(batch.joined), dtype=bool)
    known_bounds = bounds_of(~is_unknown)[encoded.bounds]
    has_unknown = lengths_of(known_bounds) < lengths_of(encoded.bounds)
    if not has_unknown.any():
        return is_missing
    decoded = view.decode(encoded.ids[~is_unknown], known_bounds)
    for index in np.flatnonzero(has_unknown).tolist():
        remaining = Counter(map(str.lower, decoded[index]))
        for offset, character in enumerate(map(str.lower, batch.texts[index]), start=batch.bounds[index]):
            remaining[character] -= 1
            is_missing[offset] = remaining[character] < 0
    return is_missing
