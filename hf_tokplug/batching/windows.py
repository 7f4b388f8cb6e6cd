"""Truncation and overflow: which stretch of each text goes into each output row, by the rules of the Rust library."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hf_tokplug.ragged import Flags, Ints, bounds_of, places_of, rows_of

MAX_OUTPUT_IDS = 2**30  # 8 GB for each field


def check_output_size(ids: float) -> None:
    if ids > MAX_OUTPUT_IDS:
        raise ValueError(
            f"This call would return {ids:,.0f} ids, past the limit of {MAX_OUTPUT_IDS:,}. "
            "Use a smaller batch, max_length or stride."
        )


class Windows(NamedTuple):
    samples: Ints  # [rows]
    starts: Ints  # [rows, texts a sample], counted within each text's ids
    lengths: Ints  # [rows, texts a sample]


@dataclass(frozen=True)
class Truncation:
    strategy: str
    max_length: int
    side: str
    stride: int
    keep_overflow: bool


def whole_texts(lengths: Ints) -> Windows:
    return Windows(np.arange(len(lengths)), np.zeros_like(lengths), lengths)


def truncate(lengths: Ints, special_counts: Ints, truncation: Truncation) -> Windows:
    """`lengths` is [samples, texts a sample], and `special_counts` is [samples]."""
    room = min(truncation.max_length, 2**62) - special_counts  # transformers writes "no limit" as 10**30
    too_long = lengths.sum(axis=1) > room
    if not too_long.any():
        return whole_texts(lengths)
    if room.min() < 0:
        raise ValueError(f"max_length={truncation.max_length} cannot hold the {special_counts.max()} special tokens.")

    kept = lengths.copy()
    kept[too_long] = _share_room(lengths[too_long], room[too_long], truncation)
    windows = _slide(lengths, kept, truncation.stride) if truncation.keep_overflow else whole_texts(kept)
    if truncation.side == "left":
        return windows._replace(starts=lengths[windows.samples] - windows.starts - windows.lengths)
    return windows


def _share_room(lengths: Ints, room: Ints, truncation: Truncation) -> Ints:
    """How many ids each text of these overlong samples keeps."""
    is_pair = lengths.shape[1] == 2
    if truncation.strategy == "longest_first":
        if not is_pair:
            return room[:, None]
        shorter = np.minimum(lengths.min(axis=1), room // 2)
        first = np.where(lengths[:, 0] > lengths[:, 1], room - shorter, shorter)
        return np.stack([first, room - first], axis=1)

    target = int(truncation.strategy == "only_second")
    if target and not is_pair:
        raise ValueError("truncation='only_second' needs a pair of texts.")
    kept = lengths.copy()
    kept[:, target] -= lengths.sum(axis=1) - room
    if kept[:, target].min() < 1:
        raise ValueError(
            f"truncation={truncation.strategy!r} leaves nothing of that text at max_length={truncation.max_length}."
        )
    return kept


def _slide(lengths: Ints, kept: Ints, stride: int) -> Windows:
    """Windows of `kept` ids that overlap by `stride`. A pair gives every combination of its two texts' windows."""
    is_cut: Flags = kept < lengths
    if (narrowest := kept[is_cut].min()) <= stride:
        raise ValueError(f"stride={stride} must be less than the {narrowest} ids that a window holds of its text.")
    steps = np.where(is_cut, kept - stride, 1)
    counts = 1 + (lengths - kept + steps - 1) // steps  # [samples, texts a sample]

    check_output_size((counts.prod(axis=1, dtype=float) * kept.sum(axis=1)).sum())
    bounds = bounds_of(counts.prod(axis=1))
    samples, places = rows_of(bounds), places_of(bounds)
    if lengths.shape[1] == 1:
        numbers = places[:, None]
    else:
        # The library's order: both first windows, then by the first text's later windows, then the rest.
        columns, total = counts[samples, 1], counts.prod(axis=1)[samples]
        rank = np.where(places == 0, 0, (places + columns - 2) % np.maximum(total - 1, 1) + 1)
        numbers = np.stack(np.divmod(rank, columns), axis=1)
    starts = numbers * steps[samples]
    return Windows(samples, starts, np.minimum(kept[samples], lengths[samples] - starts))
