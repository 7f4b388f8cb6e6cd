"""Turning the rows of a flat array into lists. `_lists.cpp` does the same several times as fast."""

from contextlib import suppress

from hf_tokplug.core.ragged import Ints, unflatten


def to_lists(values: Ints, bounds: Ints) -> list[list[int]]:
    return unflatten(values.tolist(), bounds)


def to_lists_of_spans(starts: Ints, ends: Ints, bounds: Ints) -> list[list[tuple[int, int]]]:
    return unflatten(list(zip(starts.tolist(), ends.tolist(), strict=True)), bounds)


with suppress(ImportError):  # an install without a compiler lacks it
    from hf_tokplug.batching._lists import to_lists, to_lists_of_spans  # type: ignore[no-redef]  # noqa: F401
