"""Truncation and overflow: which stretch of each text goes into each output row, by the rules of the Rust library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import TypeAlias

from hf_tokplug.ragged import Ints

MAX_OUTPUT_IDS = 2**30  # 8 GB for each field

# The places of a text's ids among the flat ids, or those of the two texts of a pair.
Window: TypeAlias = tuple[range, ...]


@dataclass(frozen=True)
class Truncation:
    strategy: str  # "longest_first", "only_first" or "only_second"
    max_length: int
    side: str
    stride: int
    special_counts: Mapping[int, int]  # by the number of texts in a sample


def check_output_size(ids: int) -> None:
    if ids > MAX_OUTPUT_IDS:
        raise ValueError(
            f"This call would return {ids:,} ids, past the limit of {MAX_OUTPUT_IDS:,}. "
            "Use a smaller batch, max_length or stride."
        )


def whole_samples(bounds: Ints, sample_sizes: Sequence[int]) -> list[Window]:
    """One window for each sample, from the bounds of each text's ids and the number of texts in each sample."""
    edges = bounds.tolist()
    texts = map(range, edges, edges[1:])
    return [(next(texts),) if size == 1 else (next(texts), next(texts)) for size in sample_sizes]


def truncate(sample: Window, truncation: Truncation) -> Window:
    """The sample's first window."""
    lengths = _kept_lengths(sample, truncation)
    return tuple([_stretch(text, 0, length, truncation.side) for text, length in zip(sample, lengths, strict=True)])


def slide(samples: Sequence[Window], truncation: Truncation) -> list[list[Window]]:
    """All windows of each sample. They overlap by the stride, and a pair gives every combination of its texts'."""
    slides = [_slides_of(sample, truncation) for sample in samples]
    check_output_size(sum(map(_count_ids, slides)))
    return [_combine([one.stretches(truncation.side) for one in of_sample]) for of_sample in slides]


def overflow(sample: Window, truncation: Truncation) -> list[Window]:
    """The sample's windows after the first."""
    [windows] = slide([sample], truncation)
    return windows[1:]


def _kept_lengths(sample: Window, truncation: Truncation) -> list[int]:
    """How many ids of each text fit in one row."""
    lengths = [len(text) for text in sample]
    special_count = truncation.special_counts[len(sample)]
    room = truncation.max_length - special_count
    excess = sum(lengths) - room
    if excess <= 0:
        return lengths
    if room < 0:
        raise ValueError(f"max_length={truncation.max_length} cannot hold the {special_count} special tokens.")
    if truncation.strategy == "longest_first":
        return _share_evenly(lengths, room)

    target = 1 if truncation.strategy == "only_second" else 0
    if target >= len(sample):
        raise ValueError("truncation='only_second' needs a pair of texts.")
    if lengths[target] <= excess:
        raise ValueError(
            f"truncation={truncation.strategy!r} leaves nothing of that text at max_length={truncation.max_length}."
        )
    lengths[target] -= excess
    return lengths


def _share_evenly(lengths: list[int], room: int) -> list[int]:
    """The shorter text of a pair keeps up to half the room, and the longer takes the rest."""
    if len(lengths) == 1:
        return [room]
    shorter = min(*lengths, room // 2)
    longer = room - shorter
    return [longer, shorter] if lengths[0] > lengths[1] else [shorter, longer]


def _stretch(text: range, skipped: int, length: int, side: str) -> range:
    """Up to `length` ids after the first `skipped`. Truncation on the left counts from the end."""
    if side == "right":
        return text[skipped : skipped + length]
    end = text.stop - skipped
    return range(max(text.start, end - length), end)


@dataclass(frozen=True)
class _Slide:
    """The windows of one text, which are counted before any is made."""

    text: range
    length: int
    skips: range

    def stretches(self, side: str) -> list[range]:
        return [_stretch(self.text, skipped, self.length, side) for skipped in self.skips]


def _slides_of(sample: Window, truncation: Truncation) -> list[_Slide]:
    slides = []
    for text, length in zip(sample, _kept_lengths(sample, truncation), strict=True):
        step = 1 if length == len(text) else length - truncation.stride
        if step < 1:
            raise ValueError(
                f"stride={truncation.stride} must be less than the {length} ids that a window holds of its text."
            )
        slides.append(_Slide(text, length, range(0, len(text) - length + step, step)))
    return slides


def _count_ids(slides: list[_Slide]) -> int:
    rows = prod(len(one.skips) for one in slides)
    return rows * sum(one.length for one in slides)


def _combine(stretches: list[list[range]]) -> list[Window]:
    """In the library's order: both first stretches, then by the first text's later ones, then the rest."""
    windows = list(product(*stretches))
    with_first_stretch = len(windows) // len(stretches[0])
    return windows[:1] + windows[with_first_stretch:] + windows[1:with_first_stretch]
