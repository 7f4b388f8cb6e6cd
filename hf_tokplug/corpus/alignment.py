"""Keeping parallel groups in step where some of their lines are blank."""

import pickle
import tempfile
import warnings
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from hf_tokplug.corpus.records import Record

_RECORDS_PER_WRITE = 256


def find_complete_rows(records: Iterable[Record], named_groups: Sequence[str]) -> bytes | None:
    """Mark with a 1 each row in which every group has a text, or return None if skipping blank records is enough.

    The records include the blank ones. `named_groups` are the groups that exist even if they hold no text.
    """
    has_text = defaultdict(bytearray, {group: bytearray() for group in named_groups})
    for record in records:
        has_text[record.group].append(bool(record.text.strip()))
    has_text.pop("", None)  # blank rows that name no group

    columns = list(has_text.values())
    up_to_last_text = {bytes(column.rstrip(b"\0")) for column in columns}
    if len(up_to_last_text) <= 1:
        return None

    row_count = max(map(len, up_to_last_text))
    if all(len(column) >= row_count for column in columns):
        complete = bytes(map(all, zip(*columns, strict=False)))
        partial_count = sum(map(any, zip(*columns, strict=False))) - sum(complete)
        if any(complete):
            rows = "1 row is" if partial_count == 1 else f"{partial_count:,} rows are"
            warnings.warn(f"The groups have blank lines in different places, so {rows} left out of each.", stacklevel=4)
            return complete

    sizes = {group: sum(column) for group, column in has_text.items()}
    if len(set(sizes.values())) > 1:
        counts = ", ".join(f"{group} has {size:,}" for group, size in sizes.items())
        raise ValueError(
            f"Parallel groups need equally many texts, blank lines aside, but {counts}. "
            "A stray carriage return ends a line too."
        )
    if sum(0 in column.strip(b"\0") for column in up_to_last_text) > 1:
        raise ValueError(
            "The groups have blank lines in different places and differ in their number of lines, so it is unclear "
            "which texts are translations of each other. Remove the blank lines, or give each group one line a text."
        )
    return None


def keep_rows(records: Iterable[Record], is_kept: bytes) -> Iterator[Record]:
    """Yield the records whose row, counted within their group, is marked as kept."""
    rows_done: Counter[str] = Counter()
    for record in records:
        row = rows_done[record.group]
        rows_done[record.group] += 1
        if row < len(is_kept) and is_kept[row]:
            yield record


class Spool:
    """Records from a source that can be read only once, kept in a temporary file for a second reading."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets = []
        self._length = 0
        remaining = iter(records)
        while batch := list(islice(remaining, _RECORDS_PER_WRITE)):
            self._offsets.append(self._file.tell())
            self._length += len(batch)
            pickle.dump(batch, self._file)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Record]:
        for offset in self._offsets:
            self._file.seek(offset)
            yield from pickle.load(self._file)
