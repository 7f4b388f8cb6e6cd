"""Hash the character n-grams of each word of a batch, for a linear model. Compiled."""

import cython
import numpy as np
from cython import Py_ssize_t, longlong, ulonglong

from hf_tokplug.core.loops import view
from hf_tokplug.core.ragged import Ints, bounds_of
from hf_tokplug.core.span_table import check_spans
from hf_tokplug.core.text_batch import TextBatch
from hf_tokplug.engines.hashed.hashes.trigram_settings import WORD_EDGE

if cython.compiled:
    from cython.cimports.hf_tokplug.core.splitmix import mix_one
else:
    from hf_tokplug.core.splitmix import mix_one

_WORD_EDGE = cython.declare(ulonglong, WORD_EDGE)


def hash_ngrams(
    batch: TextBatch, word_starts: Ints, word_ends: Ints, ngram_range: tuple[int, int], num_buckets: ulonglong
) -> tuple[Ints, Ints]:
    """Return the bucket of each n-gram of each word, repeats too, and the bounds of each text's buckets.

    The words are in order. Each has an edge symbol on both sides, so "to" has the bigrams <t, to and o>. A word that
    is too short for any n-gram counts once, whole. The hash of an n-gram is SplitMix64 of its last symbol, with the
    hash of the symbols before it as the seed.
    """
    check_spans(word_starts, word_ends, len(batch.codes))
    codes: cython.const[cython.int][::1] = view(batch.codes)
    starts: cython.const[longlong][:] = view(word_starts)
    ends: cython.const[longlong][:] = view(word_ends)
    shortest: Py_ssize_t = ngram_range[0]
    longest: Py_ssize_t = ngram_range[1]
    padded_lengths = word_ends - word_starts + 2
    ngram_counts = np.sum([(padded_lengths - n + 1).clip(min=0) for n in range(shortest, longest + 1)], axis=0)
    word_bounds = bounds_of(ngram_counts.clip(min=1))
    all_buckets = np.empty(word_bounds[len(starts)], np.int32)
    buckets: cython.int[::1] = view(all_buckets)
    count: Py_ssize_t = 0
    word: Py_ssize_t
    first: Py_ssize_t
    last: Py_ssize_t
    for word in range(len(starts)):
        start: Py_ssize_t = starts[word]
        end: Py_ssize_t = ends[word]
        least: Py_ssize_t = min(shortest, end - start + 2)
        for first in range(start - 1, end + 2 - least):
            bits: ulonglong = 0
            for last in range(first, min(first + longest, end + 1)):
                bits = mix_one(codes[last] if start <= last < end else _WORD_EDGE, bits)
                if last - first + 1 >= least:
                    buckets[count] = (bits >> 32) * num_buckets >> 32
                    count += 1
    return all_buckets, word_bounds[word_starts.searchsorted(batch.bounds)]
