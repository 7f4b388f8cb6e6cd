"""Corpus files, and stretches of them that a worker can read on its own."""

import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path, PurePath
from typing import IO, Self

from hf_tokplug.corpus.decoding import BLOCK_BYTES, MAX_TEXT_LENGTH, TextStream, can_cut_at_line_feeds
from hf_tokplug.corpus.formats import BINARY_READERS, FORMAT_BY_ENDING, TEXT_READERS, WITHOUT_COLUMNS
from hf_tokplug.corpus.formats.json_values import is_json_lines
from hf_tokplug.corpus.formats.plain_text import refuse_other_formats, texts_in
from hf_tokplug.corpus.records import CorpusError, ReadOptions, Record, naming_faults

STANDARD_INPUT = Path("-")
_COMPRESSION_BY_ENDING = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "Zstandard"}
_UNREADABLE_ENDINGS = (".xls", ".ods", ".doc", ".docx", ".pdf", ".tar", ".tgz", ".7z", ".rar")
_USUAL_COMPRESSION_RATIO = 8
_MAX_LINE_BYTES = 4 * MAX_TEXT_LENGTH


def bare_name(name: str) -> PurePath:
    """A file's name without an ending such as `.gz`."""
    path = PurePath(name)
    return PurePath(path.stem if path.suffix.lower() in _COMPRESSION_BY_ENDING else path.name)


def format_of(name: str) -> str | None:
    """The format that a file's name tells, if any."""
    return FORMAT_BY_ENDING.get(bare_name(name).suffix.lower())


