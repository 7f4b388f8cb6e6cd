"""The search for the least `num_buckets` under which no two items collide."""

from dataclasses import replace

import numpy as np

from hf_tokplug.comparison.collisions.catalogue import Catalogue, Hashes
from hf_tokplug.core.mixing import MAX_BUCKETS
from hf_tokplug.core.ragged import Ints

# A larger number can bring a collision that a smaller one lacks, so we try them in order and cannot bisect.
_BUCKET_COUNTS = [*range(1, 4096), *(2**power for power in range(12, 31)), MAX_BUCKETS]
_TRIAL_SIZES = (512, 16_384)  # how many of the shortest items are tried before all of them
_MAX_SUSPECTS = 4096


def find_fewest_buckets(catalogue: Catalogue, hashes: Hashes) -> int | None:
    """Find the first number of buckets that tells all items apart, or None if some collide at any number.

    One collision rules a number out. Items that have collided before tend to do so again, so they are tried first,
    and then the shortest items. Only a few numbers need a pass over all.
    """
    everything = np.arange(len(catalogue))
    suspects = everything[:0]
    for num_buckets in _BUCKET_COUNTS:
        resized = replace(hashes, num_buckets=num_buckets)
        if len(_find_colliding(catalogue, resized, suspects)):
            continue
        for size in (*_TRIAL_SIZES, len(catalogue)):
            found = _find_colliding(catalogue, resized, everything[:size])
            if len(found):
                break
        else:
            return num_buckets
        if len(_find_colliding(catalogue, replace(hashes, num_buckets=MAX_BUCKETS), found)):
            return None
        suspects = np.union1d(suspects[-_MAX_SUSPECTS:], found[:_MAX_SUSPECTS])
    return None


def _find_colliding(catalogue: Catalogue, hashes: Hashes, numbers: Ints) -> Ints:
    """Find the items that have the same rows as another of them."""
    signatures = catalogue.signatures(hashes, numbers)
    in_order = np.sort(signatures)
    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    return numbers[np.isin(signatures, repeated[:_MAX_SUSPECTS])] if len(repeated) else numbers[:0]
