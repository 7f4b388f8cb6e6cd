"""The records of several sources as one corpus, which can be aligned, sampled and cut into shards."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple, Self, TypeAlias, TypeVar

from hf_tokplug.corpus.alignment import Spool, find_complete_rows, only_rows
from hf_tokplug.corpus.files import FileShard
from hf_tokplug.corpus.in_memory import InMemory
from hf_tokplug.corpus.records import ReadOptions, Record
from hf_tokplug.corpus.sampling import Sample

UNNAMED_GROUP = "corpus"
_SIZE_OF_EMPTY_TEXT = 16

Part: TypeAlias = FileShard | InMemory
_Item = TypeVar("_Item")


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
        return self._records_before_sampling() if self.sample is None else iter(self._sampled_records)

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

    def shards(self, size: int) -> Iterator["Corpus"]:
        """The same records in small corpora that pickle. Where a file allows it, a shard only says what to read.

        Args:
            size: About how many bytes of text a shard holds.
        """
        if self._is_selection:
            batches = _in_batches(self, size, _size_of_record)
            yield from (Corpus([InMemory(batch, UNNAMED_GROUP, ReadOptions())]) for batch in batches)
            return
        for _, parts in groupby(self.parts, key=lambda part: part.group):
            pieces = chain.from_iterable(_pieces_of(part, size) for part in parts)
            # Small pieces share a shard, or a folder of short documents would give a shard for each.
            for bundle in _in_batches(pieces, size, lambda piece: piece.size):
                yield Corpus([piece.part for piece in bundle])

    def aligned(self) -> Self:
        """This corpus as a parallel one: a row that is blank in some group is left out of all, before any sampling.

        It reads the corpus once, and keeps a byte for each record.

        Raises:
            ValueError: If the groups have neither equally many rows nor equally many texts.
        """
        if self.is_aligned:
            return self
        parts = [part if part.can_reread else InMemory(Spool(part), part.group, part.options) for part in self.parts]
        kept_rows = find_complete_rows(chain.from_iterable(parts), self.named_groups)
        return replace(self, parts=parts, kept_rows=kept_rows, is_aligned=True)

    def sampled(self, sample: Sample) -> Self:
        """This corpus with only a sample of each group, which is drawn at the first reading and then kept.

        Raises:
            ValueError: If it is a sample already.
        """
        if self.sample is not None:
            raise ValueError("This corpus is a sample already. Take the new sample from its source.")
        return replace(self, sample=sample)

    @property
    def _is_selection(self) -> bool:
        return self.kept_rows is not None or self.sample is not None

    def _records_before_sampling(self) -> Iterator[Record]:
        records = chain.from_iterable(self.parts)
        if self.kept_rows is not None:
            return only_rows(records, self.kept_rows)
        return (record for record in records if record.text and not record.text.isspace())

    @cached_property
    def _sampled_records(self) -> list[Record]:
        assert self.sample is not None
        return self.sample.draw(self._records_before_sampling())


class _Piece(NamedTuple):
    part: Part
    size: int


def _pieces_of(part: Part, size: int) -> Iterator[_Piece]:
    """Stretches of a file that a worker reads itself where it can, and otherwise batches that are read here."""
    if isinstance(part, FileShard) and (stretches := part.split(size)) is not None:
        yield from (_Piece(stretch, stretch.estimate_size()) for stretch in stretches)
    elif part.has_only_texts:
        for texts in _in_batches(part.texts(), size, _size_of_text):
            yield _Piece(InMemory(texts, part.group, ReadOptions()), sum(map(_size_of_text, texts)))
    else:
        for records in _in_batches(part, size, _size_of_record):
            yield _Piece(InMemory(records, part.group, ReadOptions()), sum(map(_size_of_record, records)))


def _in_batches(items: Iterable[_Item], limit: int, size_of: Callable[[_Item], int]) -> Iterator[list[_Item]]:
    """The items in lists, each of which ends once their sizes reach the limit."""
    batch = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= limit:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _size_of_text(text: str) -> int:
    return len(text) + _SIZE_OF_EMPTY_TEXT


def _size_of_record(record: Record) -> int:
    return len(record.text) + _SIZE_OF_EMPTY_TEXT
