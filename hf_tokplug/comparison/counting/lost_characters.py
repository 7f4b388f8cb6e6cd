"""Which characters a model never sees: those in unknown tokens, and those that the tokenizer drops."""

from collections import Counter

import numpy as np

from hf_tokplug.batching.encoded import Encoded
from hf_tokplug.comparison.subject import Spans, Subject
from hf_tokplug.core.graphemes import cluster_starts
from hf_tokplug.core.ragged import Flags, Ints, bounds_of, lengths_of, rows_of
from hf_tokplug.core.text_batch import TextBatch, from_codes
from hf_tokplug.core.unicode_tables import are_visible
from hf_tokplug.engines.plugin import PluginEngine

_REPEATS = 4  # of a character in its probe, since some tokenizers drop short words but no letter as such


def find_lost(subject: Subject, batch: TextBatch, encoded: Encoded) -> Flags:
    """A flag for each character of a batch, set if it is lost. White space never is."""
    if subject.hashed_engine is not None:  # its ids spell the text
        return np.zeros(len(batch.joined), dtype=bool)
    is_visible = are_visible(batch.codes)
    if isinstance(subject.engine, PluginEngine):  # it has no unknown token, and its spans say what it read
        return is_visible & ~_covered(subject.position_spans(batch, encoded), batch)

    is_lost = _unread(subject, batch, encoded, is_visible)
    is_dropped = is_visible & _always_dropped(subject, batch.codes)
    if is_dropped.any():
        # A token's offsets may span a dropped character or be shifted by it, so such texts are read without them.
        text_of_character = rows_of(batch.bounds)
        is_read_again = np.isin(text_of_character, text_of_character[is_dropped]) & ~is_dropped
        bounds_of_rest = bounds_of(is_read_again)[batch.bounds]
        rest = TextBatch(from_codes(batch.codes[is_read_again]), bounds_of_rest)
        is_lost[is_read_again] = _unread(subject, rest, subject.encode(rest), is_visible[is_read_again])
    return is_lost | is_dropped


def _always_dropped(subject: Subject, codes: Ints) -> Flags:
    """Characters of which the tokenizer leaves nothing but white space, as BERT does of a zero-width joiner."""
    distinct = np.flatnonzero(np.bincount(codes))
    probes = subject.encode(TextBatch.of(chr(code) * _REPEATS for code in distinct.tolist()))
    is_blank = np.array([not text.strip() for text in subject.decode(probes.ids, probes.bounds)], dtype=bool)
    return np.isin(codes, distinct[is_blank])


def _unread(subject: Subject, batch: TextBatch, encoded: Encoded, is_visible: Flags) -> Flags:
    """Characters in an unknown token, or in no token."""
    if subject.unknown_id is None:
        is_unknown = np.zeros(len(encoded.ids), dtype=bool)
    else:
        is_unknown = encoded.ids == subject.unknown_id
    if not subject.has_offsets:
        return is_visible & _missing_from_decoded(subject, batch, encoded, is_unknown)
    spans = subject.position_spans(batch, encoded)
    is_covered = _covered(spans, batch)
    unknown_spans = Spans(spans.starts[is_unknown], spans.ends[is_unknown])
    is_unread = _covered(unknown_spans, batch) | ~is_covered
    if (is_visible & ~is_covered).any():
        # A normalizer that joins a letter and its accent gives only the letter's offsets. The accent shares its fate.
        stands_alone = is_covered | cluster_starts(batch)
        leader = np.maximum.accumulate(np.where(stands_alone, np.arange(len(stands_alone)), 0))
        is_unread = is_unread[leader]
    return is_visible & is_unread


def _covered(spans: Spans, batch: TextBatch) -> Flags:
    """Which characters lie in at least one of the spans."""
    size = len(batch.joined) + 1
    opened = np.bincount(spans.starts, minlength=size) - np.bincount(spans.ends, minlength=size)
    return opened.cumsum()[:-1] > 0


def _missing_from_decoded(subject: Subject, batch: TextBatch, encoded: Encoded, is_unknown: Flags) -> Flags:
    """Without offsets: in each text with an unknown token, the characters that its other tokens do not spell."""
    is_missing = np.zeros(len(batch.joined), dtype=bool)
    known_bounds = bounds_of(~is_unknown)[encoded.bounds]
    has_unknown = lengths_of(known_bounds) < lengths_of(encoded.bounds)
    if not has_unknown.any():
        return is_missing
    decoded = subject.decode(encoded.ids[~is_unknown], known_bounds)
    for index in np.flatnonzero(has_unknown).tolist():
        spelled = Counter(map(str.lower, decoded[index]))
        for place, character in enumerate(map(str.lower, batch.texts[index]), start=batch.bounds[index]):
            spelled[character] -= 1
            is_missing[place] = spelled[character] < 0
    return is_missing
