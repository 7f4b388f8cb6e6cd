"""Corpora that a program holds or yields: texts, rows, or a dict of columns."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass

from hf_tokplug.corpus.records import DEFAULT_TEXT_COLUMN, CorpusError, ReadOptions, Record
from hf_tokplug.corpus.rows import find_cell, make_records


@dataclass(frozen=True)
class InMemory:
    """Texts, rows or records, which belong to `group` unless they name their own."""

    items: Iterable[object]
    group: str
    options: ReadOptions

    @property
    def can_reread(self) -> bool:
        """False for a generator, or whatever else does not know its length."""
        return isinstance(self.items, Sized) and not isinstance(self.items, Iterator)

    @property
    def has_only_texts(self) -> bool:
        """Whether the items are known to be strings, with no groups or gold words of their own."""
        is_list = isinstance(self.items, list | tuple)
        return is_list and self.options.group_column is None and set(map(type, self.items)) == {str}

    def __iter__(self) -> Iterator[Record]:
        try:
            yield from make_records(self.items, self.group, self.options, "Item")
        except CorpusError as error:
            raise ValueError(f"{error.location} of {self.group!r}: {error}") from None

    def texts(self) -> Iterator[str]:
        """Yield the text of each record. For a list of texts, this makes no records."""
        if self.has_only_texts:
            return iter(self.items)  # type: ignore[arg-type]
        return (record.text for record in self)


def are_columns(source: Mapping[str, object]) -> bool:
    """Tell whether a dict has the shape of `dataset[:100]`: lists of one length, which is not 0."""
    lengths = {len(values) if isinstance(values, list) else 0 for values in source.values()}
    return len(lengths) == 1 and lengths != {0}


def are_groups(columns: Mapping[str, Sequence[object]], options: ReadOptions) -> bool:
    """Tell whether such a dict is {group: texts}. It is not if it has the text column, or holds what no group can."""
    first_row = {name: values[0] for name, values in columns.items()}
    if not all(isinstance(cell, str | Mapping | Record | os.PathLike) for cell in first_row.values()):
        return False
    if not isinstance(find_cell(first_row, options.text_column), str):
        return True
    if options.text_column != DEFAULT_TEXT_COLUMN or options.group_column is not None:
        return False
    if len(columns) == 1:  # either reading gives the same texts
        return True
    raise ValueError(
        f"The keys of this dict could be columns or groups: {', '.join(map(str, columns)):.200}. If they are columns, "
        f"give only the list under {options.text_column!r}. If they are groups, give that one another name."
    )
