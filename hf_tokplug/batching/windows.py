"""Truncation and overflow: which span of each text goes into each output row, by the rules of the Rust library."""

from typing import NamedTuple

import numpy as np

from hf_tokplug.core.ragged import Flags, Ints, bounds_of, indices_in_rows, lengths_of, rows_of

MAX_OUTPUT_IDS = 2**30  # 8 GB for each field


class Windows(NamedTuple):
    """The spans of flat ids in each row. A row has two columns, and the second is empty unless it holds a pair."""

    starts: Ints
    lengths: Ints
    is_overflow: Flags  # whether a span is not the first of its text
    sizes: Ints  # by row: 1 for a text, 2 for a pair

    def take(self, rows: Ints | slice) -> "Windows":
        return Windows(self.starts[rows], self.lengths[rows], self.is_overflow[rows], self.sizes[rows])


class Truncation(NamedTuple):
    strategy: str  # "longest_first", "only_first" or "only_second"
    max_length: int
    side: str
    stride: int
    special_counts: tuple[int, int]  # for a text, and for a pair


def check_output_size(ids: float) -> None:
    if ids > MAX_OUTPUT_IDS:
        raise ValueError(
            f"This call would return {int(ids):,} ids, past the limit of {MAX_OUTPUT_IDS:,}. "
            "Use a smaller batch, max_length or stride."
        )


def span_whole_samples(bounds: Ints, pair_sizes: Ints | None) -> Windows:
    """Make one row of each sample, from the bounds of each text's ids. Without sizes, each text is a sample."""
    count = len(bounds) - 1 if pair_sizes is None else len(pair_sizes)
    starts, lengths = np.zeros((2, count, 2), np.int64)
    is_overflow = np.zeros((count, 2), bool)
    if pair_sizes is None:
        starts[:, 0] = bounds[:-1]
        lengths[:, 0] = lengths_of(bounds)
        return Windows(starts, lengths, is_overflow, np.ones(count, np.int64))
    has_text = np.arange(2) < pair_sizes[:, None]
    starts[has_text] = bounds[:-1]
    lengths[has_text] = lengths_of(bounds)
    return Windows(starts, lengths, is_overflow, pair_sizes)


def truncate(samples: Windows, truncation: Truncation) -> Windows:
    """Keep the first window of each sample."""
    kept = _count_kept(samples, truncation)
    starts = samples.starts if truncation.side == "right" else samples.starts + samples.lengths - kept
    return Windows(starts, kept, samples.is_overflow, samples.sizes)


def slide(samples: Windows, truncation: Truncation) -> tuple[Windows, Ints]:
    """Make all windows of each sample, and tell the sample of each.

    A text's windows overlap by the stride, and a pair gives every combination of its two texts' windows.
    """
    kept = _count_kept(samples, truncation)
    cut_off = samples.lengths - kept
    steps = np.where(cut_off > 0, kept - min(truncation.stride, MAX_OUTPUT_IDS), 1)
    if steps.min(initial=1) < 1:
        held = kept[steps < 1][0]
        raise ValueError(f"stride={truncation.stride} must be below the {held} ids of its text that a window holds.")
    counts = 1 + (cut_off + steps - 1) // steps
    check_output_size(counts.prod(axis=1, dtype=float) @ kept.sum(axis=1))

    row_bounds = bounds_of(counts.prod(axis=1))
    sample_of_row = rows_of(row_bounds)
    numbers = _number_windows(indices_in_rows(row_bounds), counts[sample_of_row])
    skipped = numbers * steps[sample_of_row]
    whole = samples.take(sample_of_row)
    lengths = np.minimum(kept[sample_of_row], whole.lengths - skipped)
    starts = whole.starts + (skipped if truncation.side == "right" else whole.lengths - skipped - lengths)
    return Windows(starts, lengths, numbers > 0, whole.sizes), sample_of_row


def _number_windows(row_in_sample: Ints, counts: Ints) -> Ints:
    """Tell which window of each text a row has.

    Rust's order is this: the first window of both texts; each later one of the first text, with all of the second
    text's; and last, the first text's first window with the second text's later ones.
    """
    second_count = counts[:, 1]
    later_of_first = (counts[:, 0] - 1) * second_count
    in_plain_order = np.where(
        row_in_sample > later_of_first, row_in_sample - later_of_first, row_in_sample - 1 + second_count
    )
    in_plain_order[row_in_sample == 0] = 0
    return np.stack(np.divmod(in_plain_order, second_count), axis=1)


def _count_kept(samples: Windows, truncation: Truncation) -> Ints:
    """Count the ids of each text that fit in one row."""
    lengths = samples.lengths
    max_length = min(truncation.max_length, 2**62)  # transformers writes "no limit" as 10**30
    special_counts = np.array(truncation.special_counts)[samples.sizes - 1]
    room = max_length - special_counts
    excess = lengths[:, 0] + lengths[:, 1] - room
    is_cut = excess > 0
    if not is_cut.any():
        return lengths
    if room.min() < 0:
        raise ValueError(f"max_length={max_length} cannot hold the {special_counts[room < 0][0]} special tokens.")
    if truncation.strategy == "longest_first":
        return np.where(is_cut[:, None], _share_evenly(lengths, room), lengths)

    target = 1 if truncation.strategy == "only_second" else 0
    if (samples.sizes[is_cut] <= target).any():
        raise ValueError("truncation='only_second' needs a pair of texts.")
    kept = lengths.copy()
    kept[is_cut, target] -= excess[is_cut]
    if kept[is_cut, target].min() <= 0:
        raise ValueError(f"truncation={truncation.strategy!r} leaves nothing of that text at max_length={max_length}.")
    return kept


def _share_evenly(lengths: Ints, room: Ints) -> Ints:
    """The shorter text of a pair keeps up to half the room, and the longer takes the rest."""
    first, second = lengths.T
    shorter = np.minimum(np.minimum(first, second), room // 2)
    of_first = np.where(first > second, room - shorter, shorter)
    return np.stack([of_first, room - of_first], axis=1)
