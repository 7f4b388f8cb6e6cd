"""The records of several sources as one corpus, which can be aligned, sampled and cut into shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import TypeAlias

from hf_tokplug.core.texts import batch_by_size
from hf_tokplug.corpus.alignment import Spool, find_complete_rows, keep_rows
from hf_tokplug.corpus.files import FileShard
from hf_tokplug.corpus.in_memory import InMemory
from hf_tokplug.corpus.records import ReadOptions, Record
from hf_tokplug.corpus.sampling import Sample

UNNAMED_GROUP = "corpus"

Part: TypeAlias = FileShard | InMemory


@dataclass(frozen=True)
class Corpus:
    """What `read_corpus` returns. Iterating gives each record that is not blank, and holds only a few in memory.

    Attributes:
        parts: The files and iterables, with all of their records.
        kept_rows: For parallel groups with gaps, whether each row is kept.
        sample: The sample to take from what is left.
        is_aligned: Whether the groups are known to be in step.
    """

    parts: Sequence[Part]
    kept_rows: bytes | None = None
    sample: Sample | None = None
    is_aligned: bool = False

    def __iter__(self) -> Iterator[Record]:
        return self._read_all_records() if self.sample is None else iter(self._sampled_records)

    def texts(self) -> Iterator[str]:
        """Read only the texts, which is faster than reading records.

        Returns:
            An iterator over the text of each record.

        Raises:
            ValueError: At a fault in the data. The message names the file and the line or row.
        """
        if self._is_selection:
            return (record.text for record in self)
        return filter(str.strip, chain.from_iterable(part.texts() for part in self.parts))

    @property
    def named_groups(self) -> list[str]:
        """The groups that exist even if they hold no text: all but those that a column names."""
        return list(dict.fromkeys(part.group for part in self.parts if part.options.group_column is None))

    @property
    def paths(self) -> list[Path]:
        """The files that it reads. A zip archive stands for its members, and "-" for standard input."""
        files = [part for part in self.parts if isinstance(part, FileShard)]
        return list(dict.fromkeys(Path(str(file.member.root.filename)) if file.member else file.path for file in files))

    def shards(self, size: int) -> Iterator["Corpus"]:
        """Yield the same records in small corpora that pickle. Where a file allows it, a shard only says what to read.

        Args:
            size: About how many bytes of text a shard holds.
        """
        if self._is_selection:
            batches = batch_by_size(self, size, _measure_record)
            yield from (Corpus([InMemory(batch, UNNAMED_GROUP, ReadOptions())]) for batch in batches)
            return
        for _, parts in groupby(self.parts, key=lambda part: part.group):
            pieces = chain.from_iterable(_split_part(part, size) for part in parts)
            # Small pieces share a shard, or a folder of short documents would give a shard for each.
            for bundle in batch_by_size(pieces, size, itemgetter(1)):
                yield Corpus([part for part, _ in bundle])

    def align(self) -> "Corpus":
        """Make the corpus parallel: a row that is blank in some group is left out of all, before any sampling.

        It reads the corpus once, and keeps a byte for each record.

        Raises:
            ValueError: If the texts of the groups cannot be paired.
        """
        if self.is_aligned:
            return self
        corpus = spool(self)
        kept_rows = find_complete_rows(chain.from_iterable(corpus.parts), self.named_groups)
        return replace(corpus, kept_rows=kept_rows, is_aligned=True)

    @property
    def _is_selection(self) -> bool:
        return self.kept_rows is not None or self.sample is not None

    def _read_all_records(self) -> Iterator[Record]:
        records = chain.from_iterable(self.parts)
        if self.kept_rows is not None:
            return keep_rows(records, self.kept_rows)
        return (record for record in records if record.text and not record.text.isspace())

    @cached_property
    def _sampled_records(self) -> list[Record]:
        assert self.sample is not None
        return self.sample.draw(self._read_all_records())


def spool(corpus: Corpus) -> Corpus:
    """Make a corpus that can be read again, by copying each generator or pipe in it to a temporary file."""
    parts = [part if part.can_reread else InMemory(Spool(part), part.group, part.options) for part in corpus.parts]
    return replace(corpus, parts=parts)


def _split_part(part: Part, size: int) -> Iterator[tuple[Part, int]]:
    """Yield pieces with their sizes: byte ranges that a worker reads itself, or else batches that are read here."""
    if isinstance(part, FileShard) and (ranges := part.split(size)) is not None:
        yield from ranges
    elif part.has_only_texts:
        for texts in batch_by_size(part.texts(), size):
            yield InMemory(texts, part.group, ReadOptions()), sum(map(len, texts)) + len(texts)
    else:
        for records in batch_by_size(part, size, _measure_record):
            yield InMemory(records, part.group, ReadOptions()), sum(map(_measure_record, records)) + len(records)


def _measure_record(record: Record) -> int:
    return len(record.text)
