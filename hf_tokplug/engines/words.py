"""From a pre-tokenizer's spans to words that lose nothing of the text, and from those to ids."""

import numpy as np

from hf_tokplug.batching.encoded import Alignment, Encoded, within_texts
from hf_tokplug.hashing.lexicon import Lexicon
from hf_tokplug.hashing.packing import AFTER_SPACE, pack
from hf_tokplug.ragged import Flags, Ints, rows_of
from hf_tokplug.splitting.base import PreTokenizer
from hf_tokplug.text.batch import TextBatch
from hf_tokplug.text.graphemes import cuts_within


def cut_into_words(batch: TextBatch, pre_tokenizer: PreTokenizer, max_length: int) -> tuple[Ints, Ints, Flags]:
    """Each word's start and end, and whether it follows a single space.

    Whatever else lies between two spans is a word of its own.
    """
    text_edges = batch.edges()
    edges = text_edges.copy()
    for positions in pre_tokenizer.split(batch):
        edges[positions] = True
    cuts = np.flatnonzero(edges)
    if len(further := cuts_within(batch.codes, cuts[:-1], cuts[1:], max_length)):
        edges[further] = True
        cuts = np.flatnonzero(edges)

    starts, ends = cuts[:-1], cuts[1:]
    is_space = (ends - starts == 1) & (batch.codes.take(starts) == ord(" "))
    is_implied = is_space & ~text_edges.take(ends)
    is_implied[:-1] &= ~is_space[1:]
    words = np.flatnonzero(~is_implied)
    return starts.take(words), ends.take(words), is_implied.take(words - 1)  # the last piece is never implied


def encode_words(batch: TextBatch, starts: Ints, ends: Ints, after_space: Flags, lexicon: Lexicon) -> Encoded:
    ids, firsts, counts, word_bounds = pack(batch.codes, starts, ends)
    ids[word_bounds[:-1]] |= after_space * AFTER_SPACE
    if lexicon.entries:
        lexicon_ids = lexicon.look_up(ids[word_bounds[:-1]], batch.joined, starts - after_space, ends)
        known = np.flatnonzero(lexicon_ids)
        ids[word_bounds[known]] = lexicon_ids[known]
        counts[word_bounds[known]] = ends[known] - starts[known]
        kept = lexicon_ids[rows_of(word_bounds)] == 0
        kept[word_bounds[known]] = True
        ids, firsts, counts = ids[kept], firsts[kept], counts[kept]
    bounds = firsts.searchsorted(batch.bounds)

    def align() -> Alignment:
        words = starts.searchsorted(firsts, side="right") - 1
        return within_texts(batch, bounds, Alignment(firsts, firsts + counts, words), starts)

    return Encoded(ids, bounds, align)
