"""A corpus from whatever the user has."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hf_tokplug.corpus.files import FileShard, find_files, format_of
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record, from_item

SAMPLE = Path(__file__).with_name("sample")


@dataclass(frozen=True)
class _InMemory:
    items: Iterable[Any]
    group: str
    options: ReadOptions

    @property
    def can_reread(self) -> bool:
        return isinstance(self.items, list | tuple)

    def is_list_of_texts(self) -> bool:
        return self.can_reread and self.options.group_column is None and set(map(type, self.items)) == {str}

    def __iter__(self) -> Iterator[Record]:
        for number, item in enumerate(self.items, start=1):
            try:
                yield from_item(item, self.group, self.options)
            except CorpusError as error:
                raise ValueError(f"Item {number} of {self.group!r}: {error}") from None


@dataclass(frozen=True)
class Corpus:
    """Iterating gives each record that is not blank, and holds only one in memory."""

    parts: list[Any]  # each an iterable of records

    def __iter__(self) -> Iterator[Record]:
        return (record for part in self.parts for record in part if record.text and not record.text.isspace())

    def texts(self) -> Iterator[str]:
        for part in self.parts:
            is_plain = isinstance(part, _InMemory) and part.is_list_of_texts()  # then no records need be made
            yield from filter(str.strip, part.items if is_plain else (record.text for record in part))

    def shards(self, size: int) -> Iterator["Corpus"]:
        """Small corpora that pickle. Where a file allows it, a shard only says which bytes to read."""
        for part in self.parts:
            shards = part.split(size) if isinstance(part, FileShard) else None
            yield from (Corpus([shard]) for shard in shards or batched(Corpus([part]), size))


def batched(records: Iterable[Record], characters: int) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(record.text) + 16
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def read_corpus(
    source: Any,
    *,
    text_column: str = "text",
    group_column: str | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
) -> Corpus:
    """Records with `text`, `group`, and gold `words` and `tags` where there are any.

    `source` is a path or a list of paths ("-" is standard input), an iterable of texts or rows such as a `datasets`
    split, or {group: texts}. A file is a group, unless `group_column` names the groups.

    >>> [(record.group, record.text) for record in read_corpus({"eng": ["one", ""], "deu": ["eins"]})]
    [('eng', 'one'), ('deu', 'eins')]
    """
    if isinstance(source, Corpus):
        return source
    options = ReadOptions(text_column, group_column, encoding, format)
    if isinstance(source, str | os.PathLike):
        source = [Path(source)]
    if isinstance(source, list | tuple) and _are_paths(source):
        return Corpus(find_files(source, options))
    parts: list[Any] = []
    for group, items in source.items() if isinstance(source, Mapping) else [("corpus", source)]:
        paths = items if isinstance(items, list | tuple) else [items]
        if paths and all(isinstance(path, os.PathLike) for path in paths):
            parts += [replace(shard, group=str(group)) for shard in find_files(paths, options)]
        elif hasattr(items, "columns"):  # a data frame, which iterates over its column names
            raise TypeError("Give a data frame as its text column, or as a list of its rows as dicts.")
        elif isinstance(items, io.TextIOBase):
            parts.append(_InMemory((line.removesuffix("\n").removesuffix("\r") for line in items), str(group), options))
        elif isinstance(items, str | bytes) or not (isinstance(items, Iterable) or hasattr(items, "__getitem__")):
            raise TypeError(f"The group {group!r} must be a list of texts or a pathlib.Path, not {items!r:.60}.")
        else:
            parts.append(_InMemory(items, str(group), options))
    return Corpus(parts)


def _are_paths(items: Sequence[Any]) -> bool:
    """Whether each item exists or looks like a path, so that a mistyped path is not read as a text."""
    if not all(isinstance(item, os.PathLike) or (isinstance(item, str) and _could_be_path(item)) for item in items):
        return False
    return any(isinstance(item, os.PathLike) or " " not in item or os.path.exists(item) for item in items)


def _could_be_path(item: str) -> bool:
    if "://" in item or "\n" in item:
        return False
    return item == "-" or ("/" in item and " " not in item) or format_of(Path(item)) is not None or os.path.exists(item)