@dataclass(frozen=True)
class FileShard:
    """A file, or its whole lines from the byte `start` up to `stop`.

    For a file in a zip archive, `path` only names it, and `member` opens it.

    Raises:
        ValueError: If the file is of a kind that cannot be read, or cannot have the group column.
    """

    path: Path
    group: str
    options: ReadOptions
    start: int = 0
    stop: int | None = None
    member: zipfile.Path | None = None

    def __post_init__(self) -> None:
        if self.options.group_column is not None and self.format in WITHOUT_COLUMNS:
            advice = "" if self._format_is_told else " If it is not plain text, name its format (--format)."
            raise ValueError(
                f"{self.name} has no columns, so it has no group column {self.options.group_column!r}.{advice}"
            )
        if self.options.format is None and bare_name(self.path.name).suffix.lower() in _UNREADABLE_ENDINGS:
            raise ValueError(f"{self.name} is in no format of corpora. Convert or unpack it first.")

    @property
    def name(self) -> str:
        """What messages call the file."""
        return "Standard input" if self.path == STANDARD_INPUT else str(self.path)

    @property
    def format(self) -> str:
        """The format in which it is read."""
        return self.options.format or format_of(self.path.name) or "text"

    @property
    def can_reread(self) -> bool:
        """False for standard input and pipes."""
        return self.member is not None or self._is_ordinary_file

    @property
    def has_only_texts(self) -> bool:
        """Whether it is plain text, with no groups or gold words of its own."""
        return self.format == "text"

    @property
    def _is_ordinary_file(self) -> bool:
        return self.path != STANDARD_INPUT and self.member is None and self.path.is_file()

    @property
    def _format_is_told(self) -> bool:
        return self.options.format is not None or format_of(self.path.name) is not None

    @property
    def _compression(self) -> str | None:
        return _COMPRESSION_BY_ENDING.get(self.path.suffix.lower())

    # Reading.

    def __iter__(self) -> Iterator[Record]:
        with self._naming_file():
            if self.format in BINARY_READERS:
                with self._open_seekable() as file:
                    yield from BINARY_READERS[self.format](file, self.group, self.options)
            else:
                with self._open_text() as stream:
                    yield from TEXT_READERS[self.format](stream, self.group, self.options)

    def texts(self) -> Iterator[str]:
        """The text of each record. For plain text, this makes no records."""
        if self.has_only_texts:
            with self._naming_file(), self._open_text() as stream:
                yield from texts_in(stream, self.options)
        else:
            yield from (record.text for record in self)

    @contextmanager
    def _naming_file(self) -> Iterator[None]:
        try:
            yield
        except CorpusError as error:
            where = self.name if error.place is None else f"{self.name}, {error.place}"
            raise ValueError(f"{where}: {error}") from None

    @contextmanager
    def _open_text(self) -> Iterator[TextStream]:
        blocks = self._whole_file() if self.stop is None else self._stretch(self.start, self.stop)
        stream = TextStream(blocks, self.options, self._count_lines_above if self.start else None)
        if stream.starts_file and not self._format_is_told:
            refuse_other_formats(stream.head, self.options)
        with naming_faults(stream.place):
            yield stream

    @contextmanager
    def _open_seekable(self) -> Iterator[IO[bytes]]:
        """Binary formats keep their index at the end, so a file that cannot seek is copied to one that can."""
        if self._is_ordinary_file and self._compression is None:
            with self.path.open("rb") as file:
                yield file
        else:
            with tempfile.TemporaryFile() as copy:
                copy.writelines(self._whole_file())
                copy.seek(0)
                yield copy

    def _whole_file(self) -> Iterator[bytes]:
        from xopen import xopen

        may_be_compressed = self._compression is not None or format_of(self.path.name) is None
        with self._open_raw() as raw:
            try:
                with xopen(raw, "rb", threads=0) if may_be_compressed else raw as file:
                    yield from iter(partial(file.read, BLOCK_BYTES), b"")
            except Exception as error:  # each decompressor raises its own kinds
                fault = f"this is not a whole {self._compression} file" if self._compression else "reading failed"
                raise CorpusError(f"{fault} ({error}).") from None

    def _stretch(self, start: int, stop: int) -> Iterator[bytes]:
        with self._open_raw() as file:
            file.seek(start)
            for offset in range(start, stop, BLOCK_BYTES):
                yield file.read(min(BLOCK_BYTES, stop - offset))

    def _open_raw(self) -> IO[bytes]:
        if self.path == STANDARD_INPUT:
            return open(sys.stdin.fileno(), "rb", closefd=False)
        if self.member is None:
            return self.path.open("rb")
        try:
            return self.member.open("rb")
        except (RuntimeError, OSError, ValueError, zipfile.BadZipFile) as error:  # a password, say, or damage
            raise CorpusError(f"it cannot be unpacked ({error}).") from None

    def _count_lines_above(self) -> int:
        return sum(block.count(b"\n") for block in self._stretch(0, self.start))

    # Sharing out.

    def split(self, size: int) -> list[Self] | None:
        """Shards of about `size` bytes, or None if this file is larger and can only be read from its start."""
        if not self._is_ordinary_file:
            return None
        whole = replace(self, path=self.path.absolute())  # a worker may run in another folder
        if self.estimate_size() <= size:
            return [whole]
        if not self._has_a_text_a_line():
            return None
        cuts = _cut_at_line_ends(self.path, size)
        return None if cuts is None else [replace(whole, start=start, stop=stop) for start, stop in pairwise(cuts)]

    def estimate_size(self) -> int:
        """About how many bytes of text a shard from `split` holds."""
        if self.stop is not None:
            return self.stop - self.start
        is_packed = self._compression is not None or self.format in BINARY_READERS
        return self.path.stat().st_size * (_USUAL_COMPRESSION_RATIO if is_packed else 1)

    def _has_a_text_a_line(self) -> bool:
        with self._open_raw() as file:
            head = file.read(BLOCK_BYTES)
        if self._compression is not None or not can_cut_at_line_feeds(head, self.options):
            return False
        if self.format in ("jsonl", "json"):
            return is_json_lines(head.decode("utf-8-sig", "ignore"))
        return self.format == "text" and self.options.text_unit == "line"


def _cut_at_line_ends(path: Path, size: int) -> list[int] | None:
    """Offsets about `size` bytes apart, from 0 to the file's end. None if a line is too long: reading will name it."""
    total = path.stat().st_size
    cuts = [0]
    with path.open("rb") as file:
        while cuts[-1] < total:
            file.seek(cuts[-1] + size)
            rest_of_line = file.readline(_MAX_LINE_BYTES)
            if len(rest_of_line) == _MAX_LINE_BYTES:
                return None
            cuts.append(min(file.tell(), total))
    return cuts
